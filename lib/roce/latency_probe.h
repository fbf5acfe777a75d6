/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdatomic.h>

#include "base/time.h"

#define PROBE_ASKED (UINT64_C(1) << 63)

/* Where a requester names the frame it is timing, and a responder in the same process answers. */
struct latency_probe {
	_Atomic uint64_t word; /* the PSN with PROBE_ASKED, and then the frame's arrival time */
};

/* The probes of a QP and its peer share an aligned pair, so that each finds the other's. */
static inline struct latency_probe *latency_probe_of_peer(const struct latency_probe *probe)
{
	return (struct latency_probe *)((uintptr_t)probe ^ sizeof(*probe));
}

static inline void latency_probe_ask(struct latency_probe *probe, uint32_t psn)
{
	atomic_store_explicit(&probe->word, PROBE_ASKED | psn, memory_order_relaxed);
}

static inline void latency_probe_answer(struct latency_probe *probe, uint32_t psn, time_ps arrival)
{
	if (atomic_load_explicit(&probe->word, memory_order_relaxed) == (PROBE_ASKED | psn))
		atomic_store_explicit(&probe->word, arrival, memory_order_relaxed);
}

/* 0 if there is no answer. The ACK's own journey orders this after the responder's store. */
static inline time_ps latency_probe_arrival(const struct latency_probe *probe)
{
	uint64_t word = atomic_load_explicit(&probe->word, memory_order_relaxed);

	return word & PROBE_ASKED ? 0 : word;
}
