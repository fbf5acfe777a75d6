/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The messages that perftest's client and server exchange, over either kind of handshake. */

#include "tools/perftest/handshake.h"

struct exchange {
	struct handshake *handshake;
	struct waiter *waiter;
	bool is_client; /* which speaks first */
};

/* Versions, page and cache-line sizes, and MTUs. Lowers `mtu` to the peer's, if that is smaller. */
bool exchange_greetings(const struct exchange *exchange, uint32_t *mtu, GError **error);

bool exchange_keys(const struct exchange *exchange, const struct perftest_keys *own,
                   struct perftest_keys *peers, GError **error);

/* What was sent, for a perftest server to print. The peer's report is ignored. */
bool exchange_reports(const struct exchange *exchange, uint64_t message_bytes, uint64_t messages,
                      double seconds, GError **error);
