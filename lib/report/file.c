/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_one_inode(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

bool file_is_same(const char *path, const char *other)
{
	if (!path || !other)
		return false;

	g_autofree char *name = g_path_get_basename(path), *other_name = g_path_get_basename(other);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *other_directory = g_path_get_dirname(other);

	return is_one_inode(path, other) ||
	       (g_str_equal(name, other_name) && is_one_inode(directory, other_directory));
}

bool file_may_create(const char *path, bool overwrite, GError **error)
{
	if (!path)
		return true;

	g_autofree char *directory = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return input_error(error, "%s: %s", path, g_strerror(EISDIR));
	if (access(path, W_OK) != 0 && (errno != ENOENT || access(directory, W_OK) != 0))
		return input_error(error, "%s: %s", path, g_strerror(errno));
	if (!overwrite && g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return input_error(error, "%s: the file exists; give --overwrite to replace it",
		                   path);
	return true;
}

/* Where the path leads, or NULL for a pipe or a device, which holds nothing to lose. */
static char *regular_file_at(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? realpath(path, NULL) : NULL;
}

static FILE *open_in_place_of(const char *path, const struct stat *old)
{
	/* A file that is mounted by itself, or in another user's directory, cannot be moved. */
	if (!replace_begin(path))
		return errno == EBUSY || errno == EACCES || errno == EPERM ? fopen(path, "we")
		                                                           : NULL;

	FILE *file = fopen(path, "wex");
	int cause = errno;

	if (file)
		fchmod(fileno(file), old->st_mode & ACCESSPERMS);
	else
		replace_end(path, NEW_FILE_UNWANTED);
	errno = cause;
	return file;
}

FILE *file_create(const char *path, bool overwrite, GError **error)
{
	if (!file_may_create(path, overwrite, error))
		return NULL;

	g_autofree char *target = regular_file_at(path);
	bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
	struct stat old;
	/* An empty one may be what the shell has just opened as /dev/stdout. */
	FILE *file = target && stat(target, &old) == 0 && old.st_size
	                     ? open_in_place_of(target, &old)
	                     : fopen(path, overwrite || exists ? "we" : "wex");

	if (!file)
		input_error(error, "%s: %s", path, g_strerror(errno));
	return file;
}

bool file_finish(FILE *file, const char *path, GError **error)
{
	bool has_failed = ferror(file);

	if (fclose(file) != 0 || has_failed)
		return run_error(error, "%s: %s", path, g_strerror(errno));
	return true;
}

void file_settle(const char *path, enum new_file outcome)
{
	g_autofree char *target = regular_file_at(path);

	if (target)
		replace_end(target, outcome);
}

bool file_close(FILE *file, const char *path, GError **error)
{
	bool written = file_finish(file, path, error);

	file_settle(path, written ? NEW_FILE_WHOLE : NEW_FILE_UNWANTED);
	return written;
}

bool files_write(const char *directory, char **names, bool overwrite, file_writer *write,
                 void *context, GError **error)
{
	g_auto(GStrv) paths = g_new0(char *, g_strv_length(names) + 1);
	size_t created = 0;
	bool written = true;

	if (g_mkdir_with_parents(directory, 0777) != 0)
		return input_error(error, "%s: %s", directory, g_strerror(errno));
	for (size_t i = 0; names[i]; i++) {
		paths[i] = g_strconcat(directory, "/", names[i], NULL);
		if (!file_may_create(paths[i], overwrite, error))
			return false;
	}
	for (size_t i = 0; written && paths[i]; i++) {
		FILE *out = file_create(paths[i], overwrite, error);

		written = out && write(i, out, context, error);
		if (out && !file_finish(out, paths[i], written ? error : NULL))
			written = false;
		created += out != NULL;
	}
	for (size_t i = 0; i < created; i++)
		file_settle(paths[i], written ? NEW_FILE_WHOLE : NEW_FILE_UNWANTED);
	return written;
}
