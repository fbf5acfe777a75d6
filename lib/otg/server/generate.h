/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"
#include "otg/proto/config.pb-c.h"

/*
 * Add to `config` a port, a device and bindings for each NIC of the request's infrastructure, which
 * moves from the request to the config.
 */
bool generate_config(Otg__Config *config, Otg__ConfigGenerateRequest *request, GError **error);
