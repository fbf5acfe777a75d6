/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The records and captured frames that shards give within a window of the fabric. They are kept
 * until the window ends, and then passed on in an order that depends on no thread.
 */

#include "backend/backend.h"

struct window_output;
struct worker_output; /* the part that one thread writes */

/* What the shards have sent so far. */
struct sending {
	time_ps last_data; /* when some frame with a payload left its port, or 0 */
	bool has_retried;  /* as nic_port_has_retried() */
};

/* The request says where the output goes, and must outlive it. */
struct window_output *window_output_new(const struct backend_request *request,
                                        unsigned worker_count);
void window_output_free(struct window_output *output);

struct worker_output *window_output_of(struct window_output *output, unsigned worker);

void worker_output_keep_record(struct worker_output *output, uint32_t shard,
                               const struct record *record);
void worker_output_keep_frames(struct worker_output *output, uint32_t port, bool received,
                               const struct frame *frames, unsigned count);

struct sending *worker_output_sending(struct worker_output *output);

/* Between windows, for all workers. */
struct sending window_output_sending(const struct window_output *output);

/* Between windows, in time order. True if one of the records was urgent. */
bool window_output_deliver_records(struct window_output *output);

/*
 * Pass on the captured frames that end before a time, in order. One that is still leaving its port
 * must wait, as a shorter frame of the next window may end first.
 */
void window_output_deliver_frames(struct window_output *output, time_ps before);
