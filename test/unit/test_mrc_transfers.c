/* SPDX-License-Identifier: BSD-3-Clause */
/* Two ends of MRC against each other: under seeded abuse, and for long enough that counts wrap. */

#include "mrc_rig.h"

#define SEEDS 400
#define JOBS 3

/* One direction: its works, and the frames that they are to be cut into. */
static struct direction {
	struct job_done sent[JOBS], received[JOBS];
	uint32_t first_psn;
	GArray *frames;       /* of struct mrc_write, by PSN */
	GByteArray *has_come; /* likewise */
	uint64_t messages, frames_before_job[JOBS + 1];
} directions[2];

static struct random choices;
static double trims, marks, loss;
static uint16_t dead_port;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)(random_next(&choices) % limit);
}

static void check_frame(struct direction *direction, const struct fields *fields)
{
	uint32_t index = (fields->head.psn - direction->first_psn) & PSN_MASK;

	assert_true(index < direction->frames->len);

	const struct mrc_write *expected =
		&g_array_index(direction->frames, struct mrc_write, index);

	assert_int_equal(fields->write.address, expected->address);
	assert_int_equal(fields->write.payload_bytes, expected->payload_bytes);
	assert_int_equal(fields->write.message_bytes, expected->message_bytes);
	assert_int_equal(fields->write.msn, expected->msn);
}

static bool abuse(int from, struct frame *frame, const struct fields *fields)
{
	bool is_data = mrc_opcode_is_write(fields->head.opcode);
	struct direction *direction = &directions[from];

	if (is_data)
		check_frame(direction, fields);
	if (random_unit(&choices) < loss || fields->head.entropy.source_port == dead_port)
		return false;
	if (is_data && random_unit(&choices) < marks)
		ip_set_traffic_class(frame->data + ETHERNET_BYTES, DATA_CLASS | ECN_CE);
	if (is_data && random_unit(&choices) < trims)
		trim_frame(frame, MIN(frame->stored, 82), below(2) ? TRIMMED_DSCP : LAST_HOP_DSCP,
		           below(2));
	else if (is_data)
		direction->has_come->data[(fields->head.psn - direction->first_psn) & PSN_MASK] = 1;
	return true;
}

/* At either end, a work is done only after all its frames and all before them have crossed. */
static void check_done(struct work *work, time_ps now)
{
	const struct direction *direction = &directions[work->id / JOBS];

	assert_null(memchr(direction->has_come->data, 0,
	                   direction->frames_before_job[work->id % JOBS + 1]));
	note_done(work, now);
}

static void plan_frames(struct direction *direction, const struct work *work, uint64_t address)
{
	uint64_t left = work->bytes;

	do {
		uint32_t bytes = (uint32_t)MIN(left, work->message_bytes), offset = 0;

		direction->messages++;
		do {
			struct mrc_write frame = {.address = address + offset,
			                          .message_bytes = bytes,
			                          .payload_bytes = MIN(MTU, bytes - offset),
			                          .msn = (uint16_t)direction->messages};

			g_array_append_val(direction->frames, frame);
			g_byte_array_append(direction->has_come, (uint8_t[]){0}, 1);
		} while ((offset += MTU) < bytes);
		left -= bytes;
	} while (left);
}

static void post_job(int from, unsigned job)
{
	struct direction *direction = &directions[from];
	const struct work work = {.bytes = below(8) ? below(200000) : 0,
	                          .message_bytes = 500 + below(1000U << below(9)),
	                          .verb = below(2) ? VERB_WRITE : VERB_WRITE_IMMEDIATE,
	                          .id = from * JOBS + job,
	                          .done = check_done};

	plan_frames(direction, &work, from == REQUESTER ? REMOTE_ADDRESS : 0);
	direction->frames_before_job[job + 1] = direction->frames->len;
	direction->sent[job].work = direction->received[job].work = work;
	assert_false(nic_qp_expect(rig_qp(!from), &direction->received[job].work));
	nic_qp_post(rig_qp(from), &direction->sent[job].work, rig.cable.now);
}

static void choose_settings(uint64_t seed)
{
	static const char *const algorithms[] = {"nscc", "none", "nscc", "dcqcn", "dctcp"};
	struct roce_settings *roce = &rig.cable.settings.roce;

	choices = random_stream(seed, 0);
	assert_true(cc_choose(algorithms[seed % G_N_ELEMENTS(algorithms)], &roce->cc, NULL));
	roce->cc.base_rtt = roce->idle_rtt = (1 + below(3)) * US;
	roce->exponential_retries = MRC_RETRY_FOREVER;
	roce->retransmit_timeout = (below(4) ? 30 : 2) * US;
	roce->ack_request_interval = below(2) * 32;
	rig.mrc.paths = below(4);
	rig.mrc.evs = 1U << below(9);
	rig.mrc.psn_range = 128U << below(3);
	rig.mrc.sack_bytes = 1024U << below(9);
	rig.mrc.max_immediates = 1U << below(6);
	rig.mrc.infer_loss = below(4);
	rig.mrc.timestamps = below(2);
	if (below(2))
		rig_use_ipv6();
	rig.cable.qp.local.first_psn = PSN_MASK - below(300);
	rig.cable.qp.remote.first_psn = below(PSN_MASK);
	rig.cable.random = random_stream(seed, 1);
	rig.cable.duplication = below(3) * 0.02;
	rig.cable.reordering = below(3) * 0.2;
	loss = below(4) ? below(3) * 0.02 : 0.2;
	trims = below(3) * 0.1;
	marks = below(3) * 0.1;
	dead_port = rig.mrc.evs > 1 && below(2) ? 50000 : 0;
	rig.fate = abuse;
}

static void check_direction(uint64_t seed, int from)
{
	struct direction *direction = &directions[from];
	struct qp_source_counters source = cable_qp_counters(&rig.cable, from).source;
	struct qp_destination_counters destination =
		cable_qp_counters(&rig.cable, !from).destination;

	for (unsigned job = 0; job < JOBS; job++) {
		if (direction->sent[job].times != 1 || direction->received[job].times != 1)
			fail_msg("seed %u: side %d's work %u is not done", (unsigned)seed, from,
			         job);
		assert_true(direction->received[job].at < direction->sent[job].at);
		assert_true(!job || direction->sent[job - 1].at <= direction->sent[job].at);
	}
	assert_int_equal(source.messages_sent, direction->messages);
	assert_int_equal(destination.messages_received, direction->messages);
	assert_int_equal(source.frames_tx - source.frames_retx, direction->frames->len);
	assert_int_equal(destination.frames_rx - destination.duplicate_rx, direction->frames->len);
	for (int reason = 0; reason < DROP_REASON_COUNT; reason++)
		assert_int_equal(rig_drops(!from, reason),
		                 reason == DROP_TRIMMED ? destination.trimmed_rx : 0);
	g_array_unref(direction->frames);
	g_byte_array_unref(direction->has_come);
}

static void every_byte_is_placed_once_whatever_the_cable_does(void **state G_GNUC_UNUSED)
{
	uint64_t inferred = 0, nacks = 0, timeouts = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		rig_renew();
		choose_settings(seed);
		rig_plug();
		for (int from = 0; from < 2; from++)
			directions[from] = (struct direction){
				.first_psn =
					(from ? rig.cable.qp.remote : rig.cable.qp.local).first_psn,
				.frames = g_array_new(false, false, sizeof(struct mrc_write)),
				.has_come = g_byte_array_new()};
		for (unsigned job = 0; job < 2 * JOBS; job++) {
			post_job((int)job % 2, job / 2);
			rig_wait(below(10) * US);
		}
		rig_wait(100000 * PS_PER_MS);
		for (int from = 0; from < 2; from++) {
			check_direction(seed, from);
			assert_int_equal(nic_port_deadline(rig.cable.ports[from]), TIME_NEVER);
		}
		inferred += rig_source().losses_inferred;
		nacks += rig_source().nack_rx;
		timeouts += rig_source().timeouts;
	}
	assert_true(inferred > SEEDS && nacks > SEEDS && timeouts > SEEDS);
}

static void transfer(enum verb verb, uint64_t bytes, uint32_t message_bytes)
{
	rig.cable.watch = NULL;
	rig_plug();
	rig_post(verb, bytes, message_bytes);
	cable_run(&rig.cable, TIME_NEVER);
	assert_int_equal(rig.job.times, 1);
	assert_int_equal(rig_drops(REQUESTER, DROP_BAD_SACK), 0);
	assert_int_equal(rig_source().frames_retx, 0);
}

/* 7.4.5. The cable holds frames back by up to one idle round trip. */
static void bounded_reordering_draws_no_retransmission(void **state G_GNUC_UNUSED)
{
	for (uint64_t seed = 0; seed < 12; seed++) {
		rig_renew();
		rig.cable.random = random_stream(seed, 0);
		rig.cable.reordering = 0.02 * (double)(1 + seed * 4);
		rig.cable.qp.mtu = seed % 2 ? 4096 : 1024;
		transfer(VERB_WRITE, 4 << 20, 4 << 20);
		assert_true(rig_destination().reordered_rx > 100);
	}
}

static bool lose_one_frame(int from, struct frame *frame G_GNUC_UNUSED, const struct fields *fields)
{
	return from == RESPONDER || fields->head.psn != 10 ||
	       fields->head.flags & BTH_RETRANSMITTED;
}

/* With more than 64 frames to a SACK, the bitmaps fall behind the frames that have arrived. */
static void one_loss_draws_one_retransmission(void **state G_GNUC_UNUSED)
{
	for (uint32_t sack_bytes = MTU; sack_bytes <= 256 * MTU; sack_bytes *= 2) {
		rig_renew();
		rig.mrc.sack_bytes = sack_bytes;
		rig.fate = lose_one_frame;
		rig_plug();
		rig_post(VERB_WRITE, 2 << 20, 2 << 20);
		cable_run(&rig.cable, TIME_NEVER);
		assert_int_equal(rig.job.times, 1);
		assert_int_equal(rig_source().frames_retx, 1);
		assert_int_equal(rig_source().timeouts, 0);
	}
}

/* The SACK's 24 bits of 256 bytes wrap at 4 GiB, and the window depends on them. */
static void the_count_of_received_bytes_wraps(void **state G_GNUC_UNUSED)
{
	const uint64_t bytes = UINT64_C(9) << 29;
	struct cc_choice *cc = &rig.cable.settings.roce.cc;

	assert_true(cc_choose("nscc", cc, NULL));
	cc->base_rtt = 8 * US;
	rig.cable.qp.mtu = 13824;
	rig.mrc.sack_bytes = 65536;
	transfer(VERB_WRITE, bytes, 1 << 30);
	assert_true(rig.job.at < bytes * 20 * 101 / 100);
}

static void the_counts_of_messages_wrap(void **state G_GNUC_UNUSED)
{
	transfer(VERB_WRITE_IMMEDIATE, 70000, 1);
	assert_int_equal(rig_destination().messages_received, 70000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(every_byte_is_placed_once_whatever_the_cable_does),
		RIG_TEST(bounded_reordering_draws_no_retransmission),
		RIG_TEST(one_loss_draws_one_retransmission),
		RIG_TEST(the_count_of_received_bytes_wraps),
		RIG_TEST(the_counts_of_messages_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
