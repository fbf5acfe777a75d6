/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/job_tables.h"

TABLE_DEFINE(model, MODEL_COLUMNS, "One row for the model that `rocemu train` ran");
TABLE_DEFINE(steps, STEPS_COLUMNS,
             "One row for each step of `rocemu train`, or each pass of `rocemu replay`");
TABLE_DEFINE(
	operations, OPERATIONS_COLUMNS,
	"One row for each kind, group and size of the operations in a training step or a trace");
TABLE_DEFINE(job_series, JOB_SERIES_COLUMNS,
             "One row for each of at most 1,024 intervals, with what a job's ranks did in it");
