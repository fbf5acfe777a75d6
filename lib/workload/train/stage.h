/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The graph of one pipeline stage: its forward and backward passes, with their collectives. */

#include "workload/train/shape.h"
#include "workload/train/training.h"

struct pipeline_stage {
	uint32_t index;
	uint32_t first_layer, end_layer;
	double expert_load; /* the tokens that a rank's experts get, over those of the mean rank */
};

/* Adds the job's next graph. `training` has its defaults filled in. */
bool job_add_stage(struct job *job, const struct model_shape *shape,
                   const struct training *training, const struct pipeline_stage *stage,
                   GError **error);
