/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/cc/cc.h"

/* `choice` holds DCQCN with its defaults. */
bool dcqcn_apply_preset(struct cc_choice *choice, const char *preset, GError **error);
