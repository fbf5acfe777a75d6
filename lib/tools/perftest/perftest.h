/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The client or the server of a stock ib_write_bw, ib_send_bw or ib_read_bw. */

#include "session/session.h"

/* As the flags gave them. A NULL string stands for the default. */
struct perftest_options {
	char *ip, *gateway, *mac, *location, *server, *listen, *size, *timeout, *wait;
	int port, qps, traffic_class, speed_gbps, retries;
	int mtu;  /* 0: the largest that the device carries */
	int vlan; /* -1: untagged */
	gint64 iterations;
	gboolean rdma_cm;
};

struct perftest_options perftest_options_default(void);

/* Frees the strings, which the option parser allocates. */
void perftest_options_clear(struct perftest_options *options);

/* Flags that store into `options`, ended by an empty entry. Free the array with g_free(). */
GOptionEntry *perftest_option_entries(struct perftest_options *options);

struct perftest_setup {
	const char *verb;
	const struct perftest_options *options;
	const struct testbed *testbed;
	const char *cc; /* the value of --cc, or NULL */
	struct run_options run;
	bool (*is_interrupted)(void);
};

struct perftest;

/* Checks the options and opens the device. What `setup` points to outlives the test. */
struct perftest *perftest_open(const struct perftest_setup *setup, GError **error);
void perftest_close(struct perftest *test);

/*
 * Run one test to its end. The results hold the `perftest` table and say how it ended. They are
 * NULL, with an error, if it ended before the QPs were connected.
 */
struct results *perftest_run(struct perftest *test, bool *passed, GError **error);
