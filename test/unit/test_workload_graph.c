/* SPDX-License-Identifier: BSD-3-Clause */
/* The order and the times of a workload's rounds. */

#include "mock_qps.h"

#define OPERATIONS 3
#define BARRIER 5

/*
 * Operation j is a broadcast between ranks j and j + 1, so each shares one rank with the next. Its
 * root ends after 2000, when its data is acknowledged. The history has
 * operation/epoch/size/iteration@start.
 */
static void check(struct operation *operations, uint32_t count, struct tenant *tenants,
                  uint32_t tenant_count, const char *expected)
{
	static uint64_t sizes[] = {1, 2};
	static struct communicator communicators[OPERATIONS];
	struct workload *workload = &rig.one.workload;
	g_autoptr(GString) history = g_string_new("");

	one_operation_init(&rig.one, BROADCAST_PARALLEL, OPERATIONS + 1, 1, 0);
	for (uint32_t j = 0; j < count; j++) {
		communicators[j] = rig.one.communicator;
		communicators[j].members = &rig.one.members[j];
		communicators[j].member_count = 2;
		operations[j].communicator = j;
		operations[j].algorithm = BROADCAST_PARALLEL;
		operations[j].sizes = sizes;
	}
	workload->barrier_time = BARRIER;
	workload->communicators = communicators;
	workload->operations = operations;
	workload->communicator_count = workload->operation_count = count;
	workload->tenants = tenants;
	workload->tenant_count = tenant_count;
	open_qps(workload);
	rig.ranks = all_ranks_new(&rig.map, &mock_access, &mock_sink);
	run_until(TIME_NEVER);
	for (uint32_t j = 0; j < count; j++) {
		for (guint i = 0; i < rig.records->len; i++) {
			const struct record *record = record_at(i);
			const struct round *round = &record->rank_done.round;

			if (record->kind != RECORD_RANK_DONE || round->operation != j ||
			    record->rank_done.rank != j)
				continue;
			assert_int_equal(record->time - record->rank_done.start, 2 * DELAY);
			g_string_append_printf(history, "%u/%u/%u/%u@%u ", j, round->epoch,
			                       round->size_index, round->iteration,
			                       (unsigned)record->rank_done.start);
		}
	}
	assert_string_equal(history->str, expected);
	assert_true(all_ranks_finished(rig.ranks));
	assert_int_equal(rig.releases, 2 * count);
	close_rig(NULL);
}

static void a_gap_and_a_barrier_overlap(void **state)
{
	struct operation operation = {.size_count = 2, .iterations = 2, .gap = 30};
	struct stage stage = {.operation_count = 1, .repeats = 1};
	struct tenant tenant = {.stages = &stage, .stage_count = 1, .repeats = 1};

	(void)state;
	check(&operation, 1, &tenant, 1, "0/0/0/0@0 0/0/0/1@2030 0/0/1/0@4060 0/0/1/1@6090 ");
	operation.gap = BARRIER - 1;
	check(&operation, 1, &tenant, 1, "0/0/0/0@0 0/0/0/1@2005 0/0/1/0@4010 0/0/1/1@6015 ");
}

static void stages_repeat_within_epochs(void **state)
{
	struct operation once = {.size_count = 1, .iterations = 1},
			 operations[] = {once, once, once};
	struct stage stages[] = {{0, 2, true, 2, 10}, {2, 1, false, 1, 0}};
	struct tenant tenant = {.stages = stages, .stage_count = 2, .repeats = 2, .gap = 985};

	(void)state;
	operations[2].stage = 1;
	check(operations, 3, &tenant, 1,
	      "0/0/0/0@0 0/0/0/1@2010 0/1/0/0@7000 0/1/0/1@9010 "
	      "1/0/0/0@0 1/0/0/1@2010 1/1/0/0@7000 1/1/0/1@9010 "
	      "2/0/0/0@4015 2/1/0/0@11015 ");
}

static void ranks_wait_for_operations_that_they_have_no_part_in(void **state)
{
	struct operation once = {.size_count = 1, .iterations = 1},
			 operations[] = {once, once, once};
	struct stage stage = {0, 3, false, 2, 90};

	(void)state;
	check(operations, 3, &(struct tenant){.stages = &stage, .stage_count = 1, .repeats = 1}, 1,
	      "0/0/0/0@0 0/0/0/1@6100 1/0/0/0@2005 1/0/0/1@8105 2/0/0/0@4010 2/0/0/1@10110 ");
}

static void tenants_run_at_once_and_a_time_is_filled(void **state)
{
	struct operation operations[] = {
		{.size_count = 1, .fill_time = 4021, .gap = 10},
		{.size_count = 1, .fill_time = 2005},
		{.size_count = 1, .iterations = 1, .tenant = 1},
	};
	struct stage stages[] = {{0, 2, false, 1, 0}, {2, 1, false, 1, 0}};
	struct tenant tenants[] = {
		{.stages = &stages[0], .stage_count = 1, .repeats = 1},
		{.stages = &stages[1], .stage_count = 1, .repeats = 1},
	};

	(void)state;
	check(operations, 3, tenants, 2,
	      "0/0/0/0@0 0/0/0/1@2010 0/0/0/2@4020 1/0/0/0@6025 2/0/0/0@0 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gap_and_a_barrier_overlap),
		cmocka_unit_test(stages_repeat_within_epochs),
		cmocka_unit_test(ranks_wait_for_operations_that_they_have_no_part_in),
		cmocka_unit_test(tenants_run_at_once_and_a_time_is_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
