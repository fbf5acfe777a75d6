/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/pool.h"

#include <rte_errno.h>

#include "wire/feedback.h"

#define PAGE_BYTES 4096

static uint16_t data_room(struct pool_size size)
{
	return (uint16_t)(RTE_PKTMBUF_HEADROOM + RTE_CACHE_LINE_ROUNDUP(size.frame_bytes));
}

size_t pool_memory(struct pool_size size)
{
	size_t each = rte_mempool_calc_obj_size(sizeof(struct rte_mbuf) + data_room(size), 0, NULL);

	/* Without hugepages, DPDK reserves whole pages for each buffer. */
	return size.buffers * RTE_ALIGN_CEIL(each, PAGE_BYTES) + (2 << 20);
}

static void clear_buffer(struct rte_mempool *pool G_GNUC_UNUSED, void *argument G_GNUC_UNUSED,
                         void *object, unsigned index G_GNUC_UNUSED)
{
	struct rte_mbuf *buffer = object;

	memset(buffer->buf_addr, 0, buffer->buf_len);
}

struct rte_mempool *pool_new(struct pool_size size, int node, GError **error)
{
	static unsigned serial;
	g_autofree char *name = g_strdup_printf("pool%u", serial++);
	int socket = node >= 0 && rte_eal_has_hugepages() ? node : SOCKET_ID_ANY;
	struct rte_mempool *pool =
		rte_pktmbuf_pool_create(name, size.buffers, POOL_CACHE, 0, data_room(size), socket);

	if (!pool) {
		run_error(error, "no room for %zu MiB of packet buffers on NUMA node %d: %s; %s",
		          pool_memory(size) >> 20, MAX(node, 0), rte_strerror(rte_errno),
		          rte_eal_has_hugepages() ? "reserve more hugepages there"
		                                  : "lower the ports' `descriptors` or `queues`");
		return NULL;
	}
	rte_mempool_obj_iter(pool, clear_buffer, NULL);
	return pool;
}

/*
 * A buffer for sending remembers its shape, the lengths of its last frame, in a field that no
 * driver reads or writes on that path. They say which bytes are not the pattern's. While they stay
 * the same, the mbuf itself is not written to, and so stays in the caches of a sender and a
 * receiver.
 */
#define SHAPE_HAS_TAIL (UINT32_C(1) << 31) /* the frame ended with a feedback trailer */

static unsigned stored_bytes(uint32_t shape)
{
	return (shape & ~SHAPE_HAS_TAIL) >> 16;
}

static void fill_buffer(struct rte_mempool *pool G_GNUC_UNUSED, void *pattern, void *object,
                        unsigned index G_GNUC_UNUSED)
{
	struct rte_mbuf *buffer = object;

	frame_fill(rte_pktmbuf_mtod(buffer, uint8_t *), pattern, stored_bytes(buffer->hash.usr),
	           buffer->buf_len - buffer->data_off);
}

void pool_set_pattern(struct rte_mempool *pool, const uint8_t *pattern)
{
	rte_mempool_obj_iter(pool, fill_buffer, (void *)pattern);
}

unsigned pool_free(struct rte_mempool *pool)
{
	unsigned missing = pool ? rte_mempool_in_use_count(pool) : 0;

	rte_mempool_free(pool);
	return missing;
}

/* The headers of RoCE frames that follow one another seldom differ in length by more. */
#define USUAL_HEADER_CHANGE 16

/* Put the pattern back in the bytes of [from, to) that the frame has not just stored. */
static void restore(const struct frame *frame, const uint8_t *pattern, unsigned from, unsigned to)
{
	from = MAX(from, frame->stored);
	if (from < to)
		frame_fill(frame->data, pattern, from, to);
}

static inline void restore_at(const struct frame *frame, const uint8_t *pattern, size_t at,
                              unsigned bytes)
{
	frame_fill(frame->data + at, pattern ? pattern + at : NULL, 0, bytes);
}

G_ALWAYS_INLINE static inline void reshape(struct rte_mbuf *buffer, const struct frame *frame,
                                           const uint8_t *pattern)
{
	const uint32_t shape = buffer->hash.usr;
	const unsigned length = shape & UINT16_MAX, stored = stored_bytes(shape);
	const unsigned trailer_bytes = sizeof(frame->trailer);

	if (likely(!(shape & SHAPE_HAS_TAIL) && frame->stored <= FRAME_HEAD_BYTES &&
	           stored <= frame->stored + (unsigned)USUAL_HEADER_CHANGE)) {
		/* To restore too much does no harm, and needs no branch. */
		restore_at(frame, pattern, frame->stored, USUAL_HEADER_CHANGE);
		restore_at(frame, pattern,
		           MAX(length, frame->stored + trailer_bytes) - trailer_bytes,
		           trailer_bytes);
	} else {
		unsigned tail = shape & SHAPE_HAS_TAIL ? FRAME_TAIL_MAX_BYTES : trailer_bytes;

		restore(frame, pattern, 0, stored);
		restore(frame, pattern, length - MIN(length, tail), length);
	}
	buffer->hash.usr = frame_lengths(frame);
	buffer->pkt_len = buffer->data_len = MAX(frame->length, MIN_FRAME_BYTES);
}

static inline void store_trailer(const struct frame *frame)
{
	if (likely(frame->stored < frame->length))
		memcpy(frame->data + frame->length - sizeof(frame->trailer), &frame->trailer,
		       sizeof(frame->trailer));
}

G_STATIC_ASSERT(BURST <= 64);

/* Which buffers change shape cannot be predicted, so they are found without a branch. */
void buffers_complete(struct rte_mbuf *const *buffers, const struct frame *frames, unsigned count,
                      const uint8_t *pattern)
{
	uint64_t changing = 0;

#pragma GCC unroll 4
	for (size_t i = count; i--;) {
		changing = 2 * changing + (buffers[i]->hash.usr != frame_lengths(&frames[i]));
		store_trailer(&frames[i]);
	}
	for (; changing; changing &= changing - 1) {
		unsigned i = (unsigned)__builtin_ctzll(changing);

		reshape(buffers[i], &frames[i], pattern);
		store_trailer(&frames[i]);
	}
}

void buffer_complete_folded(struct rte_mbuf *buffer, struct frame *frame, const uint8_t *pattern)
{
	unsigned folded = frame->stored;
	struct frame_tail tail;

	if (!feedback_unfold(frame, &tail)) {
		buffers_complete(&buffer, frame, 1, pattern);
		return;
	}
	restore(frame, pattern, 0, folded);
	reshape(buffer, frame, pattern);
	buffer->hash.usr |= SHAPE_HAS_TAIL;
	memcpy(frame->data + frame->length - tail.length, tail.bytes, tail.length);
}

bool buffer_fails_ip_checksum(const struct rte_mbuf *buffer)
{
	struct frame frame;
	struct packet packet;

	buffer_view(buffer, 0, &frame);
	/* A trimmed frame may not parse, and yet have its whole IP header. */
	packet_parse(&frame, &packet);
	return packet.ether_type == ETHER_IPV4 && packet.l4 && packet.l4 <= frame.stored &&
	       internet_checksum(frame.data + packet.l3, packet.l4 - packet.l3, 0) != 0;
}
