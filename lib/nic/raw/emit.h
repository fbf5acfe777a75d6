/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Builds and counts the frames of a raw flow that are due. */

#include "nic/sender.h"

/* The `emit` of a struct subflow's sender. */
unsigned raw_subflow_emit(struct sender *sender, time_ps start, time_ps until, byte_time line,
                          uint8_t *const *buffers, struct frame *frames, unsigned room);
