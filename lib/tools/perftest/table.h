/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define PERFTEST_COLUMNS(X)                                                                \
	X(role, TEXT, "client or server")                                                  \
	X(peer, TEXT, "the address of the peer's RoCE device")                             \
	X(mtu, INT, "the IB MTU that the two agreed on")                                   \
	X(message_bytes, INT, "as a client, the size of a message")                        \
	X(messages, INT, "acknowledged to a client, or received by a server, on all QPs")  \
	X(frames_tx, INT, "requests and READ responses sent")                              \
	X(frames_rx, INT, "requests and READ responses received")                          \
	X(frames_retx, INT, "those of frames_tx that had been sent before")                \
	X(nack_tx, INT, "NAKs sent")                                                       \
	X(nack_rx, INT, "NAKs received")                                                   \
	X(timeouts, INT, "times that a retransmission timer ran out")                      \
	X(seconds, REAL, "as a client, from the start to the last ACK, within 2 ms or so") \
	X(gbps, REAL, "as a client, the payload rate in 10^9 bits a second")
TABLE_DECLARE(perftest, PERFTEST_COLUMNS);
