/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/chart/chart.h"

/* A line of CSV for each point, under the names that the axes give. Free it with free(). */
char *chart_csv(const struct chart *chart, const struct rows *points);
