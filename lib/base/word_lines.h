/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Files that are lines of words, as simulators write them. Errors do not name the file. */

#include "base/error.h"
#include "base/text.h"

#define MAX_WORD_CHARS 40 /* of a file's word, in a message */

/* A text, taken a line at a time. */
struct word_lines {
	char *text, *rest;
	uint32_t number;  /* of the present line, from 1 */
	GPtrArray *words; /* of that line; they point into the text */
};

/* Refuses UTF-16 and other binary data. Clear the lines even if this fails. */
bool word_lines_init(struct word_lines *lines, const char *text, size_t length, GError **error);
void word_lines_clear(struct word_lines *lines);

/* Moves to the next line that has words before any #. At the end there are no words. */
bool word_lines_next(struct word_lines *lines);

static inline const char *word_at(const struct word_lines *lines, unsigned index)
{
	return lines->words->pdata[index];
}

/* These name the present line, and return false. */
bool line_error(const struct word_lines *lines, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool word_mismatch(const struct word_lines *lines, unsigned index, GError **error,
                   const char *format, ...) G_GNUC_PRINTF(4, 5); /* "FORMAT, not WORD" */

/* `what` names the number in the error. */
bool word_to_number(const struct word_lines *lines, unsigned index, const char *what,
                    uint32_t least, uint32_t most, uint32_t *number, GError **error);

/* From 0 to `most`. Generators in Python write some whole numbers with a point or an exponent. */
bool word_to_real(const struct word_lines *lines, unsigned index, const char *what, double most,
                  double *number, GError **error);
