/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "metrics/table.h"

/* The name, whose fault it is, and what happened. */
#define DROP_REASONS(X)                                                                         \
	X(DROP_LOSS, "loss", "network", "random loss, or a lossy link")                         \
	X(DROP_BUFFER_FULL, "buffer_full", "network", "over the queue's share of the buffer")   \
	X(DROP_HEADROOM, "headroom", "network", "arrived after a pause, with no headroom left") \
	X(DROP_WATCHDOG, "pfc_watchdog", "network", "its queue was paused for too long")        \
	X(DROP_LINK_DOWN, "link_down", "network", "its link or switch was down")                \
	X(DROP_NO_ROUTE, "no_route", "network", "no path to the destination")                   \
	X(DROP_HOP_LIMIT, "hop_limit", "network", "its TTL ran out")                            \
	X(DROP_MALFORMED, "malformed", "network", "lengths or headers are unsound")             \
	X(DROP_BAD_ICRC, "bad_icrc", "network", "the invariant CRC is wrong")                   \
	X(DROP_UNKNOWN_QP, "unknown_qp", "network", "no such QP, or not from its peer")         \
	X(DROP_NOT_OURS, "not_ours", "network", "RoCE for an address that the port lacks")      \
	X(DROP_IMPAIRMENT, "impairment", "tester", "dropped as the config asks")                \
	X(DROP_RX_BUFFER, "rx_buffer", "tester", "a slow receiver's buffer overflowed")         \
	X(DROP_PORT_DOWN, "port_down", "tester", "the port's link was set down")                \
	X(DROP_RX_MISSED, "rx_missed", "tester", "the device's receive ring was full")          \
	X(DROP_NO_MBUF, "no_buffer", "tester", "no packet buffer was free")                     \
	X(DROP_HAND_OFF, "hand_off", "tester", "the ring to the owning core was full")          \
	X(DROP_TX_STALLED, "tx_stalled", "tester", "the device took no frames for two seconds") \
	X(DROP_XDP, "xdp", "tester", "the XDP program could not pass it on")

#define DROP_ENUM(id, name, side, help) id,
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

bool drop_is_testers(enum drop_reason reason);

/* A row with the QP absent. */
struct drops_row drops_row_of(const char *place, enum drop_reason reason, uint64_t frames);
