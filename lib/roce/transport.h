/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/overhead.h"

struct transport_ops {
	struct overhead overhead; /* from the BTH to the ICRC */
};
