/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers that a raw flow can have: where their fields lie, and which may follow which. */

#include <stdint.h>

/* What a field holds if the flow leaves it out. */
enum field_role {
	FIELD_NUMBER,  /* its preset */
	FIELD_ADDRESS, /* likewise, and also if it is given as zero */
	FIELD_WORDS,   /* the header's length, and also if it is given as zero */
	FIELD_SOURCE_MAC,
	FIELD_DESTINATION_MAC,
	FIELD_SOURCE_IP,
	FIELD_DESTINATION_IP,
	FIELD_NEXT,      /* the next header's code, or else its preset */
	FIELD_VLAN_TYPE, /* the same, but a tag's own type may be given here too */
	FIELD_BOTTOM,    /* whether the next header is of another kind */
	FIELD_LENGTH,    /* of the header and all that follows, and also if it is given as zero */
	FIELD_PAYLOAD_LENGTH,
	FIELD_HEADER_CHECKSUM,
	FIELD_CHECKSUM,        /* of the header and all that follows */
	FIELD_PSEUDO_CHECKSUM, /* the same, with the pseudo-header of the last IP header */
};

struct header_field {
	const char *key; /* OTG's, with dots between levels */
	uint16_t bit_offset, bits;
	enum field_role role;
	uint64_t preset;
	const char *filter_key; /* in a capture's filter, where that differs */
};

/* The ways in which a header names the next. */
enum carrier {
	CARRIES_NOTHING,
	CARRIES_ETHER_TYPE,
	CARRIES_GRE_TYPE,
	CARRIES_IP_PROTOCOL,
	CARRIES_UDP_PORT,
	CARRIES_MPLS_PAYLOAD,
	CARRIES_ETHERNET,
	CARRIER_COUNT,
};

struct header_kind {
	const char *name; /* OTG's */
	uint16_t bytes;
	enum carrier carries;
	uint16_t codes[CARRIER_COUNT];     /* its own, in each carrier that it may follow; else 0 */
	const struct header_field *fields; /* ended by a NULL key */
};

enum header_id {
	HEADER_ETHERNET,
	HEADER_VLAN,
	HEADER_MPLS,
	HEADER_ARP,
	HEADER_IPV4,
	HEADER_IPV6,
	HEADER_UDP,
	HEADER_TCP,
	HEADER_ICMP,
	HEADER_ICMPV6,
	HEADER_GRE,
	HEADER_VXLAN,
	HEADER_PFC,
	HEADER_GLOBAL_PAUSE,
	HEADER_CUSTOM,
	HEADER_COUNT,
};

extern const struct header_kind header_kinds[HEADER_COUNT];

/* The schema admits no other names. */
enum header_id header_named(const char *name);

/* Of a header, or of a capture's filter for it; NULL if the field is not given. */
const void *header_pattern(const void *header, const char *key);
