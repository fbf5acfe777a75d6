/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/trial.h"

#include <inttypes.h>

#include "nic/raw/tag.h"
#include "otg/plan/plan.h"
#include "plan/job.h"
#include "report/capture.h"
#include "report/diagnosis.h"
#include "workload/ideal_network.h"

/* How often a condition is looked at, in session time, so that virtual runs repeat exactly. */
#define STEP_US 50
#define START_LIMIT_US 10e6

/* Stopped writes are abandoned after so many `settle_us` with no arrival, or so many such spans. */
#define DRAIN_SETTLES 20
#define DRAIN_ROUNDS 10

static double us_after_origin(const struct trial *trial, time_ps time)
{
	return ((double)time - (double)trial->origin) / PS_PER_US;
}

double trial_now_us(const struct trial *trial)
{
	return us_after_origin(trial, session_now(trial->session));
}

static struct plan *plan_of(struct test_run *run, json_t *config)
{
	g_autoptr(json_t) owned = config;

	return run->error ? NULL
	                  : otg_plan(owned, run->tester->testbed, run->tester->cc, &run->error);
}

/* Steals the plan, which may be NULL after an error. */
static struct trial *open_plan(struct test_run *run, struct plan *plan)
{
	if (!plan)
		return NULL;

	struct run_options options = {
		.seed = run->seed, .threads = 1, .monitor = run->tester->monitor};
	struct trial trial = {
		run, plan,
		.session = session_open(run->tester->engine, plan, &options, &run->error)};

	if (!trial.session) {
		plan_free(plan);
		return NULL;
	}
	return g_memdup2(&trial, sizeof(trial));
}

struct trial *trial_open(struct test_run *run, json_t *config)
{
	return open_plan(run, plan_of(run, config));
}

struct trial *trial_open_job(struct test_run *run, struct job *job)
{
	struct plan *plan = plan_of(run, traffic_of_ranks(run));

	if (!plan)
		return NULL;
	plan_add_job(plan, job,
	             &(struct job_settings){
			     endpoints_transport_settings(&run->tester->bench.endpoints), 1});
	if (!job_find_ideal(plan, &run->error))
		g_clear_pointer(&plan, plan_free);
	return open_plan(run, plan);
}

const char *trial_error(const struct trial *trial)
{
	const GPtrArray *errors = session_errors(trial->session);

	return errors->len ? errors->pdata[0] : NULL;
}

bool trial_wait(struct trial *trial, double until_us)
{
	time_ps until = trial->origin + (time_ps)(until_us * PS_PER_US);

	while (!trial->run->error && session_now(trial->session) < until) {
		if (!trial->ignores_interrupt && trial->run->tester->is_interrupted())
			return run_error(&trial->run->error, "interrupted");
		session_poll_until(trial->session, until);
		if (session_is_broken(trial->session))
			return run_error(&trial->run->error, "%s", trial_error(trial));
	}
	return !trial->run->error;
}

/* False only after an error: reaching the limit is none. */
static bool wait_while(struct trial *trial, bool (*holds)(struct trial *), double limit_us)
{
	double until_us = trial_now_us(trial) + limit_us;

	while (holds(trial) && trial_now_us(trial) < until_us)
		if (!trial_wait(trial, trial_now_us(trial) + STEP_US))
			return false;
	return true;
}

static void set_flows(struct trial *trial, uint32_t first, uint32_t count, bool start)
{
	g_autofree uint32_t *flows = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		flows[i] = first + i;
	session_set_flows(trial->session, flows, count, start);
}

static bool is_sending(struct trial *trial)
{
	g_autofree bool *running = session_running_flows(trial->session);

	return running && memchr(running, true, plan_flow_count(trial->plan));
}

static bool has_sent_nothing(struct trial *trial)
{
	const struct snapshot *snapshot = session_snapshot(trial->session);
	uint64_t frames = 0;

	for (uint32_t flow = 0; flow < trial->plan->raw_flow_count; flow++)
		frames += snapshot->raw_flows[flow].frames_tx;
	for (uint32_t qp = 0; qp < session_qp_map(trial->session)->qp_count; qp++)
		frames += snapshot->qps[qp].counters.source.frames_tx;
	return frames == 0;
}

static bool is_starting(struct trial *trial)
{
	return has_sent_nothing(trial) && !trial_error(trial);
}

bool trial_start(struct trial *trial, uint32_t first, uint32_t count)
{
	set_flows(trial, first, count, true);
	if (trial->origin)
		return true;
	if (!wait_while(trial, is_starting, START_LIMIT_US))
		return false;
	trial->origin = session_now(trial->session);
	if (!has_sent_nothing(trial))
		return true;
	return run_error(&trial->run->error,
	                 "no traffic could start: %s (check the cabling, and whether the switch "
	                 "needs --routed or --vlan)",
	                 trial_error(trial) ?: "ARP went unanswered");
}

void trial_stop(struct trial *trial, uint32_t first, uint32_t count)
{
	set_flows(trial, first, count, false);
}

static bool awaits_frames(struct trial *trial)
{
	return trial_delivery(trial, 0, trial->plan->raw_flow_count).lost > 0;
}

/* The switch consumes pause frames, which alone come from no NIC. */
static bool is_storm(const struct trial *trial, uint32_t flow)
{
	return trial->plan->raw_flows[flow].nic == NO_INDEX;
}

/* Until all has arrived, or nothing has for `settle_us` beyond the last pause of a storm. */
static bool drain_streams(struct trial *trial)
{
	const struct tester *tester = trial->run->tester;
	uint64_t before, received = 0;
	double paused_us = 0;

	for (uint32_t flow = 0; flow < trial->plan->raw_flow_count; flow++)
		if (is_storm(trial, flow))
			paused_us = traffic_pause_us(tester);
	do {
		before = received;
		if (!wait_while(trial, awaits_frames, paused_us + tester->settings.settle_us))
			return false;
		paused_us = 0;
		received = trial_delivery(trial, 0, trial->plan->raw_flow_count).received;
	} while (received > before);
	trial->is_drained = true;
	return true;
}

static uint64_t frames_received(struct trial *trial)
{
	const struct snapshot *snapshot = session_snapshot(trial->session);
	unsigned priority = tester_lossless_priority(trial->run->tester);
	uint64_t frames = 0;

	for (uint32_t port = 0; port < trial->plan->port_count; port++)
		frames += snapshot->ports[port].priority[priority].frames_rx;
	return frames;
}

/* A deep buffer takes a while to empty. */
static bool drain_writes(struct trial *trial)
{
	double limit_us = DRAIN_SETTLES * trial->run->tester->settings.settle_us;

	for (unsigned round = 0; round < DRAIN_ROUNDS && is_sending(trial); round++) {
		uint64_t before = frames_received(trial);

		if (!wait_while(trial, is_sending, limit_us))
			return false;
		if (frames_received(trial) == before)
			break;
	}
	return true;
}

bool trial_drain(struct trial *trial)
{
	trial_stop(trial, 0, plan_flow_count(trial->plan));
	return drain_writes(trial) &&
	       (trial->is_drained || !trial->plan->raw_flow_count || drain_streams(trial));
}

struct trial *trial_run_streams(struct test_run *run, json_t *config)
{
	g_autoptr(trial_t) trial = trial_open(run, config);

	if (!trial)
		return NULL;
	for (uint32_t i = 0; i < trial->plan->capture_count; i++)
		session_set_capture(trial->session, trial->plan->captures[i].port, true);
	if (!trial_start(trial, 0, plan_flow_count(trial->plan)) ||
	    !wait_while(trial, is_sending, INFINITY) || !drain_streams(trial))
		return NULL;
	return g_steal_pointer(&trial);
}

static bool runs_collective(struct trial *trial)
{
	enum run_state state = session_workload_state(trial->session);

	return state == RUN_STARTED || state == RUN_STOPPING;
}

bool trial_run_collective(struct trial *trial, double limit_us)
{
	return session_start_workload(trial->session, &trial->run->error) &&
	       wait_while(trial, runs_collective, limit_us);
}

char *trial_diagnose(struct trial *trial)
{
	struct rows *causes = trial->run->diagnosis =
		diagnosis_rows(session_results(trial->session));

	return rows_count(causes) ? diagnosis_headline(causes, 0)
	                          : g_strdup("too little time was lost to name a cause");
}

static void check_tester(struct trial *trial)
{
	struct tester_verdict verdict =
		results_facts(session_results(trial->session))->outcome.verdict;
	g_autofree char *lost_link = session_lost_link(trial->session);

	if (lost_link)
		test_doubt_tester(trial->run, "%s: check its cable, and try again", lost_link);
	else if (verdict.generator_limited)
		test_doubt_tester(trial->run,
		                  "the tester's traffic generator could not hold the rate: give it "
		                  "more cores in the testbed, or lower --speed");
	else if (verdict.tester_drops)
		test_doubt_tester(trial->run,
		                  "the tester itself dropped %" PRIu64
		                  " frame%s: give it more cores in the testbed, or lower --speed",
		                  verdict.tester_drops, plural_s(verdict.tester_drops));
}

/* Most trials are lossless by design, and trimming has a test of its own. */
static bool is_expected(const char *warning)
{
	return g_str_has_prefix(warning, "fabric.trim: trimmed nothing");
}

static void keep_warnings(const struct trial *trial)
{
	const GPtrArray *warnings = session_warnings(trial->session);
	GPtrArray *kept = trial->run->tester->warnings;

	for (unsigned i = 0; i < warnings->len; i++)
		if (!is_expected(warnings->pdata[i]))
			texts_add_once(kept, "%s", (const char *)warnings->pdata[i]);
}

static void add_to_tallies(struct trial *trial)
{
	struct test_run *run = trial->run;

	tally_add_tester(&run->on_tester, trial->session, trial->plan, run->tester->testbed,
	                 tester_lossless_priority(run->tester));
	if (!run->tester->testbed->devices)
		tally_add_fabric(&run->on_fabric, session_results(trial->session));
}

void trial_close(struct trial *trial)
{
	double limit_us = DRAIN_SETTLES * trial->run->tester->settings.settle_us;

	if (runs_collective(trial))
		session_stop_workload(trial->session);
	/*
	 * Frames left in a real switch would arrive in the next trial. The last step lets replies
	 * and pause frames arrive, so that the tester counts what the switch does.
	 */
	if (trial_drain(trial) && wait_while(trial, runs_collective, limit_us) &&
	    trial_wait(trial, trial_now_us(trial) + STEP_US)) {
		check_tester(trial);
		add_to_tallies(trial);
	}
	keep_warnings(trial);
	session_close(trial->session);
	plan_free(trial->plan);
	g_free(trial);
}

static struct delivery delivery_in(const struct trial *trial, const struct snapshot *snapshot,
                                   uint32_t first, uint32_t count)
{
	struct delivery delivery = {0};
	time_ps first_rx = TIME_NEVER, last_rx = 0;
	uint32_t frame_bytes = trial->plan->raw_flows[first].load.frame_bytes;

	for (uint32_t flow = first; flow < first + count; flow++) {
		const struct raw_flow_counters *counters = &snapshot->raw_flows[flow];

		if (is_storm(trial, flow))
			continue;
		delivery.sent += counters->frames_tx;
		delivery.received += counters->frames_rx;
		if (!counters->frames_rx)
			continue;
		first_rx = time_min(first_rx, counters->first_rx);
		last_rx = time_max(last_rx, counters->last_rx);
		delivery.latency_sum_us += (double)counters->latency.sum_ns / 1e3;
		delivery.max_latency_us =
			fmax(delivery.max_latency_us, (double)counters->latency.max / PS_PER_US);
	}
	delivery.lost = delivery.sent - MIN(delivery.sent, delivery.received);
	if (delivery.received) {
		delivery.first_us = us_after_origin(trial, first_rx);
		delivery.last_us = us_after_origin(trial, last_rx);
	}
	if (last_rx > first_rx)
		delivery.percent = 100 * (double)(delivery.received - 1) *
		                   tester_frame_us(trial->run->tester, frame_bytes) * PS_PER_US /
		                   (double)(last_rx - first_rx);
	return delivery;
}

struct delivery trial_delivery(struct trial *trial, uint32_t first, uint32_t count)
{
	return delivery_in(trial, session_snapshot(trial->session), first, count);
}

struct delivery *trial_deliveries(struct trial *trial)
{
	const struct snapshot *snapshot = session_snapshot(trial->session);
	struct delivery *deliveries = g_new(struct delivery, trial->plan->raw_flow_count);

	for (uint32_t flow = 0; flow < trial->plan->raw_flow_count; flow++)
		deliveries[flow] = delivery_in(trial, snapshot, flow, 1);
	return deliveries;
}

uint64_t trial_pauses(struct trial *trial, unsigned priority)
{
	const struct snapshot *snapshot = session_snapshot(trial->session);
	uint64_t pauses = 0;

	for (uint32_t port = 0; port < trial->plan->port_count; port++)
		pauses += snapshot->ports[port].priority[priority].pause_frames_rx;
	return pauses;
}

double trial_written(struct trial *trial, uint32_t flows, double *wire_bytes)
{
	const struct qp_map *qp_map = session_qp_map(trial->session);
	const struct snapshot *snapshot = session_snapshot(trial->session);

	for (uint32_t flow = 0; flow < flows; flow++) {
		uint32_t sender = qp_map_plan_qp(qp_map, trial->plan->roce_flows[flow].qp);
		struct qp_destination_counters received =
			snapshot_qp_counters(snapshot, qp_map_peer(qp_map, sender)).destination;

		wire_bytes[flow] =
			(double)(received.bytes_rx + PREAMBLE_GAP_BYTES * received.frames_rx);
	}
	return us_after_origin(trial, snapshot->time);
}

struct qp_source_counters trial_senders(struct trial *trial)
{
	uint32_t count = session_qp_map(trial->session)->qp_count;
	const struct snapshot *snapshot = session_snapshot(trial->session);
	struct qp_counters sum = {0};

	for (uint32_t qp = 0; qp < count; qp++)
		qp_counters_add_compact(&sum, &snapshot->qps[qp].counters);
	return sum.source;
}

/* Some switches leave the IP length of a frame that they trim as it was. */
static bool parse_even_trimmed(const struct frame *frame, struct packet *packet)
{
	return packet_parse(frame, packet) || (packet->l4 && packet->end > frame->length);
}

GArray *trial_arrivals(struct trial *trial, uint32_t port, uint32_t first, uint32_t count)
{
	g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(struct arrival));
	struct frame frame;
	struct packet packet;
	struct raw_tag tag;

	session_set_capture(trial->session, port, false);

	g_autoptr(GBytes) capture = session_capture(trial->session, port);

	for (size_t offset = 0; capture_next_frame(capture, &offset, &frame);) {
		if (!parse_even_trimmed(&frame, &packet) || !raw_tag_read(&frame, &packet, &tag))
			continue;

		struct arrival arrival = {(double)raw_tag_delay(&tag, frame.time) / PS_PER_US,
		                          (packet.traffic_class & ECN_CE) == ECN_CE,
		                          packet.traffic_class >> 2, frame.length, tag.sequence};

		g_array_append_val(arrivals, arrival);
	}
	if (arrivals->len < trial_delivery(trial, first, count).received)
		test_doubt_tester(
			trial->run,
			"the capture kept only %u frames: shorten the test in the profile",
			arrivals->len);
	if (arrivals->len)
		return g_steal_pointer(&arrivals);
	test_fail(trial->run, "nothing arrived at port %s", trial->run->tester->locations[port]);
	return NULL;
}
