/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/cc/cc.h"
#include "roce/mrc/settings.h"
#include "roce/payload.h"
#include "wire/packet.h"

#define IB_MTU_MIN 64
#define IB_MTU_MAX 14000
#define RX_REORDER_WINDOW 1024 /* frames that a reordering receiver can hold ahead */
#define MAX_READS 16           /* outstanding, each way */
#define RNR_RETRY_FOREVER 7    /* as an RNR retry count */

/* A renewing QP's generation is the top byte of its number. */
#define QP_GENERATION_SHIFT 16
#define QP_SLOT_MASK 0xffffU

/* What the QPs of one port share. Traffic classes are DSCP << 2 | ECN. */
struct roce_settings {
	uint8_t ack_class, nak_class, cnp_class;
	time_ps retransmit_timeout; /* TIME_NEVER turns the timer off */
	uint32_t retry_limit;
	uint32_t rnr_retry_limit;
	uint32_t ack_request_interval; /* 0: only at the end of a message */
	uint8_t catch_up_frames; /* that a paced QP may make up after it waited for the line */
	bool rx_reordering;
	bool full_icrc_check;
	uint8_t trimmed_dscp, last_hop_dscp; /* that switches give the frames that they trim */
	const struct payload *payload;
	/* For MRC. */
	const struct mrc_settings *mrc; /* NULL if the transport is RC */
	time_ps idle_rtt;
	uint32_t exponential_retries; /* after the `retry_limit` linear ones */
	struct cc_choice cc;
};

/* For how long a QP goes on without an answer before it fails, or TIME_NEVER. */
static inline time_ps roce_retry_span(const struct roce_settings *roce)
{
	if (roce->retransmit_timeout == TIME_NEVER ||
	    roce->exponential_retries == MRC_RETRY_FOREVER)
		return TIME_NEVER;

	time_ps timeout = roce->retransmit_timeout, span = timeout * (roce->retry_limit + 1);

	for (uint32_t i = 0; i < roce->exponential_retries; i++)
		span += timeout = time_min(2 * timeout, MRC_MAX_TIMEOUT);
	return span;
}

static inline bool has_trimmed_dscp(const struct roce_settings *roce, const struct packet *packet)
{
	unsigned dscp = packet->traffic_class >> 2;

	return dscp == roce->trimmed_dscp || dscp == roce->last_hop_dscp;
}

/* What impairments match. */
enum packet_kind {
	PACKET_FIRST = 1, /* a message of one frame is both first and last */
	PACKET_MIDDLE = 2,
	PACKET_LAST = 4,
	PACKET_ACK = 8,
	PACKET_NAK = 16,
	PACKET_CNP = 32,
};

/* What one end of a QP has told the other, by the connection manager or otherwise. */
struct qp_terms {
	bool stated;          /* else the rest is not known */
	uint8_t reads_served; /* the most READs that may be outstanding towards it */
	uint8_t reads_issued; /* and from it */
	uint8_t rnr_retries;  /* how often to try again when it is not ready */
};

/* One end of a QP, as its owner knows it. */
struct qp_identity {
	uint32_t number;
	uint32_t first_psn; /* that it sends */
	uint64_t address;   /* of the memory that the peer may read and write */
	uint32_t key;
	struct qp_terms terms;
};

struct work;

struct qp_settings {
	struct qp_identity local, remote;
	struct ip_addr remote_ip;
	/* What a QP that opens again had received before `remote.first_psn`; else NULL. */
	const struct work *received;
	uint32_t mtu; /* payload bytes, a multiple of 4 */
	uint16_t udp_source_port;
	uint8_t data_class;
	bool renew;          /* become a fresh QP after every message */
	bool renew_udp_port; /* and take another source port then */
};
