/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/perftest/settings.h"

/* A plan with one port and one NIC, and as yet no QP. */
struct plan *perftest_plan(const struct perftest_settings *settings, const struct testbed *testbed,
                           GError **error);

/* Settle the NIC's MTU once the device is known. */
bool perftest_fit_mtu(struct plan *plan, uint32_t max_frame, GError **error);
