/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/file.h"

#include <errno.h>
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

FILE *file_create(const char *path, bool overwrite, GError **error)
{
	if (!file_may_create(path, overwrite, error))
		return NULL;

	/* A pipe or a device holds nothing to lose. */
	FILE *file = fopen(path, overwrite || g_file_test(path, G_FILE_TEST_EXISTS) ? "we" : "wex");

	if (!file)
		input_error(error, "%s: %s", path, g_strerror(errno));
	return file;
}

bool file_flush(FILE *file, const char *path, GError **error)
{
	if (fflush(file) != 0 || ferror(file))
		return run_error(error, "%s: %s", path, g_strerror(errno));
	return true;
}

bool file_close(FILE *file, const char *path, GError **error)
{
	bool flushed = file_flush(file, path, error);

	if (fclose(file) != 0 && flushed)
		return run_error(error, "%s: %s", path, g_strerror(errno));
	return flushed;
}
