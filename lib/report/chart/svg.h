/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Elements of an SVG picture. Only the functions that say so may be given users' text. */

#include <stdbool.h>

#include <glib.h>

#define SVG_FONT_SIZE 13
#define SVG_LINE_HEIGHT 16
#define SVG_INK "#222"

#define svg_printf g_string_append_printf

/* Any text, as the content of an element. Control characters are spelt out. */
void svg_escaped(GString *svg, const char *text);

/* Any text, centred on `y`. The anchor is "start", "middle" or "end". */
void svg_text(GString *svg, double x, double y, const char *anchor, const char *text);

/* An estimate, as the font is the viewer's. */
double svg_text_width(const char *text);

/* Any text, broken at its line feeds and to fit the width. Free with g_strfreev(). */
char **svg_wrap(const char *text, double width);

/* Such lines, of which the first is centred on `y`. */
void svg_lines(GString *svg, double x, double y, const char *anchor, char **lines);

/* Each series has its own colour, dashes and marker, so that grey print tells them apart too. */
struct svg_style {
	const char *colour, *dashes;
	const char *marker; /* path data, relative to its centre */
	bool is_guide;      /* thin, and hollow */
};

struct svg_style svg_style(unsigned series, bool is_guide);

/* A light, a middling and a dark colour in turn, for areas. */
const char *svg_area_colour(unsigned series);

void svg_line(GString *svg, const struct svg_style *style, const char *path);
void svg_marker(GString *svg, const struct svg_style *style, double x, double y);
void svg_rectangle(GString *svg, double x, double y, double width, double height, const char *fill);
