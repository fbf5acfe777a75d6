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

static void fill_buffer(struct rte_mempool *pool G_GNUC_UNUSED, void *pattern, void *object,
                        unsigned index G_GNUC_UNUSED)
{
	struct rte_mbuf *buffer = object;

	frame_fill(rte_pktmbuf_mtod(buffer, uint8_t *), pattern, buffer->hash.usr >> 16,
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

/* In a buffer's shape: its last frame ended with a feedback trailer. */
#define SHAPE_HAS_TAIL (UINT32_C(1) << 31)

/* Put the pattern back in the bytes of [from, to) that the frame has not just stored. */
static void restore(const struct frame *frame, const uint8_t *pattern, unsigned from, unsigned to)
{
	from = MAX(from, frame->stored);
	if (from < to)
		frame_fill(frame->data, pattern, from, to);
}

void buffer_reshape(struct rte_mbuf *buffer, const struct frame *frame, const uint8_t *pattern)
{
	unsigned length = buffer->hash.usr & UINT16_MAX,
		 stored = (buffer->hash.usr & ~SHAPE_HAS_TAIL) >> 16;

	restore(frame, pattern, 0, stored);
	if (buffer->hash.usr & SHAPE_HAS_TAIL)
		restore(frame, pattern, length - RTE_MIN(length, FRAME_TAIL_MAX_BYTES), length);
	else if (stored < length)
		restore(frame, pattern, length - sizeof(frame->trailer), length);
	buffer->hash.usr = buffer_shape(frame);
	buffer->pkt_len = buffer->data_len = RTE_MAX(frame->length, (uint16_t)MIN_FRAME_BYTES);
}

void buffer_complete_folded(struct rte_mbuf *buffer, struct frame *frame, const uint8_t *pattern)
{
	unsigned folded = frame->stored;
	struct frame_tail tail;

	if (!feedback_unfold(frame, &tail)) {
		buffer_complete(buffer, frame, pattern);
		return;
	}
	restore(frame, pattern, 0, folded);
	buffer_reshape(buffer, frame, pattern);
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
