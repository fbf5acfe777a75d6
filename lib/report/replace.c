/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/replace.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

/* A database is incomplete without its log, and is damaged by the log of another. */
static const char *const companions[] = {"-wal", "-shm", "-journal"};

static char *name_beside(const char *path, const char *role)
{
	/* Not the process ID, which repeats from one container to the next. */
	static guint32 own_mark;

	own_mark = own_mark ?: g_random_int();
	return g_strdup_printf("%s.%s-%08x", path, role, own_mark);
}

static bool move(const char *path, const char *new_path)
{
	if (rename(path, new_path) != 0)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *from = g_strconcat(path, companions[i], NULL);
		g_autofree char *to = g_strconcat(new_path, companions[i], NULL);

		rename(from, to);
	}
	return true;
}

void remove_companions(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *companion = g_strconcat(path, companions[i], NULL);

		unlink(companion);
	}
}

static void discard(const char *path)
{
	unlink(path);
	remove_companions(path);
}

static bool is_empty(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && !file.st_size;
}

bool replace_begin(const char *path)
{
	g_autofree char *old = name_beside(path, "old");

	return move(path, old) || errno == ENOENT;
}

void replace_end(const char *path, enum new_file outcome)
{
	g_autofree char *old = name_beside(path, "old"), *partial = name_beside(path, "partial");
	bool has_old = lstat(old, &(struct stat){0}) == 0;

	if (outcome == NEW_FILE_WHOLE) {
		discard(old);
		return;
	}
	if (outcome == NEW_FILE_UNWANTED)
		discard(path);
	else if (has_old && !is_empty(path) && move(path, partial))
		log_note("%s is unchanged; the part of the new file that could be written is in %s",
		         path, partial);
	if (has_old && !move(old, path))
		log_warning("%s: %s, so the earlier file is now %s", path, g_strerror(errno), old);
}
