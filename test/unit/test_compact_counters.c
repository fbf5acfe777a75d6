/* SPDX-License-Identifier: BSD-3-Clause */
/* Compact counters read as the plain ones that they stand for. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "metrics/compact_counters.h"

static void assert_reads_as(const struct compact_counters *counters,
                            const struct qp_counters *expected)
{
	struct qp_counters read = compact_counters_read(counters);

	assert_memory_equal(&read, expected, sizeof(read));
}

static void delays_outgrow_32_bits(void **state G_GNUC_UNUSED)
{
	struct compact_counters counters = {0};
	struct qp_counters expected = {
		.source = {.latency = {2, 5000000 + 7, 7 * PS_PER_NS, 5 * PS_PER_MS},
	                   .rtt = {2000, 2000 * UINT64_C(4000000), 4 * PS_PER_MS, 4 * PS_PER_MS}}};

	count_latency(&counters, 7 * PS_PER_NS);
	count_retransmitted(&counters, 0);
	for (int i = 0; i < 1000; i++)
		count_rtt(&counters, 4 * PS_PER_MS);
	assert_null(counters.rare);
	for (int i = 0; i < 1000; i++)
		count_rtt(&counters, 4 * PS_PER_MS);
	count_latency(&counters, 5 * PS_PER_MS);
	assert_reads_as(&counters, &expected);
	compact_counters_clear(&counters);
}

static void every_counter_survives_writing_and_copying(void **state G_GNUC_UNUSED)
{
	struct compact_counters counters = {0}, copy = {0};
	struct qp_counters usual = {.source = {.frames_tx = 1, .rtt = {1, 2, 2000, 2000}}}, all;

	for (size_t i = 0; i < sizeof(all); i++)
		((uint8_t *)&all)[i] = (uint8_t)(1 + i % 251);
	compact_counters_write(&counters, &usual);
	assert_null(counters.rare);
	assert_reads_as(&counters, &usual);

	compact_counters_write(&counters, &all);
	compact_counters_copy(&copy, &counters);
	compact_counters_clear(&counters);
	assert_reads_as(&copy, &all);

	compact_counters_copy(&copy, &counters);
	assert_reads_as(&copy, &(struct qp_counters){0});
	compact_counters_clear(&copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(delays_outgrow_32_bits),
		cmocka_unit_test(every_counter_survives_writing_and_copying),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
