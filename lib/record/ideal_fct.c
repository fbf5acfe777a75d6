/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/ideal_fct.h"

#include "fabric/routes.h"

/* Frames on their way through links that store and forward. */
struct pipeline {
	const struct qp_map *qp_map;
	const struct recorder_options *options;
	GArray *links;
	GArray *free_at; /* when each link has sent the frames so far, were there no delays */
};

static const struct path_link *link_at(const struct pipeline *pipeline, guint place)
{
	return &g_array_index(pipeline->links, struct path_link, place);
}

/* On devices, all that is known of the path is the slower of its two ends. */
static void lay_path(struct pipeline *pipeline, uint32_t qp, const struct qp_settings *settings)
{
	const struct plan *plan = pipeline->qp_map->plan;
	const struct plan_nic *from = &plan->nics[qp_map_nic(pipeline->qp_map, qp)];
	uint32_t to = qp_map_port(pipeline->qp_map, qp_map_peer(pipeline->qp_map, qp));

	if (pipeline->options->testbed->devices)
		g_array_append_vals(
			g_array_set_size(pipeline->links, 0),
			&(struct path_link){.rate = byte_time_at(MIN(
						    plan->ports[from->port].settings.line_rate_bps,
						    plan->ports[to].settings.line_rate_bps))},
			1);
	else
		pipeline->options->path(pipeline->options->context, from->port, to,
		                        flow_hash(&from->settings.ip, &settings->remote_ip,
		                                  PROTOCOL_UDP, settings->udp_source_port,
		                                  ROCE_UDP_PORT),
		                        pipeline->links);
	g_array_set_size(g_array_set_size(pipeline->free_at, 0), pipeline->links->len);
}

/* The last of a run is held up by the first alone, and then by the others at a single link. */
static void send_run(struct pipeline *pipeline, uint32_t frame_bytes, uint64_t count)
{
	time_ps *free_at = &g_array_index(pipeline->free_at, time_ps, 0), first = 0, last = 0;

	for (guint i = 0; count && i < pipeline->links->len; i++) {
		time_ps each = time_for_bytes(link_at(pipeline, i)->rate,
		                              frame_wire_bytes(MAX(frame_bytes, MIN_FRAME_BYTES)));

		first = time_max(first, free_at[i]) + each;
		free_at[i] = last = time_max(last + each, first + (count - 1) * each);
	}
}

static void send_message(struct pipeline *pipeline, const struct overhead *overhead, enum verb verb,
                         uint64_t bytes, uint32_t mtu)
{
	uint64_t full = (bytes - 1) / mtu;
	uint32_t last = (uint32_t)(bytes - full * mtu + -bytes % 4);

	send_run(pipeline, overhead_longest_frame(overhead, verb, full ? mtu : last), 1);
	if (!full)
		return;
	send_run(pipeline, overhead->data + mtu, full - 1);
	send_run(pipeline, overhead->data + last, 1);
}

static time_ps last_arrival(const struct pipeline *pipeline)
{
	time_ps time = g_array_index(pipeline->free_at, time_ps, pipeline->links->len - 1);

	for (guint i = 0; i < pipeline->links->len; i++)
		time += link_at(pipeline, i)->delay;
	return time;
}

/* Once there are as many equal messages as links, each further one adds the same time. */
static time_ps send_flow(struct pipeline *pipeline, const struct overhead *overhead, uint64_t bytes,
                         uint32_t mtu)
{
	const struct transport_settings *transport =
		&pipeline->qp_map->plan->flow_list->settings.transport;
	uint64_t whole = (bytes - 1) / transport->message_bytes;
	uint64_t sent = MIN(whole, pipeline->links->len + 1);
	time_ps before = 0, after = 0;

	for (uint64_t i = 0; i < sent; i++) {
		send_message(pipeline, overhead, transport->verb, transport->message_bytes, mtu);
		before = after;
		after = last_arrival(pipeline);
	}
	send_message(pipeline, overhead, transport->verb, bytes - whole * transport->message_bytes,
	             mtu);
	return last_arrival(pipeline) + (whole - sent) * (after - before);
}

static time_ps ideal_of(struct pipeline *pipeline, uint32_t flow)
{
	const struct qp_map *map = pipeline->qp_map;
	time_ps time = 0;
	enum flow_end last_end = pipeline->options->testbed->devices ? FLOW_SENDER : FLOW_RECEIVER;

	for (enum flow_end end = FLOW_SENDER; end <= last_end; end++) {
		uint32_t qp = qp_map_flow_qp(map, flow, end);
		struct qp_settings settings = qp_map_settings(map, qp);
		const struct nic_settings *nic = &map->plan->nics[qp_map_nic(map, qp)].settings;
		struct overhead overhead = transport_overhead(&rc_transport, nic->vlan.tpid, ip_is_v4(&nic->ip));

		lay_path(pipeline, qp, &settings);
		if (end == FLOW_RECEIVER) {
			send_run(pipeline, overhead.ack, 1);
			time += last_arrival(pipeline);
		} else {
			time += send_flow(pipeline, &overhead,
			                  map->plan->flow_list->flows[flow].bytes, settings.mtu);
		}
	}
	return time;
}

time_ps *ideal_completion_times(const struct qp_map *qp_map, const struct recorder_options *options)
{
	g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct path_link));
	g_autoptr(GArray) free_at = g_array_new(false, true, sizeof(time_ps));
	struct pipeline pipeline = {qp_map, options, links, free_at};
	uint32_t count = qp_map->plan->flow_list->flow_count;
	time_ps *times = g_new(time_ps, count);

	for (uint32_t flow = 0; flow < count; flow++)
		times[flow] = ideal_of(&pipeline, flow);
	return times;
}
