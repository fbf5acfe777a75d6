/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/port_state.h"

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

/* Without a renewing QP's generation. */
static inline uint64_t key_of(const uint8_t *local, const uint8_t *remote, size_t bytes,
                              uint32_t qp_number)
{
	return ((uint64_t)load_be32(local + bytes - 4) << 32 | load_be32(remote + bytes - 4)) ^
	       (uint64_t)(qp_number & QP_SLOT_MASK) << 48;
}

static inline uint32_t first_slot(const struct nic_port *port, uint64_t key)
{
	return (uint32_t)hash_mix(key) & port->qp_slot_mask;
}

static void insert(struct nic_port *port, struct qp_slot slot)
{
	uint32_t i = first_slot(port, slot.key);

	while (port->qp_slots[i].qp)
		i = (i + 1) & port->qp_slot_mask;
	port->qp_slots[i] = slot;
}

static void grow(struct nic_port *port)
{
	g_autofree struct qp_slot *old = port->qp_slots;
	uint32_t old_count = old ? port->qp_slot_mask + 1 : 0, count = MAX(2 * old_count, 4);

	port->qp_slots = g_new0(struct qp_slot, count);
	port->qp_slot_mask = count - 1;
	for (uint32_t i = 0; i < old_count; i++)
		if (old[i].qp)
			insert(port, old[i]);
}

void qp_table_add(struct nic_port *port, struct nic_qp *qp)
{
	struct addresses own = addresses_of(qp->qp.stencil.bytes + qp->qp.stencil.l3);

	if (2 * ++port->qp_count > port->qp_slot_mask)
		grow(port);
	insert(port,
	       (struct qp_slot){key_of(own.source, own.destination, own.bytes, qp->qp.local.number),
	                        qp});
}

static inline bool is_addressed(const struct qp *qp, const uint8_t *ethernet,
                                const struct addresses *frame, uint32_t qp_number)
{
	struct addresses own = addresses_of(qp->stencil.bytes + qp->stencil.l3);

	if ((qp->renew ? qp_number & QP_SLOT_MASK : qp_number) != qp->local.number ||
	    own.bytes != frame->bytes || memcmp(ethernet, qp->stencil.bytes + 6, 6) != 0)
		return false;
	if (own.bytes == 4)
		return memcmp(own.source, frame->destination, 4) == 0 &&
		       memcmp(own.destination, frame->source, 4) == 0;
	return memcmp(own.source, frame->destination, 16) == 0 &&
	       memcmp(own.destination, frame->source, 16) == 0;
}

struct nic_qp *qp_table_find(const struct nic_port *port, const uint8_t *ethernet,
                             const uint8_t *ip, uint32_t qp_number)
{
	struct addresses frame = addresses_of(ip);
	uint64_t key = key_of(frame.destination, frame.source, frame.bytes, qp_number);

	if (!port->qp_slots)
		return NULL;
	for (uint32_t i = first_slot(port, key);; i = (i + 1) & port->qp_slot_mask) {
		const struct qp_slot *slot = &port->qp_slots[i];

		if (!slot->qp ||
		    (slot->key == key && is_addressed(&slot->qp->qp, ethernet, &frame, qp_number)))
			return slot->qp;
	}
}
