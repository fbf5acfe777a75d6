/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The emulated NICs of one port (or one worker's share of them), as a clock drives them.
 * Nothing here does I/O or reads a clock, and a frame allocates only when it opens a QP, is the
 * first of a raw flow, or makes a table double.
 *
 * What a port sends, and when, does not depend on how time and room are divided among calls.
 */

#include "metrics/counters.h"
#include "wire/frame.h"

struct nic_port;

/*
 * Take arrived frames, in time order, and return how many were taken. Frames are never written to
 * and not needed afterwards. It stops before a frame that would change what is sent if that frame
 * arrived after `sent_until`: transmit up to the frame's time and call again. With TIME_NEVER it
 * takes them all.
 */
unsigned nic_port_receive(struct nic_port *port, const struct frame *frames, unsigned count,
                          time_ps sent_until);

/*
 * Fire the timers due by `until`, and build up to `room` frames whose first bit leaves in
 * [now, until): frames[i] in buffers[i]. The line stays busy until the last one's `time`. A wall
 * clock passes a `now` a little in the past, which bounds the burst after a stall, and an `until`
 * a little ahead, which bounds the backlog. Returns the count; if it is `room`, more may be due.
 */
unsigned nic_port_transmit(struct nic_port *port, time_ps now, time_ps until,
                           uint8_t *const *buffers, struct frame *frames, unsigned room);

/* When nic_port_transmit() next has something to do, or TIME_NEVER. It may be early. */
time_ps nic_port_deadline(const struct nic_port *port);

/* Whether any of its QPs has ever timed out, or sent a request again. */
bool nic_port_has_retried(const struct nic_port *port);

/* For a clock that has more ports than the cache holds: pass 0, 1 and 2, in that order. */
void nic_port_prefetch(const struct nic_port *port, unsigned pass);

/* For a clock that gives nic_port_receive() these frames in several calls: before the first. */
void nic_port_prefetch_receivers(const struct nic_port *port, const struct frame *frames,
                                 unsigned count);

/* For workers that share a port: when the line is next free. */
time_ps nic_port_line_free(const struct nic_port *port);
void nic_port_set_line_free(struct nic_port *port, time_ps at);

/* For workers that share a port: pause state, which only one of them hears of from the wire. */
time_ps nic_port_paused_until(const struct nic_port *port, unsigned priority);
void nic_port_set_paused_until(struct nic_port *port, unsigned priority, time_ps until);
uint64_t nic_port_pauses_received(const struct nic_port *port);

/* A bit for each priority that must not be sent, because its device queue is full. */
void nic_port_set_blocked(struct nic_port *port, uint8_t priorities);

/* While its device has no link, it holds its frames, but takes any that still arrive. */
void nic_port_set_carrier(struct nic_port *port, bool present, time_ps now);

/* Outgoing frames carry their priority in frame.priority. */

void nic_port_read_counters(const struct nic_port *port, time_ps now, struct port_counters *out);
