/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Help texts as reStructuredText. In a text, `words between backquotes` and --options are code. */

#include <stdio.h>

#include <glib.h>

/* `underline` is '-' for a section of a page, and '=' for one of the man page. */
void rst_heading(FILE *out, const char *title, char underline);

/* Both give the text a capital letter and a full stop, if it lacks them. */
void rst_paragraph(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void rst_definition(FILE *out, const char *term, const char *format, ...) G_GNUC_PRINTF(3, 4);
