/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Connection-manager datagrams for Reliable Connections (IBA volume 1, chapter 12), addressed as
 * the RDMA IP CM service does (annex A11).
 */

#include "roce/parse.h"
#include "roce/whole_frame.h"

#define CM_QP_NUMBER 1
#define CM_MAD_BYTES 256

/* Times are exponents: 4.096 us * 2^n. */
#define CM_TIMEOUT_EXPONENT 17
#define CM_TIMEOUT (UINT64_C(4096000) << CM_TIMEOUT_EXPONENT)
#define CM_RETRIES 15

/* The values are the attribute IDs. */
enum cm_kind {
	CM_NOTHING,
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
};

enum cm_reason {
	CM_REASON_TIMEOUT = 4,
	CM_REASON_INVALID_ID = 6,
	CM_REASON_NO_LISTENER = 8,
	CM_REASON_INVALID_TRANSPORT = 9,
	CM_REASON_INVALID_MTU = 26,
};

struct cm_message {
	enum cm_kind kind;
	uint64_t transaction;
	uint32_t sender_id, receiver_id; /* a REQ has no receiver's */
	struct ip_addr source, destination;

	uint32_t qp_number; /* the sender's in a REQ or REP, the receiver's in a DREQ */
	uint32_t psn;       /* the first that the sender expects to receive */
	uint8_t reads_served, reads_issued;
	uint8_t rnr_retries; /* that the receiver is to make */

	/* REQ */
	int32_t port; /* -1 if the service is not in the TCP port space */
	bool reliable;
	uint8_t mtu_code; /* also of a REJ for the MTU: the one that would do */
	uint8_t traffic_class;

	/* REJ */
	enum cm_kind rejected;
	uint16_t reason;
};

/* 1 is 256 bytes and 5 is 4096. Other sizes round down. */
uint8_t cm_mtu_code(uint32_t mtu);

static inline uint32_t cm_mtu_bytes(uint8_t code)
{
	return UINT32_C(128) << code;
}

/* False unless the frame holds a whole message of one of the kinds above. */
bool cm_message_parse(const struct frame *frame, const struct packet *packet,
                      struct cm_message *message);

/* frame->data holds FRAME_CM_HEAD_BYTES. */
void cm_message_write(struct frame *frame, const struct link_header *link, uint8_t traffic_class,
                      uint32_t psn, const struct cm_message *message);
