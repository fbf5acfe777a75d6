/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "metrics/collective_tables.h"
#include "report/query.h"

static int set_up(void **state)
{
	struct results *results = results_create(NULL, false, NULL);
	struct row_sink *sink = results_rows(results);

	for (int i = 0; i < 6; i++) {
		struct iteration_row row = iteration_row_absent();

		row.iteration = i;
		row.collective = i % 2 ? "it's odd" : "even";
		row.bus_bw = i ? i + 0.5 : INFINITY;
		sink->put(sink, iteration_table(), &row);
	}
	*state = results;
	return 0;
}

static int tear_down(void **state)
{
	results_close(*state);
	return 0;
}

static void expect(struct results *results, struct row_query query, uint64_t total,
                   const char *text)
{
	uint64_t counted;
	g_autoptr(rows_t) found = results_read(results, &query, &counted, NULL);
	g_autoptr(json_t) rows = rows_to_json(found);
	g_autoptr(json_t) expected = json_loads(text, 0, NULL);

	assert_true(json_equal(rows, expected));
	assert_int_equal(counted, total);
}

static void absent_values_are_left_out(void **state)
{
	expect(*state, (struct row_query){"iteration", .count = 1}, 6,
	       "[{\"collective\": \"even\", \"iteration\": 0}]");
}

static void a_page_of_a_filter_counts_every_match(void **state)
{
	struct row_query query = {"iteration", "collective",
	                          (const char *[]){"it's odd", "none", NULL},
	                          (const char *[]){"iteration", "lacking", NULL}, .start = 1};

	expect(*state, query, 3, "[{\"iteration\": 3}, {\"iteration\": 5}]");
	query.count = 1;
	expect(*state, query, 3, "[{\"iteration\": 3}]");
	query.start = UINT64_MAX;
	expect(*state, query, 3, "[]");
}

static void a_mix_has_its_own_names(void **state)
{
	facts_set_mix(results_facts(*state), true);
	expect(*state,
	       (struct row_query){"iterations", .columns = (const char *[]){"busbw", NULL},
	                          .start = 5},
	       6, "[{\"busbw\": 5.5}]");
}

static void keys_order_and_replace_rows(void **state)
{
	struct summary_row row = summary_row_absent();
	static const uint64_t keys[] = {7, 0, 7};

	expect(*state, (struct row_query){.table = "summary"}, 0, "[]");
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		row.iterations = (int64_t)i;
		results_replace(*state, summary_table(), keys[i], &row);
	}
	expect(*state, (struct row_query){.table = "summary"}, 2,
	       "[{\"iterations\": 1}, {\"iterations\": 2}]");
}

static void an_unknown_table_is_an_error(void **state)
{
	g_autoptr(GError) error = NULL;

	assert_null(results_read(*state, &(struct row_query){.table = "run"}, NULL, &error));
	assert_int_equal(error->code, ERROR_INPUT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(absent_values_are_left_out),   TEST(a_page_of_a_filter_counts_every_match),
		TEST(a_mix_has_its_own_names),      TEST(keys_order_and_replace_rows),
		TEST(an_unknown_table_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
