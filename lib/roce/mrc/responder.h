/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The responder: it places frames in any order, and notes the replies that they draw. */

#include "roce/mrc/qp.h"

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

/* Whether such a frame, if it is unmarked and asks for nothing, draws and alters no reply. */
bool mrc_passes_unanswered(const struct mrc_qp *qp, uint32_t payload_bytes);

/* Take one, without counting it. Its headers are those that this QP's own frames have. */
void mrc_responder_take_plain(struct mrc_qp *qp, uint64_t psn, const uint8_t *bth,
                              uint32_t payload_bytes);

/* Which of the 64 PSNs from `base` on have arrived. `base` is at least the cumulative PSN. */
uint64_t mrc_responder_bitmap(const struct mrc_qp *qp, uint64_t base);

/* A bit for each enum reply. SACKs go with the transport ACKs, and NACKs with the NAKs. */
static inline uint8_t mrc_replies_ready(const struct mrc_responder *responder)
{
	bool acks = responder->owes_plain_sack || responder->owes_ack || responder->sacks.count;
	bool naks = responder->nacks.count || responder->nak_syndrome;

	return (uint8_t)(acks << REPLY_ACK | naks << REPLY_NAK);
}
