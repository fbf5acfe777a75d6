/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/time.h"

struct shard;

/* Put the records of a time series, if a sample is due by `now`. It changes nothing else. */
void shard_sample(struct shard *shard, time_ps now);
