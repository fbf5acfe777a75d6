/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/network.h"

/*
 * Between windows: set fabric->deadlock if PFC has locked a cycle of links. Returns false if no
 * later check can find one before some node has run.
 */
bool deadlock_check(struct fabric *fabric);
