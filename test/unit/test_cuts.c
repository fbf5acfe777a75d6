/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Looking changes nothing. Seeded scenarios run once in the longest calls that their arrivals
 * allow, and again with time and room cut at random, rates sampled and idle QPs opened late. Every
 * frame and every completion must be the same.
 */

#include "base/index.h"
#include "cable.h"
#include "mrc_defaults.h"
#include "mrc_fields.h"
#include "nic/raw/flow.h"
#include "wire/pause.h"

#define SEEDS 200
#define MRC_SEEDS 100
#define QPS 4
#define JOBS 3
#define MOST_ROOM 256
#define DELAY (6 * PS_PER_US)
#define DURATION (400 * PS_PER_US)

struct side {
	struct nic_events events;
	struct nic_port *port;
	struct nic_qp_setup setups[QPS];
	struct qp_handle qps[QPS];
	struct compact_counters counting;
	struct qp_counters counters; /* at the end */
	struct job_done jobs[QPS][JOBS];
	struct random fates; /* of the frames that it sends */
	GArray *arrivals;    /* of struct in_flight, in time order */
	uint64_t digest;
};

struct scenario {
	struct cable cable; /* for its settings */
	struct side sides[2];
	struct raw_flow_settings raw[2];
	struct raw_flows *flows;
	struct mrc_settings mrc;
	struct random choices, cuts;
	double loss, marks, pauses, lateness, trims;
	bool is_cut;
};

static uint64_t below(struct random *random, uint64_t limit)
{
	return random_next(random) % limit;
}

/* An algorithm whose rate, window and timer depend on the time and size of all its calls. */
static void stir(struct rocemu_cc_qp *qp, uint64_t now, uint64_t detail)
{
	uint64_t *mixed = qp->state;

	*mixed = hash_mix(*mixed ^ now ^ detail << 40);
	qp->rate_bps = qp->port->line_rate_bps / (*mixed % 4 ? 1 : 3);
	qp->window_bytes = *mixed % 7 ? 0 : 20 * qp->port->mtu_bytes;
	qp->deadline = now + 1 + *mixed % (9 * PS_PER_US);
}

static void stir_on_time(struct rocemu_cc_qp *qp, uint64_t now)
{
	stir(qp, now, 0);
}

static void stir_on_send(struct rocemu_cc_qp *qp, uint64_t now, uint32_t wire_bytes)
{
	stir(qp, now, wire_bytes);
}

static const struct rocemu_cc stirred = {.state_size = sizeof(uint64_t),
                                         .on_start = stir_on_time,
                                         .on_send = stir_on_send,
                                         .on_cnp = stir_on_time,
                                         .on_timer = stir_on_time};

static void ignore_failure(struct nic_events *events G_GNUC_UNUSED, uint32_t index G_GNUC_UNUSED,
                           enum qp_failure reason G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
}

static struct qp_handle qp_of(struct side *side, uint32_t index, time_ps now)
{
	if (!nic_qp_is_open(side->qps[index]))
		side->qps[index] = nic_qp_open(side->port, &side->setups[index], now);
	return side->qps[index];
}

static enum qp_absence open_on_arrival(struct nic_events *events, uint32_t nic G_GNUC_UNUSED,
                                       uint32_t qp_number, time_ps now)
{
	qp_of(CONTAINER_OF(events, struct side, events), qp_number & 0xff, now);
	return QP_OPENED;
}

static void choose_settings(struct scenario *s, uint64_t seed)
{
	static const char *const names[] = {"none",  "dcqcn", "dcqcn:ns3", "swift",
	                                    "dctcp", "dcqcn", "timely",    "hpcc"};
	struct nic_port_settings *settings = &s->cable.settings;
	struct roce_settings *roce = &settings->roce;
	uint64_t kind = seed % G_N_ELEMENTS(names);

	assert_true(cc_choose(names[kind], &roce->cc, NULL));
	roce->cc.base_rtt = 2 * DELAY;
	if (kind == 1)
		assert_true(cc_set_param(&roce->cc, "increase_bytes", 50000, NULL));
	if (kind == 5)
		roce->cc.algorithm = &stirred;
	roce->rx_reordering = below(&s->choices, 2);
	roce->ack_request_interval = (uint32_t)below(&s->choices, 3) * 16;
	roce->retransmit_timeout = (below(&s->choices, 4) ? 40 : 3) * PS_PER_US;
	settings->pfc_delay_quanta = (uint32_t)below(&s->choices, 2) * 2000;
	if (!below(&s->choices, 6))
		settings->slow_receiver = (struct slow_receiver){200e9, 100000, 60000, 900000};
	s->loss = (double)below(&s->choices, 3) * 0.002;
	s->marks = (double)below(&s->choices, 3) * 0.004;
	s->pauses = (double)below(&s->choices, 2) * 0.004;
	s->lateness = (double)below(&s->choices, 2) * 0.01;
}

static void choose_mrc_settings(struct scenario *s, uint64_t seed)
{
	struct roce_settings *roce = &s->cable.settings.roce;

	if (seed % 3 == 0) {
		assert_true(cc_choose("nscc", &roce->cc, NULL));
		roce->cc.base_rtt = 2 * DELAY;
	}
	s->mrc = (struct mrc_settings)MRC_DEFAULT_SETTINGS;
	s->mrc.paths = (enum path_picker)below(&s->choices, 4);
	s->mrc.psn_range = 128U << below(&s->choices, 4);
	s->mrc.sack_bytes = 4096U << below(&s->choices, 5);
	s->mrc.probe_interval = 10 * PS_PER_US;
	s->mrc.timestamps = below(&s->choices, 2);
	s->cable.transport = s->mrc.timestamps ? &mrc_transport_with_timestamps : &mrc_transport;
	s->trims = (double)below(&s->choices, 3) * 0.004;
	roce->cc.has_trailer = false;
	roce->mrc = &s->mrc;
	roce->idle_rtt = 2 * DELAY;
	roce->trimmed_dscp = roce->last_hop_dscp = TRIMMED_DSCP;
}

static bool is_mrc(const struct scenario *s)
{
	return s->cable.transport != &rc_transport;
}

static void plan_qp(struct scenario *s, uint32_t index)
{
	struct qp_settings settings = {.mtu = 1024U << below(&s->choices, 3),
	                               .data_class =
	                                       (below(&s->choices, 2) ? 24 : 32) << 2 | ECN_ECT0,
	                               .udp_source_port = 50000,
	                               .renew = !below(&s->choices, 4) && !is_mrc(s)};

	for (uint32_t i = 0; i < 2; i++) {
		struct side *side = &s->sides[i];

		settings.local.number = (0x100 << i) + index;
		settings.remote.number = (0x100 << !i) + index;
		settings.remote_ip = s->cable.nics[!i].ip;
		side->setups[index] = (struct nic_qp_setup){.nic = i,
		                                            .transport = s->cable.transport,
		                                            .settings = settings,
		                                            .serves_reads = true,
		                                            .counters = &side->counting};
		nic_port_want_next_hop(side->port, i, &settings.remote_ip);
		if (!s->is_cut)
			qp_of(side, index, 0);
	}
}

static void start_raw_flow(struct scenario *s, uint32_t flow)
{
	struct raw_flow_settings *raw = &s->raw[flow];
	struct ip_header ip = {
		s->cable.nics[0].ip, s->cable.nics[1].ip, PROTOCOL_UDP, 24 << 2, 1, 0};
	struct raw_load load = {.frames_per_second = 1e6 * (double)(1 + below(&s->choices, 30)),
	                        .frame_bytes = 2000};

	/* The second flow has no one size or period. */
	if (flow)
		load = (struct raw_load){.frames_per_second = load.frames_per_second,
		                         .frame_bytes = 2000,
		                         .kind = RAW_SIZE_RANDOM,
		                         .mean_bytes = 1500,
		                         .keeps_bit_rate = true,
		                         .overhead = PREAMBLE_GAP_BYTES,
		                         .least = 1000,
		                         .count = 1001};
	*raw = (struct raw_flow_settings){.nic = NO_INDEX,
	                                  .load = load,
	                                  .burst_frames = 50 * flow,
	                                  .burst_gap = PS_PER_US,
	                                  .delay = below(&s->choices, DURATION / 2),
	                                  .duration = below(&s->choices, DURATION / 3)};
	raw->header_bytes = ip_packet_write(raw->header, &(struct link_header){0}, &ip) + UDP_BYTES;
	raw_flows_send_from(s->flows, flow, s->sides[0].port, &s->cable.settings);
	assert_true(raw_flows_start(s->flows, flow, 0));
}

static void post_job(struct scenario *s, unsigned number, time_ps now)
{
	struct side *side = &s->sides[!below(&s->choices, 4)];
	struct job_done *job = &side->jobs[number % QPS][number / QPS];
	struct qp_handle qp = qp_of(side, number % QPS, now);

	job->work = (struct work){
		.bytes = below(&s->choices, 3000000),
		.message_bytes = 5000U << below(&s->choices, 8),
		.verb = (enum verb)below(&s->choices, is_mrc(s) ? VERB_SEND : VERB_COUNT),
		.done = note_done};
	if (!below(&s->choices, 4))
		nic_qp_limit(qp, 100e9 * (double)(1 + below(&s->choices, 4)), now);
	nic_qp_post(qp, &job->work, now);
}

static void deliver(struct side *to, const struct frame *frame, time_ps delay)
{
	struct cable queue = {.flights = to->arrivals};

	cable_put(&queue, 0, frame, delay);
}

/* The odd picoseconds keep two frames from arriving at once, when their order would be chance. */
static void carry(struct scenario *s, struct side *from, struct side *to, struct frame *frame)
{
	uint8_t data[FRAME_HEAD_BYTES];
	struct frame pause = {.data = data, .time = frame->time};
	bool is_ip = load_be16(frame->data + 12) == ETHER_IPV4;

	from->digest = hash_mix(from->digest ^ frame->time) ^ frame->trailer;
	for (unsigned i = 0; i < frame->stored; i++)
		from->digest = from->digest * 31 + frame->data[i];
	if (random_unit(&from->fates) < s->pauses) {
		pause_write(&pause, &s->cable.nics[0].mac,
		            &(struct pause){.priorities = 1 << 3,
		                            .quanta[3] = (uint16_t)below(&from->fates, 5000)});
		deliver(from, &pause, DELAY + 7);
	}
	if (is_ip && random_unit(&from->fates) < s->marks)
		ip_set_traffic_class(frame->data + ETHERNET_BYTES,
		                     frame->data[ETHERNET_BYTES + 1] | ECN_CE);
	if (s->trims && is_ip &&
	    mrc_opcode_is_write(frame->data[ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES]) &&
	    random_unit(&from->fates) < s->trims)
		trim_frame(frame, 62, TRIMMED_DSCP, true);
	if (!is_ip || random_unit(&from->fates) >= s->loss)
		deliver(to, frame,
		        DELAY + (random_unit(&from->fates) < s->lateness ? PS_PER_US + 3 : 0));
}

static void transmit(struct scenario *s, int index, time_ps now, time_ps until)
{
	static uint8_t memory[MOST_ROOM][FRAME_CM_HEAD_BYTES];
	struct side *side = &s->sides[index];
	uint8_t *buffers[MOST_ROOM];
	struct frame frames[MOST_ROOM];

	while (time_max(nic_port_deadline(side->port), now) < until ||
	       (s->is_cut && !below(&s->cuts, 4))) {
		unsigned room = s->is_cut ? 1 + (unsigned)below(&s->cuts, 12) : MOST_ROOM;

		for (unsigned i = 0; i < room; i++)
			buffers[i] = memory[i];

		unsigned count = nic_port_transmit(side->port, now, until, buffers, frames, room);

		for (unsigned i = 0; i < count; i++)
			carry(s, side, &s->sides[!index], &frames[i]);
	}
}

/* As a virtual clock does it: frames are offered ahead of their time, up to the window's end. */
static void run_window(struct scenario *s, int index, time_ps now, time_ps until)
{
	struct side *side = &s->sides[index];
	g_autofree struct in_flight *flights =
		g_memdup2(side->arrivals->data, side->arrivals->len * sizeof(*flights));
	g_autofree struct frame *frames = g_new(struct frame, side->arrivals->len + 1);
	unsigned count = 0, taken = 0;

	for (; count < side->arrivals->len && flights[count].frame.time < until; count++) {
		frames[count] = flights[count].frame;
		frames[count].data = flights[count].data;
	}
	if (count)
		g_array_remove_range(side->arrivals, 0, count);
	for (time_ps next; now < until; now = next) {
		taken += nic_port_receive(side->port, frames + taken, count - taken, now);
		next = taken < count ? frames[taken].time : until;
		transmit(s, index, now, next);
	}
	for (int i = 0; s->is_cut && i < QPS; i++)
		if (nic_qp_is_open(side->qps[i]))
			nic_qp_sample(side->qps[i], until);
}

static void run_span(struct scenario *s, time_ps now, time_ps end)
{
	for (time_ps next; now < end; now = next) {
		next = time_min(end,
		                now + (s->is_cut ? 1 + below(&s->cuts, DELAY >> below(&s->cuts, 6))
		                                 : DELAY));
		run_window(s, 0, now, next);
		run_window(s, 1, now, next);
	}
}

static struct scenario *run(uint64_t seed, bool uses_mrc, bool is_cut)
{
	struct scenario *s = g_new0(struct scenario, 1);
	time_ps now = 3 * DELAY;

	cable_init(&s->cable);
	g_array_unref(s->cable.flights);
	s->is_cut = is_cut;
	s->choices = random_stream(seed, 2);
	s->cuts = random_stream(seed, 3);
	choose_settings(s, seed);
	if (uses_mrc)
		choose_mrc_settings(s, seed);
	for (uint32_t i = 0; i < 2; i++) {
		struct side *side = &s->sides[i];

		side->events = (struct nic_events){.qp_failed = ignore_failure,
		                                   .qp_missing = open_on_arrival};
		side->port = nic_port_new(&s->cable.settings, false, &side->events);
		side->fates = random_stream(seed, i);
		side->arrivals = g_array_new(false, false, sizeof(struct in_flight));
		nic_port_add_nic(side->port, i, &s->cable.nics[i]);
	}
	for (uint32_t i = 0; i < QPS; i++)
		plan_qp(s, i);
	static const struct raw_tag_places after_udp = {1, {IPV4_BYTES + UDP_BYTES}};

	s->flows = raw_flows_new(s->raw, 2, &after_udp);
	raw_flows_listen(s->flows, s->sides[1].port, 1);
	for (uint32_t flow = (uint32_t)below(&s->choices, 3); flow < 2; flow++)
		start_raw_flow(s, flow);
	run_span(s, 0, now);
	for (unsigned job = 0; job < QPS * JOBS; job++) {
		time_ps next = now + below(&s->choices, DURATION / (QPS * JOBS));

		post_job(s, job, now);
		run_span(s, now, next);
		now = next;
	}
	run_span(s, now, DURATION + 3 * DELAY);
	for (int i = 0; i < 2; i++) {
		for (int k = 0; k < QPS; k++)
			if (nic_qp_is_open(s->sides[i].qps[k]))
				nic_qp_count_time(s->sides[i].qps[k], DURATION + 4 * DELAY);
		nic_port_free(s->sides[i].port);
		s->sides[i].counters = compact_counters_read(&s->sides[i].counting);
		compact_counters_clear(&s->sides[i].counting);
		g_array_unref(s->sides[i].arrivals);
	}
	raw_flows_free(s->flows);
	return s;
}

/* Returns the sums of some counters, to show that the scenarios were eventful. */
static struct qp_source_counters compare_runs(bool uses_mrc, uint64_t seeds)
{
	struct qp_source_counters seen = {0};

	for (uint64_t seed = 0; seed < seeds; seed++) {
		g_autofree struct scenario *whole = run(seed, uses_mrc, false);
		g_autofree struct scenario *cut = run(seed, uses_mrc, true);

		for (int i = 0; i < 2; i++) {
			const struct side *a = &whole->sides[i], *b = &cut->sides[i];

			if (a->digest != b->digest)
				fail_msg("seed %u: side %d sent other frames", (unsigned)seed, i);
			assert_memory_equal(&a->counters, &b->counters, sizeof(a->counters));
			for (int job = 0; job < QPS * JOBS; job++)
				assert_int_equal(a->jobs[job % QPS][job / QPS].at,
				                 b->jobs[job % QPS][job / QPS].at);
			seen.messages_sent += a->counters.source.messages_sent;
			seen.cnp_rx += a->counters.source.cnp_rx;
			seen.nack_rx += a->counters.source.nack_rx;
			seen.timeouts += a->counters.source.timeouts;
			seen.losses_inferred += a->counters.source.losses_inferred;
			seen.probes_tx += a->counters.source.probes_tx;
		}
	}
	return seen;
}

static void cuts_change_no_frame(void **state G_GNUC_UNUSED)
{
	struct qp_source_counters seen = compare_runs(false, SEEDS);

	assert_true(seen.messages_sent > SEEDS && seen.cnp_rx > SEEDS && seen.nack_rx > SEEDS &&
	            seen.timeouts > SEEDS);
}

static void cuts_change_no_frame_of_mrc(void **state G_GNUC_UNUSED)
{
	struct qp_source_counters seen = compare_runs(true, MRC_SEEDS);

	assert_true(seen.messages_sent > MRC_SEEDS && seen.nack_rx > MRC_SEEDS &&
	            seen.timeouts > MRC_SEEDS && seen.losses_inferred > MRC_SEEDS &&
	            seen.probes_tx > MRC_SEEDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cuts_change_no_frame),
		cmocka_unit_test(cuts_change_no_frame_of_mrc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
