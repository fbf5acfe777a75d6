/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Packet buffers, and the passage between them and frame views. */

#include <string.h>

#include <rte_mbuf.h>

#include "base/error.h"
#include "wire/frame.h"

#define BURST 64
#define POOL_CACHE 256
/* The most buffers of one pool that a thread keeps to itself. */
#define POOL_KEPT_BY_THREAD (POOL_CACHE * 2 + 2 * BURST)

struct pool_size {
	uint32_t buffers;
	uint32_t frame_bytes;
};

size_t pool_memory(struct pool_size size);

/* Its buffers are all zeros. `node` may be -1. */
struct rte_mempool *pool_new(struct pool_size size, int node, GError **error);

/* Give its buffers another pattern, but leave the headers of frames that a device still holds. */
void pool_set_pattern(struct rte_mempool *pool, const uint8_t *pattern);

/* Returns how many buffers had not come back. */
unsigned pool_free(struct rte_mempool *pool);

/* Make whole frames of the parts that have been built in up to BURST buffers. */
void buffers_complete(struct rte_mbuf *const *buffers, const struct frame *frames, unsigned count,
                      const uint8_t *pattern);

/* The same for one frame that may be folded (wire/feedback.h). */
void buffer_complete_folded(struct rte_mbuf *buffer, struct frame *frame, const uint8_t *pattern);

/* It sets only what a receiver reads. A whole struct would be built on the stack, and stall. */
static inline void buffer_view(const struct rte_mbuf *buffer, time_ps time, struct frame *frame)
{
	frame->data = rte_pktmbuf_mtod(buffer, uint8_t *);
	frame->time = time;
	frame->length = frame->stored = buffer->data_len;
}

bool buffer_fails_ip_checksum(const struct rte_mbuf *buffer);

/*
 * For a NIC that checks IPv4 headers. Only its "good" is believed: mlx5 reports a wrong checksum as
 * "unknown", and a NIC's "bad" may stand for any fault of the header.
 */
static inline bool buffer_has_bad_ip_checksum(const struct rte_mbuf *buffer)
{
	return (buffer->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK) != RTE_MBUF_F_RX_IP_CKSUM_GOOD &&
	       buffer_fails_ip_checksum(buffer);
}
