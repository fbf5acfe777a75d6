/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/qp.h"

void address_generation(const struct rc_qp *qp, struct header_template *headers, uint8_t generation)
{
	uint16_t udp_port = qp->responder.first_udp_port;
	uint32_t slot = load_be32(headers->bytes + headers->bth + 4) & QP_SLOT_MASK;

	if (qp->requester.renews_udp_port && generation)
		udp_port = (uint16_t)(EPHEMERAL_PORTS |
		                      hash_mix((uint64_t)udp_port << 8 | generation));
	header_template_set_peer(headers, slot | (uint32_t)generation << QP_GENERATION_SHIFT,
	                         udp_port);
}
