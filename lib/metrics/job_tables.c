/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/job_tables.h"

TABLE_DEFINE(model, MODEL_COLUMNS, "One row for the model that `train` ran");
TABLE_DEFINE(steps, STEPS_COLUMNS, "One row for each step of `train`, or pass of `replay`");
TABLE_DEFINE(operations, OPERATIONS_COLUMNS,
             "One row for each kind, group and size of a job's operations");
TABLE_DEFINE(job_series, JOB_SERIES_COLUMNS,
             "What a job's ranks did over time, in at most 1,024 intervals");
