/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/topo/topo.h"

struct topo_options {
	struct topo_request request;
	bool json, dot, print_config; /* with none of them, tables as text */
};

bool topo_command(const struct topo_options *options, GError **error);
