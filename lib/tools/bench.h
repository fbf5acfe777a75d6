/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The OTG config of one collective, from flags in the manner of nccl-tests. */

#include "base/json.h"

/* As the flags gave them. A NULL string stands for the default. */
struct bench_options {
	char *min_bytes, *max_bytes, *message_size, *verb, *timeout;
	int factor, iterations, ranks, speed_gbps, qps, retries;
	int ports; /* 0: one per rank */
	int mtu;   /* 0: the largest that the devices carry */
	int vlan;  /* -1: untagged */
	gboolean ipv6, no_pfc, routed;
};

struct bench_options bench_options_default(void);

/* Frees the strings, which the option parser allocates. */
void bench_options_clear(struct bench_options *options);

/* Flags that store into `options`, ended by an empty entry. Free the array with g_free(). */
GOptionEntry *bench_option_entries(struct bench_options *options);

/*
 * `algorithm` is an OTG name or one of nccl-tests'. `max_frame` is the longest frame, without its
 * FCS, that the devices carry.
 */
json_t *bench_config(const char *algorithm, const struct bench_options *options, uint32_t max_frame,
                     GError **error);
