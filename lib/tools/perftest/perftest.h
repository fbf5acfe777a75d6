/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The client or the server of a stock ib_write_bw, ib_send_bw or ib_read_bw. */

#include "tools/perftest/settings.h"

struct perftest;

/* Opens the device. The settings have been checked; they and the testbed outlive the test. */
struct perftest *perftest_open(const struct perftest_settings *settings,
                               const struct testbed *testbed, GError **error);
void perftest_close(struct perftest *test);

/*
 * Run one test to its end, or until stop_was_asked(). The results hold the `perftest` table and say
 * how it ended. They are NULL, with an error, if it ended before the QPs were connected.
 */
struct results *perftest_run(struct perftest *test, bool *passed, GError **error);
