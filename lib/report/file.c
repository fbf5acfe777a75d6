/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/file.h"

#include <errno.h>
#include <sys/stat.h>

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

bool file_may_create(const char *path, bool overwrite, GError **error)
{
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
