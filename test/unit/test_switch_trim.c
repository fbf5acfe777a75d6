/* SPDX-License-Identifier: BSD-3-Clause */
/* Trimming in a lone switch, all of whose ports are last hops. */

#include "switch_rig.h"
#include "wire/feedback.h"

#define LOSSY 1
#define SIZE 128
#define LAST_HOP_DSCP 46
#define LAST_HOP_PRIORITY (LAST_HOP_DSCP / 8)
#define END (100 * PS_PER_US)

/* The frames wait at port 0 until this is over. */
#define HELD_UNTIL (50 * PS_PER_US)

static struct rig *held_rig(const char *settings)
{
	struct rig *rig = rig_new(settings);

	switch_hold(rig->sw, 0, HELD_UNTIL);
	return rig;
}

static unsigned count_of_length(struct rig *rig, unsigned length)
{
	const struct frame *frames;
	unsigned count = switch_output(rig->sw, 0, &frames), found = 0;

	for (unsigned i = 0; i < count; i++)
		found += frames[i].length == length;
	return found;
}

static void a_queue_takes_whole_frames_up_to_the_depth(G_GNUC_UNUSED void **state)
{
	static const struct {
		const char *settings;
		unsigned priority, whole;
	} cases[] = {
		{"{'trim': {'at_bytes': 5000}}", LOSSY, 5},
		{"{'trim': {'at_bytes': 5001}}", LOSSY, 6},
		{"{'trim': {'at_bytes': 10000, 'at_gbps': 800}}", LOSSY, 5},
		{"{'trim': {'at_bytes': 5000, 'last_hop_at_bytes': 7000}}", LOSSY, 7},
		{"{'trim': {'at_bytes': 5000, 'dscps': [0, 8]}}", LOSSY, 5},
		{"{'trim': {'at_bytes': 5000, 'dscps': [9]}}", LOSSY, 20},
		{"{'trim': {'at_bytes': 5000}}", LOSSLESS, 20},
		/* A tenth of what is unused: 5000 <= 5200, but 6000 > 5100. */
		{"{'trim': true, 'buffer_bytes': 56000, 'queue_alpha': 0.1}", LOSSY, 5},
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct rig *rig = held_rig(cases[i].settings);
		unsigned trimmed = 20 - cases[i].whole;

		rig_burst(rig, 1, 0, cases[i].priority, 20, START);
		rig_run(rig, HELD_UNTIL);
		assert_int_equal(rig->ports[0].trimmed, trimmed);
		assert_int_equal(rig->ports[0].trimmed_sent, 0);
		assert_int_equal(rig->sw->ports[0].queues[LAST_HOP_PRIORITY].bytes,
		                 trimmed * (SIZE + FCS_BYTES));
		rig_run(rig, END);
		assert_int_equal(count_of_length(rig, FRAME_BYTES - FCS_BYTES), cases[i].whole);
		assert_int_equal(count_of_length(rig, SIZE), trimmed);
		assert_int_equal(rig->ports[0].trimmed_sent, trimmed);
		assert_int_equal(rig->ports[0].drops, 0);
		assert_int_equal(rig->sw->used[0] + rig->sw->used[1], 0);
		rig_free(rig);
	}
}

static void only_frames_longer_than_the_size_are_trimmed(G_GNUC_UNUSED void **state)
{
	for (unsigned length = SIZE; length <= SIZE + 1; length++) {
		struct rig *rig = held_rig("{'trim': {'at_bytes': 1}}");

		for (unsigned from = 1; from < PORTS; from++) {
			struct frame frame =
				rig_data(rig, from, 0, LOSSY, length + FCS_BYTES, START);

			switch_receive(rig->sw, from, &frame, 1);
		}
		rig_run(rig, END);
		assert_int_equal(rig->ports[0].trimmed, length > SIZE ? 2 : 0);
		rig_free(rig);
	}
}

static void trimmed_frames_that_find_no_place_are_dropped_once(G_GNUC_UNUSED void **state)
{
	/* Beside one whole frame, 11 trimmed ones fit: 11 * 132 <= 4000 - 1000 - 10 * 132. */
	struct rig *rig = held_rig(
		"{'trim': {'at_bytes': 1, 'rewrite_length': false}, 'buffer_bytes': 4000}");

	rig_burst(rig, 1, 0, LOSSY, 30, START);
	rig_run(rig, END);
	assert_int_equal(rig->ports[0].trimmed, 29);
	assert_int_equal(rig->ports[0].trimmed_sent, 11);
	assert_int_equal(rig->ports[0].trimmed_dropped, 18);
	assert_int_equal(rig->ports[0].drops_buffer_full, 18);
	assert_int_equal(rig->ports[0].drops, 18);
	assert_int_equal(rig->dropped_qp, 0x42);
	assert_int_equal(rig_discard(rig, 0), 12);
	rig_free(rig);
}

static void a_link_that_fails_drops_the_trimmed_frames_that_wait(G_GNUC_UNUSED void **state)
{
	struct rig *rig = held_rig("{'trim': {'at_bytes': 2000}}");

	rig_burst(rig, 1, 0, LOSSY, 10, START);
	rig_run(rig, HELD_UNTIL);
	switch_set_down(rig->sw, 0, true, HELD_UNTIL);
	rig_run(rig, END);
	assert_int_equal(rig->ports[0].trimmed_dropped, 8);
	assert_int_equal(rig->ports[0].trimmed_sent, 0);
	assert_int_equal(rig->ports[0].drops, 10);
	rig_free(rig);
}

static void trimmed_frames_overtake_in_a_strict_queue(G_GNUC_UNUSED void **state)
{
	struct rig *rig = held_rig("{'trim': {'at_bytes': 3000, 'priority': 6}}");
	const struct frame *frames;

	rig_burst(rig, 1, 0, LOSSY, 10, START);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 0, &frames), 10);
	for (unsigned i = 0; i < 10; i++)
		assert_int_equal(frames[i].length, i < 7 ? SIZE : FRAME_BYTES - FCS_BYTES);
	rig_free(rig);
}

/* Wherever the cut falls: in the headers, the payload, the ICRC or the feedback trailer. */
static void check_cut(unsigned size, unsigned feedback_bytes)
{
	enum {
		END_OF_PACKET = 110,
		TOS = 15,
		IP_LENGTH = 16,
		CHECKSUM = 24
	};
	g_autofree char *settings =
		g_strdup_printf("{'trim': {'at_bytes': 1, 'dscps': [8], 'size_bytes': %u}}", size);
	struct rig *rig = held_rig(settings);
	struct frame blocker = rig_data(rig, 1, 0, LOSSY, FRAME_BYTES, START);
	struct frame frame = rig_data(rig, 2, 0, LOSSY, END_OF_PACKET + FCS_BYTES, START + 1);
	uint8_t pattern[FRAME_HEAD_BYTES], whole[FRAME_HEAD_BYTES];
	const struct frame *frames;

	for (unsigned i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(i + 100);
	rig->sw->own_common->pattern = pattern;
	ip_set_traffic_class(blocker.data + ETHERNET_BYTES, 9 << 2);
	frame.trailer = 0xa1b2c3d4;
	frame_expand_over(&frame, pattern, whole);
	if (feedback_bytes) {
		feedback_begin(feedback_append(&frame, END_OF_PACKET, feedback_bytes, pattern), 0,
		               7);
		feedback_begin(whole + END_OF_PACKET, 0, 7);
	}
	switch_receive(rig->sw, 1, &blocker, 1);
	switch_receive(rig->sw, 2, &frame, 1);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 0, &frames), 2);

	const struct frame *trimmed = &frames[frames[0].length != size];

	assert_int_equal(trimmed->length, size);
	assert_int_equal(trimmed->stored, size);
	assert_int_equal(internet_checksum(trimmed->data + ETHERNET_BYTES, IPV4_BYTES, 0), 0);
	whole[TOS] = LAST_HOP_DSCP << 2 | ECN_ECT0;
	store_be16(whole + IP_LENGTH, MIN(size, END_OF_PACKET) - ETHERNET_BYTES);
	memcpy(whole + CHECKSUM, trimmed->data + CHECKSUM, 2);
	assert_memory_equal(trimmed->data, whole, size);
	rig_free(rig);
}

static void a_trimmed_frame_is_the_start_of_the_original(G_GNUC_UNUSED void **state)
{
	for (unsigned size = 64; size < 110; size++)
		check_cut(size, 0);
	for (unsigned size = 64; size < 110 + FEEDBACK_BYTES(0); size++)
		check_cut(size, FEEDBACK_BYTES(0));
}

/* The frame claims its old length. It is for the gateway, and has another queued behind it. */
static void a_frame_trimmed_elsewhere_is_routed_and_marked(G_GNUC_UNUSED void **state)
{
	struct rig *rig = held_rig("{'trim': true, 'ecn': {'kmin_bytes': 0, 'kmax_bytes': 0}}");
	const struct frame *frames;

	for (unsigned dscp = 45; dscp <= 48; dscp++) {
		struct frame frame = rig_data(rig, 1, 0, LOSSY, FRAME_BYTES, START + dscp);

		memcpy(frame.data, &fabric_mac, sizeof(fabric_mac));
		ip_set_traffic_class(frame.data + ETHERNET_BYTES, (uint8_t)(dscp << 2 | ECN_ECT0));
		frame.length = frame.stored = SIZE;
		switch_receive(rig->sw, 1, &frame, 1);
	}
	rig_run(rig, END);
	assert_int_equal(rig->sw->ports[1].drops[DROP_MALFORMED], 2);
	assert_int_equal(switch_output(rig->sw, 0, &frames), 2);

	const uint8_t *ip = frames[0].data + ETHERNET_BYTES;

	assert_int_equal(ip[1], LAST_HOP_DSCP << 2 | ECN_CE);
	assert_int_equal(ip[8], DEFAULT_HOP_LIMIT - 1);
	assert_int_equal(internet_checksum(ip, IPV4_BYTES, 0), 0);
	assert_int_equal(rig->ports[0].trimmed, 0);
	rig_free(rig);
}

/* The incast lasts 31 us, which is less than one turn of a go-back-N sender. */
static void mrc_senders_are_trimmed_alike_at_every_moment(G_GNUC_UNUSED void **state)
{
	enum {
		FRAMES = 1500,
		MRC_WRITE_MIDDLE = 0xc7
	};
	struct rig *rig = rig_new("{'trim': {'at_bytes': 20000}}");
	unsigned whole[PORTS] = {0};
	const struct frame *frames;

	for (unsigned i = 0; i < FRAMES; i++) {
		for (unsigned from = 1; from < PORTS; from++) {
			struct frame frame =
				rig_data(rig, from, 0, LOSSY, FRAME_BYTES, START + i * FRAME_PS);

			frame.data[ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES] = MRC_WRITE_MIDDLE;
			switch_receive(rig->sw, from, &frame, 1);
		}
	}
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 0, &frames), 3 * FRAMES);
	for (unsigned i = 0; i < 3 * FRAMES; i++)
		whole[frames[i].trailer] += frames[i].length > SIZE;
	/* In units of the line, w + (3 - w) * 152 / 1020 = 1: each has 0.217 of its frames whole.
	 */
	for (unsigned from = 1; from < PORTS; from++)
		assert_in_range(whole[from], 0.18 * FRAMES, 0.26 * FRAMES);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_queue_takes_whole_frames_up_to_the_depth),
		cmocka_unit_test(only_frames_longer_than_the_size_are_trimmed),
		cmocka_unit_test(trimmed_frames_that_find_no_place_are_dropped_once),
		cmocka_unit_test(a_link_that_fails_drops_the_trimmed_frames_that_wait),
		cmocka_unit_test(trimmed_frames_overtake_in_a_strict_queue),
		cmocka_unit_test(a_trimmed_frame_is_the_start_of_the_original),
		cmocka_unit_test(a_frame_trimmed_elsewhere_is_routed_and_marked),
		cmocka_unit_test(mrc_senders_are_trimmed_alike_at_every_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
