/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread's side of the poll cores. */

#include "backend/dpdk/backend.h"

#define POLL_PERIOD PS_PER_MS
/* Time enough for a command to reach a worker that has to be woken. */
#define COMMAND_LEAD (300 * PS_PER_US)
/* For a link to go down after its pause settings have changed, if it is going to. */
#define RETRAIN_WAIT_US 100000
/* So that a poll ends though a worker writes as fast as it is read. */
#define MOST_FRAMES_DELIVERED 65536
/* But it takes every record that was there when it began. */
#define MOST_RECORDS_COLLECTED (RECORD_QUEUE_BYTES / sizeof(struct record))

struct dpdk_host *dpdk_host_open(const struct testbed *testbed, uint32_t process, GError **error)
{
	g_autoptr(port_host_t) ports =
		port_host_new(&(struct host_request){testbed->devices, SYSFS_ROOT, process,
	                                             .default_workers = MAX_WORKERS},
	                      error);

	if (!ports || !port_host_open(ports, error))
		return NULL;

	struct dpdk_host host = {.max_frames = g_new0(uint32_t, ports->settings->port_count)};

	for (uint32_t i = 0; i < ports->settings->port_count; i++)
		if (port_host_owns(ports, i))
			host.max_frames[i] = ports->devices[i].max_frame;
	host.ports = g_steal_pointer(&ports);
	return g_memdup2(&host, sizeof(host));
}

void dpdk_host_close(struct dpdk_host *host)
{
	if (!host)
		return;
	port_host_free(host->ports);
	g_free(host->max_frames);
	g_free(host);
}

static struct dpdk_backend *dpdk_of(struct backend *backend)
{
	return (struct dpdk_backend *)backend;
}

static struct record_sink *records(struct backend *backend, uint32_t index)
{
	return &dpdk_of(backend)->workers[index]->sink;
}

static bool start(struct backend *backend, struct shard **shards, GError **error)
{
	struct dpdk_backend *dpdk = dpdk_of(backend);

	if (!dpdk->scale.ps_per_tick)
		dpdk->scale = tsc_calibrate(&dpdk->host->opened);
	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		if (!worker_start(dpdk->workers[i], shards[i], &dpdk->scale, error))
			return false;
	dpdk->running = true;
	return true;
}

static time_ps now(struct backend *backend)
{
	return dpdk_of(backend)->running ? tsc_now(&dpdk_of(backend)->scale) : 0;
}

static void collect_records(struct dpdk_backend *dpdk)
{
	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		struct record_queue *queue = &dpdk->workers[i]->records;
		const struct record *record;

		for (unsigned n = 0;
		     n < MOST_RECORDS_COLLECTED && (record = record_queue_peek(queue)); n++) {
			g_array_append_vals(dpdk->records, record, 1);
			record_queue_pop(queue);
		}
	}
}

/* The sink may call the backend, which may collect more. */
static void deliver_records(struct dpdk_backend *dpdk)
{
	collect_records(dpdk);
	dpdk_watch_links(dpdk);

	guint count = dpdk->records->len;

	for (guint i = 0; i < count; i++) {
		struct record record = g_array_index(dpdk->records, struct record, i);

		dpdk->request.records->put(dpdk->request.records, &record);
	}
	g_array_remove_range(dpdk->records, 0, count);
}

/* The earliest of the frames that the workers have copied. False if there is none. */
static bool deliver_frame(struct dpdk_backend *dpdk)
{
	struct captured_frame *first = NULL;
	struct record_queue *source = NULL;

	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		struct captured_frame *captured = record_queue_peek(&dpdk->workers[i]->captured);

		if (captured && (!first || captured->time < first->time)) {
			first = captured;
			source = &dpdk->workers[i]->captured;
		}
	}
	if (!first)
		return false;

	struct frame frame = {.data = first->bytes,
	                      .time = first->time,
	                      .length = first->length,
	                      .stored = first->length};

	dpdk->request.frames->put(dpdk->request.frames, first->port, first->received, &frame);
	record_queue_pop(source);
	return true;
}

static bool poll_backend(struct backend *backend, time_ps limit, GError **error G_GNUC_UNUSED)
{
	struct dpdk_backend *dpdk = dpdk_of(backend);
	time_ps present = now(backend);

	if (limit > present && !dpdk->records->len)
		wakeup_wait(control_wakeup(), time_min(limit - present, POLL_PERIOD));
	deliver_records(dpdk);
	for (unsigned n = 0; n < MOST_FRAMES_DELIVERED && deliver_frame(dpdk); n++)
		continue;
	return true;
}

void dpdk_visit(struct dpdk_backend *dpdk, worker_fn *fn, void *argument)
{
	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		if (dpdk->workers[i]->started)
			worker_send_call(dpdk->workers[i], fn, argument);
		else
			fn(dpdk->workers[i], argument);
	}
	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		/* Else this and a worker with a full record queue would wait for each other. */
		while (atomic_load(&dpdk->workers[i]->call)) {
			wakeup_wait(control_wakeup(), POLL_PERIOD);
			collect_records(dpdk);
		}
	}
	/* The wait may have swallowed the wake-up for a record. */
	collect_records(dpdk);
}

static void change_scale(struct worker *worker, void *scale)
{
	worker->scale = *(const struct time_scale *)scale;
}

void dpdk_set_scale(struct backend *backend, const struct time_scale *scale)
{
	struct dpdk_backend *dpdk = dpdk_of(backend);

	dpdk->scale = *scale;
	dpdk_visit(dpdk, change_scale, &dpdk->scale);
}

struct shard_call {
	shard_fn *fn;
	void *argument;
};

static void call_shard(struct worker *worker, void *argument)
{
	const struct shard_call *call = argument;

	call->fn(worker->shard, worker->now, call->argument);
}

/* The shards that a command does not concern have no items, and so do nothing. */
static void call(struct backend *backend, const GArray *shards, shard_fn *fn, void *argument)
{
	if (shards->len)
		dpdk_visit(dpdk_of(backend), call_shard, &(struct shard_call){fn, argument});
}

static void wake(struct backend *backend, uint32_t shard, time_ps at G_GNUC_UNUSED)
{
	wakeup_signal(shard == NO_INDEX ? control_wakeup()
	                                : &dpdk_of(backend)->workers[shard]->wakeup);
}

static time_ps soonest(struct backend *backend)
{
	return now(backend) + COMMAND_LEAD;
}

struct share_change {
	const struct dpdk_port *port;
	bool captures_sent, captures_received;
};

static void change_capture(struct worker *worker, void *argument)
{
	const struct share_change *change = argument;
	struct port_share *share = change->port->shares[worker->index];

	if (share) {
		share->captures_sent = change->captures_sent;
		share->captures_received = change->captures_received;
	}
}

static void set_capture(struct backend *backend, uint32_t port, bool sent, bool received)
{
	struct dpdk_backend *dpdk = dpdk_of(backend);

	dpdk_visit(dpdk, change_capture,
	           &(struct share_change){.port = &dpdk->ports[port],
	                                  .captures_sent = sent,
	                                  .captures_received = received});
}

static unsigned hop_count(struct backend *backend G_GNUC_UNUSED, uint32_t from G_GNUC_UNUSED,
                          uint32_t to G_GNUC_UNUSED, time_ps *latency)
{
	*latency = TIME_NEVER;
	return 0;
}

static void free_backend(struct backend *backend)
{
	struct dpdk_backend *dpdk = dpdk_of(backend);

	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		worker_stop(dpdk->workers[i]);
	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		worker_free(dpdk->workers[i]);
	dpdk_unplace(dpdk);
	port_host_set_polling(dpdk->host, false);
	g_array_unref(dpdk->records);
	g_free(dpdk);
}

static const struct backend_ops dpdk_ops = {
	.name = "wall",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll_backend,
	.call = call,
	.wake = wake,
	.soonest = soonest,
	.is_quiet = dpdk_is_quiet,
	.set_capture = set_capture,
	.set_link = dpdk_set_link,
	.hop_count = hop_count,
	.add_counters = dpdk_add_counters,
	.report = dpdk_report,
	.free = free_backend,
	.add_warnings = dpdk_add_warnings,
};

static bool set_up_links(struct dpdk_backend *dpdk, GError **error)
{
	bool may_retrain = false;

	for (uint32_t i = 0; !dpdk->request.is_restart && i < dpdk->plan->port_count; i++)
		if (dpdk->ports[i].device)
			device_set_link(dpdk->ports[i].device, true);
	if (!dpdk_await_links(dpdk, error))
		return false;
	for (uint32_t i = 0; i < dpdk->plan->port_count; i++)
		if (dpdk->ports[i].device)
			may_retrain |= dpdk_set_pauses(dpdk, &dpdk->ports[i]);
	if (!may_retrain)
		return true;
	g_usleep(RETRAIN_WAIT_US);
	return dpdk_await_links(dpdk, error);
}

/* Wait for links, and forget what came, and what was counted, before this plan. */
static bool prepare_devices(struct dpdk_backend *dpdk, GError **error)
{
	struct dpdk_port *end = dpdk->ports + dpdk->plan->port_count;

	if (!set_up_links(dpdk, error))
		return false;
	port_host_set_polling(dpdk->host, true);
	for (struct dpdk_port *port = dpdk->ports; port < end; port++) {
		if (!port->device)
			continue;
		dpdk_read_pauses(dpdk, port);
		device_drain(port->device);
		device_add_counters(port->device, &port->counted_before);
	}
	return true;
}

struct backend *dpdk_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                 GError **error)
{
	struct dpdk_backend *dpdk = g_new0(struct dpdk_backend, 1);

	dpdk->backend = (struct backend){.ops = &dpdk_ops,
	                                 .wall = true,
	                                 .is_clustered = host->ports->settings->process_count > 1};
	dpdk->host = host->ports;
	dpdk->request = *request;
	dpdk->plan = request->qp_map->plan;
	dpdk->records = g_array_new(false, false, sizeof(struct record));
	dpdk->worker_count = dpdk->host->cores->worker_count;
	port_host_set_pattern(dpdk->host, payload_pattern(dpdk->plan->payload));
	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		dpdk->workers[i] = worker_new(dpdk->host, i);
	if (dpdk_place(dpdk, error) && prepare_devices(dpdk, error))
		return &dpdk->backend;
	free_backend(&dpdk->backend);
	return NULL;
}
