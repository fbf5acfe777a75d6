/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/fast_forward/tracked_flow.h"

static bool go_alike(const struct skip_route *a, const struct skip_route *b)
{
	return b && a->to == b->to && a->priority == b->priority;
}

static void trace_data(const struct fast_forward *forward, struct tracked_flow *tracked)
{
	const struct skippable *flow = &tracked->flow;
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};
	unsigned samples = flow->ops->sample(flow, 0, &frame);

	tracked->traced_in = forward->routing_epoch;
	g_clear_pointer(&tracked->route, g_free);
	g_clear_pointer(&tracked->replies, g_free);
	if (samples)
		tracked->route = skip_route_new(forward->fabric, tracked->port, &frame,
		                                flow->ops->spreads(flow));
	for (unsigned i = 1; tracked->route && i < samples; i++) {
		flow->ops->sample(flow, i, &frame);

		g_autofree struct skip_route *other =
			skip_route_new(forward->fabric, tracked->port, &frame, false);

		if (!go_alike(tracked->route, other))
			g_clear_pointer(&tracked->route, g_free);
	}
}

void tracked_flow_trace(const struct fast_forward *forward, struct tracked_flow *tracked)
{
	struct skippable *flow = &tracked->flow;
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	if (tracked->traced_in != forward->routing_epoch)
		trace_data(forward, tracked);
	if (!tracked->route || tracked->replies)
		return;

	const struct watched_port *to = &forward->ports[tracked->route->to];

	flow->ops->find_receiver(flow, to->nic, to->raw);
	if (flow->ops->sample_reply && flow->ops->sample_reply(flow, &frame))
		tracked->replies = skip_route_new(forward->fabric, to->index, &frame,
		                                  flow->ops->spreads(flow));
}

/*
 * A hash divides a raw flow unevenly among paths, so no check here would find one that overflows.
 * Pause frames on a cable would have to be counted by a NIC.
 */
static bool route_needs_frames(const struct fast_forward *forward,
                               const struct tracked_flow *tracked)
{
	const struct skip_route *route = tracked->route;

	return forward->ports[route->from].captures || forward->ports[route->to].captures ||
	       route->in_flowlets ||
	       (tracked->flow.ops->sample_reply ? !tracked->replies : route->spreads) ||
	       (route->is_pause && route->to != route->from);
}

struct outlook tracked_flow_outlook(const struct fast_forward *forward,
                                    const struct tracked_flow *tracked)
{
	const struct skippable *flow = &tracked->flow;
	struct outlook outlook = flow->ops->outlook(flow, fabric_now(forward->fabric));

	if (outlook.sending == SENDING_SKIPPABLE &&
	    (!tracked->route || route_needs_frames(forward, tracked)))
		outlook.sending = SENDING_NEEDS_FRAMES;
	return outlook;
}

void tracked_flow_clear(struct tracked_flow *tracked)
{
	tracked->flow.ops->forget(&tracked->flow);
	g_free(tracked->route);
	g_free(tracked->replies);
}
