/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/network.h"

/* Between windows: NULL, or a description of a PFC deadlock, which the caller frees. */
char *deadlock_find(const struct fabric *fabric);
