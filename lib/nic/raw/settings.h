/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A stateless OTG flow, in plain units. Here each pair of a mesh is a flow of its own. */

#include "nic/raw/field.h"
#include "nic/raw/load.h"
#include "wire/packet.h"

#define RAW_HEADER_MAX_BYTES 360
#define RAW_MAX_CHECKSUMS 8
#define RAW_MAX_TYPES 8

/* A 16-bit field that holds the length of the frame without its FCS, less `less`. */
struct raw_length {
	uint16_t at, less;
};

/* An Internet checksum. All of its offsets are even. */
struct raw_checksum {
	uint16_t at, from;
	uint16_t to; /* 0: the end of the frame */
	/* Its pseudo-header, if `address_bytes` is not 0. */
	uint16_t addresses, address_bytes;
	uint8_t protocol;
	uint8_t padding; /* zeros that end the frame, and are not part of its length */
	bool is_bad;     /* on purpose */
};

/* Some bits of a field, by whose value frames are counted apart. */
struct raw_metric_tag {
	const char *name;
	struct raw_field field; /* of an egress tag, only its place */
	uint8_t shift, bits;
};

/*
 * A flow with metric tags has a bucket of counters for each receiving port, each frame of the cycle
 * in which its sent tags repeat, and each value of its egress tags.
 */
struct raw_breakdown {
	const struct raw_metric_tag *sent, *egress; /* one array, in that order */
	uint8_t sent_count, egress_count, egress_bits;
	bool by_port;
	uint32_t port_count; /* 1 unless by_port */
	uint32_t cycle;
	uint32_t first_bucket; /* among those of all flows */
};

/* One pair of devices among several, which take turns frame by frame. */
struct raw_turn {
	uint32_t place, others;
};

/* Which of OTG's metrics a flow turns on. All are measured in any case. */
enum raw_metric {
	RAW_METRIC_ROW = 1 << 0,
	RAW_METRIC_LATENCY = 1 << 1,
	RAW_METRIC_TIMESTAMPS = 1 << 2,
};

struct raw_flow_settings {
	const char *name;
	uint32_t tx_port;
	uint32_t *rx_ports; /* where its frames count as received; none means anywhere */
	uint32_t rx_port_count;
	/* With a NIC, the destination MAC is that NIC's next hop towards `towards`. */
	uint32_t nic;
	struct ip_addr towards;

	/* Field values follow the turns of the whole mesh; times and sizes, those of its port. */
	struct raw_turn in_mesh, on_port;
	bool shares_row; /* of metrics, with the flow before it */

	/* The first frame's headers. Lengths and checksums are filled in when it is sent. */
	uint8_t header[RAW_HEADER_MAX_BYTES];
	uint32_t header_bytes;
	uint32_t padding; /* zeros that must follow the tag: none, or a frame's whole trailer */
	uint16_t types[RAW_MAX_TYPES]; /* the last bytes of fields that name the next header; then 0
	                                */
	struct raw_field *fields;
	const struct raw_length *lengths;
	const struct raw_checksum *checksums; /* outermost first */
	uint32_t field_count, length_count, checksum_count;
	const struct raw_field *pfc_queue; /* NULL: by each frame's DSCP, else its VLAN tag */

	/* These are of all the pairs on the port together. */
	struct raw_load load;
	time_ps delay;
	time_ps duration;      /* or TIME_NEVER */
	uint64_t frame_count;  /* or 0 for no limit */
	uint32_t burst_frames; /* or 0 for no bursts */
	time_ps burst_gap;     /* from the last bit of one to the preamble of the next */

	const struct raw_breakdown *breakdown; /* NULL without metric tags */
	uint8_t hidden_metrics;     /* those that it leaves off while another flow turns them on */
	double copies;              /* of each frame that should arrive; 0 stands for 1 */
	double latency_ps_per_byte; /* what sending adds, if OTG's latency is from first bit out */
};

/* The number among all the turn's frames of this pair's frame `index`. */
static inline uint64_t raw_turn_frame(struct raw_turn turn, uint64_t index)
{
	return turn.place + index * (turn.others + 1);
}

/* A pair sends only every so many frames, so its values of a field may repeat sooner. */
static inline uint32_t raw_turn_cycle(struct raw_turn turn, const struct raw_field *field)
{
	return field->count / (uint32_t)common_divisor(field->count, turn.others + 1);
}

static inline bool raw_flow_sends_pauses(const struct raw_flow_settings *flow)
{
	return load_be16(flow->header + ETHERNET_BYTES - 2) == ETHER_MAC_CONTROL;
}

static inline uint32_t raw_buckets_per_port(const struct raw_breakdown *breakdown)
{
	return breakdown->cycle << breakdown->egress_bits;
}

static inline uint32_t raw_bucket_count(const struct raw_breakdown *breakdown)
{
	return breakdown ? breakdown->port_count * raw_buckets_per_port(breakdown) : 0;
}
