/* SPDX-License-Identifier: BSD-3-Clause */
/* The Reliable Connection, scenario by scenario and then under seeded abuse. */

#include "cable.h"
#include "nic/port_state.h"
#include "roce/rc/qp.h"

struct script {
	uint32_t lose_psn;
	uint8_t lose_opcode;
	unsigned losses;
	GArray *seen[2]; /* of struct sighting, by sender */
};

struct sighting {
	uint8_t opcode, syndrome;
	uint32_t psn, payload, msn;
	bool ack_request;
	time_ps time;
};

static bool follow_script(struct cable *cable, int from, struct frame *frame,
                          const struct roce_packet *packet)
{
	struct script *script = cable->context;
	uint32_t aeth = packet->flags & OP_AETH ? load_be32(packet->bth + BTH_BYTES) : 0;
	struct sighting sighting = {
		packet->opcode,  (uint8_t)(aeth >> 24), packet->psn, packet->payload_bytes,
		aeth & PSN_MASK, packet->ack_request,   frame->time};

	g_array_append_val(script->seen[from], sighting);
	if (!script->losses || packet->psn != script->lose_psn ||
	    packet->opcode != script->lose_opcode)
		return true;
	script->losses--;
	return false;
}

struct fixture {
	struct cable cable;
	struct script script;
	struct job_done job;
	struct rc_qp *requester, *responder;
};

static int set_up(void **state)
{
	struct fixture *f = *state = g_new0(struct fixture, 1);

	cable_init(&f->cable);
	f->cable.qp.mtu = 1024;
	f->cable.watch = follow_script;
	f->cable.context = &f->script;
	for (int side = 0; side < 2; side++)
		f->script.seen[side] = g_array_new(false, false, sizeof(struct sighting));
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	cable_clear(&f->cable);
	g_array_unref(f->script.seen[0]);
	g_array_unref(f->script.seen[1]);
	g_free(f);
	return 0;
}

static void plug(struct fixture *f)
{
	cable_plug(&f->cable, 1);
	f->requester = rc_qp(&f->cable.qps[0][0].slot->qp);
	f->responder = rc_qp(&f->cable.qps[0][1].slot->qp);
}

static void send_all(struct fixture *f, enum verb verb, uint64_t bytes, uint32_t message_bytes)
{
	if (!f->requester)
		plug(f);
	cable_post(&f->cable, f->cable.qps[0][0], &f->job, verb, bytes, message_bytes);
	cable_run(&f->cable, TIME_NEVER);
}

static void lose(struct fixture *f, uint8_t opcode, uint32_t psn, unsigned times)
{
	f->script.lose_opcode = opcode;
	f->script.lose_psn = psn;
	f->script.losses = times;
}

static const struct sighting *seen(const struct fixture *f, int side, unsigned index)
{
	assert_true(index < f->script.seen[side]->len);
	return &g_array_index(f->script.seen[side], struct sighting, index);
}

static void segments_and_wraps(void **state)
{
	static const uint8_t opcodes[] = {0x06, 0x07, 0x09, 0x0b};
	static const uint32_t payloads[] = {1024, 1024, 453, 7},
			      psns[] = {0xfffffe, 0xffffff, 0, 1};
	struct fixture *f = *state;

	f->cable.qp.local.first_psn = 0xfffffe;
	plug(f);
	f->responder->responder.messages = 0xffffff;
	send_all(f, VERB_WRITE_IMMEDIATE, 2508, 2501);
	assert_int_equal(f->script.seen[0]->len, 4);
	for (unsigned i = 0; i < 4; i++) {
		assert_int_equal(seen(f, 0, i)->opcode, opcodes[i]);
		assert_int_equal(seen(f, 0, i)->payload, payloads[i]);
		assert_int_equal(seen(f, 0, i)->psn, psns[i]);
		assert_int_equal(seen(f, 0, i)->ack_request, i >= 2);
	}
	assert_int_equal(seen(f, 1, 0)->psn, 0);
	assert_int_equal(seen(f, 1, 0)->msn, 0);
	assert_int_equal(seen(f, 1, 1)->msn, 1);
	assert_int_equal(f->job.times, 1);
}

static void asks_for_acks_at_the_interval(void **state)
{
	struct fixture *f = *state;

	f->cable.settings.roce.ack_request_interval = 5;
	send_all(f, VERB_SEND, 12 * 1024, 12 * 1024);
	for (unsigned i = 0; i < 12; i++)
		assert_int_equal(seen(f, 0, i)->ack_request, i == 4 || i == 9 || i == 11);
	assert_int_equal(f->requester->base.counters->source.ack_rx, 3);
}

static void goes_back_after_one_nak(void **state)
{
	struct fixture *f = *state;

	lose(f, OPCODE_WRITE_MIDDLE, 2, 1);
	send_all(f, VERB_WRITE, 6 * 1024, 6 * 1024);
	assert_int_equal(f->script.seen[1]->len, 2);
	assert_int_equal(seen(f, 1, 0)->syndrome, 0x60);
	assert_int_equal(seen(f, 1, 0)->psn, 2);
	assert_int_equal(seen(f, 0, 6)->psn, 2);
	assert_int_equal(seen(f, 0, 6)->opcode, OPCODE_WRITE_MIDDLE);
	assert_int_equal(compact_counters_read(f->requester->base.counters).source.frames_retx, 4);
	assert_int_equal(
		compact_counters_read(f->responder->base.counters).destination.reordered_rx, 3);
	assert_int_equal(f->job.times, 1);
}

static void times_out_when_the_ack_is_lost(void **state)
{
	struct fixture *f = *state;

	lose(f, OPCODE_ACKNOWLEDGE, 0, 1);
	send_all(f, VERB_SEND, 1024, 1024);
	/* The time-out, and then the frame's own 1024 + 82 bytes at 20 ps each. */
	assert_int_equal(seen(f, 0, 1)->time - seen(f, 0, 0)->time, 100 * PS_PER_US + 1106 * 20);
	assert_int_equal(
		compact_counters_read(f->responder->base.counters).destination.duplicate_rx, 1);
	assert_int_equal(f->responder->base.counters->destination.messages_received, 1);
	assert_int_equal(f->job.times, 1);
}

static void fails_at_the_retry_limit(void **state)
{
	struct fixture *f = *state;

	f->cable.settings.roce.retry_limit = 3;
	lose(f, OPCODE_SEND_ONLY, 0, 100);
	send_all(f, VERB_SEND, 8, 8);
	assert_int_equal(f->script.seen[0]->len, 1 + 3);
	assert_int_equal(f->requester->base.failure, QP_RETRIES_EXCEEDED);
	assert_int_equal(compact_counters_read(f->requester->base.counters).source.messages_failed,
	                 1);
	assert_int_equal(f->cable.failures, 1);
	assert_int_equal(f->job.times, 0);
}

static void waits_out_an_rnr_nak(void **state)
{
	struct fixture *f = *state;

	f->cable.settings.roce.rnr_retry_limit = 2;
	plug(f);
	f->responder->responder.receives = 1;
	send_all(f, VERB_SEND, 16, 8);
	/* Timer code 12 is 0.64 ms. */
	assert_int_equal(seen(f, 1, 1)->syndrome, 0x20 | 12);
	assert_in_range(seen(f, 0, 2)->time - seen(f, 1, 1)->time, 640 * PS_PER_US,
	                641 * PS_PER_US);
	assert_int_equal(compact_counters_read(f->requester->base.counters).source.nack_rnr_rx, 3);
	assert_int_equal(f->requester->base.counters->source.messages_sent, 1);
	assert_int_equal(f->requester->base.failure, QP_RNR_RETRIES_EXCEEDED);
}

static void reads_again_from_a_lost_response(void **state)
{
	struct fixture *f = *state;

	lose(f, OPCODE_RESPONSE_MIDDLE, 1, 1);
	send_all(f, VERB_READ, 4000, 4000);
	assert_int_equal(f->script.seen[0]->len, 2);
	assert_int_equal(seen(f, 0, 1)->psn, 1);
	assert_int_equal(seen(f, 1, 4)->opcode, OPCODE_RESPONSE_FIRST);
	assert_int_equal(seen(f, 1, 6)->payload, 4000 - 3 * 1024);
	assert_int_equal(f->job.times, 1);
}

static void refuses_a_wrong_key(void **state)
{
	struct fixture *f = *state;

	plug(f);
	f->requester->remote_key++;
	send_all(f, VERB_WRITE, 64, 64);
	assert_int_equal(seen(f, 1, 0)->syndrome, 0x62);
	assert_int_equal(f->requester->base.failure, QP_REMOTE_ACCESS_ERROR);
}

static void refuses_a_short_first_frame(void **state)
{
	struct fixture *f = *state;

	plug(f);
	f->responder->base.headers.mtu = 2048;
	send_all(f, VERB_WRITE, 4096, 4096);
	assert_int_equal(seen(f, 1, 0)->syndrome, 0x61);
	assert_int_equal(f->requester->base.failure, QP_REMOTE_INVALID_REQUEST);
}

/* A change to one frame of two WRITEs of three frames each, and the NAK that it must draw. */
static const struct forgery {
	uint32_t psn;
	unsigned offset; /* from the BTH */
	uint8_t value, syndrome;
	uint32_t refused_psn;
} forgeries[] = {
	{3, BTH_BYTES + 11, 0x77, 0x62, 3},   /* the remote key */
	{3, BTH_BYTES + 12, 0xff, 0x61, 3},   /* a length above 2^31 */
	{4, 1, 0x70, 0x61, 4},                /* padding, which leaves a Middle frame short */
	{4, 0, OPCODE_SEND_MIDDLE, 0x61, 4},  /* the opcode sequence */
	{2, 0, OPCODE_WRITE_MIDDLE, 0x61, 2}, /* a WRITE that goes on past its length */
	{3, BTH_BYTES + 14, 0x10, 0x61, 5},   /* one that ends 1,024 bytes short of it */
};

static const struct forgery *forgery;
static bool delays_first;

static bool forge(struct cable *cable, int from, struct frame *frame,
                  const struct roce_packet *packet)
{
	unsigned headers = frame->stored - ETHERNET_BYTES;

	if (from == 0 && packet->psn == forgery->psn) {
		frame->data[packet->bth - frame->data + forgery->offset] = forgery->value;
		frame->trailer = icrc_of_headers(frame->data + ETHERNET_BYTES, headers, 1024);
	}
	if (from == 1 || packet->psn || !delays_first)
		return follow_script(cable, from, frame, packet);
	cable_put(cable, 1, frame, 4 * CABLE_DELAY);
	return false;
}

static void refuses_early_frames_as_it_does_in_order(void **state)
{
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(forgeries); i++) {
		set_up(state);

		struct fixture *f = *state;

		forgery = &forgeries[i / 2];
		delays_first = i % 2;
		f->cable.settings.roce.rx_reordering = true;
		f->cable.watch = forge;
		send_all(f, VERB_WRITE, 6 * 1024, 3 * 1024);

		const struct sighting *nak = seen(f, 1, f->script.seen[1]->len - 1);

		assert_int_equal(cable_qp_counters(&f->cable, 1).destination.reordered_rx,
		                 delays_first ? 5 : 0);
		assert_int_equal(nak->syndrome, forgery->syndrome);
		assert_int_equal(nak->psn, forgery->refused_psn);
		assert_int_equal(nak->msn, forgery->refused_psn / 3);
		assert_int_equal(f->responder->base.failure, QP_INVALID_REQUEST);
		assert_int_equal(f->requester->base.failure, forgery->syndrome == 0x62
		                                                     ? QP_REMOTE_ACCESS_ERROR
		                                                     : QP_REMOTE_INVALID_REQUEST);
		tear_down(state);
	}
}

static unsigned damaged_byte;

/* Flip a bit of the frame that the script names, in its ICRC if the byte is not in its headers. */
static bool damage(struct cable *cable, int from, struct frame *frame,
                   const struct roce_packet *packet)
{
	if (follow_script(cable, from, frame, packet))
		return true;
	if (damaged_byte < frame->stored)
		frame->data[damaged_byte] ^= 4;
	else
		frame->trailer ^= 4;
	return true;
}

/* The second message is damaged, when the first has opened the receiver's short cuts. */
static void finds_damage_in_every_byte_that_is_protected(void **state)
{
	static const uint8_t opcodes[] = {OPCODE_WRITE_FIRST, OPCODE_WRITE_MIDDLE,
	                                  OPCODE_WRITE_LAST};

	for (unsigned i = 0; i < 3 * 71; i++) {
		set_up(state);

		struct fixture *f = *state;

		damaged_byte = i / 3;
		f->cable.watch = damage;
		lose(f, opcodes[i % 3], 3 + i % 3, 1);
		send_all(f, VERB_WRITE, 9 * 1024, 3 * 1024);

		/* The source MAC address, the UDP checksum, and the BTH's FECN and BECN byte. */
		bool is_harmless = (damaged_byte >= 6 && damaged_byte < 12) || damaged_byte == 40 ||
		                   damaged_byte == 41 || damaged_byte == 46;

		assert_int_equal(f->script.losses, 0);
		assert_int_equal(cable_qp_counters(&f->cable, 1).destination.nack_tx, !is_harmless);
		assert_int_equal(f->job.times, 1);
		tear_down(state);
	}
}

static void keeps_a_whole_window_of_early_frames(void **state)
{
	struct fixture *f = *state;

	f->cable.settings.roce.rx_reordering = true;
	lose(f, OPCODE_WRITE_FIRST, 0, 1);
	send_all(f, VERB_WRITE, 1024 * 1024, 1024 * 1024);
	assert_int_equal(cable_qp_counters(&f->cable, 1).destination.reordered_rx, 1023);
	assert_int_equal(seen(f, 1, 0)->psn, 1023);
	assert_int_equal(cable_qp_counters(&f->cable, 1).destination.nack_tx, 0);
	assert_int_equal(f->job.times, 1);
}

#define JOBS 12

struct side_of_trial {
	struct job_done sent[JOBS], received[JOBS];
	uint64_t messages;
	bool has_pieces; /* of READs, each of which the responder takes for a message */
};

static void post_trial(struct cable *cable, int side, struct side_of_trial *trial)
{
	bool reads_in_pieces = cc_needs_acks(cable->settings.roce.cc.algorithm);

	for (int i = 0; i < JOBS; i++) {
		uint32_t message =
			1 + (uint32_t)(random_next(&cable->random) % (40 * cable->qp.mtu) >>
		                       random_next(&cable->random) % 8);
		uint64_t bytes = random_next(&cable->random) % (3 * message);

		cable_post(cable, cable->qps[0][side], &trial->sent[i],
		           (enum verb)(random_next(&cable->random) % VERB_COUNT), bytes, message);
		trial->received[i] = (struct job_done){
			{.bytes = bytes, .message_bytes = message, .done = note_done}, 0, 0};
		assert_false(nic_qp_expect(cable->qps[0][!side], &trial->received[i].work));
		trial->has_pieces |= reads_in_pieces && trial->sent[i].work.verb == VERB_READ;
		trial->messages += bytes ? (bytes + message - 1) / message : 1;
	}
}

static void check_trial(const struct cable *cable, int side, const struct side_of_trial *trial)
{
	const struct qp *requester = &cable->qps[0][side].slot->qp,
			*responder = &cable->qps[0][!side].slot->qp;
	uint64_t taken = responder->counters->destination.messages_received;

	for (int i = 0; i < JOBS; i++) {
		const struct job_done *sent = &trial->sent[i], *received = &trial->received[i];

		assert_in_range(sent->times, !cable->failures, 1);
		assert_in_range(received->times, sent->times, 1);
		if (!sent->times)
			continue;
		assert_true(received->at < sent->at);
		assert_true(!i || (sent[-1].times && sent[-1].at <= sent->at &&
		                   received[-1].at <= received->at));
	}
	assert_true(requester->failure == QP_HEALTHY || requester->failure == QP_RETRIES_EXCEEDED);
	assert_true(trial->has_pieces || taken <= trial->messages);
	if (cable->failures)
		return;
	assert_int_equal(requester->counters->source.messages_sent, trial->messages);
	assert_true(taken >= trial->messages);
}

/* Whether both QPs survived. */
static bool run_trial(uint64_t seed)
{
	static const char *const algorithms[] = {"none",   "dcqcn", "swift", "dctcp",
	                                         "timely", "hpcc",  "none"};
	struct side_of_trial trials[2] = {0};
	struct cable cable;

	cable_init(&cable);
	cable.random = random_stream(seed, 0);
	assert_true(cc_choose(algorithms[seed % G_N_ELEMENTS(algorithms)], &cable.settings.roce.cc,
	                      NULL));
	cable.settings.roce.cc.base_rtt = 2 * CABLE_DELAY;
	cable.settings.roce.rx_reordering = random_next(&cable.random) % 2;
	cable.settings.roce.ack_request_interval = (uint32_t)(random_next(&cable.random) % 33);
	cable.settings.roce.retry_limit = seed % 10 ? 254 : 2;
	cable.qp.mtu = 256U << random_next(&cable.random) % 3;
	cable.qp.local.first_psn = PSN_MASK - (uint32_t)(random_next(&cable.random) % 200);
	cable.qp.remote.first_psn = (uint32_t)random_next(&cable.random) & PSN_MASK;
	cable_plug(&cable, 1);
	cable.loss = 0.15 * random_unit(&cable.random) * (double)(seed % 3);
	cable.duplication = 0.1 * random_unit(&cable.random);
	cable.reordering = 0.2 * random_unit(&cable.random);
	for (int side = 0; side < 2; side++)
		post_trial(&cable, side, &trials[side]);
	cable_run(&cable, TIME_NEVER);
	for (int side = 0; side < 2; side++)
		check_trial(&cable, side, &trials[side]);

	bool survived = !cable.failures;

	cable_clear(&cable);
	return survived;
}

static void completes_once_and_in_order_or_fails(void **state G_GNUC_UNUSED)
{
	unsigned failed = 0;

	for (uint64_t seed = 1; seed <= 400; seed++) {
		bool survived = run_trial(seed);

		/* Only the trials with two retries may fail. */
		assert_true(survived || seed % 10 == 0);
		failed += !survived;
	}
	assert_true(failed > 0);
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(segments_and_wraps),
		SCRIPTED(asks_for_acks_at_the_interval),
		SCRIPTED(goes_back_after_one_nak),
		SCRIPTED(times_out_when_the_ack_is_lost),
		SCRIPTED(fails_at_the_retry_limit),
		SCRIPTED(waits_out_an_rnr_nak),
		SCRIPTED(reads_again_from_a_lost_response),
		SCRIPTED(refuses_a_wrong_key),
		SCRIPTED(refuses_a_short_first_frame),
		cmocka_unit_test(refuses_early_frames_as_it_does_in_order),
		cmocka_unit_test(finds_damage_in_every_byte_that_is_protected),
		SCRIPTED(keeps_a_whole_window_of_early_frames),
		cmocka_unit_test(completes_once_and_in_order_or_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
