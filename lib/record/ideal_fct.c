/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/ideal_fct.h"

#include "fabric/routes.h"
#include "record/ecmp_routes.h"
#include "roce/mrc/headers.h"

/* Frames on their way through links that store and forward. */
struct pipeline {
	const struct qp_map *qp_map;
	const struct recorder_options *options;
	GArray *links;
	GArray *free_at;    /* when each link has sent the frames so far, were there no delays */
	time_ps last_frame; /* its time on the last link */
	GArray *widths;     /* how many links side by side each stands for; empty if one */
	struct ecmp_routes *routes; /* NULL until it is needed */
};

static const struct path_link *link_at(const struct pipeline *pipeline, guint place)
{
	return &g_array_index(pipeline->links, struct path_link, place);
}

/* Whether a link between switches is slower than both test ports' links. */
static bool narrows(const struct pipeline *pipeline)
{
	guint count = pipeline->links->len;

	for (guint i = 1; i + 1 < count; i++)
		if (link_at(pipeline, i)->rate >
		    MAX(link_at(pipeline, 0)->rate, link_at(pipeline, count - 1)->rate))
			return true;
	return false;
}

/* MRC takes a path that is as fast as its ends if it has one, and else all its paths at once. */
static void lay_sprayed_path(struct pipeline *pipeline, const struct plan_nic *from, uint32_t to,
                             const struct qp_settings *settings, const struct mrc_settings *mrc)
{
	const uint16_t first_port = settings->udp_source_port;
	uint16_t hashes[MRC_MAX_EVS];
	uint32_t count = 0;

	for (uint32_t ev = 0; ev < mrc->evs; ev++) {
		if (mrc->denied[ev])
			continue;
		hashes[count] =
			flow_hash(&from->settings.ip, &settings->remote_ip, PROTOCOL_UDP,
		                  ev_entropy(first_port, ev).source_port, (uint16_t)mrc->udp_port);
		pipeline->options->path(pipeline->options->context, from->port, to, hashes[count++],
		                        pipeline->links);
		if (mrc->paths == PATHS_SINGLE || !narrows(pipeline))
			return;
	}
	if (!pipeline->routes)
		pipeline->routes = ecmp_routes_new(pipeline->qp_map, pipeline->options->testbed);
	if (pipeline->routes)
		ecmp_routes_widths(pipeline->routes, from->port, to, hashes, count,
		                   pipeline->widths);
}

/* Returns the QP's MTU. On devices, all that is known of a path is the slower of its ends. */
static uint32_t lay_path(struct pipeline *pipeline, uint32_t qp)
{
	struct qp_settings settings = qp_map_settings(pipeline->qp_map, qp);
	const struct plan *plan = pipeline->qp_map->plan;
	const struct plan_nic *from = &plan->nics[qp_map_nic(pipeline->qp_map, qp)];
	uint32_t to = qp_map_port(pipeline->qp_map, qp_map_peer(pipeline->qp_map, qp));
	const struct mrc_settings *mrc = plan->ports[from->port].settings.roce.mrc;

	g_array_set_size(pipeline->widths, 0);
	if (pipeline->options->testbed->devices)
		g_array_append_vals(
			g_array_set_size(pipeline->links, 0),
			&(struct path_link){.rate = byte_time_at(MIN(
						    plan->ports[from->port].settings.line_rate_bps,
						    plan->ports[to].settings.line_rate_bps))},
			1);
	else if (mrc)
		lay_sprayed_path(pipeline, from, to, &settings, mrc);
	else
		pipeline->options->path(pipeline->options->context, from->port, to,
		                        flow_hash(&from->settings.ip, &settings.remote_ip,
		                                  PROTOCOL_UDP, settings.udp_source_port,
		                                  ROCE_UDP_PORT),
		                        pipeline->links);
	g_array_set_size(g_array_set_size(pipeline->free_at, 0), pipeline->links->len);
	return settings.mtu;
}

/* The last of a run is held up by the first alone, and then by the others at a single link. */
static void send_run(struct pipeline *pipeline, uint32_t frame_bytes, uint64_t count, time_ps from)
{
	time_ps *free_at = &g_array_index(pipeline->free_at, time_ps, 0), first = from, last = from;

	for (guint i = 0; count && i < pipeline->links->len; i++) {
		time_ps each = time_for_bytes(link_at(pipeline, i)->rate,
		                              frame_wire_bytes(MAX(frame_bytes, MIN_FRAME_BYTES)));
		time_ps gap = i < pipeline->widths->len
		                      ? each / g_array_index(pipeline->widths, uint32_t, i)
		                      : each;

		first = time_max(first + each, free_at[i] + gap);
		free_at[i] = last = time_max(last + each, first + (count - 1) * gap);
		pipeline->last_frame = each;
	}
}

static void send_message(struct pipeline *pipeline, const struct overhead *overhead, enum verb verb,
                         uint64_t bytes, uint32_t mtu)
{
	uint64_t full = (bytes - 1) / mtu;
	uint32_t last = (uint32_t)(bytes - full * mtu + -bytes % 4);

	send_run(pipeline, overhead_longest_frame(overhead, verb, full ? mtu : last), 1, 0);
	if (!full)
		return;
	send_run(pipeline, overhead->data + mtu, full - 1, 0);
	send_run(pipeline, overhead->data + last, 1, 0);
}

static time_ps last_arrival(const struct pipeline *pipeline)
{
	time_ps time = g_array_index(pipeline->free_at, time_ps, pipeline->links->len - 1);

	for (guint i = 0; i < pipeline->links->len; i++)
		time += link_at(pipeline, i)->delay;
	return time;
}

/* When the receiver has the last message but one, or 0; and when it has the last. */
struct last_messages {
	time_ps arrival[2];
};

/* Once there are as many equal messages as links, each further one adds the same time. */
static struct last_messages send_flow(struct pipeline *pipeline, const struct overhead *overhead,
                                      uint64_t bytes, uint32_t mtu)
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

	time_ps skipped = (whole - sent) * (after - before);

	return (struct last_messages){{after + skipped, last_arrival(pipeline) + skipped}};
}

static struct overhead bare_overhead(const struct qp_map *map, uint32_t qp)
{
	const struct nic_settings *nic = &map->plan->nics[qp_map_nic(map, qp)].settings;

	return transport_overhead(nic->transport, nic->vlan.tpid, ip_is_v4(&nic->ip));
}

static time_ps ideal_of(struct pipeline *pipeline, uint32_t flow)
{
	const struct qp_map *map = pipeline->qp_map;
	uint32_t sender = qp_map_flow_qp(map, flow, FLOW_SENDER);
	uint32_t receiver = qp_map_flow_qp(map, flow, FLOW_RECEIVER);
	struct overhead overhead = bare_overhead(map, sender);
	uint32_t mtu = lay_path(pipeline, sender);
	struct last_messages last =
		send_flow(pipeline, &overhead, map->plan->flow_list->flows[flow].bytes, mtu);

	if (pipeline->options->testbed->devices)
		return last.arrival[1] - pipeline->last_frame;
	/* The ACK of a short last message may have to wait for the one before it. */
	lay_path(pipeline, receiver);
	for (unsigned i = !last.arrival[0]; i < G_N_ELEMENTS(last.arrival); i++)
		send_run(pipeline, bare_overhead(map, receiver).ack, 1, last.arrival[i]);
	return last_arrival(pipeline);
}

time_ps *ideal_completion_times(const struct qp_map *qp_map, const struct recorder_options *options)
{
	g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct path_link));
	g_autoptr(GArray) free_at = g_array_new(false, true, sizeof(time_ps));
	g_autoptr(GArray) widths = g_array_new(false, false, sizeof(uint32_t));
	struct pipeline pipeline = {qp_map, options, links, free_at, .widths = widths};
	uint32_t count = qp_map->plan->flow_list->flow_count;
	time_ps *times = g_new(time_ps, count);

	for (uint32_t flow = 0; flow < count; flow++)
		times[flow] = ideal_of(&pipeline, flow);
	ecmp_routes_free(pipeline.routes);
	return times;
}
