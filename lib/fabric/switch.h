/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A store-and-forward switch with a shared buffer, ECN and PFC. It does no I/O and reads no clock:
 *
 *   switch_receive() for each port;  switch_run();  switch_output() and switch_sent() for each port
 */

#include "fabric/topology.h"
#include "metrics/table.h"

struct fabric_switch;

/* How frames' bytes are owned. The switch leaves frame.trailer alone, so it may name a buffer. */
struct frame_hooks {
	/* Point frame->data at a new buffer, long enough for any stored or trimmed frame. */
	bool (*allocate)(void *context, struct frame *frame);
	/* The switch has dropped or consumed the frame. */
	void (*release)(void *context, const struct frame *frame);
	/* Called before each change to a frame's bytes; it may move them. NULL: change in place. */
	bool (*make_writable)(void *context, struct frame *frame);
	void *context;
};

/*
 * A standalone switch, which learns addresses and answers for settings->gateways. Frames leave as
 * soon as the line allows: the link delay only sizes the headroom. The settings must outlive it.
 */
struct fabric_switch *switch_new(const struct fabric_settings *settings,
                                 const struct fabric_host_port *ports, uint32_t port_count,
                                 uint32_t max_frame_bytes, const struct frame_hooks *hooks,
                                 uint64_t seed, GError **error);

/* Releases every frame that it still holds. */
void switch_free(struct fabric_switch *sw);

/* Take over frames, in time order. One older than the last run counts as arriving at its end. */
void switch_receive(struct fabric_switch *sw, uint32_t port, const struct frame *frames,
                    unsigned count);

/* Do everything that is due before `until`, and return when there is next work. */
time_ps switch_run(struct fabric_switch *sw, time_ps until);

/* Frames that have begun to leave, each with the time of its last bit. */
unsigned switch_output(struct fabric_switch *sw, uint32_t port, const struct frame **frames);

/* The first `count` of them are now the caller's. */
void switch_sent(struct fabric_switch *sw, uint32_t port, unsigned count);

/* Start no frame on the port before `until`: for a device that has no room. */
void switch_hold(struct fabric_switch *sw, uint32_t port, time_ps until);

/* Rows of `queue_series` for the end of the last run, which the caller calls `now`. */
void switch_sample(struct fabric_switch *sw, time_ps now, struct row_sink *rows);

/* Rows of `switch_ports` and `drops`, with the totals up to `now`. */
void switch_report(const struct fabric_switch *sw, time_ps now, struct row_sink *rows);
void switch_add_drops(const struct fabric_switch *sw, uint64_t *drops); /* for each reason */

/* Rows of `queue_depths`, for these switches together. */
void switches_report_depths(struct fabric_switch *const *switches, uint32_t count,
                            struct row_sink *rows);
