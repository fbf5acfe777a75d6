/* SPDX-License-Identifier: BSD-3-Clause */
/* The scheduler: collectives, sends and receives, with no barriers between them. */

#include "coll/protocols.h"
#include "coll/traffic.h"
#include "mock_qps.h"

struct timed_node {
	struct node node;
	time_ps ended; /* 0 until then */
};

static uint64_t sequence;

static void note_end(struct node *node, time_ps now)
{
	CONTAINER_OF(node, struct timed_node, node)->ended = now;
}

static void open_rig(void)
{
	open_qps(&rig.one.workload);
	rig.scheduler = scheduler_new(&(struct scheduler_setup){&rig.map, rig.one.members,
	                                                        rig.one.workload.rank_count,
	                                                        &mock_access, &mock_sink, NULL});
	sequence = 0;
}

static void start(struct timed_node *timed, uint32_t member, struct node node, time_ps now)
{
	*timed = (struct timed_node){.node = node};
	timed->node.done = note_end;
	timed->node.membership = membership_of(&rig.map, 0, member);
	scheduler_start(rig.scheduler, &timed->node, now);
}

static void start_round(struct timed_node *nodes, time_ps now)
{
	for (uint32_t member = 0; member < rig.one.workload.rank_count; member++)
		start(&nodes[member], member,
		      (struct node){NODE_COLLECTIVE, .sequence = sequence, .bytes = rig.one.size},
		      now);
	sequence++;
}

static void check_records(void)
{
	g_autoptr(GHashTable) ids = g_hash_table_new(g_int64_hash, g_int64_equal);
	uint64_t flow_bytes = 0, transfer_bytes = 0, network_bytes = 0;

	for (guint i = 0; i < rig.records->len; i++) {
		const struct record *record = record_at(i);

		if (record->kind == RECORD_FLOW)
			flow_bytes += record->transfer.bytes;
		if (record->kind != RECORD_TRANSFER)
			continue;
		assert_true(g_hash_table_add(ids, (void *)&record->transfer.id));
		transfer_bytes += record->transfer.bytes;
		network_bytes += record->transfer.interconnect ? 0 : record->transfer.bytes;
	}
	assert_int_equal(flow_bytes, transfer_bytes);
	assert_int_equal(network_bytes, workload_network_bytes(&rig.one.workload));
}

static void check_both_ends_agree(void)
{
	for (uint32_t q = 0; q < 2 * rig.map.channel_count; q++) {
		assert_int_equal(rig.qps[q].arrived, rig.qps[q].expected);
		assert_int_equal(rig.qps[q].bytes_expected, rig.qps[q ^ 1].bytes_posted);
	}
}

/* Returns when it ended. */
static time_ps run_round(time_ps now)
{
	struct timed_node nodes[ONE_OPERATION_MAX_RANKS];
	time_ps end = 0;

	g_array_set_size(rig.records, 0);
	start_round(nodes, now);
	run_until(TIME_NEVER);
	check_records();
	check_both_ends_agree();
	for (uint32_t member = 0; member < rig.one.workload.rank_count; member++) {
		assert_true(nodes[member].ended >= now);
		end = time_max(end, nodes[member].ended);
	}
	return end;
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
		rig.one.communicator.transport.qps_per_pair = 1 + random_next(&random) % 3;
		rig.one.communicator.transport.reuse_qps = flags & 6;
		rig.one.communicator.credits =
			(struct credits){flags & 8 ? 1 + trial / 10 % 8 : 0, flags & 16,
		                         flags & 32 ? 3 * DELAY : 0, 0};
		rig.one.ranks[0].nic_count = flags & 64 ? 2 : 1;
		rig.random = random_stream(2, trial);
		rig.jitter = 5 * DELAY;
		open_rig();
		run_round(run_round(1));
		close_rig(state);
	}
}

static void a_step_waits_for_its_own_acknowledgement(void **state)
{
	(void)state;
	one_operation_init(&rig.one, ALL_REDUCE_UNIDIRECTIONAL_RING, 5, 1, 5000);
	open_rig();
	assert_int_equal(rig.map.channel_count, 5);
	assert_int_equal(run_round(7) - 7, 8 * 2 * DELAY);
}

static void messages_are_dealt_to_the_qps_in_turn(void **state)
{
	(void)state;
	one_operation_init(&rig.one, BROADCAST_PARALLEL, 2, 1, 4100);
	rig.one.communicator.transport.qps_per_pair = 4;
	open_rig();
	run_round(run_round(1));
	assert_int_equal(rig.qps[0].bytes_posted, 1100 + 1000);
	assert_int_equal(rig.qps[2].bytes_posted, 1000 + 1100);
	assert_int_equal(rig.qps[4].bytes_posted, 1000 + 1000);
	assert_int_equal(record_at(rig.records->len - 1)->transfer.protocols,
	                 1 << PROTOCOL_SEGMENTED | 1 << PROTOCOL_STRIPED);
}

static void credits_pace_the_sender(void **state)
{
	const time_ps compute = 10 * DELAY;

	for (uint32_t per_stream = 0; per_stream < 2; per_stream++) {
		uint32_t credits = per_stream ? 12 : 6, windows = credits / 3;

		one_operation_init(&rig.one, BROADCAST_PARALLEL, 2, 1, 12000);
		rig.one.communicator.transport.qps_per_pair = 2;
		rig.one.communicator.credits = (struct credits){3, per_stream, compute, 0};
		open_rig();
		/* Each window is a credit and its data. The last waits only for its ACK. */
		assert_int_equal(run_round(0),
		                 windows * 2 * DELAY + (windows - 1) * compute + DELAY);
		assert_true(rig.map.channels[2].is_control);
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
	assert_int_equal(rig.map.channel_count, 0);
	assert_int_equal(run_round(0), 3000);
	assert_int_equal(record_at(0)->transfer.protocols, 1 << PROTOCOL_INTERCONNECT);
}

static void a_stopped_scheduler_posts_nothing_more(void **state)
{
	struct timed_node nodes[4];

	(void)state;
	one_operation_init(&rig.one, ALL_GATHER_RING, 4, 1, 400);
	open_rig();
	assert_int_equal(scheduler_step_of(rig.scheduler, 0), NO_INDEX);
	start_round(nodes, 0);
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

/* A broadcast, a gather and a send from member 0 to member 1, all on one communicator. */
static void open_shared_communicator(void)
{
	static struct operation operations[3];
	static struct rank_pair pair = {0, 1};

	one_operation_init(&rig.one, BROADCAST_PARALLEL, 2, 1, 0);
	operations[0] = operations[1] = operations[2] = rig.one.operation;
	operations[1].algorithm = GATHER_PARALLEL;
	operations[2].algorithm = POINT_TO_POINT;
	operations[2].pairs = &pair;
	operations[2].pair_count = 1;
	rig.one.workload.operations = operations;
	rig.one.workload.operation_count = G_N_ELEMENTS(operations);
	open_rig();
}

static void collectives_share_their_qps_and_run_by_sequence(void **state)
{
	struct node broadcast = {NODE_COLLECTIVE, .sequence = 0, .bytes = 2500,
	                         .round.operation = 0};
	struct node gather = {NODE_COLLECTIVE, .sequence = 1, .bytes = 600, .round.operation = 1};
	struct timed_node root[2], leaf[2];

	(void)state;
	open_shared_communicator();
	/* One channel serves both collectives, and the send has the other. */
	assert_int_equal(rig.map.channel_count, 2);
	start(&root[0], 0, broadcast, 0);
	start(&root[1], 0, gather, 0);
	start(&leaf[1], 1, gather, 0);
	run_until(TIME_NEVER);
	assert_int_equal(root[0].ended, 2 * DELAY);
	assert_int_equal(rig.qps[1].bytes_posted, 0);

	/* The broadcast's data has long been here. */
	start(&leaf[0], 1, broadcast, 10 * DELAY);
	run_until(TIME_NEVER);
	assert_int_equal(leaf[0].ended, 10 * DELAY);
	assert_int_equal(root[1].ended, 11 * DELAY);
	assert_int_equal(leaf[1].ended, 12 * DELAY);
	assert_int_equal(rig.qps[1].bytes_posted, 300);
	check_both_ends_agree();
}

static void sends_match_receives_by_sequence_beside_a_collective(void **state)
{
	struct timed_node waiting, sends[2], receives[2], compute;

	(void)state;
	open_shared_communicator();
	start(&waiting, 1, (struct node){NODE_COLLECTIVE, .bytes = 1}, 0);
	start(&compute, 0, (struct node){NODE_COMPUTE, .duration = 77}, 0);
	for (uint32_t i = 2; i-- > 0;) {
		struct node node = {NODE_SEND, .sequence = i, .bytes = i ? 10 : 3500,
		                    .round.operation = 2, .peer = 1};

		start(&sends[i], 0, node, 0);
		node.kind = NODE_RECEIVE;
		node.peer = 0;
		start(&receives[i], 1, node, 0);
	}
	run_until(TIME_NEVER);
	for (uint32_t i = 0; i < 2; i++) {
		assert_int_equal(receives[i].ended, (2 * i + 1) * DELAY);
		assert_int_equal(sends[i].ended, (2 * i + 2) * DELAY);
	}
	assert_int_equal(compute.ended, 77);
	assert_int_equal(waiting.ended, 0);
	assert_int_equal(rig.qps[3].arrived, 4 + 1);
}

static void a_barrier_that_opens_before_its_node_starts_is_kept(void **state)
{
	struct timed_node gate;

	(void)state;
	open_shared_communicator();
	scheduler_open_barrier(rig.scheduler, membership_of(&rig.map, 0, 0),
	                       &(struct barrier_opening){.barrier = 7, .time = 30}, 30);
	start(&gate, 0, (struct node){NODE_BARRIER, .opening.barrier = 7}, 50);
	run_until(TIME_NEVER);
	assert_int_equal(gate.ended, 50);
	assert_int_equal(gate.node.opening.time, 30);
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
		cmocka_unit_test_teardown(collectives_share_their_qps_and_run_by_sequence,
	                                  close_rig),
		cmocka_unit_test_teardown(sends_match_receives_by_sequence_beside_a_collective,
	                                  close_rig),
		cmocka_unit_test_teardown(a_barrier_that_opens_before_its_node_starts_is_kept,
	                                  close_rig),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
