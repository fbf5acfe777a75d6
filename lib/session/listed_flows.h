/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A run of a flow list: it activates the triggers between ranks, and finds when all is over. */

#include "metrics/record.h"

struct session;
struct list_run;

/* The list's times count from `origin`. */
struct list_run *list_run_begin(struct session *session, time_ps origin);
void list_run_free(struct list_run *run);

/* Either kind of record of a listed flow. It gives no command, so a poll may call it. */
void list_run_take(struct list_run *run, const struct record *record);

/* Start the flows that triggers have released. */
void list_run_advance(struct list_run *run);

/* The list's deadline; or sooner, once every flow has ended that will ever start. */
time_ps list_run_end(const struct list_run *run);

/* At that time: stop what still runs, and tell the user of flows that did not finish. */
void list_run_finish(struct list_run *run);
