/* SPDX-License-Identifier: BSD-3-Clause */
/* All of this happens between the fabric's windows. */

#include "backend/virtual/backend.h"

#include "backend/virtual/fast_forward/fast_forward.h"
#include "backend/virtual/shard_clock.h"
#include "base/compiler.h"
#include "base/sets.h"
#include "fabric/management.h"
#include "nic/raw/frame.h"
#include "plan/fabric_port.h"
#include "shard/series.h"

#define POLL_US 1000
#define PORTS_IN_CACHE 64
#define STEPS_PER_CLOCK_READ 16

static struct virtual_backend *self(struct backend *backend)
{
	return CONTAINER_OF(backend, struct virtual_backend, backend);
}

static time_ps now(struct backend *backend)
{
	return fabric_now(self(backend)->fabric);
}

static void wake(struct backend *backend, uint32_t shard, time_ps at)
{
	fabric_wake(self(backend)->fabric, shard, time_max(at, now(backend)));
}

static void visit_ports(struct virtual_backend *backend, const GArray *shards,
                        void (*visit)(struct fast_forward *forward, uint32_t port))
{
	for (guint i = 0; i < shards->len; i++) {
		const struct shard_clock *clock =
			&backend->clocks[g_array_index(shards, uint32_t, i)];

		for (uint32_t k = 0; k < clock->edge_count; k++)
			visit(backend->forward, clock->edges[k].port);
	}
}

static void expect_command(struct backend *base, const GArray *shards, enum command_kind kind)
{
	struct virtual_backend *backend = self(base);

	if (!backend->forward)
		return;
	visit_ports(backend, shards,
	            command_changes_flows(kind) ? fast_forward_interrupt : fast_forward_settle);
	backend->starts_flows = kind == COMMAND_START_FLOWS || kind == COMMAND_SET_LOAD;
}

static void settle_all(struct virtual_backend *backend)
{
	for (uint32_t i = 0; backend->forward && i < backend->request.qp_map->plan->port_count; i++)
		fast_forward_settle(backend->forward, i);
}

static void call(struct backend *backend, const GArray *shards, shard_fn *fn, void *argument)
{
	for (guint i = 0; i < shards->len; i++) {
		uint32_t index = g_array_index(shards, uint32_t, i);
		const struct shard_clock *clock = &self(backend)->clocks[index];

		fn(clock->shard, now(backend), argument);
		wake(backend, index, shard_clock_deadline(clock));
	}
	if (self(backend)->starts_flows)
		visit_ports(self(backend), shards, fast_forward_find_raw_flows);
	if (self(backend)->forward)
		fast_forward_run(self(backend)->forward);
}

static bool holds_flows(const struct virtual_backend *backend)
{
	return backend->forward && fast_forward_holds_flows(backend->forward);
}

static time_ps next_event(struct backend *backend)
{
	time_ps next = fabric_next_event(self(backend)->fabric);

	return holds_flows(self(backend))
	               ? time_min(next, fast_forward_deadline(self(backend)->forward))
	               : next;
}

static void path(struct backend *backend, uint32_t from, uint32_t to, uint16_t hash, GArray *links)
{
	fabric_path(self(backend)->fabric, from, to, hash, links);
}

static void begin_traffic(struct backend *backend)
{
	fabric_begin_traffic(self(backend)->fabric);
}

static char *futile_fault(struct backend *backend)
{
	return fabric_futile_fault(self(backend)->fabric);
}

static struct fabric *fabric_of(struct backend *backend)
{
	settle_all(self(backend));
	return self(backend)->fabric;
}

static void apply_fabric_settings(struct backend *backend)
{
	if (self(backend)->forward)
		fast_forward_interrupt_all(self(backend)->forward);
	fabric_apply_settings(self(backend)->fabric);
}

static void sample(struct virtual_backend *backend)
{
	settle_all(backend);
	for (uint32_t i = 0; i < backend->backend.placement.shard_count; i++)
		shard_sample(backend->clocks[i].shard, backend->next_sample);
	fabric_sample(backend->fabric, backend->request.rows);
	backend->next_sample += backend->request.series_interval;
}

/* True if the session has a decision to make. */
static bool deliver_output(struct virtual_backend *backend)
{
	bool urgent = window_output_deliver_records(backend->output);

	window_output_deliver_frames(backend->output, fabric_now(backend->fabric));
	return urgent;
}

static void step(struct virtual_backend *backend, time_ps limit)
{
	if (!backend->forward) {
		fabric_step(backend->fabric, limit);
		return;
	}
	fabric_step(backend->fabric, time_min(limit, fast_forward_deadline(backend->forward)));
	fast_forward_run(backend->forward);
}

static bool poll(struct backend *base, time_ps limit, GError **error)
{
	struct virtual_backend *backend = self(base);
	gint64 end = g_get_monotonic_time() + POLL_US;
	bool must_return = deliver_output(backend);

	for (unsigned steps = 1; !must_return && now(base) < limit; steps++) {
		/* Samples are no reason for time to pass. */
		if (limit == TIME_NEVER && next_event(base) == TIME_NEVER)
			break;
		step(backend, time_min(limit, backend->next_sample));
		if (now(base) >= backend->next_sample)
			sample(backend);
		must_return = deliver_output(backend);
		if (fabric_deadlock(backend->fabric))
			return run_error(error, "%s", fabric_deadlock(backend->fabric));

		if (steps % STEPS_PER_CLOCK_READ == 0 && g_get_monotonic_time() >= end)
			break;
	}
	return true;
}

static struct record_sink *records(struct backend *backend, uint32_t index)
{
	return &self(backend)->clocks[index].sink;
}

static bool start(struct backend *base, struct shard **shards, GError **error G_GNUC_UNUSED)
{
	for (uint32_t i = 0; i < base->placement.shard_count; i++) {
		struct shard_clock *clock = &self(base)->clocks[i];

		clock->shard = shards[i];
		for (struct edge_port *edge = clock->edges; edge < clock->edges + clock->edge_count;
		     edge++) {
			edge->nic = shard_port(shards[i], edge->port);
			if (self(base)->forward)
				fast_forward_add_port(self(base)->forward, edge->port, i, edge->nic,
				                      shard_raw_flows(shards[i]));
		}
		wake(base, i, shard_clock_deadline(clock));
	}
	return true;
}

static bool is_quiet(struct backend *backend)
{
	return fabric_is_empty(self(backend)->fabric) && !holds_flows(self(backend));
}

static void set_capture(struct backend *backend, uint32_t port, bool sent, bool received)
{
	self(backend)->edge_of_port[port]->captures_sent = sent;
	self(backend)->edge_of_port[port]->captures_received = received;
	if (self(backend)->forward)
		fast_forward_set_capture(self(backend)->forward, port, sent || received);
}

static void set_link(struct backend *backend, uint32_t port, bool up)
{
	if (self(backend)->forward)
		fast_forward_interrupt_all(self(backend)->forward);
	fabric_set_link(self(backend)->fabric, port, up);
}

static unsigned hop_count(struct backend *backend, uint32_t from, uint32_t to, time_ps *latency)
{
	return fabric_hop_count(self(backend)->fabric, from, to, latency);
}

static void add_counters(struct backend *backend G_GNUC_UNUSED,
                         struct port_counters *ports G_GNUC_UNUSED)
{
	/* There are no devices to count anything. */
}

static void report(struct backend *backend, struct row_sink *rows, struct backend_verdict *verdict)
{
	*verdict = (struct backend_verdict){0};
	settle_all(self(backend));
	window_output_deliver_frames(self(backend)->output, TIME_NEVER);
	fabric_report(self(backend)->fabric, rows);
}

static bool frames_skipped(struct backend *backend, uint64_t *frames)
{
	const struct fast_forward *forward = self(backend)->forward;

	settle_all(self(backend));
	*frames = forward ? fast_forward_frames_skipped(forward) : 0;
	return forward;
}

static void free_backend(struct backend *base)
{
	struct virtual_backend *backend = self(base);

	fast_forward_free(backend->forward);
	if (backend->fabric)
		fabric_free(backend->fabric);
	window_output_free(backend->output);
	g_free(backend->clocks);
	g_free(backend->edges);
	g_free(backend->edge_of_port);
	g_free(backend->ports);
	g_free(backend->addresses);
	g_free(base->placement.shard_of_nic);
	g_free(base->placement.shard_of_port);
	g_free(backend);
}

static const struct backend_ops ops = {
	.name = "virtual",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll,
	.expect_command = expect_command,
	.call = call,
	.wake = wake,
	.soonest = now,
	.is_quiet = is_quiet,
	.set_capture = set_capture,
	.set_link = set_link,
	.hop_count = hop_count,
	.add_counters = add_counters,
	.report = report,
	.free = free_backend,
	.next_event = next_event,
	.path = path,
	.begin_traffic = begin_traffic,
	.futile_fault = futile_fault,
	.fabric = fabric_of,
	.apply_fabric_settings = apply_fabric_settings,
	.frames_skipped = frames_skipped,
};

/* A shard for each set of ports that ranks or interconnects join. */
static struct shard_placement place(const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	g_autofree uint32_t *sets = sets_new(plan->port_count);
	struct shard_placement placement = {.shard_of_nic = g_new(uint32_t, plan->nic_count),
	                                    .shard_of_port = g_new(uint32_t, plan->port_count)};

	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		sets_join(sets, plan->nics[nic].port, plan->nics[qp_map->nic_groups[nic]].port);
	for (uint32_t port = 0; port < plan->port_count; port++) {
		uint32_t lowest = sets_lowest(sets, port);

		placement.shard_of_port[port] =
			lowest == port ? placement.shard_count++ : placement.shard_of_port[lowest];
	}
	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		placement.shard_of_nic[nic] = placement.shard_of_port[plan->nics[nic].port];
	return placement;
}

static void add_clocks(struct virtual_backend *backend, uint32_t port_count)
{
	const struct shard_placement *placement = &backend->backend.placement;
	struct edge_port *edges = backend->edges = g_new0(struct edge_port, port_count);

	backend->clocks = g_new0(struct shard_clock, placement->shard_count);
	backend->edge_of_port = g_new(struct edge_port *, port_count);
	for (uint32_t port = 0; port < port_count; port++)
		backend->clocks[placement->shard_of_port[port]].edge_count++;
	for (uint32_t i = 0; i < placement->shard_count; i++) {
		uint32_t edge_count = backend->clocks[i].edge_count;

		backend->clocks[i] = (struct shard_clock){
			.edges = edges,
			.index = i,
			.sink = {.put = shard_clock_keep_record},
			.backend = backend,
		};
		edges += edge_count;
	}
	for (uint32_t port = 0; port < port_count; port++) {
		struct shard_clock *clock = &backend->clocks[placement->shard_of_port[port]];

		backend->edge_of_port[port] = &clock->edges[clock->edge_count++];
		backend->edge_of_port[port]->port = port;
	}
}

static void add_output(struct virtual_backend *backend, unsigned thread_count)
{
	backend->output = window_output_new(&backend->request, thread_count);
	for (uint32_t i = 0; i < backend->backend.placement.shard_count; i++)
		backend->clocks[i].output =
			window_output_of(backend->output, fabric_worker_of(backend->fabric, i));
}

static time_ps step_end(void *context, time_ps start)
{
	const struct virtual_backend *backend = context;

	return lookahead_step_end(&backend->lookahead, window_output_sending(backend->output),
	                          start);
}

static struct fabric_edge describe_edge(struct virtual_backend *backend,
                                        const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	struct fabric_edge edge = {
		.ports = backend->ports = g_new(struct fabric_host_port, plan->port_count),
		.port_count = plan->port_count,
		.addresses = backend->addresses = g_new(struct fabric_address, plan->nic_count),
		.address_count = plan->nic_count,
		.shard_count = backend->backend.placement.shard_count,
		.buffer_bytes = FRAME_HEAD_BYTES,
		.pattern = payload_pattern(plan->payload),
		.run_shard = shard_clock_run,
		.prefetch_shard = plan->port_count > PORTS_IN_CACHE ? shard_clock_prefetch : NULL,
		.step_end = plan->workload.operation_count ? step_end : NULL,
		.context = backend,
	};

	for (uint32_t i = 0; i < plan->port_count; i++) {
		const struct plan_port *port = &plan->ports[i];

		backend->ports[i] = plan_fabric_port(port);
		backend->ports[i].shard = backend->backend.placement.shard_of_port[i];
		edge.max_frame_bytes = MAX(edge.max_frame_bytes, qp_map_max_frame(qp_map, i));
		if (cc_feedback_bytes(&port->settings.roce.cc))
			edge.buffer_bytes = FRAME_CM_HEAD_BYTES;
	}
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		const struct nic_settings *nic = &plan->nics[i].settings;

		backend->addresses[i] = (struct fabric_address){plan->nics[i].port, nic->mac,
		                                                nic->ip, nic->gateway, nic->vlan};
	}
	for (uint32_t qp = 0; qp < qp_map->qp_count; qp++)
		if (qp_map_uses_cm(qp_map, qp))
			edge.buffer_bytes = FRAME_CM_HEAD_BYTES;
	for (uint32_t i = 0; i < plan->raw_flow_count; i++)
		if (raw_flow_has_long_head(&plan->raw_flows[i]))
			edge.buffer_bytes = FRAME_CM_HEAD_BYTES;
	return edge;
}

struct backend *virtual_backend_new(const struct testbed *testbed,
                                    const struct backend_request *request, GError **error)
{
	const struct qp_map *qp_map = request->qp_map;
	struct virtual_backend *backend = g_new0(struct virtual_backend, 1);

	backend->backend = (struct backend){.ops = &ops, .placement = place(qp_map)};
	backend->request = *request;
	backend->next_sample = request->series_interval ? request->series_interval : TIME_NEVER;
	add_clocks(backend, qp_map->plan->port_count);

	struct fabric_edge edge = describe_edge(backend, qp_map);
	unsigned thread_count = MAX(request->threads, 1);

	backend->fabric = fabric_new(testbed->fabric, &edge, qp_map->seed, thread_count, error);
	if (!backend->fabric) {
		free_backend(&backend->backend);
		return NULL;
	}
	add_output(backend, thread_count);
	backend->lookahead = lookahead_of(qp_map->plan, fabric_least_round_trip(backend->fabric));
	if (qp_map->plan->flow_list)
		fabric_limit_window(backend->fabric,
		                    flow_list_notice(qp_map->plan->flow_list,
		                                     qp_map->plan->workload.barrier_time));
	if (request->fast_forward || testbed->fabric->fast_forward)
		backend->forward = fast_forward_new(&(struct fast_forward_setup){
			backend->fabric, qp_map->plan, thread_count, request->series_interval});
	return &backend->backend;
}
