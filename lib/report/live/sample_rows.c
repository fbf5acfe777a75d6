/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/sample_rows.h"

#include "base/text.h"

#define JSON_DIGITS 12

void live_add_port_row(struct rows *rows, const struct live_port *port, size_t name_chars)
{
	const struct live_totals *totals = &port->totals;
	const struct live_rates *rates = &port->rates;
	g_autofree char *name = excerpt(port->name, name_chars);

	rows_add(rows,
	         ROW(text_cell("port_name", name),
	             text_cell("link_state", port->link_up ? "UP" : "DOWN"),
	             real_cell("tx_gbps", rates->tx_gbps), real_cell("rx_gbps", rates->rx_gbps),
	             real_cell("paused_pct", rates->paused_pct),
	             int_cell("pause_frames_rx", (int64_t)totals->pause_frames_rx),
	             int_cell("ecn_ce_rx", (int64_t)totals->ecn_ce_rx),
	             int_cell("drops", (int64_t)totals->drops),
	             real_cell("pause_frames_rx_rate", rates->pause_frames_rx),
	             real_cell("ecn_ce_rx_rate", rates->ecn_ce_rx),
	             real_cell("drops_rate", rates->drops)));
}

struct rows *live_drop_rows(const struct live_sample *sample)
{
	struct rows *rows = rows_new("drops");

	for (enum live_place place = 0; place < live_place_count(sample); place++) {
		for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
			struct drops_row row = drops_row_of(live_place_name(place), reason,
			                                    sample->drops[place][reason]);

			if (row.frames)
				rows_add(rows, ROW(text_cell("place", row.place),
				                   text_cell("reason", row.reason),
				                   text_cell("side", row.side),
				                   int_cell("frames", row.frames)));
		}
	}
	return rows;
}

char *live_json(const struct live_sample *sample)
{
	const char *clock = sample->is_virtual ? "virtual" : "wall";
	g_autoptr(rows_t) ports = rows_new("ports");
	g_autoptr(rows_t) drops = live_drop_rows(sample);
	g_autoptr(json_t) document = row_to_json(
		ROW(text_cell("clock", sample->port_count ? clock : NULL),
	            real_cell("elapsed_s", sample->elapsed_s),
	            real_cell("testbed_s", sample->testbed_s),
	            real_cell("progress_pct", 100 * sample->progress),
	            real_cell("fabric_drops_rate",
	                      sample->is_virtual ? sample->fabric_drop_rate : ABSENT_REAL)));

	for (uint32_t i = 0; i < sample->port_count; i++)
		live_add_port_row(ports, &sample->ports[i], SIZE_MAX);
	json_object_set_new(document, "ports", rows_to_json(ports));
	json_object_set_new(document, "drops", rows_to_json(drops));
	return json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(JSON_DIGITS));
}
