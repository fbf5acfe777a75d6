/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Two ports with a NIC each, and a cable between them that can lose, repeat and delay frames. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/compiler.h"
#include "base/random.h"
#include "nic/nic.h"
#include "roce/pacer.h"
#include "roce/transport.h"

#define CABLE_DELAY (500 * PS_PER_NS)
#define CABLE_MAX_QPS 4

struct in_flight {
	struct frame frame;
	uint8_t data[FRAME_CM_HEAD_BYTES];
	int to;
};

struct cable {
	struct nic_port_settings settings;
	struct nic_settings nics[2];
	struct qp_settings qp; /* of side 0 */
	const struct transport_ops *transport;
	struct nic_events events;
	struct nic_port *ports[2];
	struct qp_handle qps[CABLE_MAX_QPS][2];
	struct compact_counters counters[CABLE_MAX_QPS][2];
	unsigned qp_count, failures;
	time_ps now;
	GArray *flights;
	struct random random;
	double loss, duplication, reordering;
	/* Sees each RoCE frame as it is sent, and may change it. False loses it. */
	bool (*watch)(struct cable *cable, int from, struct frame *frame,
	              const struct roce_packet *packet);
	void *context;
};

static inline void cable_note_failure(struct nic_events *events, uint32_t index G_GNUC_UNUSED,
                                      enum qp_failure reason G_GNUC_UNUSED,
                                      time_ps now G_GNUC_UNUSED)
{
	CONTAINER_OF(events, struct cable, events)->failures++;
}

/* 400G, MTU 4096, data on priority 3 and replies on 6. Change settings, then cable_plug(). */
static inline void cable_init(struct cable *cable)
{
	*cable = (struct cable){
		.settings = {.line_rate_bps = 400e9,
	                     .flow_control = FLOW_CONTROL_PFC,
	                     .class_of_priority = {0, 1, 2, 3, 4, 5, 6, 7},
	                     .roce = {.ack_class = 48 << 2,
	                              .nak_class = 48 << 2,
	                              .cnp_class = 48 << 2,
	                              .retransmit_timeout = 100 * PS_PER_US,
	                              .retry_limit = 7,
	                              .catch_up_frames = TURN_FRAMES,
	                              .ack_request_interval = 32}},
		.qp = {.mtu = 4096,
	               .data_class = 24 << 2 | ECN_ECT0,
	               .udp_source_port = 50000,
	               .local = {.number = 0x100, .key = 1},
	               .remote = {.number = 0x200, .key = 2}},
		.transport = &rc_transport,
		.events = {.qp_failed = cable_note_failure},
		.flights = g_array_new(false, false, sizeof(struct in_flight)),
	};
	for (int dscp = 0; dscp < 64; dscp++)
		cable->settings.dscp_to_priority[dscp] = (uint8_t)(dscp / 8);
	assert_true(cc_choose("none", &cable->settings.roce.cc, NULL));
	for (uint8_t side = 0; side < 2; side++)
		cable->nics[side] =
			(struct nic_settings){.mac = {{2, 0, 0, 0, 0, side}},
		                              .ip = ip_from_v4((uint8_t[]){192, 0, 2, 1 + side}),
		                              .prefix = 24};
}

static inline void cable_add_qp(struct cable *cable)
{
	for (uint32_t side = 0; side < 2; side++) {
		struct nic_qp_setup setup = {.nic = side,
		                             .transport = cable->transport,
		                             .settings = cable->qp,
		                             .serves_reads = true,
		                             .counters = &cable->counters[cable->qp_count][side]};

		if (side) {
			setup.settings.local = cable->qp.remote;
			setup.settings.remote = cable->qp.local;
		}
		setup.settings.remote_ip = cable->nics[!side].ip;
		cable->qps[cable->qp_count][side] =
			nic_qp_open(cable->ports[side], &setup, cable->now);
	}
	cable->qp_count++;
	cable->qp.local.number++;
	cable->qp.remote.number++;
}

static inline void cable_put(struct cable *cable, int to, const struct frame *frame, time_ps delay)
{
	struct in_flight flight = {.frame = *frame, .to = to};
	guint at = cable->flights->len;

	memcpy(flight.data, frame->data, frame->stored);
	flight.frame.time += delay;
	while (at && g_array_index(cable->flights, struct in_flight, at - 1).frame.time >
	                     flight.frame.time)
		at--;
	g_array_insert_val(cable->flights, at, flight);
}

static inline void cable_carry(struct cable *cable, int from, struct frame *frame)
{
	struct packet packet;
	struct roce_packet roce;

	assert_true(packet_parse(frame, &packet));
	if (!packet_is_roce(frame, &packet)) {
		cable_put(cable, !from, frame, CABLE_DELAY);
		return;
	}
	assert_int_equal(
		cable->transport->parse(frame, &packet, false, cable->settings.roce.payload, &roce),
		ROCE_SOUND);
	if (cable->watch && !cable->watch(cable, from, frame, &roce))
		return;
	for (int copies = 1 + (random_unit(&cable->random) < cable->duplication); copies;
	     copies--) {
		bool late = random_unit(&cable->random) < cable->reordering;

		if (random_unit(&cable->random) >= cable->loss)
			cable_put(
				cable, !from, frame,
				CABLE_DELAY +
					(late ? random_next(&cable->random) % (2 * PS_PER_US) : 0));
	}
}

static inline void cable_transmit(struct cable *cable, int side, time_ps until)
{
	uint8_t memory[8][FRAME_CM_HEAD_BYTES], *buffers[8];
	struct frame frames[8];
	unsigned count;

	for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
		buffers[i] = memory[i];
	while ((count = nic_port_transmit(cable->ports[side], cable->now, until, buffers, frames,
	                                  8)))
		for (unsigned i = 0; i < count; i++)
			cable_carry(cable, side, &frames[i]);
}

/* Until `limit`, or until nothing more happens. */
static inline void cable_run(struct cable *cable, time_ps limit)
{
	for (;;) {
		struct in_flight *first = (struct in_flight *)cable->flights->data;
		time_ps arrival = cable->flights->len ? first->frame.time : TIME_NEVER;
		time_ps next = time_min(arrival, time_min(nic_port_deadline(cable->ports[0]),
		                                          nic_port_deadline(cable->ports[1])));

		if (time_max(next, cable->now) >= limit) {
			cable->now = limit == TIME_NEVER ? cable->now : limit;
			return;
		}
		cable->now = time_max(cable->now, next);
		if (arrival <= cable->now) {
			first->frame.data = first->data;
			nic_port_receive(cable->ports[first->to], &first->frame, 1, TIME_NEVER);
			g_array_remove_index(cable->flights, 0);
			continue;
		}
		next = time_min(time_min(arrival, limit), cable->now + CABLE_DELAY);
		cable_transmit(cable, 0, next);
		cable_transmit(cable, 1, next);
		cable->now = next;
	}
}

/* With `qps` QPs, ready to send. */
static inline void cable_plug(struct cable *cable, unsigned qps)
{
	for (uint32_t side = 0; side < 2; side++) {
		cable->ports[side] = nic_port_new(&cable->settings, false, &cable->events);
		nic_port_add_nic(cable->ports[side], side, &cable->nics[side]);
		nic_port_reserve_qps(cable->ports[side], CABLE_MAX_QPS);
	}
	while (cable->qp_count < qps)
		cable_add_qp(cable);
	cable_run(cable, 10 * PS_PER_US);
}

static inline void cable_clear(struct cable *cable)
{
	nic_port_free(cable->ports[0]);
	nic_port_free(cable->ports[1]);
	for (unsigned qp = 0; qp < CABLE_MAX_QPS; qp++)
		for (int side = 0; side < 2; side++)
			compact_counters_clear(&cable->counters[qp][side]);
	g_array_unref(cable->flights);
}

struct job_done {
	struct work work;
	unsigned times;
	time_ps at;
};

static inline void note_done(struct work *work, time_ps now)
{
	struct job_done *job = CONTAINER_OF(work, struct job_done, work);

	job->times++;
	job->at = now;
}

static inline void cable_post(struct cable *cable, struct qp_handle qp, struct job_done *job,
                              enum verb verb, uint64_t bytes, uint32_t message_bytes)
{
	*job = (struct job_done){{.bytes = bytes,
	                          .message_bytes = message_bytes,
	                          .verb = verb,
	                          .immediate = 0xc0de,
	                          .done = note_done},
	                         0,
	                         0};
	nic_qp_post(qp, &job->work, cable->now);
}

static inline struct port_counters cable_counters(const struct cable *cable, int side)
{
	struct port_counters counters;

	nic_port_read_counters(cable->ports[side], cable->now, &counters);
	return counters;
}

/* Of the first QP. */
static inline struct qp_counters cable_qp_counters(const struct cable *cable, int side)
{
	return compact_counters_read(&cable->counters[0][side]);
}
