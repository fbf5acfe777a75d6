/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each kind of chart: these fit and draw its axes, and draw its points. */

#include "report/chart/canvas.h"

void chart_draw_lines(struct canvas *canvas); /* and steps */
void chart_draw_shares(struct canvas *canvas);
void chart_draw_bars(struct canvas *canvas);
void chart_draw_cells(struct canvas *canvas);
