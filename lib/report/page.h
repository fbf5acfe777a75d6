/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One HTML file that works offline. A page is a JSON document, which a script in the file lays out;
 * all its text stays text. Its charts are in it as SVG and CSV. Sections flow side by side, unless
 * they are wide.
 */

#include "report/chart/chart.h"

struct page;
struct section;

struct page *page_new(const char *title, const char *subtitle);
void page_free(struct page *page);
typedef struct page page_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page_t, page_free)

/* More rules, after those of page.css. The text outlives the page. */
void page_set_css(struct page *page, const char *css);

bool page_write(const struct page *page, const char *path, bool overwrite, GError **error);

/* DIRECTORY/NAME.svg and NAME.csv for each of its charts. Refuses a page that has none. */
bool page_write_charts(const struct page *page, const char *directory, bool overwrite,
                       GError **error);

enum section_style {
	SECTION_LEAD, /* wide, in large type */
	SECTION_WIDE,
	SECTION_HALF,
};

/* The page owns the section. Its parts appear in the order in which they are added. */
struct section *page_section(struct page *page, enum section_style style, const char *heading);

/* Beside the heading. pass and success are green, fail and failure red, and any other amber. */
void section_badge(struct section *section, const char *word);
void section_text(struct section *section, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A class for the rules of page_set_css(). */
void section_class(struct section *section, const char *name);

/* A command, to be copied. */
void section_code(struct section *section, const char *text);

/* The names of its columns are its headings. A column named `verdict` is coloured as badges are. */
void section_table(struct section *section, const struct rows *rows);

/* A document, folded away. Steals the reference; NULL adds nothing. */
void section_details(struct section *section, const char *label, json_t *value);

/* A chart without points adds nothing. */
void section_chart(struct section *section, const struct chart *chart, const struct rows *points);
