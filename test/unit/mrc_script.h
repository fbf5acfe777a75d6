/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The test as the responder of the rig's QP, and as its congestion control. */

#include "mrc_rig.h"

static struct {
	uint64_t window; /* which the QP takes up at its next event */
	struct rocemu_cc_ack ack;
	struct rocemu_cc_lost_frame lost;
	unsigned losses;
} spy;

static inline void spy_on_start(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED)
{
	qp->window_bytes = spy.window;
}

static inline void spy_on_ack(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED,
                              const struct rocemu_cc_ack *ack)
{
	qp->window_bytes = spy.window;
	spy.ack = *ack;
}

static inline void spy_on_frame_lost(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED,
                                     const struct rocemu_cc_lost_frame *lost)
{
	qp->window_bytes = spy.window;
	spy.lost = *lost;
	spy.losses++;
}

/* A `window` of 0 is none. */
static inline void plug_with_window(uint64_t window)
{
	static const struct rocemu_cc algorithm = {.version = ROCEMU_CC_VERSION,
	                                           .on_start = spy_on_start,
	                                           .on_ack = spy_on_ack,
	                                           .on_frame_lost = spy_on_frame_lost};

	memset(&spy, 0, sizeof(spy));
	spy.window = window;
	rig.cable.settings.roce.cc.algorithm = &algorithm;
	rig_plug();
}

/* Takes all that was sent, and counts the data frames. */
static inline unsigned take_writes(void)
{
	unsigned count = 0;

	while (rig_untaken(REQUESTER))
		count += mrc_opcode_is_write(rig_take_any(REQUESTER).head.opcode);
	return count;
}

/* It passes over probes. */
static inline struct fields take_write(void)
{
	struct fields fields;

	do
		fields = rig_take_any(REQUESTER);
	while (fields.head.opcode == MRC_PROBE);
	return fields;
}

/* One message, of which as many frames leave as may. */
static inline unsigned send_frames(unsigned frames)
{
	rig_post(VERB_WRITE, (uint64_t)frames * MTU, frames * MTU);
	rig_wait((time_ps)frames * 23 * PS_PER_NS);
	return take_writes();
}

static inline struct fields last_sent(uint32_t psn)
{
	for (guint i = rig.sent[REQUESTER]->len; i--;) {
		struct fields fields = g_array_index(rig.sent[REQUESTER], struct fields, i);

		if (fields.head.psn == psn && mrc_opcode_is_write(fields.head.opcode))
			return fields;
	}
	return (struct fields){.head.psn = psn};
}

static inline struct fields reply_to(const struct fields *frame, uint8_t opcode)
{
	struct mrc_echo echo = {.entropy = (uint32_t)frame->head.entropy.source_port << 16};

	return (struct fields){{frame->head.entropy, 0, DEFAULT_PKEY, CONTROL_CLASS, opcode,
	                        frame->head.flags & BTH_RETRANSMITTED},
	                       .sack.echo = echo,
	                       .nack.echo = echo};
}

/* Of full frames from PSN 0: so many in order, and then those of `beyond`, from bit 1. */
static inline struct fields sack_of(struct fields trigger, uint32_t in_order, uint64_t beyond)
{
	struct fields reply = reply_to(&trigger, MRC_SACK);
	unsigned frames = in_order + (unsigned)__builtin_popcountll(beyond);

	reply.head.psn = reply.sack.cumulative_psn = in_order - 1;
	reply.sack.bitmap = beyond << 1 | 1;
	reply.sack.received_units = (frames * NOMINAL_BYTES + 255) / 256;
	reply.sack.answers_probe = trigger.head.opcode == MRC_PROBE;
	reply.sack.trigger_offset =
		(int16_t)(reply.sack.answers_probe ? trigger.probe.id
	                                           : trigger.head.psn - reply.head.psn);
	return reply;
}

static inline struct fields nack_of(struct fields frame, uint8_t reason)
{
	struct fields reply = reply_to(&frame, MRC_NACK);

	reply.head.psn = reply.nack.psn = frame.head.psn;
	reply.nack.reason = reason;
	return reply;
}

static inline struct fields aeth_of(uint32_t psn, uint8_t syndrome)
{
	return (struct fields){
		{.psn = psn, .traffic_class = CONTROL_CLASS, .opcode = MRC_ACKNOWLEDGE},
		.aeth = (uint32_t)syndrome << 24};
}

static inline void answer(struct fields reply)
{
	rig_deliver(REQUESTER, rig_build(RESPONDER, &reply));
}

static inline void acknowledge(uint32_t psn)
{
	answer(aeth_of(psn, SYNDROME_ACK_NO_CREDITS));
}

static inline enum qp_failure failure(void)
{
	return nic_qp_status(rig_qp(REQUESTER)).failure;
}
