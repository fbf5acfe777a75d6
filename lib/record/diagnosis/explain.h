/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "record/diagnosis/explanation.h"

/* As the table names it. */
const char *mechanism_cause(enum mechanism mechanism);

struct explanation explain(const struct run_evidence *run, enum mechanism mechanism,
                           const struct finding *finding);
