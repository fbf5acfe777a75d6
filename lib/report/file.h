/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Files that the user asked for: none is replaced unasked, and no failure to write is missed. */

#include <stdio.h>

#include "base/error.h"

/* Whether two paths, which may be NULL, lead to one file, or would once it is created. */
bool file_is_same(const char *path, const char *other);

/* Whether file_create() should succeed, to be asked before long work. NULL is no file, and passes.
 */
bool file_may_create(const char *path, bool overwrite, GError **error);
FILE *file_create(const char *path, bool overwrite, GError **error);

/* Both report any earlier failure to write. */
bool file_flush(FILE *file, const char *path, GError **error);
bool file_close(FILE *file, const char *path, GError **error);
