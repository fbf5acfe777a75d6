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
	double delay_us, duration_us;
};

/* The length of a full RoCE frame, with its FCS. This also checks the tester's options. */
bool traffic_frame_bytes(const struct tester *tester, uint32_t *bytes, GError **error);

/* Ports and NICs alone, and with a rank on each. */
json_t *traffic_new(struct test_run *run);
json_t *traffic_of_collective(struct test_run *run, const char *algorithm, uint64_t bytes);

/* Flows are numbered in the order of these calls. One config has streams or writes, not both. */
void traffic_add_stream(const struct test_run *run, json_t *config, const struct stream *stream);
void traffic_add_pause_storm(const struct test_run *run, json_t *config, uint32_t port,
                             unsigned priority, double duration_us);

/* A QP on the lossless priority that writes until it is stopped. */
void traffic_add_writes(const struct test_run *run, json_t *config, uint32_t from, uint32_t to);

/* OTG's `dcqcn_settings`, for every port. */
void traffic_set_dcqcn(json_t *config, json_t *settings);

/* Of the headers that the port receives. */
void traffic_add_capture(json_t *config, uint32_t port);
