/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC against a bit-by-bit CRC, and the parser against frames that Linux Soft-RoCE sent. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "roce/parse.h"

#define PCAP_HEADER_BYTES 24
#define PCAP_RECORD_BYTES 16

static uint32_t plain_icrc(const uint8_t *ip, unsigned bytes)
{
	g_autofree uint8_t *copy = g_malloc(8 + bytes);
	uint8_t *masked = memcpy(copy + 8, ip, bytes);
	unsigned udp = ip[0] >> 4 == 4 ? 20 : 40;
	uint32_t crc = UINT32_MAX;

	memset(copy, 0xff, 8);
	if (udp == 20) {
		masked[1] = masked[8] = masked[10] = masked[11] = 0xff;
	} else {
		masked[0] |= 0x0f;
		masked[1] = masked[2] = masked[3] = masked[7] = 0xff;
	}
	masked[udp + 6] = masked[udp + 7] = masked[udp + 12] = 0xff;
	for (unsigned i = 0; i < 8 + bytes; i++) {
		crc ^= copy[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return htole32(~crc);
}

static void agrees_with_a_plain_crc(void **state G_GNUC_UNUSED)
{
	struct random random = random_stream(1, 0);

	for (unsigned trial = 0; trial < 600; trial++) {
		unsigned bth_end = trial % 2 ? 40 : 60, headers = bth_end + 4 * (trial / 2 % 6);
		unsigned zeros =
			trial < 24 ? trial / 12 * 4 : 4 * (unsigned)(random_next(&random) % 3500);
		g_autofree uint8_t *ip = g_malloc0(headers + zeros);

		for (unsigned i = 0; i < headers; i++)
			ip[i] = (uint8_t)random_next(&random);
		ip[0] = trial % 2 ? 0x45 : 0x60 | (ip[0] & 0xf);

		uint32_t icrc = plain_icrc(ip, headers + zeros), word = load_be32(ip + bth_end - 4);

		assert_int_equal(icrc_of_packet(ip, headers + zeros), icrc);
		assert_int_equal(icrc_of_headers(ip, headers, zeros), icrc);
		store_be32(ip + bth_end - 4, 0);
		assert_int_equal(
			icrc ^ icrc_word_term(icrc_word_table(headers - bth_end + zeros), word),
			plain_icrc(ip, headers + zeros));

		uint8_t opcode = ip[bth_end - BTH_BYTES];

		icrc = plain_icrc(ip, headers + zeros);
		ip[bth_end - BTH_BYTES] = 0;
		assert_int_equal(
			icrc ^ icrc_word_table(headers - bth_end + zeros)->by_opcode[opcode],
			plain_icrc(ip, headers + zeros));
	}
}

static unsigned check_capture(const char *path)
{
	g_autofree char *bytes = NULL;
	gsize size;
	unsigned roce_frames = 0;
	uint32_t length;

	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	for (gsize at = PCAP_HEADER_BYTES; at < size; at += PCAP_RECORD_BYTES + length) {
		memcpy(&length, bytes + at + 8, sizeof(length));

		struct frame frame = {.data = (uint8_t *)bytes + at + PCAP_RECORD_BYTES,
		                      .length = (uint16_t)length,
		                      .stored = (uint16_t)length};
		struct packet packet;
		struct roce_packet roce;

		assert_true(packet_parse(&frame, &packet));
		if (!packet_is_roce(&frame, &packet))
			continue;
		roce_frames++;
		assert_int_equal(roce_parse(&frame, &packet, true, NULL, &roce), ROCE_SOUND);
		frame.data[packet.end - ICRC_BYTES - 1] ^= 1;
		assert_int_equal(roce_parse(&frame, &packet, true, NULL, &roce), ROCE_BAD_ICRC);
	}
	return roce_frames;
}

static void accepts_every_frame_of_soft_roce(void **state G_GNUC_UNUSED)
{
	const char *directory = g_getenv("ROCEMU_CAPTURES");
	g_autoptr(GDir) captures = directory ? g_dir_open(directory, 0, NULL) : NULL;
	unsigned frames = 0;

	if (!captures) {
		print_message("../shared/captures is absent\n");
		skip();
	}
	for (const char *name; (name = g_dir_read_name(captures));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (g_str_has_suffix(name, ".pcap"))
			frames += check_capture(path);
	}
	assert_true(frames >= 671);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_plain_crc),
		cmocka_unit_test(accepts_every_frame_of_soft_roce),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
