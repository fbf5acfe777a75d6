/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A made-up /sys, for a machine of two sockets with two cores each. */

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include <glib.h>

static char *root;

static inline void make_tree(void)
{
	g_setenv("HWLOC_SYNTHETIC", "package:2 [numa] core:2 pu:1", true);
	root = g_dir_make_tmp(NULL, NULL);
}

static inline char *make_room_for(const char *file)
{
	char *path = g_build_filename(root, file, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	g_mkdir_with_parents(directory, 0700);
	unlink(path);
	return path;
}

static inline void put(const char *file, const char *text)
{
	g_autofree char *path = make_room_for(file);

	assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static inline void put_link(const char *file, const char *target)
{
	g_autofree char *path = make_room_for(file);

	assert_int_equal(symlink(target, path), 0);
}

static inline void put_gib_pages(int node, const char *name, int count)
{
	g_autofree char *file = g_strdup_printf(
		"devices/system/node/node%d/hugepages/hugepages-1048576kB/%s", node, name);
	g_autofree char *text = g_strdup_printf("%d\n", count);

	put(file, text);
}

static inline void put_hugepages(int node, int total_gib, int free_gib)
{
	put_gib_pages(node, "nr_hugepages", total_gib);
	put_gib_pages(node, "free_hugepages", free_gib);
}

static inline int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                               int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
	return remove(path);
}

static inline int remove_tree(void **state G_GNUC_UNUSED)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	g_free(root);
	return 0;
}

static inline void assert_holds(const char *text, const char *words)
{
	if (!text || !strstr(text, words))
		fail_msg("\"%s\" is not in: %s", words, text ?: "NULL");
}
