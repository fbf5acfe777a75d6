/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/page.h"

#include "base/text.h"
#include "report/file.h"

/* Embedded by meson.build. */
extern const unsigned char page_css[], page_js[], chart_min_js[];

#define PAGE_DIGITS 9

struct section {
	json_t *object, *parts;
};

struct page {
	json_t *document, *section_list;
	GPtrArray *sections;
};

struct page *page_new(const char *title, const char *subtitle)
{
	struct page *page = g_new(struct page, 1);

	page->section_list = json_array();
	page->document = json_pack("{ss ss* so}", "title", title, "subtitle", subtitle, "sections",
	                           page->section_list);
	page->sections = g_ptr_array_new_with_free_func(g_free);
	return page;
}

void page_free(struct page *page)
{
	json_decref(page->document);
	g_ptr_array_unref(page->sections);
	g_free(page);
}

struct section *page_section(struct page *page, enum section_style style, const char *heading)
{
	static const char *const styles[] = {
		[SECTION_LEAD] = "lead", [SECTION_WIDE] = "wide", [SECTION_HALF] = "half"};
	struct section *section = g_new(struct section, 1);

	section->parts = json_array();
	section->object = json_pack("{ss so* so}", "style", styles[style], "heading",
	                            json_string(heading), "parts", section->parts);
	json_array_append_new(page->section_list, section->object);
	g_ptr_array_add(page->sections, section);
	return section;
}

static void add_part(struct section *section, json_t *part)
{
	json_array_append_new(section->parts, part);
}

void section_badge(struct section *section, const char *word)
{
	json_object_set_new(section->object, "badge", json_string(word));
}

void section_text(struct section *section, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_part(section,
	         json_pack("{ss so}", "kind", "text", "text", json_vsprintf(format, arguments)));
	va_end(arguments);
}

void section_table(struct section *section, const struct rows *rows)
{
	add_part(section, json_pack("{ss so}", "kind", "table", "rows", rows_to_json(rows)));
}

void section_details(struct section *section, const char *label, json_t *value)
{
	add_part(section,
	         json_pack("{ss ss so}", "kind", "details", "label", label, "value", value));
}

void section_chart(struct section *section, const struct chart *chart, const struct rows *points)
{
	add_part(section, json_pack("{ss ss ss* ss* ss* sb sb so}", "kind", "chart", "type",
	                            chart->type, "xLabel", chart->x_label, "yLabel", chart->y_label,
	                            "valueLabel", chart->value_label, "xLog", chart->x_log,
	                            "xBytes", chart->x_bytes, "points", rows_to_json(points)));
}

/*
 * These occur only inside JSON's strings. With no "<" left, no text can end the script element. A
 * control character is spelt out, so that it cannot reverse the text that follows it.
 */
static void write_document(const json_t *document, FILE *out)
{
	g_autofree char *json =
		json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(PAGE_DIGITS));

	for (const char *at = json; *at; at = g_utf8_next_char(at)) {
		if (*at == '<') {
			fputs("\\u003c", out);
		} else if (is_control_character(g_utf8_get_char(at))) {
			g_autofree char *character = g_utf8_substring(at, 0, 1);
			g_autofree char *spelt = excerpt(character, 1);

			fprintf(out, "\\%s", spelt);
		} else {
			fwrite(at, (size_t)(g_utf8_next_char(at) - at), 1, out);
		}
	}
}

bool page_write(const struct page *page, const char *path, bool overwrite, GError **error)
{
	FILE *out = file_create(path, overwrite, error);

	if (!out)
		return false;
	fprintf(out,
	        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	        "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	        "<title>rocemu</title>\n<style>\n%s</style>\n</head>\n<body>\n"
	        "<noscript>This report needs JavaScript.</noscript>\n"
	        "<script id=\"page\" type=\"application/json\">",
	        page_css);
	write_document(page->document, out);
	fprintf(out, "</script>\n<script>\n%s</script>\n<script>\n%s</script>\n</body>\n</html>\n",
	        chart_min_js, page_js);
	return file_close(out, path, error);
}
