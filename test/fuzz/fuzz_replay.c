/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The first byte chooses a format. The rest is a file, or with Chakra the files of two ranks with
 * "--" between them. A job that is accepted must be one that can be checked.
 */

#include <glib/gstdio.h>

#include "workload/job_check.h"
#include "workload/replay/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder, *paths[2];

static void remove_folder(void)
{
	g_unlink(paths[0]);
	g_unlink(paths[1]);
	g_rmdir(folder);
}

static void save(const char *path, const uint8_t *data, const uint8_t *end)
{
	g_assert(g_file_set_contents_full(path, (const char *)data, end - data,
	                                  G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	if (!folder) {
		folder = g_dir_make_tmp(NULL, NULL);
		paths[0] = g_build_filename(folder, "t.0.et", NULL);
		paths[1] = g_build_filename(folder, "t.1.et", NULL);
		atexit(remove_folder);
	}

	struct replay replay = {paths[0],           *data % (REPLAY_SIMAI + 1),
	                        .has_format = true, .ranks = 2,
	                        .tflops = 1,        .compute_scale = 1};
	const uint8_t *second =
		replay.format == REPLAY_CHAKRA ? memmem(data + 1, size - 1, "--", 2) : NULL;
	g_autoptr(GError) error = NULL;

	save(paths[0], data + 1, second ?: data + size);
	if (second) {
		save(paths[1], second + 2, data + size);
		replay.path = folder;
	}

	g_autoptr(job_t) job = replay_job(&replay, &error);

	g_assert(!job != !error);
	if (job)
		job_check(job, &error);
	g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	return 0;
}
