/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The flags of `train` and of `replay`. */

#include "tools/job/command.h"

extern const struct flag train_flags[], replay_flags[];
extern const struct job_kind train_kind, replay_kind;
