/* SPDX-License-Identifier: BSD-3-Clause */
/* The tables raw_flows and metric_tags. */

#include "metrics/nic_tables.h"
#include "record/raw_rows.h"
#include "record/state.h"

/* The columns that both tables have. A link consumes pause frames: they are not meant to arrive. */
#define SET_RAW_COLUMNS(row, plan, flow, counters, knows_sent)                   \
	do {                                                                     \
		(row).name = (flow)->name;                                       \
		(row).port_tx = (plan)->ports[(flow)->tx_port].name;             \
		if ((flow)->rx_port_count == 1)                                  \
			(row).port_rx = (plan)->ports[(flow)->rx_ports[0]].name; \
		if (knows_sent) {                                                \
			(row).frames_tx = (int64_t)(counters)->frames_tx;        \
			(row).bytes_tx = (int64_t)(counters)->bytes_tx;          \
		}                                                                \
		(row).frames_rx = (int64_t)(counters)->frames_rx;                \
		(row).bytes_rx = (int64_t)(counters)->bytes_rx;                  \
		if ((counters)->frames_tx && !raw_flow_sends_pauses(flow))       \
			(row).loss = raw_loss_percent(flow, counters);           \
		SET_DELAY_COLUMNS(row, &(counters)->latency);                    \
	} while (0)

static void write_flow(struct recorder *recorder, uint32_t index,
                       const struct raw_flow_counters *counters)
{
	const struct raw_flow_settings *flow = &recorder->plan->raw_flows[index];
	struct raw_flows_row row = raw_flows_row_absent();
	double frames = (double)counters->frames_rx;

	SET_RAW_COLUMNS(row, recorder->plan, flow, counters, true);
	row.transmit = counters->running ? "started" : "stopped";
	row.ecn_ce_rx = (int64_t)counters->ecn_ce_rx;
	if (counters->frames_rx) {
		row.first_rx_ms = recorder_ms(recorder, counters->first_rx);
		row.last_rx_ms = recorder_ms(recorder, counters->last_rx);
	}
	/* The first frame had arrived when the span began. */
	if (counters->last_rx > counters->first_rx)
		row.rx_gbps = 8 * ((double)counters->bytes_rx / frames + PREAMBLE_GAP_BYTES) *
		              (frames - 1) * PS_PER_NS /
		              (double)(counters->last_rx - counters->first_rx);
	results_replace(recorder->results, raw_flows_table(), index, &row);
}

static char *tags_text(const struct raw_breakdown *breakdown, const struct tagged_row *tagged)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < tagged->value_count; i++) {
		g_autofree char *value = raw_tag_value_text(&breakdown->sent[i], tagged->values[i]);

		g_string_append_printf(text, "%s%s=%s", i ? " " : "", breakdown->sent[i].name,
		                       value);
	}
	return g_string_free(text, !text->len);
}

/* Empty rows are numbered too, so that each row keeps its place as others appear. */
static void write_tagged(struct recorder *recorder, const struct snapshot *snapshot, uint32_t index)
{
	const struct plan *plan = recorder->plan;
	const struct raw_flow_settings *flow = &plan->raw_flows[index];
	g_autoptr(GPtrArray) rows = raw_tagged_rows(plan, snapshot, index, true);

	for (guint i = 0; i < rows->len; i++) {
		const struct tagged_row *tagged = rows->pdata[i];
		struct metric_tags_row row = metric_tags_row_absent();

		if (!tagged->counters.frames_tx && !tagged->counters.frames_rx)
			continue;

		g_autofree char *tags = tags_text(flow->breakdown, tagged);

		SET_RAW_COLUMNS(row, plan, flow, &tagged->counters,
		                raw_tags_know_sent(flow->breakdown));
		row.tags = tags;
		if (tagged->rx_port != NO_INDEX)
			row.port_rx = plan->ports[tagged->rx_port].name;
		results_replace(recorder->results, metric_tags_table(),
		                flow->breakdown->first_bucket + i, &row);
	}
}

void recorder_write_raw_flows(struct recorder *recorder, const struct snapshot *snapshot)
{
	const struct plan *plan = recorder->plan;

	for (uint32_t row = 0; row < plan->raw_flow_count; row = raw_row_end(plan, row)) {
		struct raw_flow_counters counters = raw_row_counters(plan, snapshot, row);

		write_flow(recorder, row, &counters);
		if (plan->raw_flows[row].breakdown)
			write_tagged(recorder, snapshot, row);
	}
}
