/* SPDX-License-Identifier: BSD-3-Clause */
/* Any frames into a port whose QP is sending and serving READs. Each is preceded by its length. */

#include "nic/nic.h"
#include "nic/port_state.h"
#include "nic/raw/flow.h"

#define BURST 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore_failure(struct nic_events *events G_GNUC_UNUSED, uint32_t index G_GNUC_UNUSED,
                           enum qp_failure reason G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
}

static void ignore_completion(struct work *work G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
}

/* No fuzzer finds a CRC, so a frame whose length byte is odd is given sound outer headers. */
static void wrap(struct frame *frame, const struct qp *qp, const uint8_t *transport, size_t bytes)
{
	const uint8_t *own = qp->headers.bytes;
	size_t udp_bytes = UDP_BYTES + MAX(bytes & ~(size_t)3, BTH_BYTES) + ICRC_BYTES;
	struct link_header link = {0};
	struct ip_header ip = {
		ip_from_v4(own + 26), ip_from_v4(own + 30), PROTOCOL_UDP, bytes & 3, 1,
		(uint16_t)udp_bytes};

	memcpy(&link.destination, own + 6, 6);

	uint8_t *udp = frame->data + ip_packet_write(frame->data, &link, &ip);

	store_be16(udp + 2, ROCE_UDP_PORT);
	store_be16(udp + 4, (uint16_t)udp_bytes);
	memcpy(udp + UDP_BYTES, transport, bytes);
	store_be16(udp + UDP_BYTES + 2, DEFAULT_PKEY);
	store_be32(udp + UDP_BYTES + 4, qp->local_number);

	uint32_t icrc = icrc_of_packet(udp - IPV4_BYTES, IPV4_BYTES + udp_bytes - ICRC_BYTES);

	memcpy(udp + udp_bytes - ICRC_BYTES, &icrc, ICRC_BYTES);
	frame->length = frame->stored = (uint16_t)(udp + udp_bytes - frame->data);
}

/* The input's last bytes follow every sound frame, as a feedback trailer that may be anything. */
static void add_trailer(struct frame *frame, const uint8_t *data, size_t size)
{
	size_t bytes = MIN(size, FEEDBACK_MAX_BYTES);

	memcpy(frame->data + frame->length, data + size - bytes, bytes);
	store_be16(frame->data + frame->length, FEEDBACK_MAGIC);
	frame->length = frame->stored = (uint16_t)(frame->length + bytes);
}

static void transmit(struct nic_port *port, time_ps now)
{
	uint8_t memory[BURST][FRAME_CM_HEAD_BYTES], *buffers[BURST];
	struct frame frames[BURST];

	for (size_t i = 0; i < BURST; i++)
		buffers[i] = memory[i];
	nic_port_transmit(port, now, now + PS_PER_US, buffers, frames, BURST);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 1)
		return 0;

	struct nic_port_settings settings = {
		.line_rate_bps = 400e9,
		.flow_control = FLOW_CONTROL_PFC,
		.slow_receiver = {data[0] & 0x80 ? 1e8 : 0, 200, 100, 400},
		.roce = {.retransmit_timeout = 5 * PS_PER_US,
	                 .retry_limit = 7,
	                 .rnr_retry_limit = 7,
	                 .rx_reordering = data[0] & 1,
	                 .full_icrc_check = data[0] & 2},
	};
	struct nic_settings nic = {.ip = ip_from_v4((uint8_t[]){192, 0, 2, 1}),
	                           .gateway = ip_from_v4((uint8_t[]){192, 0, 2, 2}),
	                           .prefix = 24,
	                           .gateway_mac_given = true};
	struct compact_counters counters = {0};
	struct nic_events events = {.qp_failed = ignore_failure};
	struct work work = {.bytes = 4000,
	                    .message_bytes = 300,
	                    .verb = (data[0] >> 2) % VERB_COUNT,
	                    .done = ignore_completion};
	bool has_trailers = data[0] & 0x40;

	cc_choose(has_trailers ? "hpcc" : "dcqcn", &settings.roce.cc, NULL);
	settings.roce.cc.base_rtt = PS_PER_US;

	struct nic_port *port = nic_port_new(&settings, false, &events);
	static const struct raw_metric_tag tag = {.field = {.bit_offset = 500, .bits = 12},
	                                          .bits = 3};
	static const struct raw_breakdown breakdown = {.sent = &tag,
	                                               .egress = &tag,
	                                               .egress_count = 1,
	                                               .egress_bits = 3,
	                                               .port_count = 1,
	                                               .cycle = 3};
	static const struct raw_tag_places places = {
		3, {0, IPV4_BYTES + UDP_BYTES, IPV6_BYTES + UDP_BYTES}};
	struct raw_flow_settings flow = {.header_bytes = ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES,
	                                 .breakdown = &breakdown};
	struct raw_flows *flows = raw_flows_new(&flow, 1, &places);

	nic_port_add_nic(port, 0, &nic);
	nic_port_reserve_qps(port, 1);
	raw_flows_listen(flows, port, 0);

	struct qp_handle qp =
		nic_qp_open(port,
	                    &(struct nic_qp_setup){.settings = {.local.number = 2,
	                                                        .remote_ip = nic.gateway,
	                                                        .mtu = IB_MTU_MIN},
	                                           .transport = &rc_transport,
	                                           .serves_reads = true,
	                                           .counters = &counters},
	                    0);
	time_ps now = 0;

	nic_qp_post(qp, &work, now);
	for (size_t at = 1; at < size; now += PS_PER_US) {
		bool sound = data[at] & 1;
		size_t bytes = MIN((size_t)data[at] / 2, size - at - 1);
		uint8_t buffer[FRAME_CM_HEAD_BYTES] = {0};
		struct frame frame = {.data = buffer,
		                      .time = now,
		                      .length = (uint16_t)bytes,
		                      .stored = (uint16_t)bytes};

		if (sound)
			wrap(&frame, &qp.slot->qp, data + at + 1, bytes);
		else
			memcpy(buffer, data + at + 1, bytes);
		if (sound && has_trailers)
			add_trailer(&frame, data, size);
		at += 1 + bytes;
		nic_port_receive(port, &frame, 1, TIME_NEVER);
		transmit(port, now);
	}
	nic_port_free(port);
	compact_counters_clear(&counters);
	raw_flows_free(flows);
	return 0;
}
