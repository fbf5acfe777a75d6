/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One HTML file that works offline. A page is a JSON document, which a script in the file draws;
 * all its text stays text. Sections flow side by side, unless they are wide.
 */

#include "base/json.h"

json_t *page_new(const char *title, const char *subtitle);
bool page_write(json_t *page, const char *path, bool overwrite, GError **error);

enum section_style {
	SECTION_LEAD, /* wide, in large type */
	SECTION_WIDE,
	SECTION_HALF,
};

/* The page owns the section. Its parts appear in the order in which they are added. */
json_t *page_section(json_t *page, enum section_style style, const char *heading);

/* Beside the heading. pass and success are green, fail and failure red, and any other amber. */
void section_badge(json_t *section, const char *word);
void section_text(json_t *section, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These steal the reference. A table is an array of objects, whose keys are its headings. */
void section_table(json_t *section, json_t *rows);
void section_details(json_t *section, const char *label, json_t *value);

struct chart {
	/*
	 * "line" and "steps" take points {"series": name, "x": number, "y": number}; with
	 * "guide": true the series is dashed. "bar" takes the same, with a label for "x". "cells"
	 * takes rectangles {"x", "x2", "y", "y2", "value"}, which it colours by value.
	 */
	const char *type;
	const char *x_label, *y_label;
	const char *value_label; /* of cells */
	bool x_log;
	bool x_bytes; /* labelled in binary units, at the points */
};

/* Steals `points`. */
void section_chart(json_t *section, const struct chart *chart, json_t *points);
