/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Finds the QPs of a burst in a table that has outgrown the cache. The channels of a connection
 * are opened one after another and take their turns in that order, so a frame is usually for the
 * QP in the slot after the last. That needs no hashing, and lets the next QPs be fetched while this
 * one works. When the order breaks, the rest of the burst is looked up and fetched together.
 */

#include "nic/qp_table.h"

#define SLOTS_AHEAD 4 /* and what they point to is fetched at half that distance */

/* It lasts for one burst. */
struct qp_order {
	uint32_t data_place, reply_place; /* of the last QP to get each kind of frame, or 0 */
	bool asked_for_ack;               /* a frame of the last turn asked for an ACK */
	bool may_fetch_burst;
};

/* Only the reserved block has its slots in the order of opening. */
static inline struct nic_qp *qp_order_slot(const struct qp_table *table, uint32_t place)
{
	return place - 1 < table->reserved_count && place < table->pools[0].unused
	               ? qp_table_at(table, place)
	               : NULL;
}

/* As qp_table_find() would decide, of a frame for which frame_is_plain_roce() holds. */
static inline bool plain_frame_names(const struct frame *frame, const struct nic_qp *qp)
{
	const unsigned source = ETHERNET_BYTES + 12, destination = source + 4;

	return qp &&
	       qp->qp.local_number ==
	               (load_be32(frame->data + PLAIN_ROCE_BTH + 4) & QP_NUMBER_MASK) &&
	       !qp->ended && qp->qp.headers.bth == PLAIN_ROCE_BTH &&
	       memcmp(qp->qp.headers.bytes + source, frame->data + destination, 4) == 0;
}

static inline void qp_order_fetch_ahead(const struct qp_table *table, uint32_t place,
                                        bool meets_reply)
{
	const struct nic_qp *far = qp_order_slot(table, place + SLOTS_AHEAD);
	const struct nic_qp *near = qp_order_slot(table, place + SLOTS_AHEAD / 2);

	if (far)
		prefetch_bytes(far, table->hot_bytes);
	if (near && !near->ended)
		qp_prefetch_beyond_slot(&near->qp, meets_reply);
}

/* `frames` are what is left of the burst. */
static inline void qp_order_give_up(struct qp_order *order, const struct qp_table *table,
                                    const struct frame *frames, unsigned count)
{
	if (order->may_fetch_burst)
		qp_table_prefetch(table, frames, count);
	order->may_fetch_burst = false;
}

/* As qp_table_find(), for the first of `frames`, which is plain. */
static inline struct nic_qp *qp_order_find(struct qp_order *order, const struct qp_table *table,
                                           const struct frame *frames, unsigned count)
{
	const uint8_t *bth = frames->data + PLAIN_ROCE_BTH;
	const bool is_reply = bth[0] == OPCODE_ACKNOWLEDGE;
	uint32_t *place = is_reply ? &order->reply_place : &order->data_place;
	struct nic_qp *qp = qp_order_slot(table, *place + 1);

	if (plain_frame_names(frames, qp)) {
		qp_order_fetch_ahead(table, ++*place, is_reply || order->asked_for_ack);
		order->asked_for_ack &= is_reply;
		return qp;
	}
	qp = qp_order_slot(table, *place);
	if (plain_frame_names(frames, qp))
		return qp;
	/* The first reply of a burst has none before it to follow. */
	if (!is_reply || *place)
		qp_order_give_up(order, table, frames, count);
	qp = qp_table_find(table, frames->data + ETHERNET_BYTES,
	                   load_be32(bth + 4) & QP_NUMBER_MASK);
	if (qp)
		*place = qp->place;
	return qp;
}
