/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Files that the user asked for: none is replaced unasked or by a part of one, and no failure to
 * write is missed. */

#include <stdio.h>

#include "base/error.h"
#include "report/replace.h"

/* Whether two paths, which may be NULL, lead to one file, or would once it is created. */
bool file_is_same(const char *path, const char *other);

/* Whether file_create() should succeed, to be asked before long work. NULL is no file, and passes.
 */
bool file_may_create(const char *path, bool overwrite, GError **error);
FILE *file_create(const char *path, bool overwrite, GError **error);

/* Reports any earlier failure to write, and then leaves things as they were before the file. */
bool file_close(FILE *file, const char *path, GError **error);

/* Its two halves, for a file whose fate depends on more than its own writing. */
bool file_finish(FILE *file, const char *path, GError **error);
void file_settle(const char *path, enum new_file outcome);

/* Writes the file that has this place in the list of names. */
typedef bool file_writer(size_t index, FILE *out, void *context, GError **error);

/* All of these files or none, so that the directory, which is made, never mixes two runs. */
bool files_write(const char *directory, char **names, bool overwrite, file_writer *write,
                 void *context, GError **error);
