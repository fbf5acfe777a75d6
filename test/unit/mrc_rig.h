/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One MRC QP on a cable, with a record of all that its ends send. Unless `fate` is set, no frame
 * crosses: the test plays the peer of one end.
 */

#include "cable.h"
#include "mrc_defaults.h"
#include "mrc_fields.h"

#define US PS_PER_US
#define MTU 1024
#define REMOTE_ADDRESS 0x10000
#define REMOTE_KEY 0x1234
#define DATA_CLASS (26 << 2 | ECN_ECT0)
#define CONTROL_CLASS (48 << 2)
#define IDLE_RTT (2 * US)
#define TIMEOUT (100 * US)
/* UDP 8, BTH 12, METH 4, RETH 16, the payload, ICRC 4 and the nominal 40 (MRC 8.3.1). */
#define NOMINAL_BYTES (MTU + 84)

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

enum side {
	REQUESTER,
	RESPONDER,
};

static struct mrc_rig {
	struct cable cable;
	struct mrc_settings mrc;
	struct header_template headers[2];
	GArray *sent[2]; /* of struct fields */
	unsigned taken[2];
	/* It may change the frame. False loses it. */
	bool (*fate)(int from, struct frame *frame, const struct fields *fields);
	struct job_done job;
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
} rig;

static inline bool rig_watch(struct cable *cable G_GNUC_UNUSED, int from, struct frame *frame,
                             const struct roce_packet *packet)
{
	struct fields fields = fields_read(frame, packet);

	g_array_append_val(rig.sent[from], fields);
	return rig.fate && rig.fate(from, frame, &fields);
}

/* Change settings, then rig_plug(). */
static inline int rig_set_up(void **state G_GNUC_UNUSED)
{
	struct roce_settings *roce = &rig.cable.settings.roce;

	rig = (struct mrc_rig){.mrc = MRC_DEFAULT_SETTINGS};
	cable_init(&rig.cable);
	rig.cable.watch = rig_watch;
	rig.cable.qp = (struct qp_settings){
		.mtu = MTU,
		.data_class = DATA_CLASS,
		.udp_source_port = 50000,
		.local = {.number = 0x11},
		.remote = {.number = 0x22, .address = REMOTE_ADDRESS, .key = REMOTE_KEY}};
	roce->mrc = &rig.mrc;
	roce->idle_rtt = IDLE_RTT;
	roce->retransmit_timeout = TIMEOUT;
	roce->ack_request_interval = 0;
	roce->trimmed_dscp = TRIMMED_DSCP;
	roce->last_hop_dscp = LAST_HOP_DSCP;
	for (int side = 0; side < 2; side++) {
		rig.cable.nics[side].mac.bytes[5] = (uint8_t)(side + 1);
		rig.sent[side] = g_array_new(false, false, sizeof(struct fields));
	}
	return 0;
}

static inline int rig_tear_down(void **state G_GNUC_UNUSED)
{
	cable_clear(&rig.cable);
	g_array_unref(rig.sent[0]);
	g_array_unref(rig.sent[1]);
	return 0;
}

/* For the next case of one test. */
static inline void rig_renew(void)
{
	if (!rig.cable.ports[0])
		return;
	rig_tear_down(NULL);
	rig_set_up(NULL);
}

static inline void rig_use_ipv6(void)
{
	assert_true(ip_parse("2001:db8::1", &rig.cable.nics[0].ip));
	assert_true(ip_parse("2001:db8::2", &rig.cable.nics[1].ip));
	rig.cable.nics[0].prefix = rig.cable.nics[1].prefix = 64;
}

static inline void rig_plug(void)
{
	const struct nic_settings *nics = rig.cable.nics;

	for (int side = 0; side < 2; side++) {
		struct qp_settings settings = rig.cable.qp;
		struct link_header link = {nics[!side].mac, nics[side].mac, nics[side].vlan};

		settings.remote = side ? rig.cable.qp.local : rig.cable.qp.remote;
		settings.remote_ip = nics[!side].ip;
		header_template_init(&rig.headers[side], &link, &nics[side].ip, &settings, NULL);
	}
	rig.cable.transport = rig.mrc.timestamps ? &mrc_transport_with_timestamps : &mrc_transport;
	cable_plug(&rig.cable, 1);
}

static inline struct qp_handle rig_qp(enum side side)
{
	return rig.cable.qps[0][side];
}

static inline struct qp_source_counters rig_source(void)
{
	return cable_qp_counters(&rig.cable, REQUESTER).source;
}

static inline struct qp_destination_counters rig_destination(void)
{
	return cable_qp_counters(&rig.cable, RESPONDER).destination;
}

static inline uint64_t rig_drops(enum side side, enum drop_reason reason)
{
	return cable_counters(&rig.cable, side).drops[reason];
}

static inline void rig_wait(time_ps time)
{
	cable_run(&rig.cable, rig.cable.now + time);
}

static inline void rig_post(enum verb verb, uint64_t bytes, uint32_t message_bytes)
{
	cable_post(&rig.cable, rig_qp(REQUESTER), &rig.job, verb, bytes, message_bytes);
}

static inline struct frame rig_build(enum side from, const struct fields *fields)
{
	return fields_build(&rig.headers[from], fields, rig.buffer);
}

/* The port gets a copy of no more than is stored, so that a sanitizer sees a read beyond it. */
static inline void rig_offer(enum side to, struct frame frame)
{
	g_autofree uint8_t *copy = g_memdup2(frame.data, frame.stored);

	frame.data = copy;
	frame.time = rig.cable.now;
	assert_int_equal(nic_port_receive(rig.cable.ports[to], &frame, 1, TIME_NEVER), 1);
}

/* It waits for long enough that the first few answers leave. */
static inline void rig_deliver(enum side to, struct frame frame)
{
	rig_offer(to, frame);
	rig_wait(100 * PS_PER_NS);
}

static inline unsigned rig_untaken(enum side from)
{
	return rig.sent[from]->len - rig.taken[from];
}

static inline struct fields rig_take_any(enum side from)
{
	assert_true(rig_untaken(from));
	return g_array_index(rig.sent[from], struct fields, rig.taken[from]++);
}

static inline struct fields rig_take(enum side from, enum mrc_opcode opcode)
{
	struct fields fields = rig_take_any(from);

	assert_int_equal(fields.head.opcode, opcode);
	return fields;
}

static inline void rig_forget(enum side from)
{
	g_array_set_size(rig.sent[from], 0);
	rig.taken[from] = 0;
}

#define assert_silent(side) assert_int_equal(rig_untaken(side), 0)
