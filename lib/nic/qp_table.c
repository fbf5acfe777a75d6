/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/mman.h>

#include "nic/port_state.h"

#define HUGE_PAGE_BYTES (2 << 20)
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

/* Without a renewing QP's generation. The low half picks the slot, and the high half is its tag. */
static inline uint64_t hash_of(const uint8_t *local, const uint8_t *remote, size_t bytes,
                               uint32_t qp_number)
{
	return hash_mix(
		((uint64_t)load_be32(local + bytes - 4) << 32 | load_be32(remote + bytes - 4)) ^
		(uint64_t)(qp_number & QP_SLOT_MASK) << 48);
}

void qp_table_init(struct qp_table *table, uint32_t count, size_t cc_state_bytes)
{
	size_t align = _Alignof(struct nic_qp);
	size_t stride = (sizeof(struct nic_qp) + cc_state_bytes + align - 1) / align * align;
	size_t huge_bytes = count * stride / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
	uint32_t slots = 1U << g_bit_storage(2 * MAX(count, 1) - 1);

	*table = (struct qp_table){
		.memory = g_aligned_alloc(count, stride, huge_bytes ? HUGE_PAGE_BYTES : CACHE_LINE),
		.stride = stride,
		.slots = g_new0(struct qp_slot, slots),
		.slot_mask = slots - 1,
	};
	if (huge_bytes)
		madvise(table->memory, huge_bytes, MADV_HUGEPAGE);
}

void qp_table_clear(struct qp_table *table)
{
	g_aligned_free(table->memory);
	g_free(table->slots);
}

void qp_table_index_last(struct qp_table *table)
{
	const struct qp *qp = &qp_table_at(table, table->count)->qp;
	struct addresses own = addresses_of(qp->headers.bytes + qp->headers.l3);
	uint64_t hash = hash_of(own.source, own.destination, own.bytes, qp->local_number);
	uint32_t i = hash & table->slot_mask;

	while (table->slots[i].place)
		i = (i + 1) & table->slot_mask;
	table->slots[i] = (struct qp_slot){(uint32_t)(hash >> 32), table->count};
}

/* The first slot from `i` on that is empty or has the hash's tag. */
static inline uint32_t next_match(const struct qp_table *table, uint64_t hash, uint32_t i)
{
	for (i &= table->slot_mask; table->slots[i].place && table->slots[i].tag != hash >> 32;)
		i = (i + 1) & table->slot_mask;
	return i;
}

static inline bool is_addressed(const struct qp *qp, const uint8_t *ethernet,
                                const struct addresses *frame, uint32_t qp_number)
{
	struct addresses own = addresses_of(qp->headers.bytes + qp->headers.l3);

	if ((qp->renew ? qp_number & QP_SLOT_MASK : qp_number) != qp->local_number ||
	    own.bytes != frame->bytes || memcmp(ethernet, qp->headers.bytes + 6, 6) != 0)
		return false;
	if (own.bytes == 4)
		return memcmp(own.source, frame->destination, 4) == 0 &&
		       memcmp(own.destination, frame->source, 4) == 0;
	return memcmp(own.source, frame->destination, 16) == 0 &&
	       memcmp(own.destination, frame->source, 16) == 0;
}

struct nic_qp *qp_table_find(const struct qp_table *table, const uint8_t *ethernet,
                             const uint8_t *ip, uint32_t qp_number)
{
	struct addresses frame = addresses_of(ip);
	uint64_t hash = hash_of(frame.destination, frame.source, frame.bytes, qp_number);

	if (!table->count)
		return NULL;
	for (uint32_t i = (uint32_t)hash;; i++) {
		i = next_match(table, hash, i);
		if (!table->slots[i].place)
			return NULL;

		struct nic_qp *qp = qp_table_at(table, table->slots[i].place);

		if (is_addressed(&qp->qp, ethernet, &frame, qp_number))
			return qp;
	}
}

/* Each pass asks for what the next will read, so that the misses of a burst overlap. */
void qp_table_prefetch(const struct qp_table *table, const struct frame *frames, unsigned count)
{
	uint64_t hashes[PREFETCHED_QPS];
	const struct nic_qp *qps[PREFETCHED_QPS];
	unsigned hashed = 0, found = 0;
	uint32_t last_number = UINT32_MAX;

	for (unsigned i = 0; i < count && hashed < PREFETCHED_QPS; i++) {
		/* A guess, made within the buffer's head, costs nothing if it is wrong. */
		const uint8_t *ip = frames[i].data + qp_table_at(table, 1)->qp.headers.l3;
		struct addresses frame = addresses_of(ip);
		uint32_t number = load_be32(frame.destination + frame.bytes + UDP_BYTES + 4);

		if (number == last_number)
			continue;
		last_number = number;
		hashes[hashed] = hash_of(frame.destination, frame.source, frame.bytes, number);
		prefetch(&table->slots[hashes[hashed++] & table->slot_mask]);
	}
	for (unsigned i = 0; i < hashed; i++) {
		uint32_t place =
			table->slots[next_match(table, hashes[i], (uint32_t)hashes[i])].place;

		if (place)
			prefetch_bytes(qps[found++] = qp_table_at(table, place),
			               offsetof(struct nic_qp, cc_state));
	}
	for (unsigned i = 0; i < found; i++)
		prefetch_bytes(qps[i]->qp.counters, sizeof(struct qp_counters));
}
