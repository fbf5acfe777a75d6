/* SPDX-License-Identifier: BSD-3-Clause */
/* MRC's responder (MRC 1.0, 6.3 and 7.5), with the test as its requester. */

#include "mrc_rig.h"

#define PORT 0xc123
#define LABEL 0x4567
#define TIMESTAMP 0x789a

/* A full frame. Unless it is an Only, its message is a whole number of them. */
static struct fields data(uint32_t psn, uint8_t opcode, uint8_t flags)
{
	bool is_only = opcode == MRC_WRITE_ONLY || opcode == MRC_WRITE_ONLY_IMMEDIATE;

	return (struct fields){{{PORT, LABEL}, psn, DEFAULT_PKEY, DATA_CLASS, opcode, flags},
	                       .write = {.address = REMOTE_ADDRESS,
	                                 .key = REMOTE_KEY,
	                                 .message_bytes = is_only ? MTU : 8192 * MTU,
	                                 .payload_bytes = MTU,
	                                 .timestamp = TIMESTAMP}};
}

static void give(struct fields fields)
{
	rig_deliver(RESPONDER, rig_build(REQUESTER, &fields));
}

static void give_middle(uint32_t psn, uint8_t flags)
{
	give(data(psn, MRC_WRITE_MIDDLE, flags));
}

static struct fields probe(uint16_t id)
{
	return (struct fields){{{PORT, LABEL}, 0, DEFAULT_PKEY, DATA_CLASS, MRC_PROBE, 0},
	                       .probe = {id, 0x11, 0x22, TIMESTAMP}};
}

static struct mrc_sack take_sack(void)
{
	return rig_take(RESPONDER, MRC_SACK).sack;
}

static struct mrc_sack ask(void)
{
	give(probe(1));
	return take_sack();
}

static void assert_acked(uint32_t psn, uint32_t messages)
{
	struct fields ack = rig_take(RESPONDER, MRC_ACKNOWLEDGE);

	assert_int_equal(ack.head.psn, psn & PSN_MASK);
	assert_int_equal(ack.aeth, 0x1f000000 | messages);
}

static void await_message(struct job_done *job, void (*done)(struct work *work, time_ps now))
{
	*job = (struct job_done){.work = {.bytes = 1, .message_bytes = 1, .done = done}};
	assert_false(nic_qp_expect(rig_qp(RESPONDER), &job->work));
}

/* Three messages in five frames, across the wrap of the PSN, in each of their 120 orders. */
static void messages_complete_in_order_however_frames_come(void **state G_GNUC_UNUSED)
{
	static const uint8_t opcodes[] = {MRC_WRITE_FIRST, MRC_WRITE_LAST, MRC_WRITE_ONLY_IMMEDIATE,
	                                  MRC_WRITE_FIRST, MRC_WRITE_LAST_IMMEDIATE};
	static const unsigned ends[] = {2, 3, 5};
	const uint32_t first = PSN_MASK - 1;

	for (unsigned order = 0; order < 120; order++) {
		unsigned left[] = {0, 1, 2, 3, 4}, arrived = 0;
		struct job_done jobs[3];

		rig_renew();
		rig.cable.qp.local.first_psn = first;
		rig_plug();
		for (int i = 0; i < 3; i++)
			await_message(&jobs[i], note_done);
		for (unsigned count = 5, digits = order; count; digits /= count--) {
			unsigned index = left[digits % count];

			left[digits % count] = left[count - 1];
			give(data(first + index, opcodes[index], 0));
			arrived |= 1U << index;

			unsigned in_order = (unsigned)__builtin_ctz(~arrived), messages = 0;

			for (int i = 0; i < 3; i++) {
				assert_int_equal(jobs[i].times, in_order >= ends[i]);
				messages += jobs[i].times;
			}
			if (rig_untaken(RESPONDER))
				assert_acked(first + in_order - 1, messages);

			struct mrc_sack sack = ask();

			assert_int_equal(sack.cumulative_psn, (first + in_order - 1) & PSN_MASK);
			assert_int_equal(sack.bitmap, arrived >> in_order << 1 | 1);
			assert_int_equal(sack.out_of_order,
			                 __builtin_popcount(arrived >> in_order));
		}
		assert_int_equal(rig_destination().messages_received, 3);
		assert_int_equal(ask().received_units, (5 * NOMINAL_BYTES + 2 * 4 + 255) / 256);
	}
}

/* A count that began again at 0 would look to the sender like a leap of 1.4 GiB. */
static void a_qp_that_opens_again_keeps_its_count_of_bytes(void **state G_GNUC_UNUSED)
{
	const uint64_t whole = 300000;
	const struct work received = {
		.bytes = whole * 9001 + 10, .message_bytes = 9001, .verb = VERB_WRITE_IMMEDIATE};
	/* A frame has 84 bytes of headers. A message also has its pad and 4 of immediate data. */
	const uint64_t nominal = whole * (3 * 84 + 9001 + 3 + 4) + (84 + 10 + 2 + 4);

	rig.cable.qp.mtu = 4096;
	rig.cable.qp.received = &received;
	rig_plug();
	assert_int_equal(ask().received_units, (nominal + 255) / 256);
}

static void bytes_draw_a_sack_and_a_short_frame_counts_as_1024(void **state G_GNUC_UNUSED)
{
	for (uint32_t mtu = 256; mtu <= 4096; mtu *= 4) {
		unsigned interval = 16384 / MAX(mtu, 1024);

		rig_renew();
		rig.cable.qp.mtu = mtu;
		rig_plug();
		for (uint32_t psn = 0; psn < 3 * interval; psn++) {
			struct fields fields = data(psn, MRC_WRITE_MIDDLE, 0);

			fields.write.payload_bytes = mtu;
			give(fields);
			if ((psn + 1) % interval == 0)
				assert_int_equal(take_sack().received_units,
				                 ((psn + 1) * (mtu + 84) + 255) / 256);
			assert_silent(RESPONDER);
		}
	}
}

static void any_sack_restarts_the_count_of_bytes(void **state G_GNUC_UNUSED)
{
	rig.mrc.sack_bytes = 3 * MTU;
	rig_plug();
	give_middle(0, 0);
	give_middle(1, 0);
	ask();
	give_middle(2, 0);
	give_middle(3, 0);
	assert_silent(RESPONDER);
	give_middle(4, 0);
	assert_int_equal(take_sack().cumulative_psn, 4);
}

static void a_request_a_mark_or_a_retransmission_draws_a_sack(void **state G_GNUC_UNUSED)
{
	struct fields marked = data(1, MRC_WRITE_MIDDLE, BTH_HAS_TSETH);

	rig_plug();
	give_middle(0, BTH_ASKS_ACK);

	struct fields reply = rig_take(RESPONDER, MRC_SACK);

	assert_int_equal(reply.head.traffic_class, CONTROL_CLASS);
	assert_int_equal(reply.head.flags, 0);
	assert_int_equal(reply.sack.advice, 0);
	assert_int_equal(reply.sack.echo.entropy, (uint32_t)PORT << 16);
	assert_int_equal(reply.sack.echo.timestamp, 0);
	assert_acked(0, 0);

	marked.head.traffic_class |= ECN_CE;
	give(marked);
	reply = rig_take(RESPONDER, MRC_SACK);
	assert_int_equal(reply.sack.advice, 1);
	assert_int_equal(reply.sack.echo.timestamp, TIMESTAMP);

	give_middle(5, BTH_RETRANSMITTED);
	reply = rig_take(RESPONDER, MRC_SACK);
	assert_int_equal(reply.head.flags, 0x20);
	assert_int_equal(reply.head.psn, 1);
	assert_int_equal(reply.sack.trigger_offset, 4);
	assert_silent(RESPONDER);
}

static void an_early_request_is_answered_again_when_the_holes_fill(void **state G_GNUC_UNUSED)
{
	rig_plug();
	give_middle(2, BTH_ASKS_ACK);
	assert_int_equal(take_sack().cumulative_psn, PSN_MASK);
	give_middle(9, 0);
	give_middle(0, 0);
	assert_silent(RESPONDER);
	give_middle(1, 0);
	assert_int_equal(take_sack().cumulative_psn, 2);
	assert_acked(2, 0);
	give_middle(3, 0);
	assert_silent(RESPONDER);
}

static void waiting_sacks_keep_every_mark_and_probe(void **state G_GNUC_UNUSED)
{
	rig_plug();
	for (uint16_t i = 0; i < 40; i++) {
		struct fields fields = i % 2 ? probe(0xff00 + i) : data(i, MRC_WRITE_MIDDLE, 0);

		fields.head.traffic_class |= i % 2 ? 0 : ECN_CE;
		fields.head.entropy.source_port = PORT + i;
		rig_offer(RESPONDER, rig_build(REQUESTER, &fields));
	}
	rig_wait(US);
	for (uint16_t i = 0; i < 40; i++) {
		struct mrc_sack sack = take_sack();

		assert_int_equal(sack.echo.entropy >> 16, PORT + i);
		assert_int_equal(sack.answers_probe, i % 2);
		assert_int_equal(sack.advice, !(i % 2));
		assert_int_equal((uint16_t)sack.trigger_offset, i % 2 ? 0xff00 + i : i);
	}
	assert_silent(RESPONDER);
}

/* 7.5.2.2. Its example needs a mark above 673, and a highest PSN beyond 673 + 64. */
static void bitmaps_walk_as_in_the_specification(void **state G_GNUC_UNUSED)
{
	static const uint32_t arrivals[] = {673, 704, 705, 680};

	rig.cable.qp.local.first_psn = 406;
	rig.mrc.sack_bytes = 4 * MTU;
	rig_plug();
	give_middle(800, 0);
	give_middle(470, 0);
	for (int offset = 0; offset <= 256; offset += 64) {
		struct mrc_sack sack = ask();

		assert_int_equal(sack.bitmap_offset, offset);
		assert_int_equal(sack.bitmap, offset == 0 ? 1 : offset == 64 ? 2 : 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(arrivals); i++)
		give_middle(arrivals[i], 0);

	struct mrc_sack sack = take_sack();

	assert_int_equal(sack.cumulative_psn, 405);
	assert_int_equal(sack.bitmap_offset, 268);
	assert_int_equal(sack.trigger_offset, 680 - 405);
	assert_int_equal(sack.bitmap, 1 | 1 << 7 | UINT64_C(3) << 31);
	assert_int_equal(sack.out_of_order, 6);
	/* The walk ends 64 short of the highest PSN, and stays there. */
	assert_int_equal(ask().bitmap_offset, 800 - 64 - 405);
	assert_int_equal(ask().bitmap_offset, 800 - 64 - 405);
}

static void duplicates_are_answered_and_not_placed(void **state G_GNUC_UNUSED)
{
	rig_plug();
	give(data(0, MRC_WRITE_ONLY, BTH_ASKS_ACK));
	give(data(2, MRC_WRITE_ONLY, 0));
	rig_forget(RESPONDER);

	give(data(2, MRC_WRITE_ONLY, 0));
	assert_int_equal(take_sack().out_of_order, 1);
	give(data(0, MRC_WRITE_ONLY, BTH_ASKS_ACK));
	assert_int_equal(take_sack().received_units, (2 * NOMINAL_BYTES + 255) / 256);
	assert_acked(0, 1);
	/* 6.3.1: so is a PSN up to 2^23 behind. */
	give_middle(2 - (1U << 23), 0);
	assert_true(take_sack().trigger_offset < 0);
	give(data(1, MRC_WRITE_ONLY, 0));
	assert_acked(2, 3);
	assert_int_equal(rig_destination().duplicate_rx, 3);
}

static void a_frame_beyond_the_range_is_dropped_or_refused(void **state G_GNUC_UNUSED)
{
	for (int nacks = 0; nacks < 2; nacks++) {
		rig_renew();
		rig.mrc.psn_range = 128;
		rig.mrc.beyond_range = nacks ? BEYOND_RANGE_NACK : BEYOND_RANGE_DROP;
		rig_plug();
		give_middle(128, BTH_ASKS_ACK);
		if (nacks) {
			struct mrc_nack nack = rig_take(RESPONDER, MRC_NACK).nack;

			assert_int_equal(nack.reason, 0x0b);
			assert_int_equal(nack.psn, 128);
		}
		assert_silent(RESPONDER);
		assert_int_equal(rig_drops(RESPONDER, DROP_REORDER_WINDOW), 1);
		give_middle(127, 0);
		assert_int_equal(ask().out_of_order, 1);
		give_middle(0, 0);
		give_middle(128, 0);
		assert_int_equal(ask().out_of_order, 2);
	}
}

static void a_full_range_is_held_again_and_again(void **state G_GNUC_UNUSED)
{
	for (uint32_t range = 128; range <= 4096; range = range == 384 ? 4096 : range + 128) {
		uint32_t first = PSN_MASK - 200;

		rig_renew();
		rig.mrc.psn_range = range;
		rig.cable.qp.local.first_psn = first;
		rig_plug();
		for (uint32_t round = 1; round <= 3; round++, first += range) {
			for (uint32_t ahead = range - 1; ahead; ahead--)
				give(data(first + ahead, MRC_WRITE_ONLY, 0));
			rig_forget(RESPONDER);
			assert_int_equal(ask().out_of_order, range - 1);
			give(data(first, MRC_WRITE_ONLY, 0));
			assert_acked(first + range - 1, round * range);
		}
		assert_int_equal(rig_destination().duplicate_rx, 0);
	}
}

static void give_trimmed(struct fields fields, unsigned bytes, unsigned dscp, bool rewrites_length)
{
	struct frame frame = rig_build(REQUESTER, &fields);

	trim_frame(&frame, bytes, dscp, rewrites_length);
	rig_deliver(RESPONDER, frame);
}

static void a_trimmed_frame_draws_a_nack_and_is_not_placed(void **state G_GNUC_UNUSED)
{
	for (unsigned kind = 0; kind < 64; kind++) {
		bool v6 = kind & 1, tagged = kind & 2, rewrites = kind & 4, timed = kind & 8;
		bool last_hop = kind & 16, shortest = kind & 32;
		unsigned bth_end = 54 + 20 * v6 + 4 * tagged;
		uint8_t flags = BTH_ASKS_ACK | (timed ? BTH_HAS_TSETH : BTH_RETRANSMITTED);

		rig_renew();
		if (v6)
			rig_use_ipv6();
		for (int side = 0; tagged && side < 2; side++)
			rig.cable.nics[side].vlan = (struct vlan_tag){ETHER_VLAN, 100};
		rig_plug();
		give_trimmed(data(0, MRC_WRITE_ONLY, flags), shortest ? bth_end + 8 * timed : 127,
		             last_hop ? LAST_HOP_DSCP : TRIMMED_DSCP, rewrites);

		struct fields reply = rig_take(RESPONDER, MRC_NACK);

		assert_int_equal(reply.head.flags, flags & BTH_RETRANSMITTED);
		assert_int_equal(reply.nack.reason, last_hop ? 2 : 1);
		assert_int_equal(reply.nack.psn, 0);
		assert_int_equal(reply.nack.trimmed_udp_bytes, MTU + 44 + 4 * timed);
		assert_int_equal(reply.nack.echo.entropy, (uint32_t)PORT << 16 | (v6 ? LABEL : 0));
		assert_int_equal(reply.nack.echo.timestamp, timed ? TIMESTAMP : 0);
		assert_int_equal(rig_drops(RESPONDER, DROP_TRIMMED), 1);
		assert_int_equal(rig_destination().trimmed_rx, 1);
		assert_int_equal(ask().received_units, 0);
		assert_int_equal(rig_destination().messages_received, 0);
	}
}

static void the_dscp_alone_says_that_a_frame_was_trimmed(void **state G_GNUC_UNUSED)
{
	rig.cable.settings.roce.last_hop_dscp = TRIMMED_DSCP;
	rig_plug();
	give_trimmed(data(0, MRC_WRITE_ONLY, 0), 2 * MTU, TRIMMED_DSCP, true);
	assert_int_equal(rig_take(RESPONDER, MRC_NACK).nack.reason, 1);
	give_trimmed(data(0, MRC_WRITE_ONLY, 0), 128, DATA_CLASS >> 2, true);
	give_trimmed(data(0, MRC_WRITE_ONLY, 0), 128, DATA_CLASS >> 2, false);
	assert_silent(RESPONDER);
	assert_int_equal(rig_drops(RESPONDER, DROP_MALFORMED), 2);
}

static void a_frame_trimmed_within_its_tseth_echoes_no_time(void **state G_GNUC_UNUSED)
{
	rig_plug();
	give_trimmed(data(0, MRC_WRITE_ONLY, BTH_HAS_TSETH), 61, TRIMMED_DSCP, true);
	assert_int_equal(rig_take(RESPONDER, MRC_NACK).nack.echo.timestamp, 0);
}

static void unfit_trimmed_frames_are_a_named_drop(void **state G_GNUC_UNUSED)
{
	/* A word at an offset: three impossible UDP lengths, another version, another P_Key. */
	static const uint16_t changes[][2] = {
		{38, 1070}, {38, 40}, {38, 92}, {42, 0xca01}, {44, 1}};
	struct fields fields = data(0, MRC_WRITE_ONLY, 0);

	rig_plug();
	give_trimmed(fields, 53, TRIMMED_DSCP, true);
	give_trimmed(fields, 42, TRIMMED_DSCP, false);
	for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
		struct frame frame = rig_build(REQUESTER, &fields);

		trim_frame(&frame, 128, TRIMMED_DSCP, true);
		store_be16(frame.data + changes[i][0], changes[i][1]);
		rig_deliver(RESPONDER, frame);
	}
	assert_int_equal(rig_drops(RESPONDER, DROP_BAD_TRIM), 2 + G_N_ELEMENTS(changes));
	assert_silent(RESPONDER);
}

static bool note_udp_port(int from G_GNUC_UNUSED, struct frame *frame,
                          const struct fields *fields G_GNUC_UNUSED)
{
	*(uint16_t *)rig.cable.context = load_be16(frame->data + ETHERNET_BYTES + IPV6_BYTES + 2);
	return false;
}

static void settings_choose_the_other_readings(void **state G_GNUC_UNUSED)
{
	static uint16_t udp_port;

	rig_use_ipv6();
	rig.mrc.entropy_order = ENTROPY_FLOW_LABEL_FIRST;
	rig.mrc.context_order = CONTEXT_RESPONDER_FIRST;
	rig.mrc.control_pkey = 0x7abc;
	rig.mrc.udp_port = 4971;
	rig.fate = note_udp_port;
	rig.cable.context = &udp_port;
	rig_plug();
	give(probe(1));

	struct fields reply = rig_take(RESPONDER, MRC_SACK);

	assert_int_equal(reply.sack.echo.entropy, LABEL << 16 | PORT);
	assert_int_equal(reply.sack.echo.source_context, 0x22);
	assert_int_equal(reply.sack.echo.destination_context, 0x11);
	assert_int_equal(reply.head.pkey, 0x7abc);
	assert_int_equal(udp_port, 4971);
}

static void assert_refused(struct fields fields, uint8_t syndrome, enum qp_failure failure)
{
	rig_renew();
	rig_plug();
	give(fields);
	assert_int_equal(rig_take(RESPONDER, MRC_ACKNOWLEDGE).aeth >> 24, syndrome);
	assert_int_equal(nic_qp_status(rig_qp(RESPONDER)).failure, failure);

	give(data(0, MRC_WRITE_ONLY, BTH_ASKS_ACK));
	give(probe(1));
	give_trimmed(data(1, MRC_WRITE_ONLY, 0), 128, TRIMMED_DSCP, true);
	assert_silent(RESPONDER);
	assert_int_equal(rig_destination().messages_received, 0);
}

/* Table 6-14. */
static void a_wrong_length_or_key_fails_the_qp(void **state G_GNUC_UNUSED)
{
	static const uint32_t lengths[][3] = {
		/* The opcode, the message and the payload. */
		{MRC_WRITE_ONLY, 100, 104},          {MRC_WRITE_ONLY, MTU + 4, MTU + 4},
		{MRC_WRITE_FIRST, 2 * MTU, MTU - 4}, {MRC_WRITE_FIRST, MTU, MTU},
		{MRC_WRITE_MIDDLE, 9000, MTU + 4},   {MRC_WRITE_MIDDLE, (1U << 31) + 1, MTU},
		{MRC_WRITE_LAST, 2 * MTU, 0},        {MRC_WRITE_LAST, MTU + 8, 12},
	};
	struct fields fields = data(3, MRC_WRITE_MIDDLE, 0);

	fields.write.key++;
	assert_refused(fields, 0x62, QP_INVALID_REQUEST);
	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		fields = data(i % 2, (uint8_t)lengths[i][0], 0);
		fields.write.message_bytes = lengths[i][1];
		fields.write.payload_bytes = lengths[i][2];
		assert_refused(fields, 0x61, QP_INVALID_REQUEST);
	}
}

static void an_empty_message_needs_no_key(void **state G_GNUC_UNUSED)
{
	struct fields fields = data(0, MRC_WRITE_ONLY_IMMEDIATE, 0);

	fields.write = (struct mrc_write){0};
	rig_plug();
	give(fields);
	assert_acked(0, 1);
}

static struct fields other_request(uint8_t opcode)
{
	return (struct fields){.head = data(0, opcode, 0).head};
}

static void requests_that_mrc_lacks_fail_the_qp(void **state G_GNUC_UNUSED)
{
	/* SEND First, SEND Only, READ, the atomics, and one that is reserved. */
	static const uint8_t opcodes[] = {0xc0, 0xc4, 0xcc, 0xd3, 0xd4, 0xdf};

	for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++)
		assert_refused(other_request(opcodes[i]), 0x61, QP_UNSUPPORTED_REQUEST);
}

/* IBA 9.6.1: these are dropped before the opcode is looked at. */
static void frames_of_rc_or_of_another_partition_are_dropped(void **state G_GNUC_UNUSED)
{
	struct fields foreign = other_request(0xc4);

	foreign.head.pkey = 0x8001;
	rig_plug();
	give(data(0, OPCODE_WRITE_ONLY, BTH_ASKS_ACK));
	give(foreign);
	assert_silent(RESPONDER);
	assert_int_equal(rig_drops(RESPONDER, DROP_MALFORMED), 2);
	assert_false(nic_qp_status(rig_qp(RESPONDER)).halted);
}

static void end_responder(struct work *work, time_ps now)
{
	note_done(work, now);
	nic_qp_end(rig_qp(RESPONDER));
}

static void a_completion_may_end_the_qp(void **state G_GNUC_UNUSED)
{
	struct job_done first, second;

	rig_plug();
	await_message(&first, end_responder);
	await_message(&second, note_done);
	give(data(1, MRC_WRITE_ONLY, 0));
	give(data(0, MRC_WRITE_ONLY, BTH_ASKS_ACK));
	assert_int_equal(first.times, 1);
	assert_int_equal(second.times, 0);
	assert_silent(RESPONDER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(messages_complete_in_order_however_frames_come),
		RIG_TEST(a_qp_that_opens_again_keeps_its_count_of_bytes),
		RIG_TEST(bytes_draw_a_sack_and_a_short_frame_counts_as_1024),
		RIG_TEST(any_sack_restarts_the_count_of_bytes),
		RIG_TEST(a_request_a_mark_or_a_retransmission_draws_a_sack),
		RIG_TEST(an_early_request_is_answered_again_when_the_holes_fill),
		RIG_TEST(waiting_sacks_keep_every_mark_and_probe),
		RIG_TEST(bitmaps_walk_as_in_the_specification),
		RIG_TEST(duplicates_are_answered_and_not_placed),
		RIG_TEST(a_frame_beyond_the_range_is_dropped_or_refused),
		RIG_TEST(a_full_range_is_held_again_and_again),
		RIG_TEST(a_trimmed_frame_draws_a_nack_and_is_not_placed),
		RIG_TEST(the_dscp_alone_says_that_a_frame_was_trimmed),
		RIG_TEST(a_frame_trimmed_within_its_tseth_echoes_no_time),
		RIG_TEST(unfit_trimmed_frames_are_a_named_drop),
		RIG_TEST(settings_choose_the_other_readings),
		RIG_TEST(a_wrong_length_or_key_fails_the_qp),
		RIG_TEST(an_empty_message_needs_no_key),
		RIG_TEST(requests_that_mrc_lacks_fail_the_qp),
		RIG_TEST(frames_of_rc_or_of_another_partition_are_dropped),
		RIG_TEST(a_completion_may_end_the_qp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
