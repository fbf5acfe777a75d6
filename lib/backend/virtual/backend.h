/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Shards on the built-in fabric, in virtual time. */

#include "backend/backend.h"

struct backend *virtual_backend_new(const struct testbed *testbed,
                                    const struct backend_request *request, GError **error);
