/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Victim flows. A pause stops all of a priority, also what is not bound for the congested port.
 * PFC alone always does that harm, so it is measured; congestion control should prevent it, so that
 * is judged.
 */

#include "tools/qualify/trial.h"

#define MOST_STREAMS 16U
#define MOST_CULPRITS 4U

struct victim_settings {
	double duration_us;
	double load_percent;
	double min_percent;
};

/*
 * Some ports, from all over the list, each send a light stream to another of them. The last few
 * also congest port 0, so their streams are the victims. The others are bystanders.
 */
struct roles {
	uint32_t ports[MOST_STREAMS];
	uint32_t count, first_culprit;
};

static struct roles choose_roles(const struct tester *tester)
{
	struct roles roles = {.count = MIN(MOST_STREAMS, tester->port_count - 1)};

	for (uint32_t i = 0; i < roles.count; i++)
		roles.ports[i] = 1 + i * (tester->port_count - 1) / roles.count;
	roles.first_culprit = roles.count - CLAMP(roles.count / 2, 2, MOST_CULPRITS);
	return roles;
}

enum incast {
	INCAST_NONE,
	INCAST_UDP,
	INCAST_ROCE,
};

static const char *const case_names[] = {[INCAST_NONE] = "no incast",
                                         [INCAST_UDP] = "PFC alone",
                                         [INCAST_ROCE] = "congestion control"};

static json_t *victim_traffic(struct test_run *run, const struct victim_settings *settings,
                              const struct roles *roles, enum incast incast)
{
	json_t *config = traffic_new(run);
	struct stream stream = {.dscp = run->tester->settings.lossless_dscp,
	                        .frame_bytes = run->tester->frame_bytes,
	                        .percent = settings->load_percent};

	for (uint32_t i = 0; i < roles->count; i++) {
		stream.from = roles->ports[i];
		stream.to = roles->ports[(i + roles->count / 2) % roles->count];
		traffic_add_stream(run, config, &stream);
	}
	stream.to = 0;
	stream.percent = 100 - settings->load_percent;
	for (uint32_t i = roles->first_culprit; i < roles->count; i++) {
		stream.from = roles->ports[i];
		if (incast == INCAST_ROCE)
			traffic_add_writes(run, config, stream.from, stream.to);
		else if (incast == INCAST_UDP)
			traffic_add_stream(run, config, &stream);
	}
	return config;
}

struct progress {
	double time_us;
	uint64_t received[MOST_STREAMS], pauses[MOST_STREAMS];
};

static bool progress_at(struct trial *trial, const struct roles *roles, double time_us,
                        struct progress *progress)
{
	if (!trial_wait(trial, time_us))
		return false;

	const struct snapshot *snapshot = session_snapshot(trial->session);
	unsigned priority = tester_lossless_priority(trial->run->tester);

	progress->time_us = (double)snapshot->time / PS_PER_US;
	for (uint32_t i = 0; i < roles->count; i++) {
		progress->received[i] = snapshot->raw_flows[i].frames_rx;
		progress->pauses[i] =
			snapshot->ports[roles->ports[i]].priority[priority].pause_frames_rx;
	}
	return true;
}

/* Of the victims, or of the bystanders. */
struct harm {
	double least_percent;
	uint32_t paused_ports;
};

struct spread {
	struct harm victims, bystanders;
	bool drew_cnps;
};

/* Of one light stream. */
static double frames_due(const struct tester *tester, const struct victim_settings *settings,
                         double time_us)
{
	return settings->load_percent / 100 * time_us /
	       tester_frame_us(tester, tester->frame_bytes);
}

static bool measure_spread(struct test_run *run, const struct victim_settings *settings,
                           enum incast incast, struct spread *spread)
{
	const char *name = case_names[incast];
	const struct tester *tester = run->tester;
	struct roles roles = choose_roles(tester);
	g_autoptr(trial_t) trial = trial_open(run, victim_traffic(run, settings, &roles, incast));
	struct progress half, end;

	if (!trial || !trial_start(trial, 0, plan_flow_count(trial->plan)) ||
	    !progress_at(trial, &roles, settings->duration_us / 2, &half) ||
	    !progress_at(trial, &roles, settings->duration_us, &end))
		return false;

	double due = frames_due(tester, settings, end.time_us - half.time_us);

	*spread = (struct spread){{100, 0}, {100, 0}, trial_senders(trial).cnp_rx > 0};
	for (uint32_t i = 0; i < roles.count; i++) {
		struct harm *harm =
			i < roles.first_culprit ? &spread->bystanders : &spread->victims;
		double percent = 100 * (double)(end.received[i] - half.received[i]) / due;

		test_plot(run, name, roles.ports[i] + 1, percent);
		harm->least_percent = fmin(harm->least_percent, percent);
		harm->paused_ports += end.pauses[i] > half.pauses[i];
	}

	struct figure *victims =
		test_record(run, name, "victim_percent", spread->victims.least_percent);
	struct figure *bystanders =
		test_record(run, name, "bystander_percent", spread->bystanders.least_percent);

	test_record(run, name, "paused_culprits", spread->victims.paused_ports);
	test_record(run, name, "paused_bystanders", spread->bystanders.paused_ports);
	if (incast == INCAST_ROCE) {
		figure_at_least(victims, settings->min_percent);
		figure_at_least(bystanders, settings->min_percent);
	}
	return true;
}

static double least_percent(const struct spread *spread)
{
	return fmin(spread->victims.least_percent, spread->bystanders.least_percent);
}

static const char *find_cause(struct test_run *run, const struct victim_settings *settings,
                              const struct spread *spread)
{
	struct spread control;

	if (measure_spread(run, settings, INCAST_NONE, &control) &&
	    least_percent(&control) < settings->min_percent)
		return "the flow is slow without the incast too, so a link is lossy or cannot "
		       "carry victim.load_percent";
	if (!spread->victims.paused_ports && !spread->bystanders.paused_ports)
		return "no port was paused, so the incast makes the fabric drop the flow's frames";
	if (!spread->drew_cnps)
		return "pauses hold the flow back, because the incast draws no CNP: ECN is off, or "
		       "marks only above the PFC threshold";
	return "pauses hold the flow back, because the switch marks too late or too little for "
	       "congestion control to act before PFC";
}

static void run_victim(struct test_run *run, const void *data)
{
	const struct victim_settings *settings = data;
	struct spread alone, controlled;

	test_start_chart(run, "Sending port, from 1", "Delivered (% of the offered rate)");
	if (!measure_spread(run, settings, INCAST_UDP, &alone) ||
	    !measure_spread(run, settings, INCAST_ROCE, &controlled))
		return;

	uint32_t paused = controlled.victims.paused_ports + controlled.bystanders.paused_ports;
	double least = least_percent(&controlled);
	double due = frames_due(run->tester, settings, settings->duration_us / 2);

	if (least < settings->min_percent &&
	    test_had_frames(run, due, LEAST_COUNTED_FRAMES, "victim.duration_us"))
		test_fail(run,
		          "a flow that avoids the congested port kept only %.1f%% of its rate, "
		          "under %g%%, and %u port%s %s paused, %u of them outside the incast: %s",
		          least, settings->min_percent, paused, plural_s(paused),
		          was_or_were(paused), controlled.bystanders.paused_ports,
		          find_cause(run, settings, &controlled));
	test_pass(
		run,
		"flows beside an incast kept %.1f%% of their rate under congestion control; under "
		"PFC alone they kept %.1f%%, and pauses spread to %u port%s outside the incast",
		least, least_percent(&alone), alone.bystanders.paused_ports,
		plural_s(alone.bystanders.paused_ports));
}

const struct qualify_test victim_test = {
	.name = "victim",
	.about = "How far pauses spread from an incast, and what they cost the flows beside it",
	.method = "Up to 16 ports send light lossless streams to one another, while up to four of "
		  "them also congest the first port. They do so first with UDP, which only PFC "
		  "holds back, and then with RoCE under congestion control. The streams' rates and "
		  "the ports that get pauses are taken over the second half of each trial. Only "
		  "the second trial is "
		  "judged.",
	.suite = SUITE_FULL,
	.least_ports = 4,
	.fields =
		(const struct json_field[]){
			SETTING(victim_settings, duration_us, REAL, 1000, MAX_DURATION_US),
			SETTING(victim_settings, load_percent, REAL, 1, 40),
			SETTING(victim_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct victim_settings),
	.run = run_victim,
};
