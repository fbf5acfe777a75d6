/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The switch's own account of itself and of a test, set beside the tester's. */

#include "tools/qualify/hook.h"
#include "tools/qualify/report.h"
#include "tools/qualify/tally.h"

/* Checks what a --dut-command printed, and returns it as a reading. */
json_t *device_parse(const char *text, size_t length, GError **error);

/* Runs the command, and parses its output. */
json_t *device_read(const struct hook *command, const struct hook_call *call, GError **error);

/* These return the report's `device`: of such a reading, and of the built-in fabric. */
json_t *device_of_reading(json_t *reading);
json_t *device_of_fabric(const struct testbed *testbed);

/* These fill in the test's `counters` and `remarks`. */
void device_compare_readings(struct test_result *test, const struct tally *tester, json_t *before,
                             json_t *after);
void device_compare_fabric(struct test_result *test, const struct tally *tester,
                           const struct tally *fabric);
