/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/topo.h"

static const char *text_of(json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

static long long number_of(json_t *row, const char *key)
{
	return json_integer_value(json_object_get(row, key));
}

static void put_escaped(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(g_ascii_iscntrl(*text) ? ' ' : *text, out);
	}
}

/* In `format`, each % stands for a text, which is escaped. A NULL one is empty. */
static void put(FILE *out, const char *format, ...)
{
	va_list texts;

	va_start(texts, format);
	for (; *format; format++) {
		if (*format != '%') {
			fputc(*format, out);
			continue;
		}

		const char *text = va_arg(texts, const char *);

		put_escaped(text ? text : "", out);
	}
	va_end(texts);
}

static char *end_key(json_t *row, const char *node, const char *port)
{
	return g_strdup_printf("%lld %s", number_of(row, port), text_of(row, node));
}

/* The rows by the node and port that they leave. */
static GHashTable *index_channels(json_t *rows)
{
	GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t r = 0; r < json_array_size(rows); r++) {
		json_t *row = json_array_get(rows, r);

		if (text_of(row, "from"))
			g_hash_table_insert(index, end_key(row, "from", "from_port"), row);
	}
	return index;
}

static char *size_text(json_t *row)
{
	return g_format_size_full(
		(guint64)MIN(json_number_value(json_object_get(row, "bytes")), 0x1p63),
		G_FORMAT_SIZE_IEC_UNITS);
}

static void put_link(json_t *link, GHashTable *loads, GHashTable *route, FILE *out)
{
	g_autofree char *forward = end_key(link, "from", "from_port");
	g_autofree char *backward = end_key(link, "to", "to_port");

	put(out, "  \"%\" -- \"%\" ", text_of(link, "from"), text_of(link, "to"));
	fprintf(out, "[taillabel=%lld, headlabel=%lld, label=\"%gG", number_of(link, "from_port"),
	        number_of(link, "to_port"), json_number_value(json_object_get(link, "gbps")));
	if (g_hash_table_size(loads)) {
		g_autofree char *there = size_text(g_hash_table_lookup(loads, forward));
		g_autofree char *back = size_text(g_hash_table_lookup(loads, backward));

		put(out, "\\n% / %", there, back);
	}
	if (g_hash_table_contains(route, forward) || g_hash_table_contains(route, backward))
		fputs("\", color=red, penwidth=3];\n", out);
	else
		fputs("\"];\n", out);
}

static void put_nic(json_t *nic, size_t number, FILE *out)
{
	fprintf(out, "  \"NIC #%zu\" [shape=note, label=\"", number);
	if (json_object_get(nic, "rank"))
		fprintf(out, "rank %lld\\n", number_of(nic, "rank"));
	put(out, "%\\n%\\n%\"];\n", text_of(nic, "name"), text_of(nic, "mac"), text_of(nic, "ip"));
	fprintf(out, "  \"NIC #%zu\"", number);
	put(out, " -- \"%\" [style=dotted];\n", text_of(nic, "port"));
}

static void put_physical(json_t *tables, FILE *out)
{
	g_autoptr(GHashTable) loads = index_channels(json_object_get(tables, "load"));
	g_autoptr(GHashTable) route = index_channels(json_object_get(tables, "route"));
	json_t *switches = json_object_get(tables, "switches");
	json_t *nics = json_object_get(tables, "nics"), *links = json_object_get(tables, "links");

	fputs("graph fabric {\n  rankdir=BT;\n  edge [fontsize=9];\n", out);
	for (size_t s = 0; s < json_array_size(switches); s++)
		put(out, "  \"%\" [shape=box, label=\"\\N\\n%\"];\n",
		    text_of(json_array_get(switches, s), "name"),
		    text_of(json_array_get(switches, s), "coordinates"));
	for (size_t n = 0; n < json_array_size(nics); n++)
		put_nic(json_array_get(nics, n), n, out);
	for (size_t l = 0; l < json_array_size(links); l++)
		put_link(json_array_get(links, l), loads, route, out);
	fputs("}\n", out);
}

static void put_logical(json_t *pairs, FILE *out)
{
	fputs("digraph workload {\n  edge [fontsize=9];\n", out);
	for (size_t p = 0; p < json_array_size(pairs); p++) {
		json_t *pair = json_array_get(pairs, p);
		g_autofree char *size = size_text(pair);
		bool local = strcmp(text_of(pair, "transmit_type"), "interconnect") == 0;

		fprintf(out, "  \"rank %lld\" -> \"rank %lld\" [label=\"%s\"%s];\n",
		        number_of(pair, "source_rank"), number_of(pair, "destination_rank"), size,
		        local ? ", style=dashed" : "");
	}
	fputs("}\n", out);
}

bool topo_graphviz(json_t *tables, FILE *out, GError **error)
{
	if (json_object_get(tables, "links"))
		put_physical(tables, out);
	else if (json_object_get(tables, "pairs"))
		put_logical(json_object_get(tables, "pairs"), out);
	else
		return input_error(error, "--dot draws the physical view or the logical one");
	return true;
}
