/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A file that is being replaced waits beside its place, as FILE.old-XXXXXXXX, until the new one is
 * whole. The new one has the real name from the start, so that it can be read as it grows.
 */

#include <stdbool.h>

/* Moves the file at `path` out of the way, with SQLite's companions. Sets errno if it fails. */
bool replace_begin(const char *path);

void remove_companions(const char *path);

enum new_file {
	NEW_FILE_WHOLE,     /* the old one is removed */
	NEW_FILE_CUT_SHORT, /* an old one returns, and the new one is then kept beside it */
	NEW_FILE_UNWANTED,  /* an old one returns, and the new one is removed */
};

/* For any regular file that was written, whether or not there was an old one. */
void replace_end(const char *path, enum new_file outcome);
