/* SPDX-License-Identifier: BSD-3-Clause */
/* The feedback trailer, and what a QP makes of it. */

#include "cable.h"
#include "wire/feedback.h"

#define MTU 4096
#define FRAMES 100

struct heard {
	unsigned acks, marks, first_frames, words_astray;
	uint64_t bytes, first_rtt, first_echo_rtt;
	unsigned cnps, port_frames;
};

static struct heard heard;

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED,
                   const struct rocemu_cc_ack *ack)
{
	uint64_t *acked = qp->state;

	if (!heard.acks++) {
		heard.first_rtt = ack->rtt;
		heard.first_echo_rtt = ack->echo_rtt;
	}
	heard.marks += ack->marked_frames;
	*acked += ack->acked_frames;
	heard.words_astray += !ack->has_feedback || ack->receiver_word != *acked;
}

static void on_cnp(struct rocemu_cc_qp *qp G_GNUC_UNUSED, uint64_t now G_GNUC_UNUSED)
{
	heard.cnps++;
}

/* Its word is the count of the QP's frames, and it answers the end of a message with a CNP. */
static void on_receive(struct rocemu_cc_receiver *receiver, uint64_t now G_GNUC_UNUSED,
                       const struct rocemu_cc_frame *frame)
{
	uint32_t *frames = receiver->state, *port_frames = receiver->port_state;

	assert_int_equal(((uintptr_t)frames | (uintptr_t)port_frames) % 16, 0);
	heard.first_frames += !*frames;
	heard.bytes += frame->payload_bytes;
	heard.port_frames = ++*port_frames;
	receiver->word = ++*frames;
	receiver->send_cnp = frame->ends_message;
}

static const struct rocemu_cc listener = {.version = 2,
                                          .name = "listener",
                                          .state_size = sizeof(uint64_t),
                                          .on_ack = on_ack,
                                          .on_cnp = on_cnp,
                                          .receiver_state_size = sizeof(uint32_t),
                                          .port_state_size = sizeof(uint32_t),
                                          .on_receive = on_receive};

static void prepare(struct cable *cable)
{
	heard = (struct heard){0};
	cable_init(cable);
	assert_true(cc_choose_algorithm(&listener, &cable->settings.roce.cc, NULL));
	cable->settings.roce.ack_request_interval = 1;
}

static void transfer(struct cable *cable, unsigned qp, enum verb verb, uint32_t message_frames)
{
	struct job_done job;

	cable_post(cable, cable->qps[qp][0], &job, verb, (uint64_t)FRAMES * MTU,
	           message_frames * MTU);
	cable_run(cable, TIME_NEVER);
	assert_int_equal(job.times, 1);
}

static void round_trips_count_the_trailers(void **state G_GNUC_UNUSED)
{
	/* 20 ps a byte. A WRITE First and an ACK take 4,194 and 86 bytes, and 16 more each. */
	const uint64_t rtt = 2 * CABLE_DELAY + UINT64_C(20) * (86 + 16);
	const uint64_t echo_rtt = rtt + UINT64_C(20) * (4194 + 16);
	struct cable cable;

	prepare(&cable);
	cable_plug(&cable, 1);
	transfer(&cable, 0, VERB_WRITE, FRAMES);
	assert_int_equal(heard.acks, FRAMES);
	assert_int_equal(heard.first_rtt, rtt);
	assert_in_range(heard.first_echo_rtt, echo_rtt - PS_PER_NS, echo_rtt + PS_PER_NS);
	assert_int_equal(cable.counters[0][0].source.bytes_tx, FRAMES * (4158 + 16) + 16);
	cable_clear(&cable);
}

static bool mark_data_and_lose_acks(struct cable *cable G_GNUC_UNUSED, int from G_GNUC_UNUSED,
                                    struct frame *frame, const struct roce_packet *packet)
{
	if (packet->payload_bytes && packet->psn % 4 == 0)
		ip_set_traffic_class(frame->data + ETHERNET_BYTES,
		                     frame->data[ETHERNET_BYTES + 1] | ECN_CE);
	return packet->opcode != OPCODE_ACKNOWLEDGE || packet->psn % 3 == 0;
}

static void every_mark_is_echoed_once_though_acks_are_lost(void **state G_GNUC_UNUSED)
{
	static const enum verb verbs[] = {VERB_WRITE, VERB_SEND, VERB_READ};

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		struct cable cable;

		prepare(&cable);
		cable.watch = mark_data_and_lose_acks;
		cable_plug(&cable, 1);
		transfer(&cable, 0, verbs[i], FRAMES);
		assert_int_equal(heard.marks, FRAMES / 4);
		assert_int_equal(heard.words_astray, 0);
		cable_clear(&cable);
	}
}

static void a_receiver_has_state_for_each_qp_and_for_the_port(void **state G_GNUC_UNUSED)
{
	struct cable cable;

	prepare(&cable);
	cable_plug(&cable, 2);
	transfer(&cable, 0, VERB_WRITE, 10);
	transfer(&cable, 1, VERB_WRITE, 10);
	/* The third QP takes the first one's slot, and must find none of its state there. */
	for (int side = 0; side < 2; side++)
		nic_qp_end(cable.qps[0][side]);
	cable_add_qp(&cable);
	assert_ptr_equal(cable.qps[2][1].slot, cable.qps[0][1].slot);
	transfer(&cable, 2, VERB_WRITE, 10);
	assert_int_equal(heard.first_frames, 3);
	assert_int_equal(heard.port_frames, 3 * FRAMES);
	assert_int_equal(heard.bytes, 3 * FRAMES * MTU);
	assert_int_equal(heard.cnps, 3 * FRAMES / 10);
	assert_int_equal(heard.words_astray, 0);
	cable_clear(&cable);
}

struct damage {
	enum feedback_offset at;
	uint8_t value, opcode;
	bool done;
};

static bool damage_one(struct cable *cable, int from G_GNUC_UNUSED, struct frame *frame,
                       const struct roce_packet *packet)
{
	struct damage *damage = cable->context;

	if (!damage->done && packet->opcode == damage->opcode) {
		frame->data[frame->stored - FEEDBACK_BYTES(5) + damage->at] = damage->value;
		damage->done = true;
	}
	return true;
}

static void an_unsound_trailer_is_a_named_drop(void **state G_GNUC_UNUSED)
{
	/* An unknown kind; more room than there is or may be; more hops than room; no speed. */
	static const struct damage damages[] = {{FEEDBACK_KIND, .value = 3},
	                                        {FEEDBACK_HOP_COUNTS, .value = 0x60},
	                                        {FEEDBACK_HOP_COUNTS, .value = 0xf0},
	                                        {FEEDBACK_HOP_COUNTS, .value = 0x56},
	                                        {FEEDBACK_HOP_COUNTS, .value = 0x51}};

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(damages); i++) {
		struct damage damage = damages[i / 2];
		int receiver = i % 2;
		struct cable cable;

		damage.opcode = receiver ? OPCODE_WRITE_MIDDLE : OPCODE_ACKNOWLEDGE;
		prepare(&cable);
		assert_true(cc_choose("hpcc", &cable.settings.roce.cc, NULL));
		cable.settings.roce.cc.base_rtt = 2 * CABLE_DELAY;
		cable.watch = damage_one;
		cable.context = &damage;
		cable_plug(&cable, 1);
		transfer(&cable, 0, VERB_WRITE, FRAMES);
		assert_int_equal(cable_counters(&cable, receiver).drops[DROP_BAD_FEEDBACK], 1);
		assert_int_equal(cable_counters(&cable, !receiver).drops[DROP_BAD_FEEDBACK], 0);
		cable_clear(&cable);
	}
}

static void hops_keep_twelve_bits_and_the_last_place_is_reused(void **state G_GNUC_UNUSED)
{
	static const double exact_gbps[] = {0.001, 1, 2.5, 10, 25, 40, 100, 400, 800, 1600};
	uint8_t trailer[FEEDBACK_BYTES(2)];

	feedback_begin(trailer, 2, 0);
	feedback_add_hop(trailer, &(struct feedback_hop){1e9, UINT64_MAX, 7, 8}, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(exact_gbps); i++) {
		uint64_t queue = UINT64_C(4095) << i | ((1U << i) - 1);

		feedback_add_hop(trailer, &(struct feedback_hop){exact_gbps[i] * 1e9, queue, 0, 0},
		                 1);
		assert_int_equal(feedback_hop_count(trailer), 2);
		assert_int_equal(feedback_hop_at(trailer, 1).speed_bps, exact_gbps[i] * 1e9);
		assert_int_equal(feedback_hop_at(trailer, 1).queue_bytes, UINT64_C(4095) << i);
	}
	assert_int_equal(feedback_hop_at(trailer, 0).queue_bytes, UINT64_C(4095) << 15);
	assert_int_equal(feedback_hop_at(trailer, 0).time_ns, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(round_trips_count_the_trailers),
		cmocka_unit_test(every_mark_is_echoed_once_though_acks_are_lost),
		cmocka_unit_test(a_receiver_has_state_for_each_qp_and_for_the_port),
		cmocka_unit_test(an_unsound_trailer_is_a_named_drop),
		cmocka_unit_test(hops_keep_twelve_bits_and_the_last_place_is_reused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
