/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One training step of a model, as a job. */

#include "workload/train/training.h"

/* Errors and warnings name the flags of `rocemu train`. */
struct job *train_job(const struct training *training, GError **error);
