/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How a client and a server of perftest talk. The client sends a message, the server answers with
 * one of the same size, and so on: over TCP, or with -R over a QP of their own.
 */

#include "tools/perftest/settings.h"

#define HANDSHAKE_MAX_MESSAGE 108

/* What each side tells the other about one QP. */
struct perftest_keys {
	struct qp_identity qp;
	struct ip_addr gid;
	uint32_t reads;           /* that may be outstanding towards it */
	const char *lacking_mode; /* the flag for one that they show, or NULL */
};

/* Moves everything else on while a handshake waits. */
struct waiter {
	/* About a millisecond. False if the wait is over: interrupted, failed or timed out. */
	bool (*wait)(struct waiter *waiter, GError **error);
	int64_t heard_at; /* from the peer, by g_get_monotonic_time() */
};

struct handshake {
	bool (*connect)(struct handshake *handshake, GError **error);
	bool (*send)(struct handshake *handshake, const void *message, size_t bytes,
	             GError **error);
	bool (*receive)(struct handshake *handshake, void *message, size_t bytes, GError **error);

	size_t keys_bytes;
	void (*write_keys)(const struct perftest_keys *keys, uint8_t *message);
	bool (*read_keys)(const uint8_t *message, struct perftest_keys *keys);

	/*
	 * NULL over TCP. Connect the data QPs, whose local numbers and MTU are set. This settles
	 * their remote numbers, PSNs, terms and MTU.
	 */
	bool (*connect_qps)(struct handshake *handshake, struct plan_qp *qps, GError **error);

	/* Do what is due, without waiting. False if the peer has gone. */
	bool (*poll)(struct handshake *handshake, GError **error);

	/* Take leave of the peer, if there is one. False if it means to go on. */
	bool (*disconnect)(struct handshake *handshake);
	void (*free)(struct handshake *handshake);
};

struct handshake *tcp_handshake_new(const struct perftest_settings *settings,
                                    struct waiter *waiter);

/* It adds itself to the plan, and works while a session of that plan is polled. */
struct handshake *cm_handshake_new(const struct perftest_settings *settings, struct waiter *waiter,
                                   struct plan *plan, uint32_t qp_number);
