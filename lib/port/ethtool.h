/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Questions for a kernel interface's driver. */

#include <stdbool.h>
#include <stdint.h>

typedef void statistic_fn(const char *name, uint64_t value, void *context);

/* What `ethtool -S` prints. */
void ethtool_each_statistic(const char *interface, statistic_fn *fn, void *context);

/* True only if the driver says that the link runs without forward error correction. */
bool ethtool_fec_is_off(const char *interface);

/* False if the driver does not say. */
bool ethtool_read_carrier(const char *interface, bool *present);
