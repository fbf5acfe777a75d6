/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A sample as rows, for the terminal and the page. Columns are named as in the results' tables. */

#include "report/live/sample.h"
#include "report/rows.h"

/* A longer name is cut short. */
void live_add_port_row(struct rows *rows, const struct live_port *port, size_t name_chars);

/* A new list: place, reason, side and frames, wherever any were dropped. */
struct rows *live_drop_rows(const struct live_sample *sample);

/* The whole sample, as a new JSON text. */
char *live_json(const struct live_sample *sample);
