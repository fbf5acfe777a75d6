/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "metrics/table.h"

/* Each reason's name, and what happened, as a clause that the diagnosis also quotes. */
#define NETWORK_DROPS(X)                                                                           \
	X(DROP_LOSS, "loss", "a lossy link or switch lost the frame at random")                    \
	X(DROP_BUFFER_FULL, "buffer_full", "the egress queue had used its share of the buffer")    \
	X(DROP_HEADROOM, "headroom", "the frame came after a pause, and no headroom was left")     \
	X(DROP_WATCHDOG, "pfc_watchdog", "the frame's queue had been paused for too long")         \
	X(DROP_LINK_DOWN, "link_down", "the frame's link or switch was down")                      \
	X(DROP_NO_ROUTE, "no_route", "the switch had no route to the destination")                 \
	X(DROP_HOP_LIMIT, "hop_limit", "the frame's TTL ran out")                                  \
	X(DROP_MALFORMED, "malformed", "the frame's lengths, headers or FCS were invalid")         \
	X(DROP_BAD_ICRC, "bad_icrc", "the frame's invariant CRC was wrong")                        \
	X(DROP_BAD_FEEDBACK, "bad_feedback",                                                       \
	  "the frame's congestion feedback trailer was invalid")                                   \
	X(DROP_UNKNOWN_QP, "unknown_qp", "the frame's QP did not exist, or has another peer")      \
	X(DROP_QP_ENDED, "qp_ended", "the frame came after its QP had ended")                      \
	X(DROP_REORDER_WINDOW, "reorder_window",                                                   \
	  "the frame was too far ahead of the expected PSN to be kept")                            \
	X(DROP_TRIMMED, "trimmed", "a switch had cut off the frame's payload")                     \
	X(DROP_BAD_TRIM, "bad_trim", "the frame was trimmed, and what was left of it was invalid") \
	X(DROP_BAD_SACK, "bad_sack", "a SACK or NACK did not fit what its QP had sent")            \
	X(DROP_NOT_OURS, "not_ours", "a RoCE frame was for an address that the port does not have")

/* On the tester's side, but at the user's wish. */
#define CONFIGURED_DROPS(X)                                                              \
	X(DROP_IMPAIRMENT, "impairment", "the config's drop impairment chose the frame") \
	X(DROP_RX_BUFFER, "rx_buffer", "a slow receiver's buffer overflowed")            \
	X(DROP_PORT_DOWN, "port_down", "the test port's link had been set down")

#define TESTER_DROPS(X)                                                                         \
	X(DROP_RX_MISSED, "rx_missed", "the device's receive ring was full")                    \
	X(DROP_NO_MBUF, "no_buffer", "no packet buffer was free")                               \
	X(DROP_HAND_OFF, "hand_off", "the ring to the core that owns the frame's NIC was full") \
	X(DROP_TX_STALLED, "tx_stalled", "the device took no frames for two seconds")           \
	X(DROP_TOO_LONG, "too_long", "the frame was longer than the port's max_frame_bytes")    \
	X(DROP_XDP, "xdp", "the XDP program could not pass the frame to rocemu")

#define DROP_REASONS(X) NETWORK_DROPS(X) CONFIGURED_DROPS(X) TESTER_DROPS(X)

#define DROP_ENUM(id, name, help) id,
enum drop_reason {
	DROP_REASONS(DROP_ENUM) DROP_REASON_COUNT
};

#define DROPS_COLUMNS(X)                                                                        \
	X(place, TEXT, "the test port, or the switch and its port, that dropped the frames")    \
	X(reason, TEXT, "the name of the drop reason")                                          \
	X(side, TEXT,                                                                           \
	  "`network` if the network lost the frames, or `tester` if rocemu's own ports did")    \
	X(destination_ip, TEXT, "the IP address that the frames were going to, if it is known") \
	X(destination_qp_id, INT,                                                               \
	  "the number of the QP that the frames were going to, if it is known")                 \
	X(frames, INT, "the number of frames dropped")
TABLE_DECLARE(drops, DROPS_COLUMNS);

const char *drop_meaning(enum drop_reason reason);

/* Whether the tester lost the frame unasked, which spoils a measurement. */
bool drop_is_testers(enum drop_reason reason);

/* A row with the QP absent. */
struct drops_row drops_row_of(const char *place, enum drop_reason reason, uint64_t frames);
