/* SPDX-License-Identifier: BSD-3-Clause */
/* READs: how many are outstanding, what counts as sent again, and congestion control. */

#include "cable.h"

#define MTU 1024
#define MESSAGE (64 * MTU)
#define MAX_FRAMES 2048

static struct cable cable;
static struct job_done job;

static struct wire {
	uint32_t ends[MAX_FRAMES]; /* of the requests, by their first PSN */
	bool answered[MAX_FRAMES];
	uint64_t repeated_responses;
	uint64_t most_frames, most_messages; /* asked for, and not yet at the reader */
	bool marks;
} wire;

static void note_request(const struct roce_packet *packet)
{
	const struct compact_counters *reader = &cable.counters[0][0];
	uint32_t end = packet->psn + load_be32(packet->bth + BTH_BYTES + 12) / MTU;

	/* A responder serves a repeated request from what it kept of the first. */
	assert_true(!wire.ends[packet->psn] || wire.ends[packet->psn] == end);
	for (uint32_t psn = packet->psn; psn < end; psn++)
		wire.ends[psn] = end;
	if (cable.loss > 0)
		return;
	wire.most_frames = MAX(wire.most_frames, end - reader->destination.frames_rx);
	wire.most_messages =
		MAX(wire.most_messages, end * MTU / MESSAGE - reader->source.messages_sent);
}

static void mark(struct frame *frame)
{
	uint8_t *ip = frame->data + ETHERNET_BYTES;

	ip[1] |= ECN_CE;
	store_be16(ip + 10, 0);
	store_be16(ip + 10, internet_checksum(ip, IPV4_BYTES, 0));
}

static bool watch(struct cable *watched G_GNUC_UNUSED, int from G_GNUC_UNUSED, struct frame *frame,
                  const struct roce_packet *packet)
{
	if (packet->flags & OP_READ)
		note_request(packet);
	if (!(packet->flags & OP_RESPONSE))
		return true;
	wire.repeated_responses += wire.answered[packet->psn];
	wire.answered[packet->psn] = true;
	if (wire.marks)
		mark(frame);
	return true;
}

static int set_up(void **state G_GNUC_UNUSED)
{
	wire = (struct wire){0};
	cable_init(&cable);
	cable.qp.mtu = MTU;
	cable.watch = watch;
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	cable_clear(&cable);
	return 0;
}

/* Returns the time that it took. */
static time_ps read_messages(unsigned count)
{
	if (!cable.qp_count)
		cable_plug(&cable, 1);

	time_ps start = cable.now;

	cable_post(&cable, cable.qps[0][0], &job, VERB_READ, count * MESSAGE, MESSAGE);
	cable_run(&cable, TIME_NEVER);
	return job.at - start;
}

static enum qp_failure failure_at(int side)
{
	return nic_qp_status(cable.qps[0][side]).failure;
}

static void no_more_are_outstanding_than_the_peer_serves(void **state)
{
	static const uint8_t granted[] = {1, 3, 16, 128}, most[] = {1, 3, 16, 16};

	for (size_t i = 0; i < G_N_ELEMENTS(granted); i++) {
		set_up(state);
		cable.qp.remote.terms =
			(struct qp_terms){.stated = true, .reads_served = granted[i]};
		cable.qp.local.terms = (struct qp_terms){.stated = true, .reads_issued = most[i]};
		read_messages(20);
		assert_int_equal(job.times, 1);
		assert_int_equal(wire.most_messages, most[i]);
		tear_down(state);
	}
}

static void none_is_sent_to_a_peer_that_serves_none(void **state G_GNUC_UNUSED)
{
	cable.qp.remote.terms.stated = true;
	read_messages(1);
	assert_int_equal(failure_at(0), QP_READS_NOT_GRANTED);
	assert_int_equal(cable.failures, 1);
	assert_int_equal(cable.counters[0][0].source.frames_tx, 0);
}

static void one_more_than_agreed_is_refused(void **state G_GNUC_UNUSED)
{
	cable.qp.local.terms = (struct qp_terms){.stated = true, .reads_issued = 2};
	read_messages(3);
	assert_int_equal(cable.counters[0][1].destination.messages_received, 2);
	assert_int_equal(failure_at(1), QP_TOO_MANY_READS);
	assert_int_equal(failure_at(0), QP_REMOTE_INVALID_REQUEST);
}

static void only_responses_that_went_before_count_as_sent_again(void **state)
{
	static const char *const algorithms[] = {"none", "dctcp", "swift"};

	for (uint64_t seed = 0; seed < 30; seed++) {
		uint8_t depth = (uint8_t)(16 - seed % 16);

		set_up(state);
		assert_true(cc_choose(algorithms[seed % 3], &cable.settings.roce.cc, NULL));
		cable.settings.roce.retry_limit = 254;
		cable.qp.local.terms = cable.qp.remote.terms = (struct qp_terms){
			.stated = true, .reads_served = depth, .reads_issued = depth};
		cable.random = random_stream(seed, 0);
		cable_plug(&cable, 1);
		cable.loss = 0.03;
		read_messages(24);

		struct qp_source_counters responder = cable_qp_counters(&cable, 1).source;

		assert_int_equal(job.times, 1);
		assert_true(wire.repeated_responses > 0);
		assert_int_equal(responder.frames_retx, wire.repeated_responses);
		assert_int_equal(responder.frames_tx - responder.frames_retx, 24 * MESSAGE / MTU);
		tear_down(state);
	}
}

static void set_window(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED)
{
	qp->window_bytes = 16 * MTU;
}

static void set_rate(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED)
{
	qp->rate_bps = 10e9;
}

static void set_rate_on_ack(struct rocemu_cc_qp *qp, uint64_t now,
                            const struct rocemu_cc_ack *ack G_GNUC_UNUSED)
{
	set_rate(qp, now);
}

static void use(const struct rocemu_cc *algorithm)
{
	cable.settings.roce.cc =
		(struct cc_choice){.algorithm = algorithm, .sends_cnps = algorithm->on_cnp};
}

static void a_window_bounds_the_responses(void **state G_GNUC_UNUSED)
{
	static const struct rocemu_cc algorithm = {.on_start = set_window};

	use(&algorithm);
	read_messages(4);
	assert_int_equal(wire.most_frames, 16);
	assert_int_equal(cable.counters[0][0].source.messages_sent, 4);
	assert_int_equal(cable.counters[0][0].destination.frames_rx, 4 * MESSAGE / MTU);
}

/*
 * 32 messages take 1.81 ms at 10 Gb/s. One or two go at line rate before the first answer, and the
 * last piece does too.
 */
static void assert_slowed_by(const struct rocemu_cc *algorithm)
{
	time_ps each = (time_ps)(MESSAGE / MTU) * (MTU + 82) * 800;

	use(algorithm);
	wire.marks = true;
	assert_in_range(read_messages(32), 30 * each, 32 * each);
	assert_int_equal(job.times, 1);
}

static void a_rate_that_follows_acks_spaces_the_requests(void **state G_GNUC_UNUSED)
{
	static const struct rocemu_cc algorithm = {.on_ack = set_rate_on_ack};

	assert_slowed_by(&algorithm);
}

static void a_rate_that_follows_cnps_spaces_the_responses(void **state G_GNUC_UNUSED)
{
	static const struct rocemu_cc algorithm = {.on_cnp = set_rate};

	assert_slowed_by(&algorithm);
	assert_true(cable.counters[0][1].source.cnp_rx > 0);
	assert_int_equal(cable.counters[0][0].source.frames_tx, 32);
}

/* Every frame is marked, so the window falls to one frame, and each then takes a round trip. */
static void dctcp_hears_the_marks_at_the_reader(void **state G_GNUC_UNUSED)
{
	assert_true(cc_choose("dctcp", &cable.settings.roce.cc, NULL));
	assert_true(cc_set_param(&cable.settings.roce.cc, "initial_window_us", 0.5, NULL));
	wire.marks = true;
	assert_true(read_messages(4) > 100 * 2 * CABLE_DELAY);
	assert_int_equal(cable.counters[0][0].destination.ecn_ce_rx, 4 * MESSAGE / MTU);
	assert_int_equal(cable.counters[0][0].destination.cnp_tx, 0);
}

static void a_window_at_the_responder_is_refused(void **state G_GNUC_UNUSED)
{
	static const struct rocemu_cc algorithm = {.on_cnp = set_window};

	use(&algorithm);
	wire.marks = true;
	read_messages(4);
	assert_int_equal(failure_at(1), QP_READS_NOT_SLOWED);
}

#define WIRED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_more_are_outstanding_than_the_peer_serves),
		WIRED(none_is_sent_to_a_peer_that_serves_none),
		WIRED(one_more_than_agreed_is_refused),
		cmocka_unit_test(only_responses_that_went_before_count_as_sent_again),
		WIRED(a_window_bounds_the_responses),
		WIRED(a_rate_that_follows_acks_spaces_the_requests),
		WIRED(a_rate_that_follows_cnps_spaces_the_responses),
		WIRED(dctcp_hears_the_marks_at_the_reader),
		WIRED(a_window_at_the_responder_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
