/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the keys of the testbed's `fabric` may be. */

#include <stdint.h>

/* A size that follows from port speed unless the testbed writes it out. */
#define BYTES_BY_SPEED UINT64_MAX

#define FABRIC_MAX_BYTES 0x1p40
#define FABRIC_MAX_TIME_NS 1e15
#define FABRIC_MIN_ALPHA 1e-6
#define FABRIC_MAX_ALPHA 1024
