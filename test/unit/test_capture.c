/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "report/capture.h"

#define FRAMES 1000
#define LENGTH 101
#define PCAP_HEADER 24
#define PCAP_RECORD (16 + LENGTH)

/* Frame i ends 5 s and i ns after time zero. Only its first byte and its trailer are stored. */
static GBytes *capture_of(struct capture_settings settings)
{
	static const struct frame_filter all = {0};

	settings.filters = settings.filters ?: &all;
	settings.filter_count = 1;

	struct capture *capture = capture_new(&settings);
	uint8_t head = 0xaa;

	for (uint64_t i = 0; i < FRAMES; i++)
		capture_put(capture, &(struct frame){&head, 5 * PS_PER_S + i * PS_PER_NS,
		                                     0xbbbbbbbb, LENGTH, .stored = 1});

	GBytes *file = capture_bytes(capture, 0, UINT64_MAX);

	capture_free(capture);
	return file;
}

static uint32_t word(GBytes *file, size_t offset)
{
	uint32_t value;

	assert_true(offset + sizeof(value) <= g_bytes_get_size(file));
	memcpy(&value, (const uint8_t *)g_bytes_get_data(file, NULL) + offset, sizeof(value));
	return value;
}

static void expect_ten_frames(bool overwrite, uint32_t first)
{
	g_autoptr(GBytes) file = capture_of((struct capture_settings){
		.overwrite = overwrite, .max_bytes = PCAP_HEADER + 11 * PCAP_RECORD - 1});

	assert_int_equal(g_bytes_get_size(file), PCAP_HEADER + 10 * PCAP_RECORD);
	assert_int_equal(word(file, 0), 0xa1b23c4d);
	for (uint32_t i = 0, at = PCAP_HEADER; i < 10; i++, at += PCAP_RECORD) {
		assert_int_equal(word(file, at), 5);
		assert_int_equal(word(file, at + 4), first + i);
		assert_int_equal(word(file, at + 16 + 1), 0);
		assert_int_equal(word(file, at + PCAP_RECORD - 4), 0xbbbbbbbb);
	}
}

static void a_full_capture_keeps_the_oldest_or_the_newest(void **state G_GNUC_UNUSED)
{
	expect_ten_frames(false, 0);
	expect_ten_frames(true, FRAMES - 10);
}

static void a_limit_below_one_frame_leaves_the_header(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) file =
		capture_of((struct capture_settings){.overwrite = true, .max_bytes = 1});

	assert_int_equal(g_bytes_get_size(file), PCAP_HEADER);
}

static void pcapng_blocks_are_padded_and_chained(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) file = capture_of(
		(struct capture_settings){.pcapng = true,
	                                  .overwrite = true,
	                                  .max_bytes = 4096,
	                                  .filters = &(struct frame_filter){.snap_length = 21}});
	size_t at = 0, last = 0;

	for (; at < g_bytes_get_size(file); at += word(file, at + 4)) {
		assert_int_equal(word(file, at + 4) % 4, 0);
		assert_int_equal(word(file, at + word(file, at + 4) - 4), word(file, at + 4));
		last = at;
	}
	assert_in_range(at, 4096 - 55, 4096);
	assert_int_equal((uint64_t)word(file, last + 12) << 32 | word(file, last + 16),
	                 5000000000 + FRAMES - 1);
	assert_int_equal(word(file, last + 20), 21);
	assert_int_equal(word(file, last + 24), LENGTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_capture_keeps_the_oldest_or_the_newest),
		cmocka_unit_test(a_limit_below_one_frame_leaves_the_header),
		cmocka_unit_test(pcapng_blocks_are_padded_and_chained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
