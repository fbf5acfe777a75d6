/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Where a port keeps its QPs, and how a frame finds one. */

#include "nic/port_state.h"

#define CHUNK_SLOTS 32

static inline struct nic_qp *qp_table_at(const struct qp_table *table, uint32_t place)
{
	const struct qp_block *block = &table->reserved;
	size_t slot = place - 1;

	if (slot >= table->reserved_count) {
		slot -= table->reserved_count;
		block = &table->chunks[slot / CHUNK_SLOTS];
		slot %= CHUNK_SLOTS;
	}
	return (struct nic_qp *)(block->memory + slot * block->stride);
}

/* So many QPs outgrow the cache, and are fetched ahead of their turn. */
static inline bool qp_table_is_large(const struct qp_table *table)
{
	return table->count > 256;
}

/* It does nothing once a slot has been taken. */
void qp_table_reserve(struct qp_table *table, uint32_t count);
void qp_table_clear(struct qp_table *table);

/* A slot with room for these two states. Only its `place` and `serial` are set. */
struct nic_qp *qp_table_take(struct qp_table *table, const struct transport_ops *transport,
                             size_t cc_bytes);
void qp_table_give_back(struct qp_table *table, struct nic_qp *qp, size_t cc_bytes);

/* Where the congestion control's state lies in a slot. */
static inline size_t qp_table_cc_offset(const struct transport_ops *transport)
{
	return (offsetof(struct nic_qp, qp) + transport->qp_bytes + 15) / 16 * 16;
}

/* Make a QP known, and unknown again, by its NIC's address and its number. */
void qp_table_insert(struct qp_table *table, const struct nic_qp *qp);
void qp_table_remove(struct qp_table *table, const struct nic_qp *qp);

/* The open QP with this number at the destination of the IP header, whoever its peer is. */
struct nic_qp *qp_table_find(const struct qp_table *table, const uint8_t *ip, uint32_t qp_number);

/* Whether the frame is for the QP's MAC address, and from its peer. */
bool qp_accepts_addresses(const struct qp *qp, const uint8_t *ethernet, const uint8_t *ip);

/* `meets_reply`: it will get a reply, or a frame that asks for one. */
static inline void qp_prefetch_beyond_slot(const struct qp *qp, bool meets_reply)
{
	prefetch(&qp->counters->destination);
	if (!meets_reply)
		return;
	prefetch_bytes(&qp->counters->source, sizeof(qp->counters->source));
	prefetch(qp->probe);
	if (qp->pacer.control)
		prefetch_bytes(qp->pacer.control, sizeof(struct rate_control) + CACHE_LINE);
	if (qp->transport->prefetch)
		qp->transport->prefetch(qp, false);
}

void qp_table_prefetch(const struct qp_table *table, const struct frame *frames, unsigned count);
