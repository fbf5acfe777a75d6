/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/adaptive.h"

#define DEAD_LINK UINT64_MAX

void adaptive_init(struct fabric_switch *sw)
{
	sw->loads = g_new0(struct port_load, sw->port_count);
	sw->next_sample = sw->settings->adaptive.sample_interval;
	for (uint32_t i = 0; i < sw->port_count; i++)
		sw->loads[i].random = random_stream(sw->common->seed, sw->ports[i].identity);
}

static int64_t drain_time(const struct switch_port *port)
{
	uint64_t bytes = 0;

	FOR_EACH_PRIORITY (priority, port->backlog)
		bytes += port->queues[priority].bytes;
	return (int64_t)time_for_bytes(port->rate, bytes);
}

/* Returns whether the average moved. */
static bool average_in(int64_t *average, int64_t sample, unsigned exponent)
{
	int64_t step = (sample - *average) >> exponent;

	*average += step;
	return step;
}

/* Nothing happens at the port from `first` to `last`, so its averages soon come to rest. */
static void sample_port(const struct adaptive_settings *settings, const struct switch_port *port,
                        struct port_load *load, time_ps first, time_ps last)
{
	int64_t queued = drain_time(port);

	for (time_ps at = first; at <= last; at += settings->sample_interval) {
		/* port->busy has all of the frame that is on the line. */
		time_ps busy = port->busy - (time_max(port->line_free, at) - at);
		time_ps used = (busy - load->busy_at_sample) * settings->full_queue /
		               settings->sample_interval;
		bool at_rest = load->busy_at_sample == port->busy;

		load->busy_at_sample = busy;
		at_rest &= !average_in(&load->past, (int64_t)used, settings->exponent);
		at_rest &= !average_in(&load->future, queued, settings->exponent);
		if (at_rest)
			return;
	}
}

void adaptive_sample(struct fabric_switch *sw, time_ps time)
{
	const struct adaptive_settings *settings = &sw->settings->adaptive;

	if (time < sw->next_sample)
		return;
	for (uint32_t i = 0; i < sw->port_count; i++)
		if (!sw->ports[i].faces_host)
			sample_port(settings, &sw->ports[i], &sw->loads[i], sw->next_sample, time);
	sw->next_sample = time - time % settings->sample_interval + settings->sample_interval;
}

/* A dead link has no load, and would draw all the traffic until the routes were repaired. */
static uint64_t load_of(const struct fabric_switch *sw, uint32_t index)
{
	const struct adaptive_settings *settings = &sw->settings->adaptive;
	const struct switch_port *port = &sw->ports[index];
	const struct port_load *load = &sw->loads[index];
	int64_t future =
		settings->future_load == FUTURE_LOAD_AVERAGED ? load->future : drain_time(port);

	return port->down ? DEAD_LINK
	                  : (uint64_t)(settings->past_weight * load->past +
	                               settings->future_weight * future);
}

/*
 * A next hop of the best band, as an index in `hops`. Flowlets that begin together find the same
 * loads, so they take such ports in turn. Frames have no last_flowlet, and take one at random.
 */
static unsigned best_hop(struct fabric_switch *sw, uint32_t ingress, const struct next_hops *hops)
{
	const struct adaptive_settings *settings = &sw->settings->adaptive;
	uint64_t width = settings->full_queue * (settings->past_weight + settings->future_weight) /
	                 settings->bands;
	uint64_t band_from = DEAD_LINK, oldest = 0;
	unsigned best = 0, equals = 0;

	for (unsigned i = 0; i < hops->count; i++) {
		uint64_t load = load_of(sw, hops->ports[i]);
		uint64_t last = sw->loads[hops->ports[i]].last_flowlet;

		if (load == DEAD_LINK || (load >= band_from && load - band_from >= width))
			continue;
		if (load < band_from || last < oldest) {
			band_from = load - load % width;
			oldest = last;
			best = i;
			equals = 1;
		} else if (last == oldest &&
		           !((random_next(&sw->loads[ingress].random) >> 32) * ++equals >> 32)) {
			best = i;
		}
	}
	return best;
}

/* flow->choice counts from 1, as 0 is a slot that no flow has used. */
static unsigned flowlet_hop(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame,
                            const struct next_hops *hops)
{
	struct flow_slot *flow = &sw->ports[ingress].flows[frame->hash % FLOW_SLOTS];
	unsigned hop = (flow->choice - 1) % hops->count;

	if (!flow->choice || frame->time - flow->seen > sw->settings->adaptive.idle ||
	    sw->ports[hops->ports[hop]].down) {
		hop = best_hop(sw, ingress, hops);
		flow->choice = hop + 1;
		sw->loads[hops->ports[hop]].last_flowlet = ++sw->flowlets;
	}
	flow->seen = frame->time;
	return hop;
}

bool adaptive_route(struct fabric_switch *sw, uint32_t ingress, struct frame *frame)
{
	const struct routes *routes = sw->common->routes;
	const struct next_hops *hops =
		routes->switches[sw->index].to_edge[routes->hosts[frame->hash >> 16].edge];

	frame->flags &= ~FRAME_UNDECIDED;
	frame->port = hops->ports[sw->settings->adaptive.per == ADAPTIVE_PER_FLOWLET
	                                  ? flowlet_hop(sw, ingress, frame, hops)
	                                  : best_hop(sw, ingress, hops)];
	if (!sw->ports[frame->port].down)
		return true;
	switch_drop(sw, frame->port, frame, DROP_LINK_DOWN);
	return false;
}
