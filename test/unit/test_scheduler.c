/* SPDX-License-Identifier: BSD-3-Clause */
/* The scheduler over QPs that deliver after a set time, whatever the size. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "coll/conductor.h"
#include "coll/protocols.h"
#include "coll/scheduler.h"
#include "one_operation.h"

#define DELAY 1000 /* one way */
#define MTU 256

struct mock_qp {
	uint64_t arrived, expected, bytes_posted, bytes_expected;
	time_ps last_arrival, last_acknowledgement;
	GQueue expecting;
};

struct flight {
	time_ps due;
	void (*land)(const struct flight *flight, time_ps now);
	uint32_t qp;
	struct work *work;
	uint64_t messages;
};

static struct rig {
	struct one_operation one;
	struct channel_map channel_map;
	struct scheduler *scheduler;
	struct mock_qp *qps;
	GQueue wire; /* of flights, in order */
	struct random random;
	time_ps jitter;
	GArray *records;
} rig;

static void deliver(const struct flight *flight, time_ps now)
{
	struct mock_qp *qp = &rig.qps[flight->qp];
	struct work *work;

	qp->arrived += flight->messages;
	while ((work = g_queue_peek_head(&qp->expecting)) && work->end <= qp->arrived) {
		g_queue_pop_head(&qp->expecting);
		work->done(work, now);
	}
}

static void acknowledge(const struct flight *flight, time_ps now)
{
	assert_int_equal(flight->work->first, 1);
	flight->work->first = 0;
	flight->work->done(flight->work, now);
}

static time_ps after(time_ps *last, time_ps now)
{
	*last = time_max(*last, now + DELAY + random_next(&rig.random) % (rig.jitter + 1));
	return *last;
}

static void fly(struct flight flight)
{
	GList *before = rig.wire.tail;

	while (before && ((struct flight *)before->data)->due > flight.due)
		before = before->prev;
	g_queue_insert_after(&rig.wire, before, g_memdup2(&flight, sizeof(flight)));
}

static void post(struct qp_access *access, uint32_t q, struct work *work, time_ps now)
{
	struct mock_qp *qp = &rig.qps[q];
	time_ps arrival = after(&qp->last_arrival, now);

	(void)access;
	assert_true(rig.channel_map.channels[q / 2].sends[q % 2]);
	assert_int_equal(work->first, 0);
	work->first = 1;
	qp->bytes_posted += work->bytes;
	fly((struct flight){arrival, deliver, q ^ 1, NULL, work_messages(work)});
	fly((struct flight){after(&qp->last_acknowledgement, arrival), acknowledge, q, work, 0});
}

static bool expect(struct qp_access *access, uint32_t q, struct work *work)
{
	struct mock_qp *qp = &rig.qps[q];

	(void)access;
	assert_null(g_queue_find(&qp->expecting, work));
	qp->bytes_expected += work->bytes;
	work->end = qp->expected += work_messages(work);
	if (work->end > qp->arrived)
		g_queue_push_tail(&qp->expecting, work);
	return work->end <= qp->arrived;
}

static uint32_t mtu(struct qp_access *access, uint32_t qp)
{
	(void)access, (void)qp;
	return MTU;
}

static void keep(struct record_sink *sink, const struct record *record)
{
	(void)sink;
	g_array_append_vals(rig.records, record, 1);
}

static void open_rig(void)
{
	static struct qp_access access = {post, expect, mtu};
	static struct record_sink sink = {keep};

	assert_true(channel_map_plan(&rig.one.workload, 1 << 20, &rig.channel_map, NULL));
	rig.qps = g_new0(struct mock_qp, 2 * rig.channel_map.count);
	rig.records = g_array_new(false, false, sizeof(struct record));
	rig.scheduler = scheduler_new(&rig.one.workload, &rig.channel_map, rig.one.members,
	                              rig.one.operation.member_count, &access, &sink);
}

static int close_rig(void **state)
{
	(void)state;
	scheduler_free(rig.scheduler);
	for (uint32_t q = 0; q < 2 * rig.channel_map.count; q++)
		g_queue_clear(&rig.qps[q].expecting);
	channel_map_clear(&rig.channel_map);
	g_array_unref(rig.records);
	g_free(rig.qps);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static void run_until(time_ps limit)
{
	for (;;) {
		const struct flight *first = g_queue_peek_head(&rig.wire);
		time_ps own = scheduler_deadline(rig.scheduler),
			wire = first ? first->due : TIME_NEVER;

		if (time_min(own, wire) >= limit)
			return;
		if (own <= wire) {
			scheduler_advance(rig.scheduler, own);
		} else {
			g_autofree struct flight *flight = g_queue_pop_head(&rig.wire);

			flight->land(flight, wire);
		}
	}
}

static const struct record *record_at(guint i)
{
	return &g_array_index(rig.records, struct record, i);
}

static void check_records(void)
{
	g_autoptr(GHashTable) ids = g_hash_table_new(g_int64_hash, g_int64_equal);
	uint64_t done = 0, flow_bytes = 0, transfer_bytes = 0, network_bytes = 0;

	for (guint i = 0; i < rig.records->len; i++) {
		const struct record *record = record_at(i);
		bool is_done = record->kind == RECORD_RANK_DONE;
		uint32_t rank = is_done ? record->rank_done.rank : record->transfer.source_rank;

		assert_false(done >> rank & 1);
		done |= (uint64_t)is_done << rank;
		if (record->kind == RECORD_FLOW)
			flow_bytes += record->transfer.bytes;
		if (record->kind != RECORD_TRANSFER)
			continue;
		assert_true(g_hash_table_add(ids, (void *)&record->transfer.id));
		transfer_bytes += record->transfer.bytes;
		network_bytes += record->transfer.interconnect ? 0 : record->transfer.bytes;
	}
	assert_int_equal(done, (UINT64_C(1) << rig.one.operation.member_count) - 1);
	assert_int_equal(flow_bytes, transfer_bytes);
	assert_int_equal(network_bytes, workload_network_bytes(&rig.one.workload));
}

/* Returns how long it took. */
static time_ps run_round(time_ps start)
{
	g_array_set_size(rig.records, 0);
	scheduler_start(rig.scheduler, &(struct round){0}, start);
	run_until(TIME_NEVER);
	check_records();
	for (uint32_t q = 0; q < 2 * rig.channel_map.count; q++) {
		assert_int_equal(rig.qps[q].arrived, rig.qps[q].expected);
		assert_int_equal(rig.qps[q].bytes_expected, rig.qps[q ^ 1].bytes_posted);
	}
	return record_at(rig.records->len - 1)->time - start;
}

static void any_operation_ends_with_both_ends_of_each_qp_agreed(void **state)
{
	struct random random = random_stream(1, 0);

	for (unsigned trial = 0; trial < 600; trial++) {
		uint32_t ranks = 1 + random_next(&random) % 11;
		uint64_t flags = random_next(&random);

		one_operation_init(&rig.one, trial % POINT_TO_POINT, ranks,
		                   1 + random_next(&random) % 3,
		                   1 + random_next(&random) % (flags & 1 ? 20 : 90000));
		rig.one.operation.transport.qps_per_pair = 1 + random_next(&random) % 3;
		rig.one.operation.transport.reuse_qps = flags & 6;
		rig.one.operation.credits =
			(struct credits){flags & 8 ? 1 + trial / 10 % 8 : 0, flags & 16,
		                         flags & 32 ? 3 * DELAY : 0, 0};
		rig.one.ranks[0].nic_count = flags & 64 ? 2 : 1;
		rig.random = random_stream(2, trial);
		rig.jitter = 5 * DELAY;
		open_rig();
		run_round(run_round(0));
		close_rig(state);
	}
}

static void a_step_waits_for_its_own_acknowledgement(void **state)
{
	(void)state;
	one_operation_init(&rig.one, ALL_REDUCE_UNIDIRECTIONAL_RING, 5, 1, 5000);
	open_rig();
	assert_int_equal(rig.channel_map.count, 5);
	assert_int_equal(run_round(7), 8 * 2 * DELAY);
}

static void messages_are_dealt_to_the_qps_in_turn(void **state)
{
	(void)state;
	one_operation_init(&rig.one, BROADCAST_PARALLEL, 2, 1, 4100);
	rig.one.operation.transport.qps_per_pair = 4;
	open_rig();
	run_round(run_round(0));
	assert_int_equal(rig.qps[0].bytes_posted, 1100 + 1000);
	assert_int_equal(rig.qps[2].bytes_posted, 1000 + 1100);
	assert_int_equal(rig.qps[4].bytes_posted, 1000 + 1000);
	assert_int_equal(record_at(rig.records->len - 2)->transfer.protocols,
	                 1 << PROTOCOL_SEGMENTED | 1 << PROTOCOL_STRIPED);
}

static void credits_pace_the_sender(void **state)
{
	const time_ps compute = 10 * DELAY;

	for (uint32_t per_stream = 0; per_stream < 2; per_stream++) {
		uint32_t credits = per_stream ? 12 : 6, windows = credits / 3;

		one_operation_init(&rig.one, BROADCAST_PARALLEL, 2, 1, 12000);
		rig.one.operation.transport.qps_per_pair = 2;
		rig.one.operation.credits = (struct credits){3, per_stream, compute, 0};
		open_rig();
		/* Each window is a credit and its data. The last waits only for its ACK. */
		assert_int_equal(run_round(0),
		                 windows * 2 * DELAY + (windows - 1) * compute + DELAY);
		assert_true(rig.channel_map.channels[2].is_control);
		assert_int_equal(rig.qps[4].arrived, credits);
		if (!per_stream)
			close_rig(state);
	}
}

static void the_interconnect_is_shared_at_the_receiver(void **state)
{
	(void)state;
	one_operation_init(&rig.one, GATHER_PARALLEL, 4, 4, 4000);
	open_rig();
	assert_int_equal(rig.channel_map.count, 0);
	assert_int_equal(run_round(0), 3000);
	assert_int_equal(record_at(0)->transfer.protocols, 1 << PROTOCOL_INTERCONNECT);
}

static void a_stopped_scheduler_posts_nothing_more(void **state)
{
	(void)state;
	one_operation_init(&rig.one, ALL_GATHER_RING, 4, 1, 400);
	open_rig();
	assert_int_equal(scheduler_step_of(rig.scheduler, 0), NO_INDEX);
	scheduler_start(rig.scheduler, &(struct round){0}, 0);
	run_until(3 * DELAY);
	assert_int_equal(scheduler_step_of(rig.scheduler, 0), 1);
	assert_int_equal(record_at(0)->transfer.protocols, 1 << PROTOCOL_SINGLE_PACKET);
	scheduler_stop(rig.scheduler);
	run_until(TIME_NEVER);
	assert_int_equal(rig.qps[0].bytes_posted, 200);
}

static void connections_that_cannot_be_made_are_refused(void **state)
{
	struct channel_map channel_map;
	g_autoptr(GError) too_many = NULL;
	g_autoptr(GError) one_nic = NULL;
	struct one_operation one;

	(void)state;
	one_operation_init(&one, ALL_TO_ALL_PARALLEL, 8, 1, 1);
	assert_false(channel_map_plan(&one.workload, 55, &channel_map, &too_many));
	assert_non_null(strstr(too_many->message, "55 QPs"));
	assert_true(channel_map_plan(&one.workload, 56, &channel_map, NULL));
	channel_map_clear(&channel_map);

	one.ranks[5].nics = one.ranks[2].nics;
	assert_false(channel_map_plan(&one.workload, 56, &channel_map, &one_nic));
	assert_non_null(strstr(one_nic->message, "ranks 2 and 5"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_operation_ends_with_both_ends_of_each_qp_agreed),
		cmocka_unit_test_teardown(a_step_waits_for_its_own_acknowledgement, close_rig),
		cmocka_unit_test_teardown(messages_are_dealt_to_the_qps_in_turn, close_rig),
		cmocka_unit_test_teardown(credits_pace_the_sender, close_rig),
		cmocka_unit_test_teardown(the_interconnect_is_shared_at_the_receiver, close_rig),
		cmocka_unit_test_teardown(a_stopped_scheduler_posts_nothing_more, close_rig),
		cmocka_unit_test(connections_that_cannot_be_made_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
