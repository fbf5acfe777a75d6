/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define PERFTEST_COLUMNS(X)                                                                  \
	X(role, TEXT, "rocemu's role in the test: client or server")                         \
	X(peer, TEXT, "the address of the peer's RoCE device")                               \
	X(mtu, INT, "bytes: the IB MTU that the two sides agreed on")                        \
	X(message_bytes, INT, "as a client, the size of each message in bytes")              \
	X(messages, INT,                                                                     \
	  "the messages, over all QPs, that a client had acknowledged or a server received") \
	X(frames_tx, INT, "the frames of requests and READ responses that were sent")        \
	X(frames_rx, INT, "the frames of requests and READ responses that were received")    \
	X(frames_retx, INT, "how many of frames_tx were retransmissions")                    \
	X(nack_tx, INT, "the NAKs that were sent")                                           \
	X(nack_rx, INT, "the NAKs that were received")                                       \
	X(timeouts, INT, "how often a retransmission timer ran out")                         \
	X(seconds, REAL,                                                                     \
	  "as a client, the time from the start to the last ACK, to within about 2 ms")      \
	X(gbps, REAL, "as a client, the payload rate in Gb/s")
TABLE_DECLARE(perftest, PERFTEST_COLUMNS);
