/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The live view as a table on standard error. */

#include "report/live/sample.h"

/* On a terminal, in place of the last table. Elsewhere, after it. */
void live_terminal_show(const struct live_sample *sample);

/* The table that stays when the command ends, of a sample whose rates are means. */
void live_terminal_end(const struct live_sample *overall);
