/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The lives of a shard's QPs. In virtual time a QP of the workload opens when it is first given
 * work or a frame, and ends some time after its rank has left the communicator. Its counters are
 * the plan's, and stay.
 */

#include "shard/state.h"

/* Gives the shard its `access` and `events`. */
void shard_qps_init(struct shard *shard);

/* Set-up only: give every QP to its shard, and open those that cannot wait. */
void shard_set_add_qps(struct shard_set *set);

/* Open the QPs whose next hops did not answer, so that they fail now and not in mid-run. */
void shard_open_unreachable_qps(struct shard *shard, time_ps now);

/* End an open QP, and open it again as it was at first. It keeps its counters. */
void shard_reopen_qp(struct shard *shard, uint32_t qp, time_ps now);

/* Halt the QPs of the workload, and any that open later. */
void shard_halt_qps(struct shard *shard, time_ps now);

void shard_report_qp(struct shard *shard, uint32_t qp, time_ps now, struct snapshot *snapshot);
void shard_clear_qp_counters(struct shard *shard, uint32_t qp, bool source, bool destination,
                             time_ps now);
