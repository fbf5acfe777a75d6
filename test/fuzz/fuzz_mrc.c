/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The two ends of an MRC QP write to each other. The input gives their settings, and then what is
 * done to each frame. Once it runs out the cable is perfect, and both ends must come to rest.
 */

#include "../unit/mrc_defaults.h"
#include "../unit/mrc_fields.h"
#include "nic/nic.h"

#define BURST 8
#define WORKS 2
#define MTU 256
#define DELAY (200 * PS_PER_NS)
#define MAX_STEPS 1000000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum action {
	LOSE,
	REPEAT,
	HOLD_BACK,
	MARK,
	TRIM,
	FINISH_EARLY,
	/* With these the peer is no longer an honest one. */
	ADD_TO_BYTE,
	ADD_TO_TRIMMED_BYTE,
	SET_LENGTH,
	PASS, /* the rest: so many frames, and one, go unharmed */
};

struct end {
	struct nic_settings nic;
	struct nic_port *port;
	struct qp_handle qp;
	struct compact_counters counters;
	struct path_counters paths[MRC_MAX_EVS];
	struct work works[WORKS];
	GQueue arrivals; /* of struct frame, in time order */
	uint64_t frames_offered;
	unsigned works_done;
};

static struct run {
	const uint8_t *input, *input_end;
	struct nic_port_settings settings;
	struct mrc_settings mrc;
	struct end ends[2];
	time_ps now;
	unsigned unharmed; /* frames to go before the next action */
	bool has_lied;
} run;

static uint8_t next_byte(void)
{
	return run.input < run.input_end ? *run.input++ : 0;
}

static void ignore_failure(struct nic_events *events G_GNUC_UNUSED, uint32_t index G_GNUC_UNUSED,
                           enum qp_failure reason G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
}

static void check_order(struct work *work, time_ps now G_GNUC_UNUSED)
{
	struct end *end = &run.ends[work->id];
	unsigned index = end->works_done++;

	g_assert(work == &end->works[index]);
}

static int by_time(const void *queued, const void *added, void *unused G_GNUC_UNUSED)
{
	const struct frame *a = queued, *b = added;

	return a->time <= b->time ? -1 : 1;
}

/* The copy holds no more than is stored, so that a read beyond that is caught. */
static void put(struct end *to, struct frame frame, time_ps delay)
{
	frame.data = g_memdup2(frame.data, frame.stored);
	frame.time += delay;
	g_queue_insert_sorted(&to->arrivals, g_memdup2(&frame, sizeof(frame)), by_time, NULL);
}

/* No fuzzer finds a CRC. `packet` is the frame as it was sent. */
static void restore_icrc(struct frame *frame, const struct packet *packet)
{
	uint8_t *ip = frame->data + packet->l3;

	if (ip[0] >> 4 == (packet->ether_type == ETHER_IPV4 ? 4 : 6))
		frame->trailer = icrc_of_headers(ip, frame->stored - packet->l3,
		                                 frame->length - ICRC_BYTES - frame->stored);
}

/* The length of its headers or of its payload, with the IP and UDP lengths to match. */
static void set_length(struct frame *frame, const struct packet *packet)
{
	unsigned udp_bytes = UDP_BYTES + BTH_BYTES + ICRC_BYTES + 4 * next_byte();

	frame->length = (uint16_t)(packet->l4 + udp_bytes);
	frame->stored = MIN(frame->stored, frame->length - ICRC_BYTES);
	store_be16(frame->data + packet->l4 + 4, (uint16_t)udp_bytes);
	if (packet->ether_type == ETHER_IPV4)
		ipv4_set_word(frame->data + packet->l3, 2, (uint16_t)(IPV4_BYTES + udp_bytes));
	else
		store_be16(frame->data + packet->l3 + 4, (uint16_t)udp_bytes);
}

static void trim(struct frame *frame)
{
	uint8_t choice = next_byte();

	trim_frame(frame, 40 + 2 * (choice >> 2), choice & 1 ? TRIMMED_DSCP : LAST_HOP_DSCP,
	           choice & 2);
}

static void add_to_bytes(struct frame *frame)
{
	for (uint8_t place = 0x80; place & 0x80;) {
		place = next_byte();
		frame->data[frame->stored - 1 - (place & 0x7f) % frame->stored] += next_byte();
	}
}

static void harm(struct end *from, struct end *to, struct frame *frame, const struct packet *packet)
{
	unsigned action = next_byte() % 32;
	time_ps delay = DELAY;

	run.has_lied |= action >= ADD_TO_BYTE && action < PASS;
	if (action == LOSE)
		return;
	if (action == REPEAT)
		put(to, *frame, DELAY * (1U + next_byte()));
	if (action == HOLD_BACK)
		delay += DELAY * next_byte() / 4;
	if (action == MARK)
		ip_set_traffic_class(frame->data + packet->l3, packet->traffic_class | ECN_CE);
	if (action == FINISH_EARLY)
		nic_qp_finish_early(from->qp, run.now);
	if (action == TRIM || action == ADD_TO_TRIMMED_BYTE)
		trim(frame);
	if (action == ADD_TO_BYTE || action == ADD_TO_TRIMMED_BYTE)
		add_to_bytes(frame);
	if (action == SET_LENGTH)
		set_length(frame, packet);
	if (action == ADD_TO_BYTE || action == SET_LENGTH)
		restore_icrc(frame, packet);
	if (action >= PASS)
		run.unharmed = action - PASS;
	put(to, *frame, delay);
}

static void carry(struct end *from, struct end *to, struct frame *frame)
{
	struct packet packet;
	struct roce_packet roce;
	bool is_roce = packet_parse(frame, &packet) && packet_is_roce(frame, &packet);

	g_assert(!is_roce || mrc_parse(frame, &packet, false, NULL, &roce) == ROCE_SOUND);
	if (is_roce && run.input < run.input_end && !run.unharmed) {
		harm(from, to, frame, &packet);
		return;
	}
	run.unharmed -= run.unharmed > 0;
	put(to, *frame, DELAY);
}

static time_ps next_arrival(const struct end *end)
{
	return end->arrivals.head ? ((const struct frame *)end->arrivals.head->data)->time
	                          : TIME_NEVER;
}

static void step(struct end *end, struct end *peer)
{
	uint8_t memory[BURST][FRAME_CM_HEAD_BYTES], *buffers[BURST];
	struct frame frames[BURST];

	while (next_arrival(end) <= run.now) {
		g_autofree struct frame *frame = g_queue_pop_head(&end->arrivals);

		end->frames_offered += nic_port_receive(end->port, frame, 1, TIME_NEVER);
		g_free(frame->data);
	}
	for (size_t i = 0; i < BURST; i++)
		buffers[i] = memory[i];

	unsigned count =
		nic_port_transmit(end->port, run.now, time_min(run.now + DELAY, next_arrival(end)),
	                          buffers, frames, BURST);

	for (unsigned i = 0; i < count; i++)
		carry(end, peer, &frames[i]);
}

static void run_until_at_rest(void)
{
	for (unsigned steps = 0;; steps++) {
		time_ps next = TIME_NEVER;

		for (int side = 0; side < 2; side++)
			next = time_min(next, time_min(next_arrival(&run.ends[side]),
			                               nic_port_deadline(run.ends[side].port)));
		if (next == TIME_NEVER)
			return;
		g_assert(steps < MAX_STEPS);
		run.now = time_max(run.now, next);
		step(&run.ends[0], &run.ends[1]);
		step(&run.ends[1], &run.ends[0]);
	}
}

static void choose_settings(void)
{
	static const char *const algorithms[] = {"nscc", "none", "dcqcn", "swift"};
	uint8_t a = next_byte(), b = next_byte();

	run.mrc = (struct mrc_settings)MRC_DEFAULT_SETTINGS;
	run.mrc.psn_range = MRC_PSN_RANGE_UNIT;
	run.mrc.probe_interval = 2 * PS_PER_US;
	run.mrc.paths = a & 3;
	run.mrc.evs = 1U << (a >> 2 & 3) * 2;
	run.mrc.timestamps = a & 0x10;
	run.mrc.infer_loss = !(a & 0x20);
	run.mrc.beyond_range = a >> 6 & 1;
	run.mrc.max_immediates = a & 0x80 ? 2 : 32;
	run.mrc.sack_bytes = 2048U << (b >> 2 & 3) * 2;
	run.mrc.nack_retries = b & 0x10 ? 1 : 254;
	run.settings = (struct nic_port_settings){.line_rate_bps = 100e9,
	                                          .roce = {.retransmit_timeout = 10 * PS_PER_US,
	                                                   .retry_limit = 2,
	                                                   .exponential_retries = 3,
	                                                   .ack_request_interval = b & 0x20,
	                                                   .full_icrc_check = b & 0x40,
	                                                   .trimmed_dscp = TRIMMED_DSCP,
	                                                   .last_hop_dscp = LAST_HOP_DSCP,
	                                                   .mrc = &run.mrc,
	                                                   .idle_rtt = 3 * DELAY}};
	cc_choose(algorithms[b & 3], &run.settings.roce.cc, NULL);
	run.settings.roce.cc.base_rtt = 3 * DELAY;
	for (uint8_t side = 0; side < 2; side++) {
		struct nic_settings *nic = &run.ends[side].nic;

		*nic = (struct nic_settings){.mac = {{2, 0, 0, 0, 0, side}}, .prefix = 24};
		ip_parse(b & 0x80 ? "2001:db8::1" : "192.0.2.1", &nic->ip);
		nic->ip.bytes[15] += side;
	}
}

static void start(uint32_t side)
{
	static struct nic_events events = {.qp_failed = ignore_failure};
	struct end *end = &run.ends[side];
	const struct qp_identity identities[] = {{.number = 0x11, .first_psn = PSN_MASK - 20},
	                                         {.number = 0x22}};

	end->port = nic_port_new(&run.settings, false, &events);
	nic_port_add_nic(end->port, side, &end->nic);
	end->qp =
		nic_qp_open(end->port,
	                    &(struct nic_qp_setup){
				    .nic = side,
				    .transport = run.mrc.timestamps ? &mrc_transport_with_timestamps
	                                                            : &mrc_transport,
				    .settings = {.local = identities[side],
	                                         .remote = identities[!side],
	                                         .remote_ip = run.ends[!side].nic.ip,
	                                         .mtu = MTU,
	                                         .udp_source_port = 50000,
	                                         .data_class = ECN_ECT0},
				    .counters = &end->counters,
				    .paths = end->paths},
	                    0);
	for (int i = 0; i < WORKS; i++) {
		uint8_t shape = next_byte();
		/* Short works run faster. The longest fills the PSN range. */
		uint32_t bytes = shape >> 3 == 31 ? 150 * MTU : 101U * (shape >> 3);

		end->works[i] = (struct work){.bytes = bytes,
		                              .message_bytes = 701U << (shape & 3) * 2,
		                              .verb = shape & 4 ? VERB_WRITE_IMMEDIATE : VERB_WRITE,
		                              .id = side,
		                              .done = check_order};
		nic_qp_post(end->qp, &end->works[i], 0);
	}
}

static void check(const struct end *end, const struct end *peer)
{
	struct qp_source_counters source = compact_counters_read(&end->counters).source;
	struct qp_destination_counters destination =
		compact_counters_read(&peer->counters).destination;
	struct port_counters port;
	uint64_t drops = 0, on_paths = 0;

	nic_port_read_counters(end->port, run.now, &port);
	/* A frame beyond the PSN range counts as received too. */
	for (int reason = 0; reason < DROP_REASON_COUNT; reason++)
		drops += reason == DROP_REORDER_WINDOW ? 0 : port.drops[reason];
	for (int ev = 0; ev < MRC_MAX_EVS; ev++)
		on_paths += end->paths[ev].frames_tx;
	g_assert(port.frames_rx + drops == end->frames_offered);
	g_assert(on_paths == source.frames_tx);
	g_assert(end->works_done == WORKS || nic_qp_status(end->qp).failure);
	if (run.has_lied)
		return;
	g_assert(!port.drops[DROP_BAD_SACK] && !port.drops[DROP_REORDER_WINDOW]);
	g_assert(source.messages_sent <= destination.messages_received);
	if (end->works_done == WORKS && !nic_qp_status(peer->qp).halted) {
		g_assert(source.messages_sent == destination.messages_received);
		g_assert(source.frames_tx - source.frames_retx ==
		         destination.frames_rx - destination.duplicate_rx);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	run = (struct run){.input = data, .input_end = data + size};
	choose_settings();
	start(0);
	start(1);
	run_until_at_rest();
	check(&run.ends[0], &run.ends[1]);
	check(&run.ends[1], &run.ends[0]);
	for (int side = 0; side < 2; side++) {
		nic_port_free(run.ends[side].port);
		compact_counters_clear(&run.ends[side].counters);
	}
	return 0;
}
