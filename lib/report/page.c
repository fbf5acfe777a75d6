/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/page.h"

#include "base/text.h"
#include "report/chart/data.h"
#include "report/chart/draw.h"
#include "report/file.h"

/* Embedded by meson.build. */
extern const unsigned char page_css[], dom_js[], page_js[];

#define PAGE_DIGITS 9

struct section {
	struct page *page;
	json_t *object, *parts;
};

struct page {
	json_t *document, *section_list;
	GPtrArray *sections;
	json_t *chart_files; /* the text of each, by its name */
	const char *css;
};

struct page *page_new(const char *title, const char *subtitle)
{
	struct page *page = g_new(struct page, 1);

	page->section_list = json_array();
	page->document = json_pack("{ss ss* so}", "title", title, "subtitle", subtitle, "sections",
	                           page->section_list);
	page->sections = g_ptr_array_new_with_free_func(g_free);
	page->chart_files = json_object();
	page->css = "";
	return page;
}

void page_set_css(struct page *page, const char *css)
{
	page->css = css;
}

void page_free(struct page *page)
{
	json_decref(page->document);
	g_ptr_array_unref(page->sections);
	json_decref(page->chart_files);
	g_free(page);
}

struct section *page_section(struct page *page, enum section_style style, const char *heading)
{
	static const char *const styles[] = {
		[SECTION_LEAD] = "lead", [SECTION_WIDE] = "wide", [SECTION_HALF] = "half"};
	struct section *section = g_new(struct section, 1);

	section->page = page;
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

void section_class(struct section *section, const char *name)
{
	json_object_set_new(section->object, "class", json_string(name));
}

void section_code(struct section *section, const char *text)
{
	add_part(section, json_pack("{ss ss}", "kind", "code", "text", text));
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

/* Returns a new reference to the text. */
static json_t *add_chart_file(struct page *page, const char *name, const char *ending,
                              const char *text)
{
	g_autofree char *file = g_strconcat(name, ending, NULL);
	json_t *string = json_string(text);

	json_object_set(page->chart_files, file, string);
	return string;
}

void section_chart(struct section *section, const struct chart *chart, const struct rows *points)
{
	if (!rows_count(points))
		return;

	const char *title = json_string_value(json_object_get(section->object, "heading"));
	json_t *places;
	g_autofree char *svg = chart_draw(chart, points, title, &places);
	g_autofree char *csv = chart_csv(chart, points);

	add_part(section, json_pack("{ss ss so so so}", "kind", "chart", "name", chart->name, "svg",
	                            add_chart_file(section->page, chart->name, ".svg", svg), "csv",
	                            add_chart_file(section->page, chart->name, ".csv", csv),
	                            "places", places));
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
	        "<title>rocemu</title>\n<style>\n%s%s</style>\n</head>\n<body>\n"
	        "<noscript>This report needs JavaScript.</noscript>\n"
	        "<script id=\"page\" type=\"application/json\">",
	        page_css, page->css);
	write_document(page->document, out);
	fprintf(out, "</script>\n<script>\n%s%s</script>\n</body>\n</html>\n", dom_js, page_js);
	return file_close(out, path, error);
}

static bool write_text(size_t index, FILE *out, void *texts, G_GNUC_UNUSED GError **error)
{
	fputs(((const char **)texts)[index], out);
	return true;
}

bool page_write_charts(const struct page *page, const char *directory, bool overwrite,
                       GError **error)
{
	size_t count = json_object_size(page->chart_files), i = 0;
	g_autofree const char **names = g_new0(const char *, count + 1);
	g_autofree const char **texts = g_new0(const char *, count + 1);
	const char *name;
	json_t *text;

	if (!count)
		return input_error(error, "--charts: these results have nothing to chart");
	json_object_foreach (page->chart_files, name, text) {
		names[i] = name;
		texts[i++] = json_string_value(text);
	}
	return files_write(directory, (char **)names, overwrite, write_text, texts, error);
}
