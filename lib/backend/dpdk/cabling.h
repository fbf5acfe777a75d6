/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "plan/qp_map.h"
#include "port/settings.h"

/* Refuse a location that the testbed lacks, and NICs that its cables or processes keep apart. */
bool dpdk_check_cabling(const struct device_settings *settings, const struct qp_map *qp_map,
                        GError **error);
