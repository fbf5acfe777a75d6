/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "workload/replay/trace.h"

/*
 * Chakra matches sends to receives by their tags, and a job by their order. This moves them to
 * channels in which the two agree. `traces` are those of all ranks. Fails if one has no match.
 */
bool chakra_match_tags(const GPtrArray *traces, GError **error);
