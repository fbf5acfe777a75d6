/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Fast-forward skips the spans in which a group of flows is steady.
 *
 *   new work --> ungrouped --grouping.c--> group: warm up, measure (steady.c), hold and count
 *                    ^-------------------------' when a flow on its links starts, ends or changes
 *
 * All of it happens between the fabric's steps, at times that depend on no window.
 */

#include "fabric/fabric.h"
#include "plan/qp_map.h"

struct fast_forward;
struct nic_port;
struct raw_flows;

struct fast_forward_setup {
	struct fabric *fabric;
	const struct plan *plan;
	unsigned worker_count;
	bool samples_queues; /* which are empty while their flows are skipped */
};

struct fast_forward *fast_forward_new(const struct fast_forward_setup *setup);
void fast_forward_free(struct fast_forward *forward);

/* Set-up only. */
void fast_forward_add_port(struct fast_forward *forward, uint32_t port, uint32_t shard,
                           struct nic_port *nic, struct raw_flows *raw);

/* No step may pass this. It is a reason for time to pass only while flows are held. */
time_ps fast_forward_deadline(const struct fast_forward *forward);
bool fast_forward_holds_flows(const struct fast_forward *forward);

/* After each step, and each command. */
void fast_forward_run(struct fast_forward *forward);

/* Bring the counters of the port's flows up to the present. */
void fast_forward_settle(struct fast_forward *forward, uint32_t port);

/* Before anything is done to the port or its flows. They go back to frames. */
void fast_forward_interrupt(struct fast_forward *forward, uint32_t port);

/* The same for all flows, before the fabric is changed. */
void fast_forward_interrupt_all(struct fast_forward *forward);

void fast_forward_find_raw_flows(struct fast_forward *forward, uint32_t port);
void fast_forward_set_capture(struct fast_forward *forward, uint32_t port, bool captures);
uint64_t fast_forward_frames_skipped(const struct fast_forward *forward);
