/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "backend/mpi/time_sync.h"
#include "base/random.h"
#include "port/dcb.h"
#include "port/nic_pause.h"
#include "port/pool.h"
#include "port/record_queue.h"

#define LONGEST 300

static void reuse_buffers(const uint8_t *pattern)
{
	struct random random = {1};
	struct rte_mbuf memory[BURST] = {{.data_len = 0}}, *buffers[BURST];
	struct frame frames[BURST];
	uint8_t data[BURST][LONGEST], expected[BURST][LONGEST];

	for (unsigned i = 0; i < BURST; i++) {
		buffers[i] = &memory[i];
		frames[i] = (struct frame){.data = data[i]};
		frame_fill(data[i], pattern, 0, LONGEST);
	}
	for (unsigned round = 0; round < 3000; round++) {
		unsigned count = BURST - round % BURST;

		for (unsigned i = 0; i < count; i++) {
			struct frame *frame = &frames[i];

			/* Half keep their shape. */
			if (!round || random_next(&random) % 2) {
				frame->stored = (uint16_t)(14 + random_next(&random) %
				                                        (FRAME_HEAD_BYTES + 30));
				frame->length = frame->stored;
				if (random_next(&random) % 3)
					frame->length += (uint16_t)(4 + random_next(&random) % 100);
			}
			frame->trailer = UINT32_MAX - round % 7;
			frame_fill(expected[i], pattern, 0, LONGEST);
			memset(data[i], (int)(1 + round % 255), frame->stored);
			frame_expand_over(frame, pattern, expected[i]);
		}
		buffers_complete(buffers, frames, count, pattern);
		for (unsigned i = 0; i < count; i++) {
			assert_memory_equal(data[i], expected[i], LONGEST);
			assert_int_equal(memory[i].data_len,
			                 MAX(frames[i].length, MIN_FRAME_BYTES));
		}
	}
}

static void a_reused_buffer_holds_exactly_the_new_frame(void **state G_GNUC_UNUSED)
{
	uint8_t pattern[LONGEST];

	for (unsigned i = 0; i < LONGEST; i++)
		pattern[i] = (uint8_t)hash_mix(i);
	reuse_buffers(NULL);
	reuse_buffers(pattern);
}

static void a_wrong_ip_checksum_is_found_whatever_the_nic_calls_it(void **state G_GNUC_UNUSED)
{
	/* The header's words sum to 0x4500 + 0x2e + 0x4011 + 0x0a01 + 0x0a02 = 0x9942. */
	uint8_t data[60] = {[12] = 0x08, [14] = 0x45, [17] = 46, [22] = 64, 17, 0x66, 0xbd, 10,
	                    0,           0,           1,         10,        0,  0,    2};
	struct rte_mbuf buffer = {.buf_addr = data};
	const uint64_t doubts[] = {RTE_MBUF_F_RX_IP_CKSUM_UNKNOWN, RTE_MBUF_F_RX_IP_CKSUM_BAD};

	/* The shorter frame has been trimmed, and its IP length left as it was. */
	for (buffer.data_len = 50; buffer.data_len <= 60; buffer.data_len += 10) {
		for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
			buffer.ol_flags = doubts[i];
			assert_false(buffer_has_bad_ip_checksum(&buffer));
			data[25] ^= 1;
			assert_true(buffer_has_bad_ip_checksum(&buffer));
			data[25] ^= 1;
		}
	}
}

static size_t length_of(unsigned message)
{
	return 1 + hash_mix(message) % 200;
}

static void a_record_queue_keeps_messages_whole_and_in_order(void **state G_GNUC_UNUSED)
{
	struct record_queue queue;
	unsigned written = 0, read = 0;
	uint8_t *bytes;

	record_queue_init(&queue, 1024);
	assert_null(record_queue_peek(&queue));
	while (read < 10000) {
		for (; (bytes = record_queue_reserve(&queue, length_of(written))); written++) {
			memset(bytes, (int)written, length_of(written));
			record_queue_commit(&queue);
		}
		assert_true(written - read >= 3);
		for (unsigned n = 1 + read % 3; n--; read++) {
			bytes = record_queue_peek(&queue);
			assert_int_equal(bytes[0], read & UINT8_MAX);
			assert_int_equal(bytes[length_of(read) - 1], read & UINT8_MAX);
			record_queue_pop(&queue);
		}
	}
	record_queue_clear(&queue);
}

static void drivers_pause_counters_are_recognised(void **state G_GNUC_UNUSED)
{
	static const char *const names[] = {
		"rx_prio3_pause",          "rx_pfc_ena_frames_pri3",
		"priority_xon_rx_tc3",     "tx_prio5_pause",
		"rx_prio3_pause_duration", "rx_prio3_bytes",
		"rx_prio8_pause",          "rx_prio",
		"tx_prio3_pause_duration",
	};
	struct port_counters counters = {0};

	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++)
		nic_pause_add_statistic(names[i], 1U << i, &counters);
	assert_int_equal(counters.priority[3].pause_frames_rx, 1 + 2 + 4);
	assert_int_equal(counters.pause_frames_rx, 1 + 2 + 4);
	assert_int_equal(counters.priority[5].pause_frames_tx, 8);
	assert_int_equal(counters.priority[3].paused, 16 * PS_PER_US);
}

static void a_global_pause_names_no_priority_but_stops_all(void **state G_GNUC_UNUSED)
{
	static const char *const names[] = {"rx_global_pause", "tx_global_pause",
	                                    "rx_global_pause_duration", "tx_global_pause_duration"};
	struct port_counters counters = {0};

	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++)
		nic_pause_add_statistic(names[i], 1U << i, &counters);
	assert_int_equal(counters.pause_frames_rx, 1);
	assert_int_equal(counters.global_pause_frames_rx, 1);
	assert_int_equal(counters.pause_frames_tx, 2);
	for (unsigned priority = 0; priority < PRIORITIES; priority++) {
		assert_int_equal(counters.priority[priority].pause_frames_rx, 0);
		assert_int_equal(counters.priority[priority].paused, 4 * PS_PER_US);
	}
}

static void the_counters_rate_holds_after_a_year(void **state G_GNUC_UNUSED)
{
	const uint64_t year_ns = UINT64_C(365) * 24 * 3600 * NS_PER_S;
	struct tsc_sample earlier = tsc_sample();

	earlier.ns -= year_ns;
	earlier.ticks -= 2 * year_ns;
	assert_float_equal((double)tsc_calibrate(&earlier).ps_per_tick / 0x1p32, 500, 0.1);
}

static void a_stamp_from_another_clock_is_not_believed(void **state G_GNUC_UNUSED)
{
	const uint64_t ticks = 5 * (uint64_t)NS_PER_S, unix_ns = UINT64_C(1800000000) * NS_PER_S;
	const struct time_scale clock = {ticks, 3 * PS_PER_S, time_scale_slope(PS_PER_NS, 1)};
	time_ps now = clock.time + 20 * PS_PER_US;

	assert_true(stamp_is_credible(time_scale_at(&clock, ticks + 15000), now));
	assert_true(stamp_is_credible(time_scale_at(&clock, ticks - 15000), now));
	assert_false(stamp_is_credible(time_scale_at(&clock, unix_ns), now));
	assert_false(stamp_is_credible(time_scale_at(&clock, 0), now));
}

/* The leader ticks every 500 ps. The follower believes it ticks every 400, but is 50 ppm fast. */
static uint64_t follower_ticks(time_ps time)
{
	return 123456789 + (uint64_t)((double)time / 400 * (1 + 50e-6));
}

static struct clock_probe probe_at(time_ps time, struct random *random)
{
	time_ps out = 2 * PS_PER_US + random_next(random) % (2 * PS_PER_US), back = 3 * PS_PER_US;

	return (struct clock_probe){follower_ticks(time - out), time / 500,
	                            follower_ticks(time + back)};
}

static void a_follower_keeps_the_leaders_time(void **state G_GNUC_UNUSED)
{
	struct random random = {1};
	struct time_follower follower;
	struct clock_probe probe = probe_at(PS_PER_S, &random);
	int64_t error = 0;

	time_follower_start(&follower, &(struct time_scale){0, 0, UINT64_C(500) << 32},
	                    UINT64_C(400) << 32, &probe);
	for (time_ps time = 3 * PS_PER_S / 2; time < 600 * PS_PER_S; time += PS_PER_S / 2) {
		uint64_t ticks = follower_ticks(time + PS_PER_MS);
		time_ps before = time_scale_at(&follower.own, ticks);

		error = (int64_t)(time_scale_at(&follower.own, follower_ticks(time)) - time);
		probe = probe_at(time, &random);
		time_follower_steer(&follower, &probe, ticks);
		assert_int_equal(time_scale_at(&follower.own, ticks), before);
		assert_true((time_ps)llabs(error) <= follower.uncertainty);
	}
	/* Left alone, it would be 30 ms out. */
	assert_true((time_ps)llabs(error) < PS_PER_US);
	assert_true(follower.uncertainty < 30 * PS_PER_US);
}

/*
 * Linux 6.1's reply after `dcb pfc set dev X prio-pfc all:off 3:on delay 77`, `dcb app add dev X
 * ethtype-prio 0x8915:3` and `dcb app add dev X dscp-prio 24:3`. The gap is counters of zero.
 */
static void the_kernels_pfc_and_trust_are_read(void **state G_GNUC_UNUSED)
{
	static const char head[] = "\xcc\0\0\0\x4e\0\1\0\0\0\0\0\x8c\0\0\0\0\x15\0\0"
				   "\x0a\0\1\0fake0\0\0\0\xa4\0\x0d\0\x8c\0\2\0\x08\x08\0\0\x4d";
	static const char tail[] = "\x14\0\3\0\x08\0\1\0\5\3\x18\0"
				   "\x08\0\1\0\1\3\x15\x89\5\0\x0e\0\x09\0\0";
	union {
		struct nlmsghdr header;
		char bytes[0xcc];
	} reply = {0};
	char *apps = reply.bytes + sizeof(reply) - sizeof(tail);
	struct dcb_state dcb;

	memcpy(reply.bytes, head, sizeof(head));
	memcpy(apps, tail, sizeof(tail));
	assert_true(dcb_parse(&reply.header, sizeof(reply), &dcb));
	assert_int_equal(dcb.pfc.pfc_en, 1 << 3);
	assert_int_equal(dcb.pfc.delay, 77);
	assert_true(dcb.trusts_dscp);
	apps[8] = IEEE_8021QAZ_APP_SEL_ETHERTYPE;
	assert_true(dcb_parse(&reply.header, sizeof(reply), &dcb));
	assert_false(dcb.trusts_dscp);
	assert_false(dcb_parse(&reply.header, sizeof(reply) / 2, &dcb));
	assert_false(dcb_read("lo", &dcb));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_buffer_holds_exactly_the_new_frame),
		cmocka_unit_test(a_wrong_ip_checksum_is_found_whatever_the_nic_calls_it),
		cmocka_unit_test(a_record_queue_keeps_messages_whole_and_in_order),
		cmocka_unit_test(drivers_pause_counters_are_recognised),
		cmocka_unit_test(a_global_pause_names_no_priority_but_stops_all),
		cmocka_unit_test(the_kernels_pfc_and_trust_are_read),
		cmocka_unit_test(the_counters_rate_holds_after_a_year),
		cmocka_unit_test(a_stamp_from_another_clock_is_not_believed),
		cmocka_unit_test(a_follower_keeps_the_leaders_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
