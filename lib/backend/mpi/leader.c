/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/mpi/leader.h"

#include "backend/dpdk/tables.h"
#include "backend/mpi/messenger.h"
#include "plan/traffic_pack.h"
#include "shard/set.h"

TABLE_DEFINE(processes, PROCESSES_COLUMNS, "One row for each process of a cluster");

/* What a command needs, over and above a local one, to cross two messengers and the network. */
#define RELAY_LEAD (2 * PS_PER_MS)
/* Time starts here, so that a follower's, which may be a little behind, is never negative. */
#define CLUSTER_EPOCH PS_PER_S

struct cluster_backend {
	struct backend backend;
	struct backend *local;
	struct backend_request request;
};

/* Followers' output that came during a wait for replies. */
static GQueue output = G_QUEUE_INIT;

static void ask_all(GByteArray *bytes)
{
	for (uint32_t i = 1; i < cluster_size(); i++)
		messenger_send(i, g_byte_array_ref(bytes));
	g_byte_array_unref(bytes);
}

static bool accept_reply(struct message *reply, GError **error)
{
	if (reply->kind == MESSAGE_DONE)
		return true;

	int code = MESSAGE_TAKE(reply, int);

	g_set_error(error, ROCEMU_ERROR, code, "process %u: %s", reply->from,
	            message_take_text(reply));
	return false;
}

static void await_reply(GPtrArray *replies, uint32_t process)
{
	while (!replies->pdata[process] && messenger_is_alive(process, NULL)) {
		struct message *message = messenger_receive();

		if (!message)
			wakeup_wait(control_wakeup(), PS_PER_S);
		else if (message->kind == MESSAGE_OUTPUT)
			g_queue_push_tail(&output, message);
		else if (messenger_is_alive(message->from, NULL))
			replies->pdata[message->from] = message;
		else
			message_free(message);
	}
}

/*
 * The good replies to ask_all(), in the order of their processes. Any other sets `error`, unless
 * that is set already.
 */
static GPtrArray *gather(GError **error)
{
	g_autoptr(GPtrArray) replies = g_ptr_array_new();
	GPtrArray *good = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);

	g_ptr_array_set_size(replies, (gint)cluster_size());
	for (uint32_t i = 1; i < cluster_size(); i++) {
		GError **first = error && !*error ? error : NULL;

		await_reply(replies, i);
		if (replies->pdata[i] ? accept_reply(replies->pdata[i], first)
		                      : messenger_is_alive(i, first))
			g_ptr_array_add(good, replies->pdata[i]);
		else
			message_free(replies->pdata[i]);
	}
	return good;
}

static bool all_replied(const GPtrArray *replies)
{
	return replies->len == cluster_size() - 1;
}

static bool all_succeed(GError **error)
{
	g_autoptr(GPtrArray) replies = gather(error);

	return all_replied(replies);
}

struct dpdk_host *cluster_host_open(const struct testbed *testbed, GError **error)
{
	GByteArray *bytes = message_begin(MESSAGE_OPEN);

	message_put_text(bytes, ROCEMU_VERSION);
	message_put_json(bytes, testbed->document);
	ask_all(bytes);

	struct dpdk_host *host = dpdk_host_open(testbed, 0, error);
	g_autoptr(GPtrArray) replies = gather(error);

	if (!host || !all_replied(replies)) {
		cluster_host_close(host);
		return NULL;
	}
	for (guint i = 0; i < replies->len; i++) {
		uint32_t count = testbed->devices->port_count;
		const uint32_t *max_frames =
			message_take(replies->pdata[i], count * sizeof(uint32_t));

		for (uint32_t port = 0; port < count; port++)
			host->max_frames[port] = MAX(host->max_frames[port], max_frames[port]);
	}
	messenger_follow_affinity();
	return host;
}

void cluster_host_close(struct dpdk_host *host)
{
	ask_all(message_begin(MESSAGE_CLOSE));
	all_succeed(NULL);
	dpdk_host_close(host);
}

static struct cluster_backend *cluster_of(struct backend *backend)
{
	return (struct cluster_backend *)backend;
}

static struct backend *local_of(struct backend *backend)
{
	return cluster_of(backend)->local;
}

static struct record_sink *records(struct backend *backend, uint32_t index)
{
	return local_of(backend)->ops->records(local_of(backend), index);
}

static bool start(struct backend *backend, struct shard **shards, GError **error)
{
	struct backend *local = local_of(backend);
	struct time_scale scale = tsc_calibrate(&((struct dpdk_backend *)local)->host->opened);
	GByteArray *bytes = message_begin(MESSAGE_START);

	scale.time = CLUSTER_EPOCH;
	dpdk_set_scale(local, &scale);
	MESSAGE_PUT(bytes, struct time_scale, scale);
	ask_all(bytes);

	bool started = local->ops->start(local, shards, error);

	return all_succeed(error) && started;
}

static time_ps now(struct backend *backend)
{
	return local_of(backend)->ops->now(local_of(backend));
}

/* Only what has come by now, for followers may send more as fast as it is taken. */
static bool deliver_output(struct cluster_backend *cluster)
{
	struct message *message;

	while ((message = messenger_receive()))
		g_queue_push_tail(&output, message);

	bool any = !g_queue_is_empty(&output);

	for (; (message = g_queue_pop_head(&output)); message_free(message)) {
		/* Else it is the reply of a process that was given up. */
		if (message->kind != MESSAGE_OUTPUT)
			continue;
		message_give_output(message, cluster->request.records, cluster->request.frames);
		messenger_send(message->from, message_begin(MESSAGE_OUTPUT_READ));
	}
	return any;
}

static bool is_whole(struct backend *backend G_GNUC_UNUSED, GError **error)
{
	for (uint32_t i = 1; i < cluster_size(); i++)
		if (!messenger_is_alive(i, error))
			return false;
	return true;
}

static bool poll_backend(struct backend *backend, time_ps limit, GError **error)
{
	struct backend *local = local_of(backend);

	if (!local->ops->poll(local, deliver_output(cluster_of(backend)) ? 0 : limit, error))
		return false;
	deliver_output(cluster_of(backend));
	return is_whole(backend, error);
}

static void call(struct backend *backend, const GArray *shards, shard_fn *fn, void *argument)
{
	local_of(backend)->ops->call(local_of(backend), shards, fn, argument);
}

static void wake(struct backend *backend, uint32_t shard, time_ps at)
{
	local_of(backend)->ops->wake(local_of(backend), shard, at);
}

static time_ps soonest(struct backend *backend)
{
	return local_of(backend)->ops->soonest(local_of(backend)) + RELAY_LEAD;
}

static bool is_quiet(struct backend *backend)
{
	if (!local_of(backend)->ops->is_quiet(local_of(backend)))
		return false;
	ask_all(message_begin(MESSAGE_QUIET));

	g_autoptr(GPtrArray) replies = gather(NULL);
	bool quiet = g_queue_is_empty(&output);

	for (guint i = 0; i < replies->len; i++)
		quiet &= MESSAGE_TAKE(replies->pdata[i], bool);
	return quiet;
}

static void set_capture(struct backend *backend, uint32_t port, bool sent, bool received)
{
	GByteArray *bytes = message_begin(MESSAGE_CAPTURE);

	MESSAGE_PUT(bytes, struct capture_change, {port, sent, received});
	ask_all(bytes);
	local_of(backend)->ops->set_capture(local_of(backend), port, sent, received);
	all_succeed(NULL);
}

/* Followers hear of it by the command that is relayed. */
static void set_link(struct backend *backend, uint32_t port, bool up)
{
	local_of(backend)->ops->set_link(local_of(backend), port, up);
}

static unsigned hop_count(struct backend *backend, uint32_t from, uint32_t to, time_ps *latency)
{
	return local_of(backend)->ops->hop_count(local_of(backend), from, to, latency);
}

static void add_counters(struct backend *backend, struct port_counters *ports)
{
	local_of(backend)->ops->add_counters(local_of(backend), ports);
}

static void report_process(struct row_sink *rows, uint32_t process, const char *host,
                           time_ps uncertainty)
{
	struct processes_row row = {process, host, (double)uncertainty / PS_PER_NS};

	rows->put(rows, processes_table(), &row);
}

static void report(struct backend *backend, struct row_sink *rows, struct backend_verdict *verdict)
{
	local_of(backend)->ops->report(local_of(backend), rows, verdict);
	report_process(rows, 0, g_get_host_name(), 0);
	ask_all(message_begin(MESSAGE_REPORT));

	g_autoptr(GPtrArray) replies = gather(NULL);

	for (guint i = 0; i < replies->len; i++) {
		struct message *reply = replies->pdata[i];
		struct backend_verdict part = MESSAGE_TAKE(reply, struct backend_verdict);
		time_ps uncertainty = MESSAGE_TAKE(reply, time_ps);

		verdict->generator_limited |= part.generator_limited;
		verdict->records_lost += part.records_lost;
		verdict->captured_frames_lost += part.captured_frames_lost;
		report_process(rows, reply->from, message_take_text(reply), uncertainty);
		message_give_rows(reply, rows);
	}
}

static void add_warnings(struct backend *backend, GPtrArray *warnings)
{
	local_of(backend)->ops->add_warnings(local_of(backend), warnings);
	ask_all(message_begin(MESSAGE_WARNINGS));

	g_autoptr(GPtrArray) replies = gather(NULL);

	for (guint i = 0; i < replies->len; i++)
		for (guint left = MESSAGE_TAKE(replies->pdata[i], guint); left; left--)
			g_ptr_array_add(warnings, g_strdup(message_take_text(replies->pdata[i])));
}

static void relay(struct backend *backend, const struct shard_command *command,
                  struct snapshot *snapshot)
{
	GByteArray *bytes = message_begin(MESSAGE_COMMAND);
	size_t size = shard_command_size(command->item_count);

	MESSAGE_PUT(bytes, bool, snapshot != NULL);
	MESSAGE_PUT(bytes, size_t, size);
	message_put(bytes, command, size);
	ask_all(bytes);

	g_autoptr(GPtrArray) replies = gather(NULL);

	for (guint i = 0; snapshot && i < replies->len; i++)
		message_add_snapshot(replies->pdata[i], snapshot,
		                     cluster_of(backend)->request.qp_map);
}

static void free_backend(struct backend *backend)
{
	ask_all(message_begin(MESSAGE_UNLOAD));
	if (local_of(backend))
		local_of(backend)->ops->free(local_of(backend));
	all_succeed(NULL);
	g_queue_clear_full(&output, (GDestroyNotify)message_free);
	g_free(backend);
}

static const struct backend_ops cluster_ops = {
	.name = "wall",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll_backend,
	.call = call,
	.wake = wake,
	.soonest = soonest,
	.is_quiet = is_quiet,
	.set_capture = set_capture,
	.set_link = set_link,
	.hop_count = hop_count,
	.add_counters = add_counters,
	.report = report,
	.free = free_backend,
	.add_warnings = add_warnings,
	.relay = relay,
	.is_whole = is_whole,
};

struct backend *cluster_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                    GError **error)
{
	const struct qp_map *qp_map = request->qp_map;
	g_autoptr(GByteArray) traffic = plan_pack_traffic(qp_map->plan, error);

	if (!traffic)
		return NULL;

	struct cluster_backend *cluster = g_new(struct cluster_backend, 1);
	GByteArray *bytes = message_begin(MESSAGE_LOAD);

	MESSAGE_PUT(bytes, struct load_options,
	            {qp_map->seed, request->series_interval, request->unshaped, request->is_restart,
	             request->counts_paths});
	message_put_text(bytes, qp_map->plan->config);
	message_put_json(bytes, qp_map->plan->testbed);
	message_put_text(bytes, qp_map->plan->cc);
	MESSAGE_PUT(bytes, size_t, traffic->len);
	message_put(bytes, traffic->data, traffic->len);
	ask_all(bytes);
	*cluster =
		(struct cluster_backend){{.ops = &cluster_ops, .wall = true, .is_clustered = true},
	                                 dpdk_backend_new(host, request, error),
	                                 *request};
	if (!all_succeed(error) || !cluster->local) {
		free_backend(&cluster->backend);
		return NULL;
	}
	cluster->backend.placement = cluster->local->placement;
	return &cluster->backend;
}
