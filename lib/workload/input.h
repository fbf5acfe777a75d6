/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A file that is read once from start to end, and may be gzipped. Errors do not name it. */

#include <stdint.h>

#include "base/word_lines.h"

#define INPUT_MAX_GIB 16 /* after decompression */

typedef struct input input_t;

struct input *input_open(const char *path, GError **error);
void input_close(struct input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(input_t, input_close)

/* Returns the bytes read, which are fewer than `size` only at the end; or -1. */
int input_read(struct input *input, void *buffer, unsigned size, GError **error);

/* How many bytes have been read. */
uint64_t input_offset(const struct input *input);

/*
 * Calls `read_line` with `lines` at each line of the file that has words, until it fails.
 * Afterwards only the line's number is left in `lines`.
 */
bool input_read_lines(const char *path, struct word_lines *lines,
                      bool (*read_line)(void *context, GError **error), void *context,
                      GError **error);
