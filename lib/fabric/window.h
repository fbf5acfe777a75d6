/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/network.h"

/* Run every node that has work from fabric->now until fabric->until. */
void window_run(struct fabric *fabric);

/* One worker's share of that, as the job of the fabric's threads. */
void window_run_worker(void *context, unsigned index);
