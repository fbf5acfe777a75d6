/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "coll/conductor.h"

#define OPERATIONS 3

/* Each round of operation j takes 10 (j + 1). The log has operation/epoch/size/iteration@start for
 * each. */
static struct round running[OPERATIONS];
static time_ps ends[OPERATIONS];
static GString *history;

static time_ps start_round(struct conductor_events *events, const struct round *round,
                           time_ps earliest)
{
	(void)events;
	running[round->operation] = *round;
	ends[round->operation] = earliest + 10 * (time_ps)(round->operation + 1);
	return earliest;
}

static void round_done(struct conductor_events *events, const struct round *round, time_ps start,
                       time_ps end, bool last_of_size)
{
	(void)events;
	assert_int_equal(end - start, 10 * (round->operation + 1));
	g_string_append_printf(history, "%u/%u/%u/%u@%u%s ", round->operation, round->epoch,
	                       round->size_index, round->iteration, (unsigned)start,
	                       last_of_size ? "!" : "");
}

static void tenant_done(struct conductor_events *events, uint32_t tenant, time_ps end)
{
	(void)events;
	g_string_append_printf(history, "end%u@%u ", tenant, (unsigned)end);
}

static void check(struct operation *operations, struct tenant *tenants, uint32_t tenant_count,
                  const char *expected)
{
	struct workload workload = {.operations = operations,
	                            .operation_count = OPERATIONS,
	                            .tenants = tenants,
	                            .tenant_count = tenant_count};
	struct conductor_events events = {start_round, round_done, tenant_done};

	history = g_string_new("");
	for (uint32_t j = 0; j < OPERATIONS; j++)
		ends[j] = TIME_NEVER;

	struct conductor *conductor = conductor_new(&workload, &events, 0);

	while (!conductor_finished(conductor)) {
		uint32_t first = 0;

		for (uint32_t j = 1; j < OPERATIONS; j++)
			first = ends[j] < ends[first] ? j : first;

		struct record record = {RECORD_RANK_DONE, ends[first],
		                        .rank_done.round = running[first]};

		/* The slower rank may be heard from first. */
		ends[first] = TIME_NEVER;
		conductor_rank_done(conductor, &record);
		record.time -= 5;
		conductor_rank_done(conductor, &record);
	}
	assert_string_equal(history->str, expected);
	g_string_free(history, true);
	conductor_free(conductor);
}

#define OPERATION(...)                         \
	{                                      \
		.member_count = 2, __VA_ARGS__ \
	}

static void sizes_and_iterations_follow_after_the_gap(void **state)
{
	struct operation operations[OPERATIONS] = {
		OPERATION(.size_count = 2, .iterations = 2, .gap = 3)};
	struct stage stage = {.operation_count = 1, .repeats = 1};

	(void)state;
	check(operations, &(struct tenant){.stages = &stage, .stage_count = 1, .repeats = 1}, 1,
	      "0/0/0/0@0 0/0/0/1@13! 0/0/1/0@26 0/0/1/1@39! end0@49 ");
}

static void stages_repeat_within_epochs(void **state)
{
	struct operation once = OPERATION(.size_count = 1, .iterations = 1),
			 operations[OPERATIONS] = {once, once, once};
	struct stage stages[] = {{0, 2, true, 2, 1}, {2, 1, false, 1, 0}};
	struct tenant tenant = {.stages = stages, .stage_count = 2, .repeats = 2, .gap = 29};

	(void)state;
	check(operations, &tenant, 1,
	      "0/0/0/0@0 1/0/0/0@0 0/0/0/1@21! 1/0/0/1@21! 2/0/0/0@41! "
	      "0/1/0/0@100 1/1/0/0@100 0/1/0/1@121! 1/1/0/1@121! 2/1/0/0@141! end0@171 ");
}

static void tenants_run_at_once_and_a_time_is_filled(void **state)
{
	struct operation operations[OPERATIONS] = {
		OPERATION(.size_count = 1, .fill_time = 23, .gap = 1),
		OPERATION(.size_count = 1, .fill_time = 1),
		OPERATION(.size_count = 1, .iterations = 1, .tenant = 1),
	};
	struct stage stages[] = {{0, 2, false, 1, 0}, {2, 1, false, 1, 0}};
	struct tenant tenants[] = {
		{.stages = &stages[0], .stage_count = 1, .repeats = 1},
		{.stages = &stages[1], .stage_count = 1, .repeats = 1},
	};

	(void)state;
	check(operations, tenants, 2,
	      "0/0/0/0@0 0/0/0/1@11 2/0/0/0@0! end1@30 0/0/0/2@22! 1/0/0/0@32! end0@52 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_and_iterations_follow_after_the_gap),
		cmocka_unit_test(stages_repeat_within_epochs),
		cmocka_unit_test(tenants_run_at_once_and_a_time_is_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
