/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/qp_table.h"

#include <sys/mman.h>

#include "base/pages.h"

#define PREFETCHED_QPS 32

/* Where the two addresses of an IP header are. */
struct addresses {
	const uint8_t *source, *destination;
	size_t bytes;
};

static inline struct addresses addresses_of(const uint8_t *ip)
{
	if (ip[0] >> 4 == 4)
		return (struct addresses){ip + 12, ip + 16, 4};
	return (struct addresses){ip + 8, ip + 24, 16};
}

static inline uint32_t hash_of(const uint8_t *local, size_t bytes, uint32_t qp_number)
{
	return (uint32_t)hash_mix((uint64_t)load_be32(local + bytes - 4) << 32 | qp_number);
}

static uint32_t hash_of_qp(const struct qp *qp)
{
	struct addresses own = addresses_of(qp->headers.bytes + qp->headers.l3);

	return hash_of(own.source, own.bytes, qp->local_number);
}

static void put_entry(struct qp_table *table, struct qp_entry entry)
{
	uint32_t i = entry.hash & table->entry_mask;

	while (table->entries[i].place)
		i = (i + 1) & table->entry_mask;
	table->entries[i] = entry;
}

static void size_entries(struct qp_table *table, uint32_t count)
{
	g_autofree struct qp_entry *old = table->entries;
	uint32_t old_mask = table->entry_mask;

	table->entry_mask = (1U << g_bit_storage(2 * count - 1)) - 1;
	table->entries = g_new0(struct qp_entry, table->entry_mask + 1);
	for (uint32_t i = 0; old && i <= old_mask; i++)
		if (old[i].place)
			put_entry(table, old[i]);
}

void qp_table_reserve(struct qp_table *table, uint32_t count)
{
	if (!table->pool_count)
		table->reserved_count = count;
}

void qp_table_clear(struct qp_table *table)
{
	for (uint32_t i = 0; i < table->chunk_count; i++)
		g_aligned_free(table->chunks[i].memory);
	g_aligned_free(table->reserved.memory);
	g_free(table->chunks);
	g_free(table->pools);
	g_free(table->entries);
}

static struct qp_block new_block(uint32_t count, uint32_t stride)
{
	size_t huge_bytes = (size_t)count * stride / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
	uint8_t *memory = g_aligned_alloc(count, stride, huge_bytes ? HUGE_PAGE_BYTES : CACHE_LINE);

	if (huge_bytes)
		madvise(memory, huge_bytes, MADV_HUGEPAGE);
	return (struct qp_block){memory, stride};
}

/* The reserved block goes to the first pool, as only the first QP tells the size of a slot. */
static struct qp_pool *pool_for(struct qp_table *table, const struct transport_ops *transport,
                                size_t cc_bytes)
{
	struct qp_pool pool = {
		.stride = (uint32_t)(qp_table_cc_offset(transport) + (cc_bytes + 15) / 16 * 16)};

	for (uint32_t i = 0; i < table->pool_count; i++)
		if (table->pools[i].stride == pool.stride)
			return &table->pools[i];
	if (!table->pool_count && table->reserved_count) {
		table->reserved = new_block(table->reserved_count, pool.stride);
		size_entries(table, table->reserved_count);
		pool.unused = 1;
		pool.unused_end = table->reserved_count + 1;
	}
	table->hot_bytes = MAX(table->hot_bytes, qp_table_cc_offset(transport));
	table->pools = g_renew(struct qp_pool, table->pools, table->pool_count + 1);
	table->pools[table->pool_count] = pool;
	return &table->pools[table->pool_count++];
}

static void add_chunk(struct qp_table *table, struct qp_pool *pool)
{
	uint32_t count = table->chunk_count++;

	/* The array doubles when its count is a power of two. */
	if (!(count & (count - 1)))
		table->chunks = g_renew(struct qp_block, table->chunks, MAX(2 * count, 1));
	table->chunks[count] = new_block(CHUNK_SLOTS, pool->stride);
	pool->unused = table->reserved_count + count * CHUNK_SLOTS + 1;
	pool->unused_end = pool->unused + CHUNK_SLOTS;
}

struct nic_qp *qp_table_take(struct qp_table *table, const struct transport_ops *transport,
                             size_t cc_bytes)
{
	struct qp_pool *pool = pool_for(table, transport, cc_bytes);
	struct nic_qp *qp;

	if (pool->free) {
		qp = qp_table_at(table, pool->free);
		pool->free = qp->index;
		return qp;
	}
	if (pool->unused == pool->unused_end)
		add_chunk(table, pool);
	qp = qp_table_at(table, pool->unused);
	qp->place = pool->unused++;
	qp->serial = 0;
	return qp;
}

void qp_table_give_back(struct qp_table *table, struct nic_qp *qp, size_t cc_bytes)
{
	struct qp_pool *pool = pool_for(table, qp->qp.transport, cc_bytes);

	qp->index = pool->free;
	pool->free = qp->place;
}

void qp_table_insert(struct qp_table *table, const struct nic_qp *qp)
{
	if (2 * ++table->count > table->entry_mask + 1)
		size_entries(table, table->count);
	put_entry(table, (struct qp_entry){hash_of_qp(&qp->qp), qp->place});
	table->l3 = qp->qp.headers.l3;
	table->renews = qp->qp.renew;
}

/* Later entries move back into the hole, so that none is ever marked as deleted. */
void qp_table_remove(struct qp_table *table, const struct nic_qp *qp)
{
	struct qp_entry *entries = table->entries;
	uint32_t mask = table->entry_mask, hole = hash_of_qp(&qp->qp) & mask;

	while (entries[hole].place != qp->place)
		hole = (hole + 1) & mask;
	for (uint32_t i = (hole + 1) & mask; entries[i].place; i = (i + 1) & mask) {
		if (((i - entries[i].hash) & mask) >= ((i - hole) & mask)) {
			entries[hole] = entries[i];
			hole = i;
		}
	}
	entries[hole] = (struct qp_entry){0};
	table->count--;
}

/* The first entry from `i` on that is empty or has the hash. */
static inline uint32_t next_match(const struct qp_table *table, uint32_t hash, uint32_t i)
{
	for (i &= table->entry_mask; table->entries[i].place && table->entries[i].hash != hash;)
		i = (i + 1) & table->entry_mask;
	return i;
}

static inline bool same_address(const uint8_t *a, const uint8_t *b, size_t bytes)
{
	return bytes == 4 ? memcmp(a, b, 4) == 0 : memcmp(a, b, 16) == 0;
}

static inline struct nic_qp *find(const struct qp_table *table, const struct addresses *frame,
                                  uint32_t qp_number)
{
	uint32_t hash = hash_of(frame->destination, frame->bytes, qp_number);

	for (uint32_t i = hash;; i++) {
		i = next_match(table, hash, i);
		if (!table->entries[i].place)
			return NULL;

		struct nic_qp *qp = qp_table_at(table, table->entries[i].place);
		struct addresses own = addresses_of(qp->qp.headers.bytes + qp->qp.headers.l3);

		if (qp->qp.local_number == qp_number && own.bytes == frame->bytes &&
		    same_address(own.source, frame->destination, own.bytes))
			return qp;
	}
}

struct nic_qp *qp_table_find(const struct qp_table *table, const uint8_t *ip, uint32_t qp_number)
{
	struct addresses frame = addresses_of(ip);

	if (!table->count)
		return NULL;

	struct nic_qp *qp = find(table, &frame, qp_number);

	if (G_LIKELY(qp) || qp_number <= QP_SLOT_MASK)
		return qp;
	qp = find(table, &frame, qp_number & QP_SLOT_MASK);
	return qp && qp->qp.renew ? qp : NULL;
}

bool qp_accepts_addresses(const struct qp *qp, const uint8_t *ethernet, const uint8_t *ip)
{
	struct addresses own = addresses_of(qp->headers.bytes + qp->headers.l3);

	return memcmp(ethernet, qp->headers.bytes + 6, 6) == 0 &&
	       same_address(own.destination, addresses_of(ip).source, own.bytes);
}

/* A QP that the frames of a burst name. */
struct receiver {
	const struct nic_qp *qp;
	uint32_t hash;
	bool meets_reply; /* the last of them is a reply, or asks for one */
};

/* Each pass asks for what the next will read, so that the misses of a burst overlap. */
void qp_table_prefetch(const struct qp_table *table, const struct frame *frames, unsigned count)
{
	struct receiver receivers[PREFETCHED_QPS], *end = receivers;

	/* A guess, made within the buffer's head, costs nothing if it is wrong. */
	for (unsigned i = 0; i < count && end < receivers + PREFETCHED_QPS; end++) {
		struct addresses first = addresses_of(frames[i].data + table->l3);
		size_t bth = (size_t)(first.destination - frames[i].data) + first.bytes + UDP_BYTES;
		uint32_t number = load_be32(frames[i].data + bth + 4);
		uint32_t hash = hash_of(first.destination, first.bytes,
		                        number & (table->renews ? QP_SLOT_MASK : QP_NUMBER_MASK));

		prefetch(&table->entries[hash & table->entry_mask]);
		while (++i < count && load_be32(frames[i].data + bth + 4) == number)
			continue;

		const struct frame *last = &frames[i - 1];

		*end = (struct receiver){.hash = hash,
		                         .meets_reply = last->data[bth + 8] >> 7 ||
		                                        last->length <= FRAME_HEAD_BYTES};
	}
	for (struct receiver *receiver = receivers; receiver < end; receiver++) {
		uint32_t place =
			table->entries[next_match(table, receiver->hash, receiver->hash)].place;

		if (place)
			prefetch_bytes(receiver->qp = qp_table_at(table, place), table->hot_bytes);
	}
	for (const struct receiver *receiver = receivers; receiver < end; receiver++)
		if (receiver->qp)
			qp_prefetch_beyond_slot(&receiver->qp->qp, receiver->meets_reply);
}
