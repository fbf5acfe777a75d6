/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/cluster_leader.h"

#include "engine/cluster_messenger.h"
#include "engine/crew.h"
#include "engine/wall_tables.h"

TABLE_DEFINE(processes, PROCESSES_COLUMNS, "One row for each process of a cluster");

/* What a command needs, over and above a local one, to cross two messengers and the network. */
#define RELAY_LEAD (2 * PS_PER_MS)
/* Time starts here, so that a follower's, which may be a little behind, is never negative. */
#define CLUSTER_EPOCH PS_PER_S

struct cluster_clock {
	struct clock clock;
	struct clock *local;
	struct clock_request request;
};

/* Followers' news that came during a wait for replies. */
static GQueue news = G_QUEUE_INIT;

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
	while (!replies->pdata[process] && messenger_hears(process, NULL)) {
		struct message *message = messenger_receive();

		if (!message)
			bell_wait(control_bell(), PS_PER_S);
		else if (message->kind == MESSAGE_NEWS)
			g_queue_push_tail(&news, message);
		else if (messenger_hears(message->from, NULL))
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
		                      : messenger_hears(i, first))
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

struct wall_host *cluster_host_open(const struct testbed *testbed, GError **error)
{
	GByteArray *bytes = message_begin(MESSAGE_OPEN);

	message_put_text(bytes, ROCEMU_VERSION);
	message_put_json(bytes, testbed->document);
	ask_all(bytes);

	struct wall_host *host = local_host_open(testbed, error);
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

void cluster_host_close(struct wall_host *host)
{
	ask_all(message_begin(MESSAGE_CLOSE));
	all_succeed(NULL);
	local_host_close(host);
}

static struct cluster_clock *cluster_of(struct clock *clock)
{
	return (struct cluster_clock *)clock;
}

static struct clock *local_of(struct clock *clock)
{
	return cluster_of(clock)->local;
}

static struct record_sink *records(struct clock *clock, uint32_t index)
{
	return local_of(clock)->ops->records(local_of(clock), index);
}

static bool start(struct clock *clock, struct station **stations, GError **error)
{
	struct clock *local = local_of(clock);
	struct time_scale scale = tsc_calibrate(&((struct wall_clock *)local)->host->opened);
	GByteArray *bytes = message_begin(MESSAGE_START);

	scale.time = CLUSTER_EPOCH;
	wall_set_scale(local, &scale);
	MESSAGE_PUT(bytes, struct time_scale, scale);
	ask_all(bytes);

	bool started = local->ops->start(local, stations, error);

	return all_succeed(error) && started;
}

static time_ps now(struct clock *clock)
{
	return local_of(clock)->ops->now(local_of(clock));
}

/* Only what has come by now, for followers may send more as fast as it is taken. */
static bool deliver_news(struct cluster_clock *cluster)
{
	struct message *message;

	while ((message = messenger_receive()))
		g_queue_push_tail(&news, message);

	bool any = !g_queue_is_empty(&news);

	for (; (message = g_queue_pop_head(&news)); message_free(message)) {
		/* Else it is the reply of a process that was given up. */
		if (message->kind != MESSAGE_NEWS)
			continue;
		message_give_news(message, cluster->request.records, cluster->request.frames);
		messenger_send(message->from, message_begin(MESSAGE_MORE_NEWS));
	}
	return any;
}

static bool is_whole(struct clock *clock G_GNUC_UNUSED, GError **error)
{
	for (uint32_t i = 1; i < cluster_size(); i++)
		if (!messenger_hears(i, error))
			return false;
	return true;
}

static bool poll_clock(struct clock *clock, time_ps limit, GError **error)
{
	struct clock *local = local_of(clock);

	if (!local->ops->poll(local, deliver_news(cluster_of(clock)) ? 0 : limit, error))
		return false;
	deliver_news(cluster_of(clock));
	return is_whole(clock, error);
}

static void call(struct clock *clock, station_fn *fn, void *argument)
{
	local_of(clock)->ops->call(local_of(clock), fn, argument);
}

static time_ps soonest(struct clock *clock)
{
	return local_of(clock)->ops->soonest(local_of(clock)) + RELAY_LEAD;
}

static bool is_quiet(struct clock *clock)
{
	if (!local_of(clock)->ops->is_quiet(local_of(clock)))
		return false;
	ask_all(message_begin(MESSAGE_QUIET));

	g_autoptr(GPtrArray) replies = gather(NULL);
	bool quiet = g_queue_is_empty(&news);

	for (guint i = 0; i < replies->len; i++)
		quiet &= MESSAGE_TAKE(replies->pdata[i], bool);
	return quiet;
}

static void tap(struct clock *clock, uint32_t port, bool sent, bool received)
{
	GByteArray *bytes = message_begin(MESSAGE_TAP);

	MESSAGE_PUT(bytes, struct tap_change, {port, sent, received});
	ask_all(bytes);
	local_of(clock)->ops->tap(local_of(clock), port, sent, received);
	all_succeed(NULL);
}

/* Followers hear of it by the order that is relayed. */
static void set_link(struct clock *clock, uint32_t port, bool up)
{
	local_of(clock)->ops->set_link(local_of(clock), port, up);
}

static unsigned hop_count(struct clock *clock, uint32_t from, uint32_t to)
{
	return local_of(clock)->ops->hop_count(local_of(clock), from, to);
}

static void add_counters(struct clock *clock, struct port_counters *ports)
{
	local_of(clock)->ops->add_counters(local_of(clock), ports);
}

static void report_process(struct row_sink *rows, uint32_t process, const char *host,
                           time_ps uncertainty)
{
	struct processes_row row = {process, host, (double)uncertainty / PS_PER_NS};

	rows->put(rows, processes_table(), &row);
}

static void report(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict)
{
	local_of(clock)->ops->report(local_of(clock), rows, verdict);
	report_process(rows, 0, g_get_host_name(), 0);
	ask_all(message_begin(MESSAGE_REPORT));

	g_autoptr(GPtrArray) replies = gather(NULL);

	for (guint i = 0; i < replies->len; i++) {
		struct message *reply = replies->pdata[i];
		struct clock_verdict part = MESSAGE_TAKE(reply, struct clock_verdict);
		time_ps uncertainty = MESSAGE_TAKE(reply, time_ps);

		verdict->generator_limited |= part.generator_limited;
		verdict->records_lost += part.records_lost;
		verdict->captured_frames_lost += part.captured_frames_lost;
		report_process(rows, reply->from, message_take_text(reply), uncertainty);
		message_give_rows(reply, rows);
	}
}

static void relay(struct clock *clock, const struct order *order, struct snapshot *snapshot)
{
	GByteArray *bytes = message_begin(MESSAGE_ORDER);
	size_t size = sizeof(*order) + order->flow_count * sizeof(*order->flows);

	MESSAGE_PUT(bytes, bool, snapshot != NULL);
	MESSAGE_PUT(bytes, size_t, size);
	message_put(bytes, order, size);
	ask_all(bytes);

	g_autoptr(GPtrArray) replies = gather(NULL);

	for (guint i = 0; snapshot && i < replies->len; i++)
		message_add_snapshot(replies->pdata[i], snapshot,
		                     cluster_of(clock)->request.layout);
}

static void free_clock(struct clock *clock)
{
	ask_all(message_begin(MESSAGE_UNLOAD));
	if (local_of(clock))
		local_of(clock)->ops->free(local_of(clock));
	all_succeed(NULL);
	g_queue_clear_full(&news, (GDestroyNotify)message_free);
	g_free(clock);
}

static const struct clock_ops cluster_ops = {
	.name = "wall",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll_clock,
	.call = call,
	.soonest = soonest,
	.is_quiet = is_quiet,
	.tap = tap,
	.set_link = set_link,
	.hop_count = hop_count,
	.add_counters = add_counters,
	.report = report,
	.free = free_clock,
	.relay = relay,
	.is_whole = is_whole,
};

struct clock *cluster_clock_new(struct wall_host *host, const struct clock_request *request,
                                GError **error)
{
	struct cluster_clock *cluster = g_new(struct cluster_clock, 1);
	const struct layout *layout = request->layout;
	GByteArray *bytes = message_begin(MESSAGE_LOAD);

	MESSAGE_PUT(bytes, struct load_options,
	            {layout->seed, request->series_interval, request->unshaped});
	message_put_json(bytes, layout->plan->config);
	message_put_json(bytes, layout->plan->testbed);
	message_put_text(bytes, layout->plan->cc);
	ask_all(bytes);
	*cluster = (struct cluster_clock){
		{.ops = &cluster_ops}, local_clock_new(host, request, error), *request};
	if (!all_succeed(error) || !cluster->local) {
		free_clock(&cluster->clock);
		return NULL;
	}
	cluster->clock.placement = cluster->local->placement;
	return &cluster->clock;
}
