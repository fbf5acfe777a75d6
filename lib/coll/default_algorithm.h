/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "coll/workload.h"

/*
 * What NCCL would run for large buffers, given the hosts of the communicator's members. For
 * COLLECTIVE_SEND_RECEIVE that is POINT_TO_POINT, whose operation needs its pairs.
 */
enum algorithm_id default_algorithm(const struct workload *workload,
                                    const struct communicator *communicator,
                                    enum collective collective);
