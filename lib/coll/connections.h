/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"
#include "coll/workload.h"

/* Two QPs that a job needs. Connection c has the QPs 2c (side 0) and 2c + 1 (side 1). */
struct connection {
	uint32_t job;
	uint32_t rank[2];
	uint32_t nic[2];
	bool sends[2];
	bool is_control; /* carries credits, not data */
};

struct connections {
	struct connection *list;
	uint32_t count;
	struct connection_index *index; /* how the scheduler finds them */
};

/* Fails, before it allocates them, if the QPs would be more than `max_qps`. */
bool connections_plan(const struct workload *workload, uint32_t max_qps, struct connections *out,
                      GError **error);
void connections_clear(struct connections *connections);
