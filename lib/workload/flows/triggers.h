/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "workload/flows/flow_file.h"

/*
 * Refuses a trigger that is not declared, one that would fire twice, and one that would leave a
 * flow waiting for ever even if every flow that started were to finish.
 */
bool triggers_check(const struct flow_file *file, GError **error);
