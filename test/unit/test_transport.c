/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A toy transport, through the NIC. It has opcodes of its own and no ICRC, gives each frame another
 * UDP source port, takes frames in any order, and sends the whole work again after a time-out.
 */

#include "cable.h"
#include "roce/qp.h"

#define TOY_DATA 0xe0
#define TOY_DONE 0xe1
#define TOY_FRAMES 20
#define TOY_TIMEOUT (50 * PS_PER_US)

struct toy_qp {
	struct qp base;
	struct work *work;
	time_ps timer;
	uint32_t next, arrived; /* the latter has a bit for each frame */
	bool owes_done;
	uint8_t larger_than_rc[1000];
};

#define TOY(qp) CONTAINER_OF(qp, struct toy_qp, base)

static void toy_halt(struct qp *qp)
{
	TOY(qp)->work = NULL;
	TOY(qp)->timer = TIME_NEVER;
}

static void toy_init(struct qp *qp, const struct qp_setup *setup G_GNUC_UNUSED)
{
	toy_halt(qp);
}

static void toy_connect(struct qp *qp, const struct qp_identity *remote,
                        uint32_t first_psn G_GNUC_UNUSED)
{
	header_template_set_peer(&qp->headers, remote->number, 0);
}

static void toy_post(struct qp *qp, struct work *work, time_ps now)
{
	TOY(qp)->work = work;
	pacer_resume(&qp->pacer, now);
}

static bool has_frames(const struct toy_qp *toy)
{
	return toy->work && toy->next < TOY_FRAMES;
}

static struct qp_deadlines toy_deadlines(const struct qp *qp)
{
	return (struct qp_deadlines){has_frames(TOY(qp)) ? pacer_wake(&qp->pacer) : TIME_NEVER,
	                             TOY(qp)->timer, TOY(qp)->owes_done << REPLY_ACK,
	                             has_frames(TOY(qp)) ? QP_READY : QP_AWAITS_WORK};
}

static void toy_time_out(struct qp *qp, time_ps now)
{
	if (TOY(qp)->timer > now)
		return;
	TOY(qp)->timer = TIME_NEVER;
	TOY(qp)->next = 0;
}

static void add_frame(struct qp *qp, uint8_t opcode, uint32_t psn, struct burst *burst)
{
	struct frame *frame = burst_frame(burst);
	uint8_t *bth = frame->data + qp->headers.bth;

	memcpy(frame->data, qp->headers.bytes, sizeof(qp->headers.bytes));
	store_be16(bth - UDP_BYTES, (uint16_t)(EPHEMERAL_PORTS | psn));
	bth[0] = opcode;
	store_be32(bth + 8, psn);
	frame->stored = qp->headers.bth + BTH_BYTES;
	frame->length = frame->stored + qp->headers.mtu + ICRC_BYTES;
	frame->trailer = 0;
	burst_commit(burst);
}

static bool toy_emit(struct qp *qp, struct burst *burst)
{
	struct toy_qp *toy = TOY(qp);

	while (has_frames(toy) && burst_has_room(burst))
		add_frame(qp, TOY_DATA, toy->next++, burst);
	if (!has_frames(toy))
		toy->timer = burst->at + TOY_TIMEOUT;
	return has_frames(toy);
}

static bool toy_emit_reply(struct qp *qp, enum reply reply G_GNUC_UNUSED, struct burst *burst)
{
	add_frame(qp, TOY_DONE, 0, burst);
	TOY(qp)->owes_done = false;
	return false;
}

static enum roce_verdict toy_parse(const struct frame *frame, const struct packet *packet,
                                   bool read_payload G_GNUC_UNUSED,
                                   const struct payload *payload G_GNUC_UNUSED,
                                   struct roce_packet *out)
{
	const uint8_t *bth = frame->data + packet->l4 + UDP_BYTES;

	*out = (struct roce_packet){
		.bth = bth, .time = frame->time, .opcode = bth[0], .psn = load_be32(bth + 8)};
	return bth[0] == TOY_DATA || bth[0] == TOY_DONE ? ROCE_SOUND : ROCE_MALFORMED;
}

static enum reception toy_receive(struct qp *qp, const struct frame *frame,
                                  const struct packet *packet, bool ahead_of_time)
{
	struct toy_qp *toy = TOY(qp);
	struct work *work = toy->work;
	struct roce_packet roce;

	if (toy_parse(frame, packet, false, NULL, &roce) != ROCE_SOUND)
		return RECEIVE_UNFIT;
	if (ahead_of_time)
		return RECEIVE_LATER;
	if (roce.opcode == TOY_DATA) {
		uint32_t before = toy->arrived;

		toy->arrived |= 1U << roce.psn;
		toy->owes_done |= toy->arrived == (1U << TOY_FRAMES) - 1 && toy->arrived != before;
	} else if (work) {
		toy_halt(qp);
		work->done(work, roce.time);
	}
	return RECEIVED;
}

static uint8_t toy_packet_kind(const uint8_t *bth)
{
	return bth[0] == TOY_DATA ? PACKET_MIDDLE : PACKET_ACK;
}

static const struct transport_ops toy_transport = {
	.overhead = {.data = BTH_BYTES + ICRC_BYTES},
	.qp_bytes = sizeof(struct toy_qp),
	.init = toy_init,
	.connect = toy_connect,
	.post = toy_post,
	.halt = toy_halt,
	.deadlines = toy_deadlines,
	.time_out = toy_time_out,
	.emit = toy_emit,
	.emit_reply = toy_emit_reply,
	.parse = toy_parse,
	.receive = toy_receive,
	.packet_kind = toy_packet_kind,
};

#define FRAME_TIME ((4096 + 82) * 20)

/* QP 0 is RC and idle, so that the port holds QPs of two sizes. QP 1 is the toy's. */
static void plug(struct cable *cable)
{
	cable_init(cable);
	cable_plug(cable, 1);
	cable->transport = &toy_transport;
	cable_add_qp(cable);
}

static time_ps time_work(struct cable *cable)
{
	struct job_done job;
	time_ps start = cable->now;

	cable_post(cable, cable->qps[1][0], &job, VERB_WRITE, TOY_FRAMES * 4096, 4096);
	cable_run(cable, TIME_NEVER);
	assert_int_equal(job.times, 1);
	return job.at - start;
}

static void is_sent_counted_and_answered(void **state G_GNUC_UNUSED)
{
	struct cable cable;

	plug(&cable);
	assert_int_equal(time_work(&cable), (TOY_FRAMES + 1) * FRAME_TIME + 2 * CABLE_DELAY);
	assert_int_equal(cable.counters[1][0].source.frames_tx, TOY_FRAMES);
	assert_int_equal(cable_counters(&cable, 1).priority[3].frames_rx, TOY_FRAMES);
	assert_int_equal(cable_counters(&cable, 1).priority[6].frames_tx, 1);
	assert_int_equal(transport_overhead(&toy_transport, false, true).data,
	                 14 + 20 + 8 + 12 + 4);
	cable_clear(&cable);
}

static void is_paced(void **state G_GNUC_UNUSED)
{
	struct cable cable;

	plug(&cable);
	nic_qp_limit(cable.qps[1][0], 100e9, 0);
	assert_int_equal(time_work(&cable),
	                 (4 * (TOY_FRAMES - 1) + 2) * FRAME_TIME + 2 * CABLE_DELAY);
	cable_clear(&cable);
}

static void is_impaired_and_times_out(void **state G_GNUC_UNUSED)
{
	struct impairment drop_fourth = {.kinds = PACKET_MIDDLE, .skip_count = 3, .count = 1};
	struct impairment_counters drops = {0};
	struct cable cable;

	plug(&cable);
	nic_qp_impair(cable.qps[1][0], &drop_fourth, true, &drops);
	assert_int_equal(time_work(&cable),
	                 (TOY_FRAMES + 4 + 1) * FRAME_TIME + TOY_TIMEOUT + 2 * CABLE_DELAY);
	assert_int_equal(drops.tx_drops, 1);
	cable_clear(&cable);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(is_sent_counted_and_answered),
		cmocka_unit_test(is_paced),
		cmocka_unit_test(is_impaired_and_times_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
