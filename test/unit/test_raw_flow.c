/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/index.h"
#include "nic/nic.h"
#include "nic/raw/flow.h"
#include "wire/pause.h"

#define LINE 100e9
#define FRAME_TIME (UINT64_C(80) * (1024 + 20))
#define DELAY (3 * PS_PER_US)
#define BURST 32
#define DSCP_BIT 120

static struct nic_port_settings port_settings;
static struct raw_flow_settings settings[2];
static struct nic_port *sender, *receiver;
static struct raw_flows *flows;
static time_ps now;
static void (*inspect)(const struct frame *frame, const struct packet *packet,
                       const struct raw_tag *tag);

static void describe(struct raw_flow_settings *flow, const char *address, uint16_t tpid)
{
	struct ip_header ip = {.protocol = PROTOCOL_UDP, .traffic_class = 24 << 2 | ECN_CE};

	*flow = (struct raw_flow_settings){.nic = NO_INDEX,
	                                   .load = {.frames_per_second = 1e6, .frame_bytes = 1024},
	                                   .duration = TIME_NEVER};
	ip_parse(address, &ip.source);
	ip.destination = ip.source;
	flow->header_bytes =
		ip_packet_write(flow->header, &(struct link_header){.vlan.tpid = tpid}, &ip) +
		UDP_BYTES;

	static struct raw_length lengths[2][2];
	static struct raw_checksum checksums[2][2];
	struct raw_length *length = lengths[flow - settings];
	struct raw_checksum *checksum = checksums[flow - settings];
	bool v4 = ip_is_v4(&ip.source);
	uint16_t l3 = tpid ? 18 : 14, l4 = (uint16_t)(flow->header_bytes - UDP_BYTES);
	uint16_t address_bytes = v4 ? 8 : 32;

	length[0] = v4 ? (struct raw_length){l3 + 2, l3} : (struct raw_length){l3 + 4, l4};
	length[1] = (struct raw_length){l4 + 4, l4};
	checksum[0] = (struct raw_checksum){.at = l3 + 10, .from = l3, .to = l4};
	checksum[1] = (struct raw_checksum){l4 + 6,        l4,           0, l4 - address_bytes,
	                                    address_bytes, PROTOCOL_UDP, 0, false};
	flow->lengths = length;
	flow->length_count = 2;
	flow->checksums = checksum + !v4;
	flow->checksum_count = 1 + v4;
}

static int set_up(void **state G_GNUC_UNUSED)
{
	port_settings =
		(struct nic_port_settings){.line_rate_bps = LINE, .flow_control = FLOW_CONTROL_PFC};
	for (uint8_t i = 0; i < 64; i++)
		port_settings.dscp_to_priority[i] = port_settings.class_of_priority[i / 8] = i / 8;
	describe(&settings[0], "192.0.2.1", 0);
	describe(&settings[1], "192.0.2.1", 0);
	sender = nic_port_new(&port_settings, false, NULL);
	receiver = nic_port_new(&port_settings, false, NULL);
	inspect = NULL;
	now = 0;
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	nic_port_free(sender);
	nic_port_free(receiver);
	raw_flows_free(flows);
	return 0;
}

static void start(uint32_t count)
{
	static struct raw_tag_places places;

	places = raw_tag_places_of(settings, count);
	flows = raw_flows_new(settings, count, &places);
	raw_flows_listen(flows, receiver, 1);
	for (uint32_t i = 0; i < count; i++) {
		raw_flows_send_from(flows, i, sender, &port_settings);
		assert_true(raw_flows_start(flows, i, 0));
	}
}

static void run_until(time_ps end)
{
	uint8_t memory[BURST][FRAME_HEAD_BYTES], *buffers[BURST];
	struct frame frames[BURST];
	struct packet packet;
	struct raw_tag tag;
	unsigned count;

	for (unsigned i = 0; i < BURST; i++)
		buffers[i] = memory[i];
	while ((count = nic_port_transmit(sender, now, end, buffers, frames, BURST))) {
		for (struct frame *frame = frames; frame < frames + count; frame++) {
			if (inspect) {
				assert_true(packet_parse(frame, &packet));
				assert_true(raw_tag_read(frame, &packet, &tag));
				inspect(frame, &packet, &tag);
			}
			frame->time += DELAY;
		}
		assert_int_equal(nic_port_receive(receiver, frames, count, TIME_NEVER), count);
	}
	now = end;
}

static struct raw_flow_counters counters(uint32_t flow)
{
	struct raw_flow_counters totals[2] = {0};

	raw_flows_add_counters(flows, now, totals);
	return totals[flow];
}

static void pause_for(uint16_t quanta)
{
	uint8_t buffer[FRAME_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	pause_write(&frame, &(struct mac_addr){{2}},
	            &(struct pause){.priorities = 1 << 3, .quanta[3] = quanta});
	frame.time = now;
	nic_port_receive(sender, &frame, 1, TIME_NEVER);
}

static void an_awkward_rate_does_not_drift(void **state G_GNUC_UNUSED)
{
	settings[0].load.frames_per_second = 3;
	settings[0].delay = PS_PER_S;
	settings[0].duration = 20000 * PS_PER_S;
	start(1);
	run_until(20001 * PS_PER_S - 1);
	assert_true(counters(0).running);
	run_until(30000 * PS_PER_S);

	struct raw_flow_counters result = counters(0);

	assert_false(result.running);
	assert_int_equal(result.frames_tx, 60000);
	assert_int_equal(result.ecn_ce_rx, 60000);
	assert_int_equal(result.bytes_rx, 60000 * 1024);
	assert_true(result.first_rx == PS_PER_S + FRAME_TIME + DELAY);
	assert_in_range(result.last_rx - result.first_rx, 59999 * PS_PER_S / 3,
	                59999 * PS_PER_S / 3 + 10);
	assert_true(result.latency.min == DELAY && result.latency.max == DELAY);
}

static void flows_that_fill_the_line_keep_their_rates(void **state G_GNUC_UNUSED)
{
	static uint32_t elsewhere = 2;

	settings[0].load.frame_bytes = 9000;
	settings[0].load.frames_per_second = 0.5 * LINE / 8 / 9020;
	settings[1].load.frame_bytes = 105;
	settings[1].load.frames_per_second = 0.49 * LINE / 8 / 125;
	settings[1].rx_ports = &elsewhere;
	settings[1].rx_port_count = 1;
	start(2);
	run_until(4 * PS_PER_MS);
	assert_in_range(counters(0).frames_rx, 2771, 2772);
	assert_in_range(counters(1).frames_tx, 196000 - 40, 196000);
	assert_int_equal(counters(1).frames_rx, 0);
}

static void flows_with_the_same_headers_are_told_apart(void **state G_GNUC_UNUSED)
{
	struct port_counters port;

	settings[0].frame_count = 100;
	settings[1].frame_count = 37;
	settings[0].load.frames_per_second = settings[1].load.frames_per_second = 1e7;
	start(2);
	run_until(PS_PER_MS);
	nic_port_read_counters(receiver, now, &port);
	assert_true(counters(0).frames_rx == 100 && counters(1).frames_rx == 37);
	assert_true(port.priority[3].frames_rx == 137 && port.ecn_ce_rx == 137);
}

static void a_paused_flow_ends_on_time(void **state G_GNUC_UNUSED)
{
	settings[0].duration = 200 * PS_PER_US;
	start(1);
	run_until(10 * PS_PER_US - 1);
	pause_for(PAUSE_MAX_QUANTA);
	run_until(200 * PS_PER_US);
	assert_false(counters(0).running);
	run_until(PS_PER_MS);
	assert_int_equal(counters(0).frames_tx, 10);
}

static void no_burst_follows_a_pause(void **state G_GNUC_UNUSED)
{
	start(1);
	run_until(10 * PS_PER_US - 1);
	pause_for(PAUSE_MAX_QUANTA);
	run_until(100 * PS_PER_US);
	pause_for(0);
	run_until(105 * PS_PER_US);
	assert_int_equal(counters(0).frames_tx, 15);
}

static unsigned frames_of_dscp[64];

static void count_dscp(const struct frame *frame, const struct packet *packet,
                       const struct raw_tag *tag)
{
	static const uint8_t dscps[] = {24, 8, 25, 32};

	assert_int_equal(packet->traffic_class >> 2, dscps[tag->sequence % 4]);
	assert_int_equal(frame->priority, packet->traffic_class >> 5);
	frames_of_dscp[packet->traffic_class >> 2]++;
}

static void a_pause_holds_only_its_share_of_a_dscp_list(void **state G_GNUC_UNUSED)
{
	static unsigned __int128 dscps[] = {24, 8, 25, 32};
	static struct raw_field field = {DSCP_BIT, 6, 4, dscps, 0, 0, 0};

	settings[0].fields = &field;
	settings[0].field_count = 1;
	settings[0].frame_count = 101;
	inspect = count_dscp;
	start(1);
	pause_for(PAUSE_MAX_QUANTA);
	run_until(300 * PS_PER_US);
	assert_true(frames_of_dscp[8] == 25 && frames_of_dscp[32] == 25);
	assert_int_equal(counters(0).frames_tx, 50);
	assert_true(counters(0).running);
	run_until(PS_PER_MS);
	assert_true(frames_of_dscp[24] == 26 && frames_of_dscp[25] == 25);
	assert_false(counters(0).running);
}

static uint64_t sum_of_words(const uint8_t *bytes, unsigned count)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < count; i++)
		sum += (unsigned)bytes[i] << (i % 2 ? 0 : 8);
	return sum;
}

static void check_headers(const struct frame *frame, const struct packet *packet,
                          const struct raw_tag *tag)
{
	bool v4 = packet->ether_type == ETHER_IPV4;
	unsigned udp_bytes = frame->length - packet->l4, address_bytes = v4 ? 8 : 32;
	uint8_t whole[1024];

	frame_expand(frame, whole);
	assert_int_equal(packet->end, frame->length);
	assert_int_equal(load_be16(whole + packet->l4 + 4), udp_bytes);
	assert_true(!v4 || sum_of_words(whole + packet->l3, IPV4_BYTES) % 0xffff == 0);
	assert_int_equal(
		(sum_of_words(whole + packet->l4 - address_bytes, address_bytes + udp_bytes) +
	         PROTOCOL_UDP + udp_bytes) %
			0xffff,
		0);
	assert_int_equal(load_be16(whole + packet->l4), (65000 + tag->sequence % 999 * 7) % 65536);
	if (v4) {
		assert_int_equal(packet->vlan.tci, 4095 - tag->sequence % 5);
		assert_int_equal(packet->traffic_class, tag->sequence % 64 << 2 | ECN_CE);
	} else {
		assert_int_equal(load_be32(whole + packet->l3) & 0xfffff, tag->sequence % 3);
		assert_int_equal(load_be64(whole + packet->l3 + 24), tag->sequence % 9 != 0);
	}
}

static void fields_change_and_checksums_follow(void **state G_GNUC_UNUSED)
{
	static struct raw_field v4[] = {
		{14 * 8 + 4, 12, 5, NULL, 4095, 4095, 0},
		{DSCP_BIT + 32, 6, 64, NULL, 0, 1, 0},
		{30 * 8, 32, 1000, NULL, 0xfffffff0, 0x10001, 0},
		{38 * 8, 16, 999, NULL, 65000, 7, 0},
	};
	static struct raw_field v6[] = {
		{14 * 8 + 12, 20, 3, NULL, 0, 1, 0},
		{38 * 8, 128, 9, NULL, UINT64_MAX, 1, 0},
		{54 * 8, 16, 999, NULL, 65000, 7, 0},
	};

	describe(&settings[0], "192.0.2.1", ETHER_VLAN);
	describe(&settings[1], "2001:db8::1", 0);
	settings[0].fields = v4;
	settings[0].field_count = G_N_ELEMENTS(v4);
	settings[0].load.frame_bytes = 64;
	settings[1].fields = v6;
	settings[1].field_count = G_N_ELEMENTS(v6);
	settings[1].load.frame_bytes = 201;
	inspect = check_headers;
	start(2);
	run_until(3 * PS_PER_MS);
	assert_true(counters(0).frames_rx == 3000 && counters(1).frames_rx == 3000);
}

static void a_pause_flow_is_sent_while_paused(void **state G_GNUC_UNUSED)
{
	static const struct raw_field queue = {.bits = 3, .count = 1, .start = 3};
	uint8_t buffer[FRAME_HEAD_BYTES];
	struct port_counters heard;

	pause_write(&(struct frame){.data = buffer}, &(struct mac_addr){{2}},
	            &(struct pause){.priorities = 1 << 3, .quanta[3] = 1});
	memcpy(settings[0].header, buffer, settings[0].header_bytes = 34);
	settings[0].load.frame_bytes = 64;
	settings[0].pfc_queue = &queue;
	settings[0].length_count = settings[0].checksum_count = 0;
	start(1);
	pause_for(PAUSE_MAX_QUANTA);
	run_until(50 * PS_PER_US);
	raw_flows_stop(flows, 0);
	run_until(PS_PER_MS);
	nic_port_read_counters(receiver, now, &heard);
	assert_true(counters(0).frames_tx == 50 && heard.pause_frames_rx == 50);
	assert_int_equal(counters(0).frames_rx, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_awkward_rate_does_not_drift),
		TEST(flows_that_fill_the_line_keep_their_rates),
		TEST(flows_with_the_same_headers_are_told_apart),
		TEST(a_paused_flow_ends_on_time),
		TEST(no_burst_follows_a_pause),
		TEST(a_pause_holds_only_its_share_of_a_dscp_list),
		TEST(fields_change_and_checksums_follow),
		TEST(a_pause_flow_is_sent_while_paused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
