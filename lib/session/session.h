/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The three lifetimes: an engine (the process's devices), a session (a loaded plan), and traffic.
 * One thread at a time may call these; nothing moves on the control side but in session_poll().
 */

#include "plan/qp_map.h"
#include "plan/testbed.h"
#include "report/results.h"
#include "session/engine.h"
#include "session/options.h"
#include "shard/snapshot.h"

struct session;

/* The plan outlives the session. Neighbours are resolved from the first poll on. */
struct session *session_open(struct engine *engine, const struct plan *plan,
                             const struct run_options *options, GError **error);
void session_close(struct session *session);

/* Move on for about a millisecond of real time; it sleeps if there is nothing to do. */
void session_poll(struct session *session);

/* The same, but virtual time stops at `limit`, and moves there if there is nothing to do. */
void session_poll_until(struct session *session, time_ps limit);
time_ps session_now(const struct session *session);

/* In virtual time: for this long from now, run as fast as possible, even with `real_time`. */
void session_advance(struct session *session, time_ps duration);
bool session_is_advancing(const struct session *session);

/* In virtual time. It is valid until the workload starts again. */
struct fabric *session_fabric(const struct session *session);
void session_apply_fabric_settings(struct session *session); /* once they have been changed */

/* False without fast-forward. */
bool session_frames_skipped(const struct session *session, uint64_t *frames);

/* Whether next hops or connections that traffic needs are still being made. */
bool session_is_connecting(struct session *session);

/* Whether the backend or a file has failed, so that time moves no more. */
bool session_is_broken(const struct session *session);

/*
 * These return at once. Starting again after a run replaces its results and stops all flows; if
 * that fails but for ERROR_INPUT, the session can only be closed.
 */
bool session_start_workload(struct session *session, GError **error);
void session_stop_workload(struct session *session);
enum run_state session_workload_state(const struct session *session);

/*
 * Flows begin together, as soon as neighbours are resolved, with their counters at zero. A stopped
 * RoCE flow drains.
 */
void session_set_flows(struct session *session, const uint32_t *flows, uint32_t count, bool start);

/* For each flow, whether it is running. The caller frees it. */
bool *session_running_flows(struct session *session);

/*
 * These keep the counters. A paused flow is not running. Resume only flows that are paused, which
 * go on where they were, or stopped, which begin again.
 */
void session_pause_flows(struct session *session, const uint32_t *flows, uint32_t count);
void session_resume_flows(struct session *session, const uint32_t *flows, uint32_t count);

/* Have `count` raw flows, from `first` on, take the load that the plan now gives the first. */
void session_set_load(struct session *session, uint32_t first, uint32_t count);

void session_set_links(struct session *session, const uint32_t *ports, uint32_t count, bool up);

/* When the port's link last went up or down, as Unix time in microseconds; or 0. */
int64_t session_link_changed(const struct session *session, uint32_t port);

/* NULL, or what to say of the first link that the traffic went without. The caller frees it. */
char *session_lost_link(const struct session *session);

/* Of what the port receives, for a port with a capture in the plan. Starting forgets the last. */
void session_set_capture(struct session *session, uint32_t port, bool start);
GBytes *session_capture(struct session *session, uint32_t port);
GBytes *session_capture_slice(struct session *session, uint32_t port, uint64_t skipped,
                              uint64_t count);

/* Valid until the next call on the session. */
const struct snapshot *session_snapshot(struct session *session);
const struct qp_map *session_qp_map(const struct session *session);

/* With the tables of totals, the status and the verdict brought up to date. */
struct results *session_results(struct session *session);

/* Strings: why the run failed, and what the user should know. */
const GPtrArray *session_errors(const struct session *session);
const GPtrArray *session_warnings(const struct session *session);

/* The share of the traffic that has been sent, or NaN if that is not known. */
double session_progress(struct session *session);

/* Refuses a duration that the plan has no use for, and the lack of one that it needs. */
bool plan_check_duration(const struct plan *plan, time_ps duration, GError **error);

/*
 * Run all the plan's traffic to its end. `tick` may be NULL; it is called between polls, and
 * returns false to stop the run.
 */
enum run_state session_run(struct session *session,
                           bool (*tick)(struct session *session, void *argument), void *argument);
