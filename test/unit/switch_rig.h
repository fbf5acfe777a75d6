/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A lone switch with four 400G ports. Host h has MAC 02:00:00:00:00:h and address 10.0.h.1. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "fabric/switch/state.h"
#include "fabric/tables.h"
#include "wire/neighbour.h"
#include "wire/pause.h"

#define PORTS 4
#define BYTE_PS 20
#define FRAME_BYTES 1000 /* as counted */
#define FRAME_PS ((time_ps)(FRAME_BYTES + PREAMBLE_GAP_BYTES) * BYTE_PS)
#define PAUSE_PS ((time_ps)84 * BYTE_PS)
#define QUANTUM_PS ((time_ps)PAUSE_QUANTUM_BYTES * BYTE_PS)
#define LOSSLESS 3
#define START PS_PER_US /* by when the rig has taught the switch its addresses */

struct rig {
	struct row_sink sink;
	json_t *json;
	struct fabric_settings *settings;
	struct fabric_switch *sw;
	long buffers;
	struct switch_ports_row ports[PORTS];
	int64_t dropped_qp;
};

static inline bool rig_allocate(void *context, struct frame *frame)
{
	((struct rig *)context)->buffers++;
	frame->data = g_malloc0(FRAME_HEAD_BYTES);
	return true;
}

static inline void rig_release(void *context, const struct frame *frame)
{
	((struct rig *)context)->buffers--;
	g_free(frame->data);
}

static inline struct mac_addr mac_of(unsigned host)
{
	return (struct mac_addr){{2, 0, 0, 0, 0, (uint8_t)host}};
}

static inline struct ip_addr ip_of(unsigned host)
{
	return ip_from_v4((uint8_t[]){10, 0, (uint8_t)host, 1});
}

static inline struct frame rig_frame(struct rig *rig, time_ps time)
{
	struct frame frame = {.time = time};

	rig_allocate(rig, &frame);
	return frame;
}

/* An ECN-capable RoCE frame for QP 0x42, with the sender in its trailer. */
static inline struct frame rig_data(struct rig *rig, unsigned from, unsigned to, unsigned priority,
                                    uint16_t bytes, time_ps time)
{
	struct frame frame = rig_frame(rig, time);
	struct link_header link = {.destination = mac_of(to), .source = mac_of(from)};
	struct ip_header ip = {
		.destination = ip_of(to),
		.source = ip_of(from),
		.protocol = PROTOCOL_UDP,
		.traffic_class = (uint8_t)(priority << 5 | ECN_ECT0),
		.hop_limit = DEFAULT_HOP_LIMIT,
		.payload_bytes = bytes - FCS_BYTES - ETHERNET_BYTES - IPV4_BYTES,
	};
	unsigned udp = ip_packet_write(frame.data, &link, &ip);

	store_be16(frame.data + udp + 2, ROCE_UDP_PORT);
	store_be32(frame.data + udp + UDP_BYTES + 4, 0x42);
	frame.stored = (uint16_t)(udp + UDP_BYTES + 12);
	frame.length = bytes - FCS_BYTES;
	frame.trailer = from;
	return frame;
}

/* Back to back, the first arriving at `time`. */
static inline void rig_burst(struct rig *rig, unsigned from, unsigned to, unsigned priority,
                             unsigned count, time_ps time)
{
	for (unsigned i = 0; i < count; i++) {
		struct frame frame =
			rig_data(rig, from, to, priority, FRAME_BYTES, time + i * FRAME_PS);

		switch_receive(rig->sw, from, &frame, 1);
	}
}

static inline void rig_pause(struct rig *rig, unsigned from, unsigned priority, uint16_t quanta,
                             time_ps time)
{
	struct frame frame = rig_frame(rig, time);
	struct mac_addr source = mac_of(from);
	struct pause pause = {.priorities = 1U << priority};

	pause.quanta[priority] = quanta;
	pause_write(&frame, &source, &pause);
	frame.time = time;
	switch_receive(rig->sw, from, &frame, 1);
}

static inline void rig_ask(struct rig *rig, unsigned from, struct ip_addr target, time_ps time)
{
	struct frame frame = rig_frame(rig, time);

	neighbour_write(&frame, &(struct neighbour_message){.sender_mac = mac_of(from),
	                                                    .sender_ip = ip_of(from),
	                                                    .target_ip = target});
	frame.time = time;
	switch_receive(rig->sw, from, &frame, 1);
}

static inline unsigned rig_discard(struct rig *rig, unsigned port)
{
	const struct frame *frames;
	unsigned count = switch_output(rig->sw, port, &frames);

	for (unsigned i = 0; i < count; i++)
		rig_release(rig, &frames[i]);
	switch_sent(rig->sw, port, count);
	return count;
}

static inline void rig_put_row(struct row_sink *sink, const struct table *table, const void *row)
{
	struct rig *rig = (struct rig *)sink;
	const struct switch_ports_row *port = row;

	if (table == switch_ports_table())
		rig->ports[port->port - 1] = *port;
	else
		rig->dropped_qp = ((const struct drops_row *)row)->destination_qp_id;
}

/* `settings` is JSON with single quotes. */
static inline struct rig *rig_new(const char *settings)
{
	g_autofree char *text = g_strdelimit(g_strdup(settings), "'", '"');
	struct rig *rig = g_new0(struct rig, 1);
	struct frame_hooks hooks = {rig_allocate, rig_release, NULL, rig};
	struct fabric_host_port ports[PORTS];

	for (unsigned i = 0; i < PORTS; i++)
		ports[i] =
			(struct fabric_host_port){.name = "host", .speed_bps = 400e9, .pfc = true};
	rig->sink.put = rig_put_row;
	rig->json = json_loads(text, 0, NULL);
	assert_non_null(rig->json);
	rig->settings = fabric_settings_read(rig->json, NULL);
	assert_non_null(rig->settings);
	rig->sw = switch_new(rig->settings, ports, PORTS, FRAME_BYTES - FCS_BYTES, &hooks, 1, NULL);
	for (unsigned i = 0; i < PORTS; i++)
		rig_ask(rig, i, ip_of(i), 0);
	switch_run(rig->sw, START);
	for (unsigned i = 0; i < PORTS; i++)
		rig_discard(rig, i);
	return rig;
}

static inline void rig_run(struct rig *rig, time_ps until)
{
	switch_run(rig->sw, until);
	switch_report(rig->sw, until, &rig->sink);
}

static inline void rig_free(struct rig *rig)
{
	switch_free(rig->sw);
	assert_int_equal(rig->buffers, 0);
	fabric_settings_free(rig->settings);
	json_decref(rig->json);
	g_free(rig);
}

static inline struct packet parsed(const struct frame *frame)
{
	struct packet packet;

	assert_true(packet_parse(frame, &packet));
	return packet;
}

static inline bool is_marked(const struct frame *frame)
{
	return (parsed(frame).traffic_class & ECN_CE) == ECN_CE;
}
