/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/diagnosis.h"

TABLE_DEFINE(diagnosis, DIAGNOSIS_COLUMNS, "One row for each cause of lost time, largest first");
