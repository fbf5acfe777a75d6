/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/views.h"

#include "base/text.h"

static void put_escaped(const char *name, FILE *out)
{
	g_autofree char *shown = excerpt(name, SIZE_MAX);

	for (const char *text = shown; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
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
		put_escaped(va_arg(texts, const char *), out);
	}
	va_end(texts);
}

static char *size_text(double bytes)
{
	return g_format_size_full((guint64)MIN(round(bytes), 0x1p63), G_FORMAT_SIZE_IEC_UNITS);
}

static void put_link(const struct views *views, uint32_t link, FILE *out)
{
	uint32_t forward = 2 * link, backward = forward + 1;
	struct link_end from = channel_start(views->network, forward);
	struct link_end to = channel_start(views->network, backward);

	put(out, "  \"%\" -- \"%\" ", from.node, to.node);
	fprintf(out, "[taillabel=%u, headlabel=%u, label=\"%gG", from.port, to.port,
	        views->network->topology->links[link].speed_bps / 1e9);
	if (views->direction_bytes) {
		g_autofree char *there = size_text(views->direction_bytes[forward]);
		g_autofree char *back = size_text(views->direction_bytes[backward]);

		put(out, "\\n% / %", there, back);
	}
	if (views->on_route && views->on_route[link])
		fputs("\", color=red, penwidth=3];\n", out);
	else
		fputs("\"];\n", out);
}

static void put_nic(const struct topology *topology, struct nic_use use, guint number, FILE *out)
{
	fprintf(out, "  \"NIC #%u\" [shape=note, label=\"", number);
	if (use.rank)
		fprintf(out, "rank %u\\n", use.rank->id);
	put(out, "%\\n%\\n%\"];\n", use.nic->ethernet_name, mac_text(&use.nic->settings.mac).text,
	    ip_text(&use.nic->settings.ip).text);
	fprintf(out, "  \"NIC #%u\"", number);
	put(out, " -- \"%\" [style=dotted];\n", topology->nodes[use.nic->port].name);
}

static void put_physical(const struct views *views, FILE *out)
{
	const struct topology *topology = views->network->topology;
	g_autoptr(GArray) uses = list_nic_uses(views->network->plan);

	fputs("graph fabric {\n  rankdir=BT;\n  edge [fontsize=9];\n", out);
	for (uint32_t n = topology->host_count; n < topology->node_count; n++)
		put(out, "  \"%\" [shape=box, label=\"\\N\\n%\"];\n", topology->nodes[n].name,
		    topology->nodes[n].coordinates);
	for (guint n = 0; n < uses->len; n++)
		put_nic(topology, g_array_index(uses, struct nic_use, n), n, out);
	for (uint32_t link = 0; link < topology->link_count; link++)
		put_link(views, link, out);
	fputs("}\n", out);
}

static void put_logical(const struct workload *workload, const GArray *pairs, FILE *out)
{
	fputs("digraph workload {\n  edge [fontsize=9];\n", out);
	for (guint p = 0; p < pairs->len; p++) {
		struct pair_load pair = g_array_index(pairs, struct pair_load, p);
		g_autofree char *size = size_text(pair.bytes);

		fprintf(out, "  \"rank %u\" -> \"rank %u\" [label=\"%s\"%s];\n",
		        workload->ranks[pair.from].id, workload->ranks[pair.to].id, size,
		        share_interconnect(workload, pair.from, pair.to) ? ", style=dashed" : "");
	}
	fputs("}\n", out);
}

bool views_print_graph(const struct views *views, FILE *out, GError **error)
{
	if (views->physical)
		put_physical(views, out);
	else if (views->pairs)
		put_logical(&views->network->plan->workload, views->pairs, out);
	else
		return input_error(error, "--dot draws only the physical view or the logical one; "
		                          "add one of them to --view");
	return true;
}
