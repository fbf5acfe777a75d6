/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Builds a test's traffic as an OTG config. Each port has one NIC; both go by the port's index. */

#include "tools/qualify/test_run.h"

/* Stateless UDP frames at a steady rate. */
struct stream {
	uint32_t from, to;
	uint32_t dscp;
	bool ecn_capable;
	uint32_t frame_bytes;
	double percent; /* of the line */
	double delay_us;
	double duration_us; /* or else `frames`; with neither, it runs until it is stopped */
	uint32_t frames;
	bool ignores_pauses; /* its port takes it for the lossy priority */
};

/* The length of a full RoCE frame, with its FCS. This also checks the tester's options. */
bool traffic_frame_bytes(const struct tester *tester, uint32_t *bytes, GError **error);

/* Ports and NICs alone, with a rank on each, and with a collective for those ranks. */
json_t *traffic_new(struct test_run *run);
json_t *traffic_of_ranks(struct test_run *run);
json_t *traffic_of_collective(struct test_run *run, const char *algorithm, uint64_t bytes);

/* Flows are numbered in the order of these calls, but all writes come last. */
void traffic_add_stream(const struct test_run *run, json_t *config, const struct stream *stream);
/* A duration of 0 lasts until the storm is stopped. */
void traffic_add_pause_storm(const struct test_run *run, json_t *config, uint32_t port,
                             unsigned priority, double duration_us);

/* How long the last frame of a storm holds its queue. */
double traffic_pause_us(const struct tester *tester);

/* A QP on the lossless priority that writes until it is stopped. */
void traffic_add_writes(const struct test_run *run, json_t *config, uint32_t from, uint32_t to);

/* OTG's `dcqcn_settings`, for every port. */
void traffic_set_dcqcn(json_t *config, json_t *settings);

/* Of the headers that the port receives. */
void traffic_add_capture(json_t *config, uint32_t port);
