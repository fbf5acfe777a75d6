/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The built-in network and its virtual clock. Test ports are its edge; shards own them. */

#include "fabric/edge.h"
#include "fabric/topology.h"
#include "metrics/table.h"

struct fabric;

struct fabric *fabric_new(const struct fabric_settings *settings, const struct fabric_edge *edge,
                          uint64_t seed, unsigned thread_count, GError **error);
void fabric_free(struct fabric *fabric);

/*
 * Run the next window in which anything happens, ending at `limit` at the latest. With nothing to
 * do before `limit`, the clock moves there (if it is not TIME_NEVER) and it returns false. Until
 * the clock reaches a limit, some switches may be up to a link delay behind it.
 */
bool fabric_step(struct fabric *fabric, time_ps limit);
time_ps fabric_now(const struct fabric *fabric);

/* When any node next has work, or TIME_NEVER. Faults are no reason for time to pass. */
time_ps fabric_next_event(const struct fabric *fabric);

/* From now on no window is longer than `longest`, which is not 0. TIME_NEVER lifts the limit. */
void fabric_limit_window(struct fabric *fabric, time_ps longest);

/* Whether no frame is on a link or in a queue. */
bool fabric_is_empty(const struct fabric *fabric);

/* Timed faults count from now. Until this is called, none happens. */
void fabric_begin_traffic(struct fabric *fabric);

/* Why a fault, or else a setting, has changed nothing so far; or NULL. Free it with g_free(). */
char *fabric_futile_fault(const struct fabric *fabric);

/* Counted from 0. No two shards of one worker run at once. */
unsigned fabric_worker_of(const struct fabric *fabric, uint32_t shard);

/* Between steps. */
void fabric_wake(struct fabric *fabric, uint32_t shard, time_ps at);
void fabric_set_link(struct fabric *fabric, uint32_t port, bool up);

/* Within run_shard: frames that reach the port before `until`, in time order. */
unsigned fabric_arrivals(struct fabric *fabric, uint32_t port, time_ps until,
                         const struct frame **frames);
void fabric_consume(struct fabric *fabric, uint32_t port, unsigned count);

/* Within run_shard: room for at least one frame, frames[i] to be built in buffers[i]. */
unsigned fabric_reserve(struct fabric *fabric, uint32_t port, uint8_t *const **buffers,
                        struct frame **frames);
void fabric_send(struct fabric *fabric, uint32_t port, unsigned count);

/*
 * The switches on a path between two test ports, and in `latency` the link delay that they add.
 * That is TIME_NEVER if a link that the frames can take has a delay of its own.
 */
unsigned fabric_hop_count(const struct fabric *fabric, uint32_t from, uint32_t to,
                          time_ps *latency);

/* No test port has another's answer sooner after a frame has left it. */
time_ps fabric_least_round_trip(const struct fabric *fabric);

/* NULL, or a description of the PFC deadlock that has stopped traffic for good. */
const char *fabric_deadlock(const struct fabric *fabric);

/* Rows of `queue_series` for the present moment, between steps. */
void fabric_sample(struct fabric *fabric, struct row_sink *rows);

/* Add what the switches have dropped so far, for each enum drop_reason. */
void fabric_add_drops(const struct fabric *fabric, uint64_t *drops);

/* Rows of `switch_ports`, `queue_depths`, `drops` and `faults`, with the totals so far. */
void fabric_report(struct fabric *fabric, struct row_sink *rows);
