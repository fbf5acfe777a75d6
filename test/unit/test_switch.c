/* SPDX-License-Identifier: BSD-3-Clause */
/* Forwarding, scheduling, marking and the lossy buffer. */

#include "switch_rig.h"

#define LATER PS_PER_MS
#define END (10 * PS_PER_MS)

static void frames_leave_in_arrival_order_with_ties_by_port(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{}");
	const struct frame *out;
	static const unsigned senders[] = {2, 0, 1, 2, 0, 1};

	rig_burst(rig, 1, 3, 0, 2, START + 1);
	rig_burst(rig, 0, 3, 0, 2, START + 1);
	rig_burst(rig, 2, 3, 0, 2, START);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 3, &out), 6);
	for (unsigned i = 0; i < 6; i++) {
		assert_int_equal(out[i].trailer, senders[i]);
		assert_int_equal(out[i].time, START + (i + 1) * FRAME_PS);
	}
	assert_int_equal(rig->ports[3].peak_queue_bytes, 4 * FRAME_BYTES);
	rig_free(rig);
}

static void a_gateway_answers_and_routes(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'gateways': ['10.0.9.1']}");
	struct neighbour_message reply;
	const struct frame *out;

	rig_ask(rig, 0, ip_of(9), START);
	rig_run(rig, LATER);
	assert_int_equal(switch_output(rig->sw, 0, &out), 1);

	struct packet packet = parsed(out);

	assert_true(neighbour_parse(out, &packet, &reply) && reply.is_reply);

	struct frame frame = rig_data(rig, 0, 2, 0, FRAME_BYTES, LATER);
	struct frame spent = rig_data(rig, 1, 2, 0, FRAME_BYTES, LATER);
	struct frame astray = rig_data(rig, 3, 7, 0, FRAME_BYTES, LATER);
	struct mac_addr destination = mac_of(2);

	spent.data[ETHERNET_BYTES + 8] = 1;
	memcpy(frame.data, &reply.sender_mac, 6);
	memcpy(spent.data, &reply.sender_mac, 6);
	memcpy(astray.data, &reply.sender_mac, 6);
	switch_receive(rig->sw, 0, &frame, 1);
	switch_receive(rig->sw, 1, &spent, 1);
	switch_receive(rig->sw, 3, &astray, 1);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 2, &out), 1);
	assert_memory_equal(out->data, &destination, 6);
	assert_memory_equal(out->data + 6, &reply.sender_mac, 6);
	assert_int_equal(out->data[ETHERNET_BYTES + 8], DEFAULT_HOP_LIMIT - 1);
	assert_int_equal(internet_checksum(out->data + ETHERNET_BYTES, IPV4_BYTES, 0), 0);
	assert_int_equal(rig->sw->ports[1].drops[DROP_HOP_LIMIT], 1);
	assert_int_equal(rig->ports[3].drops_no_route, 1);
	rig_free(rig);
}

static void unknown_addresses_flood_and_known_ones_reflect(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{}");

	rig_burst(rig, 1, 7, 0, 1, START);
	rig_run(rig, LATER);
	for (unsigned port = 0; port < PORTS; port++)
		assert_int_equal(rig_discard(rig, port), port != 1);
	rig_burst(rig, 1, 1, 0, 1, LATER);
	rig_ask(rig, 0, ip_of(2), LATER);
	rig_run(rig, END);
	for (unsigned port = 0; port < PORTS; port++)
		assert_int_equal(rig_discard(rig, port), port == 1 || port == 2);
	rig_free(rig);
}

/* A queue q may grow while q <= alpha (B - q), so it stops near B alpha / (1 + alpha). */
static void a_lossy_queue_gets_its_dynamic_share(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'buffer_bytes': 90000, 'queue_alpha': 0.5}");

	switch_hold(rig->sw, 2, END);
	switch_hold(rig->sw, 3, END);
	rig_burst(rig, 0, 3, 0, 100, START);
	rig_burst(rig, 1, 2, 0, 100, LATER);
	rig_run(rig, END);
	assert_int_equal(rig->ports[3].peak_queue_bytes, 30000);
	assert_int_equal(rig->ports[3].drops_buffer_full, 70);
	assert_int_equal(rig->ports[2].peak_queue_bytes, 20000);
	assert_int_equal(rig->dropped_qp, 0x42);
	rig_free(rig);
}

static void marking_follows_the_red_curve(G_GNUC_UNUSED void **state)
{
	enum {
		KMIN = 2000,
		KMAX = 10000,
		FRAMES = 11000,
		BAND = 2000
	};
	struct rig *rig = rig_new("{'ecn': {'kmin_bytes': 2e6, 'kmax_bytes': 1e7, 'pmax': 0.4}}");
	unsigned marks[FRAMES / BAND + 1] = {0}, all = 0;
	const struct frame *out;

	switch_hold(rig->sw, 1, LATER);
	rig_burst(rig, 0, 1, 0, FRAMES + 1, START);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 1, &out), FRAMES + 1);
	for (unsigned behind = 1; behind <= FRAMES; behind++) {
		const struct frame *frame = &out[FRAMES - behind];

		marks[(behind - 1) / BAND] += is_marked(frame);
		all += is_marked(frame);
		assert_int_equal(internet_checksum(frame->data + ETHERNET_BYTES, IPV4_BYTES, 0), 0);
	}
	assert_int_equal(marks[0], 0);
	for (unsigned band = KMIN / BAND; band < KMAX / BAND; band++) {
		double expected = BAND * 0.4 * (band * BAND + 0.5 * BAND - KMIN) / (KMAX - KMIN);

		assert_true(fabs(marks[band] - expected) < 4 * sqrt(expected));
	}
	assert_int_equal(marks[KMAX / BAND], FRAMES - KMAX);
	assert_int_equal(rig->ports[1].ecn_marks, all);
	rig_free(rig);
}

static void only_capable_frames_are_marked(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'ecn': {'kmin_bytes': 0, 'kmax_bytes': 0}}");
	const struct frame *out;

	switch_hold(rig->sw, 1, LATER);
	for (uint8_t code = 0; code < 5; code++) {
		struct frame frame = rig_data(rig, 0, 1, 0, FRAME_BYTES, START + code * FRAME_PS);

		ip_set_traffic_class(frame.data + ETHERNET_BYTES, code % 4);
		switch_receive(rig->sw, 0, &frame, 1);
	}
	rig_run(rig, END);
	switch_output(rig->sw, 1, &out);
	assert_false(is_marked(&out[ECN_NOT_ECT]));
	assert_true(is_marked(&out[ECN_ECT0]) && is_marked(&out[ECN_ECT1]));
	assert_int_equal(rig->ports[1].ecn_marks, 2);
	rig_free(rig);
}

static void strict_goes_first_and_weights_share_bytes(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'scheduler': {'strict': [5], 'weights': [1,3,1,1,1,1,1,1]}}");
	double bytes[3] = {0};
	const struct frame *out;

	switch_hold(rig->sw, 3, LATER);
	rig_burst(rig, 0, 3, 0, 1000, START);
	rig_burst(rig, 2, 3, 5, 10, START + PS_PER_US);
	for (unsigned i = 0; i < 8000; i++) {
		struct frame frame = rig_data(rig, 1, 3, 1, 300, START + i * FRAME_PS);

		switch_receive(rig->sw, 1, &frame, 1);
	}
	rig_run(rig, END);
	switch_output(rig->sw, 3, &out);
	for (unsigned i = 0; i < 10; i++)
		assert_int_equal(out[i].trailer, 2);
	for (unsigned i = 10; i < 6000; i++)
		bytes[out[i].trailer] += frame_counted_bytes(out[i].length);
	assert_float_equal(bytes[1] / bytes[0], 3, 0.02);
	rig_free(rig);
}

static void loss_has_its_probability(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'loss': 0.1}");

	rig_burst(rig, 0, 1, 0, 10000, START);
	rig_run(rig, END);
	assert_in_range(rig->ports[0].drops_loss, 1000 - 4 * 30, 1000 + 4 * 30);
	assert_int_equal(rig_discard(rig, 1) + rig->ports[0].drops_loss, 10000);
	rig_free(rig);
}

/* Bursts of mixed sizes and priorities, with a hot spot that comes and goes. */
static void offer_random_traffic(struct rig *rig, uint64_t seed)
{
	struct random random = random_stream(seed, 0);

	for (unsigned from = 0; from < PORTS; from++) {
		for (time_ps time = START; time < LATER / 4;) {
			uint16_t bytes = (uint16_t)(64 + random_next(&random) % 8 * 128);
			unsigned to =
				time / (10 * PS_PER_US) % 5 ? random_next(&random) % PORTS : 0;
			unsigned priority =
				(unsigned[]){0, 1, 3, 3, 3, 6}[random_next(&random) % 6];

			time += (time_ps)(bytes + PREAMBLE_GAP_BYTES) * BYTE_PS *
			        (random_next(&random) % 3 + 1);

			struct frame frame = rig_data(rig, from, to, priority, bytes, time);

			switch_receive(rig->sw, from, &frame, 1);
		}
	}
}

/* One long window is run in order; most short ones are run port by port. */
static void the_length_of_windows_changes_nothing(G_GNUC_UNUSED void **state)
{
	static const char settings[] = "{'buffer_bytes': 300000, 'queue_alpha': 0.25, 'loss': 0.01,"
				       " 'ecn': {'kmin_bytes': 2000, 'kmax_bytes': 50000}}";

	for (uint64_t seed = 0; seed < 3; seed++) {
		struct rig *whole = rig_new(settings), *pieces = rig_new(settings);

		offer_random_traffic(whole, seed);
		offer_random_traffic(pieces, seed);
		for (time_ps now = START; now < LATER;)
			switch_run(pieces->sw, now += (100 + 200 * seed) * PS_PER_NS);
		rig_run(whole, END);
		rig_run(pieces, END);
		assert_true(whole->ports[0].ecn_marks && whole->ports[0].drops_buffer_full &&
		            whole->ports[1].pause_frames_tx);
		for (unsigned port = 0; port < PORTS; port++) {
			const struct frame *a, *b;
			unsigned count = switch_output(whole->sw, port, &a);

			assert_int_equal(switch_output(pieces->sw, port, &b), count);
			for (unsigned i = 0; i < count; i++) {
				assert_int_equal(a[i].time, b[i].time);
				assert_memory_equal(a[i].data, b[i].data, a[i].stored);
			}
			assert_int_equal(whole->ports[port].peak_queue_bytes,
			                 pieces->ports[port].peak_queue_bytes);
		}
		rig_free(whole);
		rig_free(pieces);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_leave_in_arrival_order_with_ties_by_port),
		cmocka_unit_test(a_gateway_answers_and_routes),
		cmocka_unit_test(unknown_addresses_flood_and_known_ones_reflect),
		cmocka_unit_test(a_lossy_queue_gets_its_dynamic_share),
		cmocka_unit_test(marking_follows_the_red_curve),
		cmocka_unit_test(only_capable_frames_are_marked),
		cmocka_unit_test(strict_goes_first_and_weights_share_bytes),
		cmocka_unit_test(loss_has_its_probability),
		cmocka_unit_test(the_length_of_windows_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
