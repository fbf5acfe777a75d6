/* SPDX-License-Identifier: BSD-3-Clause */
/* MRC's layouts, against bytes written out from the specification and another encoder's capture. */

#include "mrc_rig.h"

#define PCAP_HEADER_BYTES 24
#define PCAP_RECORD_BYTES 16
#define EXCHANGE_FRAMES 9 /* over IPv4, and then again over IPv6 */
#define TRIMMED_FRAME 2
#define TRIM_BYTES 128

#define assert_same(member) assert_int_equal(a->member, b->member)

static void assert_same_echo(const struct mrc_echo *a, const struct mrc_echo *b)
{
	assert_same(entropy);
	assert_same(source_context);
	assert_same(destination_context);
	assert_same(timestamp);
}

static void assert_same_head(const struct mrc_head *a, const struct mrc_head *b)
{
	assert_same(entropy.source_port);
	assert_same(entropy.flow_label);
	assert_same(psn);
	assert_same(pkey);
	assert_same(traffic_class);
	assert_same(opcode);
	assert_same(flags);
}

static void assert_same_write(const struct mrc_write *a, const struct mrc_write *b)
{
	assert_same(address);
	assert_same(key);
	assert_same(message_bytes);
	assert_same(immediate);
	assert_same(payload_bytes);
	assert_same(receive_msn);
	assert_same(msn);
	assert_same(timestamp);
}

static void assert_same_sack(const struct mrc_sack *a, const struct mrc_sack *b)
{
	assert_same_echo(&a->echo, &b->echo);
	assert_same(bitmap);
	assert_same(cumulative_psn);
	assert_same(received_units);
	assert_same(trigger_offset);
	assert_same(bitmap_offset);
	assert_same(out_of_order);
	assert_same(advice);
	assert_same(cc_type);
	assert_same(window_penalty);
	assert_same(restores_window);
	assert_same(answers_probe);
}

static void assert_same_fields(const struct fields *a, const struct fields *b)
{
	assert_same_head(&a->head, &b->head);
	assert_same_write(&a->write, &b->write);
	assert_same_sack(&a->sack, &b->sack);
	assert_same_echo(&a->nack.echo, &b->nack.echo);
	assert_same(nack.psn);
	assert_same(nack.trimmed_udp_bytes);
	assert_same(nack.reason);
	assert_memory_equal(&a->probe, &b->probe, sizeof(a->probe));
	assert_same(aeth);
}

static enum roce_verdict verdict_on(const struct frame *frame, struct roce_packet *roce)
{
	struct packet packet;

	assert_true(packet_parse(frame, &packet) && packet_is_roce(frame, &packet));
	return mrc_parse(frame, &packet, true, NULL, roce);
}

static void assert_parses_to(const struct frame *frame, const struct fields *expected)
{
	struct roce_packet roce;

	assert_int_equal(verdict_on(frame, &roce), ROCE_SOUND);

	struct fields fields = fields_read(frame, &roce);

	assert_same_fields(&fields, expected);
}

static struct frame whole(struct frame frame)
{
	static uint8_t bytes[FRAME_PATTERN_BYTES];

	frame_expand(&frame, bytes);
	return (struct frame){.data = bytes, .length = frame.length, .stored = frame.length};
}

/* `hex` is the frame from its UDP header to its ICRC. */
static void assert_layout(const struct fields *fields, const char *hex)
{
	struct frame frame = whole(rig_build(REQUESTER, fields));
	unsigned at = ETHERNET_BYTES + IPV4_BYTES;

	for (; *hex; hex += 2 + (hex[2] == ' '))
		assert_int_equal(frame.data[at++],
		                 g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
	assert_int_equal(frame.length, at + ICRC_BYTES);
	assert_parses_to(&frame, fields);
	frame.data[at - 1] ^= 1;
	assert_int_equal(verdict_on(&frame, &(struct roce_packet){0}), ROCE_BAD_ICRC);
}

static struct mrc_head head_of(uint8_t opcode, uint8_t flags)
{
	return (struct mrc_head){{0xc123, 0}, 0xabcdef, 0xffff, DATA_CLASS, opcode, flags};
}

static void writes_have_the_specified_layout(void **state G_GNUC_UNUSED)
{
	rig_plug();
	assert_layout(&(struct fields){head_of(0xcb, 0xb0),
	                               .write = {0x0102030405060708, 0x11121314, 5, 0x21222324, 5,
	                                         0x3132, 0x4142, 0x5152}},
	              "c12312b7 003c0000 cb30ffff 00000022 b0abcdef 31324142 51520001 "
	              "01020304 05060708 11121314 00000005 21222324 00000000 00000000");
	assert_layout(&(struct fields){head_of(0xca, 0), .write = {.key = 9, .msn = 1}},
	              "c12312b7 002c0000 ca00ffff 00000022 00abcdef 00000001 "
	              "00000000 00000000 00000009 00000000");
}

static void control_frames_have_the_specified_layout(void **state G_GNUC_UNUSED)
{
	const struct mrc_echo echo = {0x01020304, 0x1112, 0x2122, 0x3132};

	rig_plug();
	assert_layout(&(struct fields){head_of(0xdc, 0x20), .sack = {.echo = echo,
	                                                             .bitmap = 0x8000000000000105,
	                                                             .cumulative_psn = 0xabcdef,
	                                                             .received_units = 0x414243,
	                                                             .trigger_offset = -2,
	                                                             .bitmap_offset = 268,
	                                                             .out_of_order = 0x7ffe,
	                                                             .advice = 2,
	                                                             .cc_type = 3,
	                                                             .window_penalty = 0x45,
	                                                             .restores_window = true,
	                                                             .answers_probe = true}},
	              "c12312b7 003c0000 dc00ffff 00000022 20abcdef 0042fffe 01020304 11122122 "
	              "00abcdef 3000010c 80000000 00000105 31327ffe c5414243");
	assert_layout(&(struct fields){head_of(0xdd, 0), .nack = {echo, 0xabcdef, 0, 0x0b}},
	              "c12312b7 002c0000 dd00ffff 00000022 00abcdef 00000b00 01020304 11122122 "
	              "00abcdef 20003132");
	assert_layout(&(struct fields){head_of(0xdd, 0x20), .nack = {echo, 0xabcdef, 0x102c, 2}},
	              "c12312b7 102c0000 dd00ffff 00000022 20abcdef 00000200 01020304 11122122 "
	              "00abcdef 20003132");
	assert_layout(&(struct fields){head_of(0xde, 0), .probe = {0x0102, 0x1112, 0x2122, 0x3132}},
	              "c12312b7 00280000 de00ffff 00000022 00abcdef 00000000 01020000 11122122 "
	              "31320001");
	assert_layout(&(struct fields){head_of(0xd1, 0), .aeth = 0x1f000007},
	              "c12312b7 001c0000 d100ffff 00000022 00abcdef 1f000007");
}

/* The verdict once a byte, counted from the UDP header, is changed and the ICRC made good. */
static enum roce_verdict verdict_with(uint8_t opcode, unsigned offset, uint8_t value)
{
	struct frame frame =
		whole(rig_build(REQUESTER, &(struct fields){.head = head_of(opcode, 0)}));
	uint8_t *ip = frame.data + ETHERNET_BYTES;

	ip[IPV4_BYTES + offset] = value;

	uint32_t icrc = icrc_of_packet(ip, frame.length - ETHERNET_BYTES - ICRC_BYTES);

	memcpy(frame.data + frame.length - ICRC_BYTES, &icrc, ICRC_BYTES);
	return verdict_on(&frame, &(struct roce_packet){0});
}

static void the_parser_checks_what_it_must_and_no_more(void **state G_GNUC_UNUSED)
{
	enum {
		UDP_LENGTH = 5,
		OPCODE = 8,
		VERSION = 9,
		PKEY = 11,
		FLAGS = 16
	};

	rig_plug();
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, OPCODE, 0x0a), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, VERSION, 1), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, PKEY, 1), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, UDP_LENGTH, 48), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_SACK, UDP_LENGTH, 64), ROCE_MALFORMED);
	/* There is no room for the TSETH, the immediate or the SETH that these promise. */
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, FLAGS, BTH_HAS_TSETH), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_WRITE_ONLY, OPCODE, 0xcb), ROCE_MALFORMED);
	assert_int_equal(verdict_with(MRC_PROBE, OPCODE, MRC_SACK), ROCE_MALFORMED);
	/* Table 7-11: SE, M and the pad count are ignored, and the P_Key is the operator's. */
	assert_int_equal(verdict_with(MRC_SACK, VERSION, 0xf0), ROCE_SOUND);
	assert_int_equal(verdict_with(MRC_SACK, PKEY, 1), ROCE_SOUND);
}

/* Frame `number`, from 1, of the exchange. Frames have ports 0xc001 up, and labels 1 up. */
static struct fields exchanged(unsigned number, bool v6)
{
#define REQUEST(path, psn, ecn, opcode, flags)                                                  \
	{                                                                                       \
		{0xc000 + (path), v6 ? (path) : 0}, psn, 0xffff, 26 << 2 | (ecn), opcode, flags \
	}
#define REPLY(psn, opcode, flags)                               \
	{                                                       \
		{50000, 0}, psn, 0xffff, 48 << 2, opcode, flags \
	}
#define WRITE(offset, immediate, time)                                        \
	{                                                                     \
		0x10000 + (offset), 0x1234, 3072, immediate, 1024, 1, 1, time \
	}
#define ECHO(path, time)                                                       \
	{                                                                      \
		(0xc000U + (path)) << 16 | (v6 ? (path) : 0), 0x11, 0x22, time \
	}
	const struct fields frames[EXCHANGE_FRAMES] = {
		{REQUEST(1, 100, ECN_ECT0, 0xc6, 0x10), .write = WRITE(0, 0, 1000)},
		{REQUEST(2, 101, ECN_ECT0, 0xc7, 0x10), .write = WRITE(1024, 0, 1001)},
		{REPLY(101, 0xdd, 0), .nack = {ECHO(2, 1001), 101, 1072, 1}},
		{REQUEST(3, 102, ECN_CE, 0xc9, 0x90), .write = WRITE(2048, 7, 1002)},
		{REPLY(100, 0xdc, 0),
	         .sack = {ECHO(3, 1002), .bitmap = 5, .cumulative_psn = 100, .received_units = 9,
	                  .trigger_offset = 2, .out_of_order = 1, .advice = 1}},
		{REQUEST(4, 101, ECN_ECT0, 0xc7, 0x30), .write = WRITE(1024, 0, 1101)},
		{REPLY(102, 0xdc, 0x20), .sack = {ECHO(4, 1101), .bitmap = 1, .cumulative_psn = 102,
	                                          .received_units = 14, .trigger_offset = -1}},
		{REPLY(102, 0xd1, 0), .aeth = 0x1f000001},
		{REQUEST(5, 0, ECN_ECT0, 0xde, 0), .probe = {9, 0x11, 0x22, 1200}},
	};

	return frames[number - 1];
}

static enum side sender_of_frame(const struct fields *fields)
{
	return fields->head.traffic_class == CONTROL_CLASS ? RESPONDER : REQUESTER;
}

static struct frame built(unsigned number, bool v6)
{
	struct fields fields = exchanged(number, v6);
	struct frame frame = whole(rig_build(sender_of_frame(&fields), &fields));

	if (number == TRIMMED_FRAME)
		trim_frame(&frame, TRIM_BYTES, TRIMMED_DSCP, true);
	return frame;
}

static void plug_for_exchange(bool v6)
{
	rig_renew();
	if (v6)
		rig_use_ipv6();
	rig.cable.qp.local.first_psn = 100;
	rig_plug();
}

static void assert_trimmed_parses_to(const struct frame *frame, struct fields expected)
{
	struct packet packet;

	assert_true(packet_parse(frame, &packet) && mrc_trimmed_is_sound(frame, &packet));

	struct mrc_head head = mrc_read_head(frame, &packet);

	expected.head.traffic_class = TRIMMED_DSCP << 2 | ECN_ECT0;
	assert_same_head(&head, &expected.head);
	assert_int_equal(mrc_read_timestamp(frame, &packet), expected.write.timestamp);
	assert_int_equal(verdict_on(frame, &(struct roce_packet){0}), ROCE_MALFORMED);
}

static void the_captured_exchange_is_parsed_and_built(void **state G_GNUC_UNUSED)
{
	const char *directory = g_getenv("ROCEMU_REFERENCE");
	g_autofree char *path = g_build_filename(directory ?: "", "mrc-exchange.pcap", NULL);
	g_autofree char *bytes = NULL;
	gsize size, at = PCAP_HEADER_BYTES;

	plug_for_exchange(false);
	if (!directory || !g_file_get_contents(path, &bytes, &size, NULL)) {
		print_message("../shared/reference/mrc-exchange.pcap is absent\n");
		g_clear_pointer(&path, g_free); /* skip() jumps past the clean-up */
		skip();
		return;
	}
	for (unsigned i = 0; i < 2 * EXCHANGE_FRAMES; i++) {
		unsigned number = i % EXCHANGE_FRAMES + 1;
		bool v6 = i >= EXCHANGE_FRAMES;
		uint32_t length;

		assert_true(at < size);
		memcpy(&length, bytes + at + 8, sizeof(length));
		plug_for_exchange(v6);

		struct frame frame = {.data = (uint8_t *)bytes + at + PCAP_RECORD_BYTES,
		                      .length = (uint16_t)length,
		                      .stored = (uint16_t)length};
		struct frame own = built(number, v6);
		struct fields expected = exchanged(number, v6);

		if (number == TRIMMED_FRAME)
			assert_trimmed_parses_to(&frame, expected);
		else
			assert_parses_to(&frame, &expected);
		assert_int_equal(own.length, length);
		assert_memory_equal(own.data, frame.data, length);
		at += PCAP_RECORD_BYTES + length;
	}
	assert_int_equal(at, size);
}

/* A reply's own entropy is the responder's choice (7.5.2.1). */
static void a_responder_gives_the_replies_of_the_exchange(void **state G_GNUC_UNUSED)
{
	for (int v6 = 0; v6 < 2; v6++) {
		plug_for_exchange(v6);
		for (unsigned number = 1; number <= EXCHANGE_FRAMES; number++) {
			struct fields expected = exchanged(number, v6);

			if (sender_of_frame(&expected) == REQUESTER) {
				assert_silent(RESPONDER);
				rig_deliver(RESPONDER, built(number, v6));
				continue;
			}

			struct fields reply = rig_take_any(RESPONDER);

			expected.head.entropy = reply.head.entropy;
			assert_same_fields(&reply, &expected);
		}
		assert_same_sack(
			&(struct fields[]) { rig_take(RESPONDER, MRC_SACK) } -> sack,
			&(struct mrc_sack){ECHO(5, 1200), .bitmap = 1, .cumulative_psn = 102,
		                           .received_units = 14, .trigger_offset = 9,
		                           .answers_probe = true});
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(writes_have_the_specified_layout),
		RIG_TEST(control_frames_have_the_specified_layout),
		RIG_TEST(the_parser_checks_what_it_must_and_no_more),
		RIG_TEST(the_captured_exchange_is_parsed_and_built),
		RIG_TEST(a_responder_gives_the_replies_of_the_exchange),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
