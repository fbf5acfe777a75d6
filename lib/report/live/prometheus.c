/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/prometheus.h"

#define PREFIX "rocemu_"

/* Each is named as its column of the table `ports` is. */
#define PORT_COUNTER(member, help)                                                   \
	{                                                                            \
		"port_" #member "_total", help, offsetof(struct live_totals, member) \
	}

static const struct port_counter {
	const char *name, *help;
	size_t offset;
} port_counters[] = {
	PORT_COUNTER(frames_tx, "Frames that the port sent."),
	PORT_COUNTER(frames_rx, "Frames that the port received."),
	PORT_COUNTER(bytes_tx, "Bytes that the port sent, as whole frames with their FCS."),
	PORT_COUNTER(bytes_rx, "Bytes that the port received, as whole frames with their FCS."),
	PORT_COUNTER(pause_frames_tx, "PFC and 802.3x frames that the port sent."),
	PORT_COUNTER(pause_frames_rx, "PFC and 802.3x frames that the port received."),
	PORT_COUNTER(ecn_ce_rx, "Frames that reached the port marked CE."),
	PORT_COUNTER(drops, "Frames that were dropped at the port, for any reason."),
};

/* The format wants the lines of one metric together, after its help and its type. */
struct exposition {
	GString *text;
	const char *metric;
};

static void begin_metric(struct exposition *out, const char *name, const char *help)
{
	out->metric = name;
	g_string_append_printf(out->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name,
	                       help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void append_label_value(GString *text, const char *value)
{
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			g_string_append_c(text, '\\');
		g_string_append_c(text, *value == '\n' ? 'n' : *value);
	}
}

/* `labels` are names and values by turns, and end with NULL. */
static void add_line(struct exposition *out, const char *const *labels, double value)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(g_string_append(out->text, PREFIX), out->metric);
	for (size_t i = 0; labels[i]; i += 2) {
		g_string_append_printf(out->text, "%c%s=\"", i ? ',' : '{', labels[i]);
		append_label_value(out->text, labels[i + 1]);
		g_string_append(out->text, labels[i + 2] ? "\"" : "\"}");
	}
	g_string_append_printf(out->text, " %s\n",
	                       g_ascii_formatd(number, sizeof(number), "%.16g", value));
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_paused_time(struct exposition *out, const struct live_port *port)
{
	for (unsigned priority = 0; priority < LIVE_PRIORITIES; priority++) {
		const char digit[] = {(char)('0' + priority), '\0'};

		add_line(out, LABELS("port_name", port->name, "priority", digit),
		         port->totals.paused_s[priority]);
	}
}

static void add_ports(struct exposition *out, const struct live_port *first,
                      const struct live_port *end)
{
	begin_metric(out, "port_link_up", "1 if the port's link is up, and 0 if it is down.");
	for (const struct live_port *port = first; port < end; port++)
		add_line(out, LABELS("port_name", port->name), port->link_up);
	for (size_t i = 0; i < G_N_ELEMENTS(port_counters); i++) {
		begin_metric(out, port_counters[i].name, port_counters[i].help);
		for (const struct live_port *port = first; port < end; port++)
			add_line(out, LABELS("port_name", port->name),
			         (double)G_STRUCT_MEMBER(uint64_t, &port->totals,
			                                 port_counters[i].offset));
	}
	begin_metric(out, "port_paused_seconds_total",
	             "Time for which the port's peer paused a priority, by the testbed's clock.");
	for (const struct live_port *port = first; port < end; port++)
		add_paused_time(out, port);
}

static void add_drops(struct exposition *out, const struct live_sample *sample)
{
	begin_metric(out, "drops_total",
	             "Frames that were dropped at any port, or in the built-in fabric.");
	for (enum live_place place = 0; place < live_place_count(sample); place++) {
		for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
			struct drops_row row = drops_row_of(live_place_name(place), reason,
			                                    sample->drops[place][reason]);

			add_line(out,
			         LABELS("place", row.place, "reason", row.reason, "side", row.side),
			         (double)row.frames);
		}
	}
}

char *live_prometheus(const struct live_sample *sample)
{
	struct exposition out = {.text = g_string_new(NULL)};

	begin_metric(&out, "build_info", "Always 1. Its label gives the version of rocemu.");
	add_line(&out, LABELS("version", ROCEMU_VERSION), 1);
	if (sample->port_count) {
		begin_metric(&out, "testbed_seconds_total",
		             "Time for which the counters have counted, by the testbed's clock.");
		add_line(&out, LABELS("clock", sample->is_virtual ? "virtual" : "wall"),
		         sample->testbed_s);
		add_ports(&out, sample->ports, sample->ports + sample->port_count);
		add_drops(&out, sample);
	}
	return g_string_free(out.text, false);
}
