/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/sample.h"

#include <stdatomic.h>

/* Not a GLib box, whose counting ThreadSanitizer cannot see. */
struct counted_sample {
	struct live_sample sample;
	atomic_uint references;
};

static double per_second(double growth, double seconds)
{
	return seconds > 0 ? growth / seconds : 0;
}

static struct live_rates rates_between(const struct live_totals *then,
                                       const struct live_totals *now, double seconds)
{
	double paused_s = 0;

	for (unsigned priority = 0; priority < LIVE_PRIORITIES; priority++)
		paused_s = MAX(paused_s, now->paused_s[priority] - then->paused_s[priority]);
	return (struct live_rates){
		.tx_gbps = per_second((double)(now->bytes_tx - then->bytes_tx), seconds) * 8e-9,
		.rx_gbps = per_second((double)(now->bytes_rx - then->bytes_rx), seconds) * 8e-9,
		.paused_pct = MIN(100 * per_second(paused_s, seconds), 100),
		.pause_frames_rx =
			per_second((double)(now->pause_frames_rx - then->pause_frames_rx), seconds),
		.ecn_ce_rx = per_second((double)(now->ecn_ce_rx - then->ecn_ce_rx), seconds),
		.drops = per_second((double)(now->drops - then->drops), seconds),
	};
}

const struct live_sample *live_sample_with_rates(const struct live_sample *sample,
                                                 const struct live_sample *earlier)
{
	static const struct live_totals none;
	struct counted_sample *counted = g_new(struct counted_sample, 1);
	struct live_sample *copy = &counted->sample;
	double seconds = sample->testbed_s - earlier->testbed_s;
	uint64_t fabric_drops = 0;

	atomic_init(&counted->references, 1);
	*copy = *sample;
	copy->ports = g_new(struct live_port, sample->port_count);
	for (uint32_t i = 0; i < sample->port_count; i++) {
		struct live_port *port = &copy->ports[i];

		*port = sample->ports[i];
		port->name = g_strdup(port->name);
		port->rates =
			rates_between(i < earlier->port_count ? &earlier->ports[i].totals : &none,
		                      &port->totals, seconds);
	}
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		fabric_drops += sample->drops[LIVE_IN_FABRIC][reason] -
		                earlier->drops[LIVE_IN_FABRIC][reason];
	copy->fabric_drop_rate = per_second((double)fabric_drops, seconds);
	return copy;
}

const struct live_sample *live_sample_ref(const struct live_sample *sample)
{
	atomic_fetch_add(&((struct counted_sample *)sample)->references, 1);
	return sample;
}

void live_sample_clear(struct live_sample *sample)
{
	for (uint32_t i = 0; i < sample->port_count; i++)
		g_free(sample->ports[i].name);
	g_free(sample->ports);
	*sample = (struct live_sample){0};
}

void live_sample_unref(const struct live_sample *sample)
{
	struct counted_sample *counted = (struct counted_sample *)sample;

	if (atomic_fetch_sub(&counted->references, 1) > 1)
		return;
	live_sample_clear(&counted->sample);
	g_free(counted);
}

const char *live_place_name(enum live_place place)
{
	return place == LIVE_AT_PORTS ? "ports" : "fabric";
}
