/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/svg.h"

#include <string.h>

#include "base/text.h"

#define MOST_WRAPPED_CHARS 400

void svg_escaped(GString *svg, const char *text)
{
	g_autofree char *spelt = excerpt(text, SIZE_MAX);
	g_autofree char *escaped = g_markup_escape_text(spelt, -1);

	g_string_append(svg, escaped);
}

void svg_text(GString *svg, double x, double y, const char *anchor, const char *text)
{
	/* Converters to PDF ignore dominant-baseline. */
	svg_printf(svg, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y + 0.35 * SVG_FONT_SIZE,
	           anchor);
	svg_escaped(svg, text);
	g_string_append(svg, "</text>\n");
}

/* A little more than in Helvetica, to leave room for a wider font. */
static double character_width(gunichar character)
{
	bool is_ascii = character < 0x80;

	if (is_ascii && strchr(" .,:;'!|()[]/ijlft", (int)character))
		return 0.34 * SVG_FONT_SIZE;
	if (is_ascii ? strchr("mwMW@%", (int)character) != NULL : character >= 0x2000)
		return SVG_FONT_SIZE;
	return (g_unichar_isupper(character) ? 0.74 : 0.62) * SVG_FONT_SIZE;
}

double svg_text_width(const char *text)
{
	g_autofree char *spelt = excerpt(text, SIZE_MAX);
	double width = 0;

	for (const char *at = spelt; *at; at = g_utf8_next_char(at))
		width += character_width(g_utf8_get_char(at));
	return width;
}

/* Where the first line ends: at a space, or else after an "=", and never at the start. */
static const char *line_end(const char *text, double width)
{
	const char *at = text, *space = NULL;

	for (; *at; at = g_utf8_next_char(at)) {
		if (at > text && (*at == ' ' || (at[-1] == '=' && !space)))
			space = at;
		width -= character_width(g_utf8_get_char(at));
		if (width < 0 && at > text)
			return space ?: at;
	}
	return at;
}

char **svg_wrap(const char *text, double width)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	g_auto(GStrv) paragraphs = g_strsplit(text, "\n", 3);

	for (char **paragraph = paragraphs; *paragraph; paragraph++) {
		g_autofree char *spelt = excerpt(*paragraph, MOST_WRAPPED_CHARS);

		for (const char *at = spelt, *end; *at; at = end + (*end == ' ')) {
			end = line_end(at, width);

			g_autofree char *line = g_strndup(at, (size_t)(end - at));

			g_strv_builder_add(lines, line);
		}
	}
	return g_strv_builder_end(lines);
}

void svg_lines(GString *svg, double x, double y, const char *anchor, char **lines)
{
	for (size_t i = 0; lines[i]; i++)
		svg_text(svg, x, y + (double)i * SVG_LINE_HEIGHT, anchor, lines[i]);
}

struct svg_style svg_style(unsigned series, bool is_guide)
{
	/* Mostly Okabe and Ito's, which the colour-blind tell apart. The lengths share no factor.
	 */
	static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
	                                      "#e69f00", "#56b4e9", "#6a3d9a", "#444444"};
	static const char *const dashes[] = {"none", "7 3", "2 2.5", "9 3 2 3", "4 4"};
	static const char *const markers[] = {
		"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z", /* a circle */
		"m-2.8-2.8h5.6v5.6h-5.6z",            /* a square */
		"m0-3.8l3.6 6.4h-7.2z",               /* a triangle */
		"m0-4l3.4 4l-3.4 4l-3.4-4z",          /* a diamond */
		"m0 3.8l3.6-6.4h-7.2z",               /* a triangle on its tip */
		"m-.7-4h1.4v3.3h3.3v1.4h-3.3v3.3h-1.4v-3.3h-3.3v-1.4h3.3z", /* a cross */
		"m-3-3.4h6l-6 6.8h6z",                                      /* an hourglass */
	};
	const char *dash = dashes[series % G_N_ELEMENTS(dashes)];

	return (struct svg_style){colours[series % G_N_ELEMENTS(colours)],
	                          is_guide ? dashes[1] : dash,
	                          markers[series % G_N_ELEMENTS(markers)], is_guide};
}

const char *svg_area_colour(unsigned series)
{
	static const char *const colours[] = {"#b9ddf3", "#2fae88", "#8f3200"};

	return colours[series % G_N_ELEMENTS(colours)];
}

void svg_line(GString *svg, const struct svg_style *style, const char *path)
{
	svg_printf(svg,
	           "<path class='line' fill='none' stroke='%s' stroke-width='%s' "
	           "stroke-dasharray='%s' stroke-linejoin='round' d='%s'/>\n",
	           style->colour, style->is_guide ? "1.1" : "1.7", style->dashes, path);
}

void svg_marker(GString *svg, const struct svg_style *style, double x, double y)
{
	svg_printf(svg, "<path class='marker' fill='%s' stroke='%s' d='M%.1f %.1f%s'/>\n",
	           style->is_guide ? "#fff" : style->colour, style->colour, x, y, style->marker);
}

void svg_rectangle(GString *svg, double x, double y, double width, double height, const char *fill)
{
	svg_printf(svg, "<rect x='%.5g' y='%.5g' width='%.4g' height='%.4g' fill='%s'/>\n", x, y,
	           width, height, fill);
}
