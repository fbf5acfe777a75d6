/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "backend/backend.h"

/*
 * Fails, naming a pair, if the built-in fabric does not join NICs that have to reach each other.
 * The backend has not started, so only the faults that have no time count.
 */
bool paths_check(struct backend *backend, const struct qp_map *qp_map, GError **error);
