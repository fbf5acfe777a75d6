/* SPDX-License-Identifier: BSD-3-Clause */
/* Link failure and recovery. A flow's outage is the frames that it lost, times its period. */

#include <inttypes.h>

#include "tools/qualify/tests/link_failure.h"

#define FRAME_BYTES 128
#define PATIENCE 2 /* times the limit, so that slow rerouting is told from none */
#define LEAD_PERIODS 20

struct failover_settings {
	bool required;
	bool hitless; /* a failure that costs no frame is to be believed */
	uint32_t flows;
	double resolution_us;
	double max_outage_ms;
};

/* The flows fill half a line at most. */
static double period_us(const struct tester *tester, const struct failover_settings *settings)
{
	return fmax(settings->resolution_us,
	            2 * settings->flows * tester_frame_us(tester, FRAME_BYTES));
}

/* Of an odd number of ports, the first switch is taken to have the greater half. */
static uint32_t far_port(const struct tester *tester)
{
	return (tester->port_count + 1) / 2;
}

/* Returns once they have run for long enough to be seen. */
static struct trial *start_flows(struct test_run *run, const struct failover_settings *settings)
{
	const struct tester *tester = run->tester;
	uint32_t far = far_port(tester);
	json_t *config = traffic_new(run);
	struct stream stream = {.dscp = tester->settings.lossy_dscp,
	                        .frame_bytes = FRAME_BYTES,
	                        .percent = 100 * tester_frame_us(tester, FRAME_BYTES) /
	                                   period_us(tester, settings)};

	for (uint32_t flow = 0; flow < 2 * settings->flows; flow++) {
		stream.from = flow % 2 ? far : 0;
		stream.to = far - stream.from;
		traffic_add_stream(run, config, &stream);
	}

	g_autoptr(trial_t) trial = trial_open(run, config);

	if (!trial || !trial_start(trial, 0, 2 * settings->flows) ||
	    !trial_wait(trial, LEAD_PERIODS * period_us(tester, settings)))
		return NULL;
	return g_steal_pointer(&trial);
}

static bool is_required(const struct failover_settings *settings)
{
	return settings->required || settings->hitless;
}

/* Whether the flows lose nothing while all links are up, and there is a link to take down. */
static bool try_intact(struct test_run *run, const struct failover_settings *settings,
                       struct link_failure *failure)
{
	g_autoptr(trial_t) trial = start_flows(run, settings);

	if (!trial || !trial_drain(trial))
		return false;

	struct delivery all = trial_delivery(trial, 0, 2 * settings->flows);

	if (all.lost)
		test_fail(run,
		          "%" PRIu64 " of %" PRIu64
		          " frames were lost before the link was taken down: "
		          "a link is lossy or is down already",
		          all.lost, all.sent);
	else if (!run->tester->testbed->devices && !link_failure_choose(failure, trial))
		test_find_absent(
			run, is_required(settings),
			"no link between switches lies between ports %s and %s, so there is "
			"none to take down",
			run->tester->locations[0], run->tester->locations[far_port(run->tester)]);
	else
		return true;
	return false;
}

struct outage {
	double longest_ms;
	uint32_t affected_flows, dead_flows;
	uint64_t lost;
};

static struct outage outage_of(struct trial *trial, const struct failover_settings *settings,
                               const char *name, double alive_from_us)
{
	uint32_t flows = 2 * settings->flows;
	g_autofree struct delivery *deliveries = trial_deliveries(trial);
	g_autofree double *outages_ms = g_new(double, flows);
	struct outage outage = {0};

	for (uint32_t flow = 0; flow < flows; flow++) {
		outages_ms[flow] = (double)deliveries[flow].lost *
		                   period_us(trial->run->tester, settings) / 1e3;
		outage.longest_ms = fmax(outage.longest_ms, outages_ms[flow]);
		outage.lost += deliveries[flow].lost;
		outage.affected_flows += deliveries[flow].lost > 0;
		outage.dead_flows += deliveries[flow].last_us < alive_from_us;
	}
	qsort(outages_ms, flows, sizeof(*outages_ms), compare_doubles);
	for (uint32_t flow = 0; flow < flows; flow++)
		test_plot(trial->run, name, flow + 1, outages_ms[flow]);
	return outage;
}

/* One trial, in which the link goes down or comes up. Returns whether all flows outlived that. */
static bool try_change(struct test_run *run, const struct failover_settings *settings,
                       struct link_failure *failure, bool up, struct outage *outage)
{
	const char *name = up ? "link up" : "link down", *event = up ? "came back" : "went down";
	double watch_us = PATIENCE * settings->max_outage_ms * 1e3;

	if (!link_failure_plan(failure, run, up, LEAD_PERIODS * period_us(run->tester, settings)))
		return false;

	g_autoptr(trial_t) trial = start_flows(run, settings);

	if (!trial || !link_failure_cause(failure, run, up))
		return false;

	double end_us = trial_now_us(trial) + watch_us;

	if (!trial_wait(trial, end_us) || !trial_drain(trial))
		return false;
	*outage = outage_of(trial, settings, name, end_us - watch_us / 2);
	figure_at_most(test_record(run, name, "outage_ms", outage->longest_ms),
	               settings->max_outage_ms);
	test_record(run, name, "affected_flows", outage->affected_flows);
	test_record(run, name, "lost_frames", (double)outage->lost);
	if (outage->dead_flows)
		test_fail(
			run,
			"%u of %u flows were still cut off %g ms after the link %s: the fabric has "
			"no other path, or its routes do not follow the link",
			outage->dead_flows, 2 * settings->flows, watch_us / 1e3, event);
	else if (outage->longest_ms > settings->max_outage_ms)
		test_fail(run,
		          "when the link %s, %u flow%s %s cut off for up to %.4g ms, over %g ms: "
		          "the routes converge too slowly",
		          event, outage->affected_flows, plural_s(outage->affected_flows),
		          was_or_were(outage->affected_flows), outage->longest_ms,
		          settings->max_outage_ms);
	return !outage->dead_flows;
}

static void run_failover(struct test_run *run, const void *data)
{
	const struct failover_settings *settings = data;
	bool has_devices = run->tester->testbed->devices;
	struct link_failure failure = {0};
	struct outage down, up;

	if (has_devices && !run->tester->link_command.words) {
		test_find_absent(run, is_required(settings),
		                 "no --link-command was given, so no link can be taken down");
		return;
	}
	if (run->doubt || !try_intact(run, settings, &failure))
		return;
	test_start_chart(run, "Flows, least harmed first", "Outage (ms)");
	if (try_change(run, settings, &failure, false, &down) &&
	    try_change(run, settings, &failure, true, &up)) {
		if (has_devices && !down.lost && !settings->hitless)
			test_untried(
				run,
				"no frame was lost, so the link may have carried none of the "
				"flows: choose another link, raise failover.flows in the profile, "
				"or set failover.hitless there if the switch drains a link first");
		test_pass(run,
		          "when a link went down, %u of %u flows were cut off for up to %.4g ms; "
		          "when it came back, for up to %.4g ms",
		          down.affected_flows, 2 * settings->flows, down.longest_ms, up.longest_ms);
	}
	link_failure_end(&failure, run);
}

static bool check_failover(const void *data, const char *path, GError **error)
{
	const struct failover_settings *settings = data;

	return 10 * settings->resolution_us <= settings->max_outage_ms * 1e3 ||
	       input_error(error, "%s.resolution_us: must be at most a tenth of max_outage_ms",
	                   path);
}

const struct qualify_test failover_test = {
	.name = "failover",
	.about = "How long flows are cut off when a link between switches fails, and when it "
		 "returns",
	.method = "Many UDP flows run both ways between the first port and the port half the list "
		  "away, each with one frame in every resolution_us. A link between switches goes "
		  "down during one trial, and comes back during the next. A flow's outage is the "
		  "frames that it lost, times that period.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(failover_settings, required, BOOL, 0, 0),
			SETTING(failover_settings, hitless, BOOL, 0, 0),
			SETTING(failover_settings, flows, U32, 1, 1024),
			SETTING(failover_settings, resolution_us, REAL, 1, 1e6),
			SETTING(failover_settings, max_outage_ms, REAL, 0.1, MAX_DURATION_US / 1e3),
			{0},
		},
	.settings_size = sizeof(struct failover_settings),
	.check = check_failover,
	.run = run_failover,
};
