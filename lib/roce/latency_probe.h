/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdatomic.h>

#include "base/time.h"

/* Where a requester names the frame it is timing, and a responder in the same process answers. */
struct latency_probe {
	_Atomic uint32_t psn;
	_Atomic time_ps arrival;
};
