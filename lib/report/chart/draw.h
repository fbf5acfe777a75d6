/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/chart/chart.h"

/*
 * A standalone SVG picture of at least one point. Free it with g_free().
 *
 * `places` gets a new array, for tooltips: the row, the series, and x and y in pixels of each point
 * that was drawn. Cells are not in it: their elements are in the order of the rows.
 */
char *chart_draw(const struct chart *chart, const struct rows *points, const char *title,
                 json_t **places);
