/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Packet trimming, as in SAI's DROP_AND_TRIM: a frame that a lossy queue has no place for is cut
 * short, given a new DSCP and offered to another queue of the same port.
 */

#include "fabric/switch/state.h"

/* Whether the frame would be trimmed, and not dropped. */
bool trim_applies(const struct fabric_switch *sw, const struct frame *frame);

/* Cut a frame that is to leave by frame->port. False if its bytes cannot be changed. */
bool trim_frame(struct fabric_switch *sw, struct frame *frame);

/* Whether packet_parse() refused a frame only because trimming left its IP length as it was. */
bool trim_left_length(const struct fabric_switch *sw, const struct frame *frame,
                      const struct packet *packet);

/* Whether no queue can reach the depth at which it trims, in whatever order the due frames come. */
bool trim_is_out_of_reach(struct fabric_switch *sw);

/* The frames that the port has trimmed, and that are still in its queue. */
uint64_t trim_count_waiting(const struct switch_port *port);

static inline uint64_t trim_depth(const struct fabric_switch *sw, const struct switch_port *port)
{
	const struct trim_settings *trim = &sw->settings->trim;
	uint64_t depth = port->faces_host ? trim->last_hop_at_bytes : trim->at_bytes;

	if (!trim->at_gbps || depth == TRIM_WHEN_FULL)
		return depth;
	return MAX((uint64_t)((double)depth * port->speed_bps / (trim->at_gbps * 1e9)), 1);
}

/* packet_parse(), which also takes a trimmed frame. Its `end` may then lie beyond the frame. */
static inline bool switch_parse(const struct fabric_switch *sw, const struct frame *frame,
                                struct packet *packet)
{
	return packet_parse(frame, packet) || trim_left_length(sw, frame, packet);
}
