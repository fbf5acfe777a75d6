/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "metrics/table.h"

/* Each reason's name, and what happened. */
#define NETWORK_DROPS(X)                                                               \
	X(DROP_LOSS, "loss", "random loss, or a lossy link")                           \
	X(DROP_BUFFER_FULL, "buffer_full", "over the queue's share of the buffer")     \
	X(DROP_HEADROOM, "headroom", "arrived after a pause, with no headroom left")   \
	X(DROP_WATCHDOG, "pfc_watchdog", "its queue was paused for too long")          \
	X(DROP_LINK_DOWN, "link_down", "its link or switch was down")                  \
	X(DROP_NO_ROUTE, "no_route", "no path to the destination")                     \
	X(DROP_HOP_LIMIT, "hop_limit", "its TTL ran out")                              \
	X(DROP_MALFORMED, "malformed", "its lengths, headers or FCS are unsound")      \
	X(DROP_BAD_ICRC, "bad_icrc", "the invariant CRC is wrong")                     \
	X(DROP_BAD_FEEDBACK, "bad_feedback", "its feedback trailer is unsound")        \
	X(DROP_UNKNOWN_QP, "unknown_qp", "no such QP, or not from its peer")           \
	X(DROP_QP_ENDED, "qp_ended", "it came after its QP had ended")                 \
	X(DROP_REORDER_WINDOW, "reorder_window", "received, but too early to be kept") \
	X(DROP_TRIMMED, "trimmed", "a switch had cut its payload off")                 \
	X(DROP_BAD_TRIM, "bad_trim", "trimmed, and what is left is unsound")           \
	X(DROP_BAD_SACK, "bad_sack", "a SACK or NACK that cannot be true of its QP")   \
	X(DROP_NOT_OURS, "not_ours", "RoCE for an address that the port lacks")

/* On the tester's side, but at the user's wish. */
#define CONFIGURED_DROPS(X)                                                   \
	X(DROP_IMPAIRMENT, "impairment", "dropped as the config asks")        \
	X(DROP_RX_BUFFER, "rx_buffer", "a slow receiver's buffer overflowed") \
	X(DROP_PORT_DOWN, "port_down", "the port's link was set down")

#define TESTER_DROPS(X)                                                               \
	X(DROP_RX_MISSED, "rx_missed", "the device's receive ring was full")          \
	X(DROP_NO_MBUF, "no_buffer", "no packet buffer was free")                     \
	X(DROP_HAND_OFF, "hand_off", "the ring to the owning core was full")          \
	X(DROP_TX_STALLED, "tx_stalled", "the device took no frames for two seconds") \
	X(DROP_TOO_LONG, "too_long", "it was longer than the port's max_frame_bytes") \
	X(DROP_XDP, "xdp", "the XDP program could not pass it on")

#define DROP_REASONS(X) NETWORK_DROPS(X) CONFIGURED_DROPS(X) TESTER_DROPS(X)

#define DROP_ENUM(id, name, help) id,
enum drop_reason {
	DROP_REASONS(DROP_ENUM) DROP_REASON_COUNT
};

#define DROPS_COLUMNS(X)                                                      \
	X(place, TEXT, "the port, or the switch and its port")                \
	X(reason, TEXT, "why")                                                \
	X(side, TEXT, "tester or network")                                    \
	X(destination_ip, TEXT, "where the frames were going, if known")      \
	X(destination_qp_id, INT, "the QP that they were going to, if known") \
	X(frames, INT, "how many")
TABLE_DECLARE(drops, DROPS_COLUMNS);

const char *drop_meaning(enum drop_reason reason);

/* Whether the tester lost the frame unasked, which spoils a measurement. */
bool drop_is_testers(enum drop_reason reason);

/* A row with the QP absent. */
struct drops_row drops_row_of(const char *place, enum drop_reason reason, uint64_t frames);
