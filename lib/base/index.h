/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

/* Ports, NICs, ranks and QPs refer to one another by their index in the plan. */
#define NO_INDEX UINT32_MAX
