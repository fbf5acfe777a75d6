/* SPDX-License-Identifier: BSD-3-Clause */
/* A process other than the first: it has shards and a wall clock, but no session. */

#include <signal.h>

#include "backend/dpdk/backend.h"
#include "backend/mpi/messenger.h"
#include "base/compiler.h"
#include "plan/traffic_pack.h"
#include "shard/set.h"

#define STEERING_PERIOD (PS_PER_S / 2)
#define FIRST_PROBES_US 250000
/* Beyond this, output waits in the workers' record queues, which count what they cannot hold. */
#define MOST_OUTPUT_BYTES (16 << 20)

struct follower {
	plan_maker *make_plan;
	struct testbed *testbed;
	struct dpdk_host *host;

	struct testbed *plan_testbed; /* a sweep may vary its `nic` */
	struct plan *plan;
	struct qp_map qp_map;
	struct backend_request request;
	struct backend *backend;
	struct snapshot *snapshot;
	struct time_follower time;

	struct record_sink record_sink;
	struct frame_sink frame_sink;
	GByteArray *output;      /* NULL if there is none */
	unsigned outputs_unread; /* messages that the leader has yet to take in */
};

struct row_packer {
	struct row_sink sink;
	GByteArray *bytes;
};

static GByteArray *output_of(struct follower *follower)
{
	if (!follower->output)
		follower->output = message_begin(MESSAGE_OUTPUT);
	return follower->output;
}

static void take_record(struct record_sink *sink, const struct record *record)
{
	message_put_record(output_of(CONTAINER_OF(sink, struct follower, record_sink)), record);
}

static void take_frame(struct frame_sink *sink, uint32_t port, bool received,
                       const struct frame *frame)
{
	message_put_frame(output_of(CONTAINER_OF(sink, struct follower, frame_sink)), port,
	                  received, frame);
}

static void send_output(struct follower *follower)
{
	if (!follower->output)
		return;
	messenger_send(0, g_steal_pointer(&follower->output));
	follower->outputs_unread++;
}

/* Only process 0 needs the fabric, so a topology file need not be on every server. */
static struct testbed *testbed_without_fabric(json_t *document, GError **error)
{
	json_object_del(document, "fabric");
	return testbed_from_json(document, error);
}

static bool open_host(struct follower *follower, struct message *message, GByteArray *reply,
                      GError **error)
{
	const char *version = message_take_text(message);

	if (strcmp(version, ROCEMU_VERSION) != 0)
		return run_error(error,
		                 "this process runs rocemu %s, but process 0 runs %s; install the "
		                 "same release on every server",
		                 ROCEMU_VERSION, version);

	g_autoptr(json_t) document = message_take_json(message);

	if (!(follower->testbed = testbed_without_fabric(document, error)) ||
	    !(follower->host = dpdk_host_open(follower->testbed, cluster_process(), error)))
		return false;
	messenger_follow_affinity();
	message_put(reply, follower->host->max_frames,
	            follower->testbed->devices->port_count * sizeof(uint32_t));
	return true;
}

static void close_host(struct follower *follower)
{
	dpdk_host_close(g_steal_pointer(&follower->host));
	testbed_free(g_steal_pointer(&follower->testbed));
}

static bool load(struct follower *follower, struct message *message, GError **error)
{
	struct load_options options = MESSAGE_TAKE(message, struct load_options);
	g_autoptr(json_t) config = message_take_json(message);
	g_autoptr(json_t) testbed = message_take_json(message);

	if (!(follower->plan_testbed = testbed_without_fabric(testbed, error)))
		return false;
	follower->plan = follower->make_plan(config, follower->plan_testbed,
	                                     message_take_text(message), error);
	if (!follower->plan)
		return false;
	plan_unpack_traffic(follower->plan, message_take(message, MESSAGE_TAKE(message, size_t)));
	if (!qp_map_build(follower->plan, options.seed, &follower->qp_map, error))
		return false;
	follower->snapshot = snapshot_new(&follower->qp_map, options.counts_paths);
	follower->request = (struct backend_request){
		.qp_map = &follower->qp_map,
		.unshaped = options.unshaped,
		.counts_paths = options.counts_paths,
		.is_restart = options.is_restart,
		.series_interval = options.series_interval,
		.records = &follower->record_sink,
		.frames = &follower->frame_sink,
	};
	follower->backend = dpdk_backend_new(follower->host, &follower->request, error);
	return follower->backend;
}

static void unload(struct follower *follower)
{
	backend_free(follower->backend);
	snapshot_free(follower->snapshot);
	qp_map_clear(&follower->qp_map);
	plan_free(follower->plan);
	testbed_free(follower->plan_testbed);
	if (follower->output)
		g_byte_array_unref(follower->output);
	*follower =
		(struct follower){follower->make_plan, follower->testbed, follower->host,
	                          .record_sink = {.put = take_record}, .frame_sink = {take_frame}};
}

static bool start(struct follower *follower, struct message *message, GError **error)
{
	struct clock_probe probe;

	/* The probe that is held may be hours old. */
	messenger_take_probe(&probe);
	do
		g_usleep(FIRST_PROBES_US);
	while (!messenger_take_probe(&probe) && messenger_is_alive(0, NULL));
	time_follower_start(&follower->time, &MESSAGE_TAKE(message, struct time_scale),
	                    tsc_calibrate(&follower->host->ports->opened).ps_per_tick, &probe);
	dpdk_set_scale(follower->backend, &follower->time.own);
	return backend_start(follower->backend, &follower->request, error);
}

static void run_command(struct follower *follower, struct message *message, GByteArray *reply)
{
	bool wants_snapshot = MESSAGE_TAKE(message, bool);
	const struct shard_command *command = message_take(message, MESSAGE_TAKE(message, size_t));

	backend_command(follower->backend, command, wants_snapshot ? follower->snapshot : NULL);
	if (wants_snapshot)
		message_put_snapshot(reply, follower->snapshot, &follower->qp_map,
		                     &follower->backend->placement, command);
}

static void pack_row(struct row_sink *sink, const struct table *table, const void *row)
{
	message_put_row(((struct row_packer *)sink)->bytes, table, row);
}

static void report(struct follower *follower, GByteArray *reply)
{
	g_autoptr(GByteArray) rows = g_byte_array_new();
	struct row_packer packer = {{pack_row}, rows};
	struct backend_verdict verdict;

	follower->backend->ops->report(follower->backend, &packer.sink, &verdict);
	MESSAGE_PUT(reply, struct backend_verdict, verdict);
	MESSAGE_PUT(reply, time_ps, follower->time.uncertainty);
	message_put_text(reply, g_get_host_name());
	message_put(reply, rows->data, rows->len);
}

static void put_warnings(struct backend *backend, GByteArray *reply)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

	backend->ops->add_warnings(backend, warnings);
	MESSAGE_PUT(reply, guint, warnings->len);
	for (guint i = 0; i < warnings->len; i++)
		message_put_text(reply, warnings->pdata[i]);
}

static void change_capture(struct backend *backend, const struct capture_change *change)
{
	backend->ops->set_capture(backend, change->port, change->sent, change->received);
}

static bool obey(struct follower *follower, struct message *message, GByteArray *reply,
                 GError **error)
{
	switch (message->kind) {
	case MESSAGE_OPEN:
		return open_host(follower, message, reply, error);
	case MESSAGE_LOAD:
		return load(follower, message, error);
	case MESSAGE_START:
		return start(follower, message, error);
	case MESSAGE_CAPTURE:
		change_capture(follower->backend, &MESSAGE_TAKE(message, struct capture_change));
		return true;
	case MESSAGE_COMMAND:
		run_command(follower, message, reply);
		return true;
	case MESSAGE_QUIET:
		MESSAGE_PUT(reply, bool, follower->backend->ops->is_quiet(follower->backend));
		return true;
	case MESSAGE_REPORT:
		report(follower, reply);
		return true;
	case MESSAGE_WARNINGS:
		put_warnings(follower->backend, reply);
		return true;
	case MESSAGE_UNLOAD:
		unload(follower);
		return true;
	case MESSAGE_CLOSE:
		close_host(follower);
		return true;
	default:
		g_assert_not_reached();
	}
}

static void answer(struct follower *follower, struct message *message)
{
	GByteArray *reply = message_begin(MESSAGE_DONE);
	g_autoptr(GError) error = NULL;

	if (!obey(follower, message, reply, &error)) {
		g_byte_array_unref(reply);
		reply = message_begin(MESSAGE_FAILED);
		MESSAGE_PUT(reply, int, error->code);
		message_put_text(reply, error->message);
	}
	/* The leader then has all that came before the reply. */
	send_output(follower);
	messenger_send(0, reply);
}

static void keep_time(struct follower *follower)
{
	struct clock_probe probe;

	if (tsc_now(&follower->time.own) - follower->time.own.time < STEERING_PERIOD ||
	    !messenger_take_probe(&probe))
		return;
	time_follower_steer(&follower->time, &probe, rte_rdtsc());
	dpdk_set_scale(follower->backend, &follower->time.own);
}

static void pass_time(struct follower *follower)
{
	if (!follower->outputs_unread)
		send_output(follower);
	if (!follower->backend || !follower->backend->shards ||
	    (follower->output && follower->output->len > MOST_OUTPUT_BYTES)) {
		wakeup_wait(control_wakeup(), PS_PER_S);
		return;
	}
	follower->backend->ops->poll(follower->backend, TIME_NEVER, NULL);
	keep_time(follower);
}

bool cluster_follow(plan_maker *make_plan, GError **error)
{
	struct follower follower = {make_plan, .record_sink = {.put = take_record},
	                            .frame_sink = {take_frame}};
	bool told_to_leave = false;

	/* The launcher passes signals to every process, and it is for the leader to act on them. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGUSR1, SIG_IGN);
	while (!told_to_leave) {
		g_autoptr(message_t) message = messenger_receive();

		if (!message && !messenger_is_alive(0, error))
			break;
		if (!message)
			pass_time(&follower);
		else if (message->kind == MESSAGE_LEAVE)
			told_to_leave = true;
		else if (message->kind == MESSAGE_OUTPUT_READ)
			follower.outputs_unread--;
		else
			answer(&follower, message);
	}
	unload(&follower);
	close_host(&follower);
	return told_to_leave;
}
