/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The responder: it places frames in any order, and notes the replies that they draw. */

#include "roce/mrc/qp.h"

#define MIN_SACK_COUNTED_BYTES 1024 /* MIN_ACK_PACKET_SIZE (7.5.2) */

/* What a frame adds to the count that draws a SACK. */
static inline uint32_t sack_counted_bytes(uint32_t payload_bytes)
{
	return MAX(payload_bytes, MIN_SACK_COUNTED_BYTES);
}

/* How many frames with this payload can come before one draws a SACK by that count. */
static inline unsigned mrc_frames_before_sack(const struct mrc_qp *qp, uint32_t payload_bytes)
{
	return (qp->settings->sack_bytes - qp->responder.unsacked_bytes - 1) /
	       sack_counted_bytes(payload_bytes);
}

/* For a QP that opens again: take up its counts of messages and bytes after those of `received`. */
void mrc_responder_resume(struct mrc_qp *qp, const struct work *received);
void mrc_responder_clear(struct mrc_responder *responder);

/* For a sound request: a WRITE's frame, or one that MRC lacks. */
enum reception mrc_responder_receive(struct mrc_qp *qp, const struct frame *frame,
                                     const struct packet *packet, const struct roce_packet *roce,
                                     bool ahead_of_time);

void mrc_responder_take_probe(struct mrc_qp *qp, const struct frame *frame,
                              const struct packet *packet, const struct roce_packet *roce);

/* For a frame for which mrc_trimmed_is_sound() holds. */
void mrc_responder_take_trimmed(struct mrc_qp *qp, const struct frame *frame,
                                const struct packet *packet);

/* Whether a frame that ends no message would be new and within the range, and fill no hole. */
bool mrc_only_takes_its_place(const struct mrc_qp *qp, uint64_t psn);

/* Take such a frame, if it is unmarked and asks for nothing. The caller counts it. */
void mrc_responder_take_plain(struct mrc_qp *qp, uint64_t psn, const uint8_t *bth,
                              uint32_t payload_bytes);

/* The same for `count` of them that come in order while none is held, without any SACK. */
void mrc_responder_pass(struct mrc_qp *qp, unsigned count, uint32_t nominal_bytes,
                        uint32_t counted_bytes);

/* Which of the 64 PSNs from `base` on have arrived. `base` is at least the cumulative PSN. */
uint64_t mrc_responder_bitmap(const struct mrc_qp *qp, uint64_t base);

/* A bit for each enum reply. SACKs go with the transport ACKs, and NACKs with the NAKs. */
static inline uint8_t mrc_replies_ready(const struct mrc_responder *responder)
{
	bool acks = responder->owes_plain_sack || responder->owes_ack || responder->sacks.count;
	bool naks = responder->nacks.count || responder->nak_syndrome;

	return (uint8_t)(acks << REPLY_ACK | naks << REPLY_NAK);
}
