/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/time.h"

struct shard;
struct shard_set;

/* Put the records of a time series, if a sample is due by `now`. It changes nothing else. */
void shard_sample(struct shard *shard, time_ps now);

/* Call before a QP's counters as a source are zeroed, so that its next sample is still whole. */
void shard_forget_sampled(struct shard_set *set, uint32_t qp);
