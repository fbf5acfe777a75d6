/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The ways of sending. A transfer_record's `protocols` has the bit 1 << p for each that it used. */
enum protocol {
	PROTOCOL_SINGLE_PACKET, /* every message fits one frame */
	PROTOCOL_SEGMENTED,
	PROTOCOL_STRIPED,
	PROTOCOL_INTERCONNECT,
	PROTOCOL_PXN_RELAY,
	PROTOCOL_CREDIT_GATED,
	PROTOCOL_COUNT,
};

static inline const char *protocol_name(enum protocol protocol)
{
	static const char *const names[PROTOCOL_COUNT] = {
		[PROTOCOL_SINGLE_PACKET] = "single packet",
		[PROTOCOL_SEGMENTED] = "segmented",
		[PROTOCOL_STRIPED] = "striped over QPs",
		[PROTOCOL_INTERCONNECT] = "interconnect",
		[PROTOCOL_PXN_RELAY] = "PXN relay",
		[PROTOCOL_CREDIT_GATED] = "credit-gated",
	};
	return names[protocol];
}
