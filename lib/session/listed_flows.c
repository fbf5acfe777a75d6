/* SPDX-License-Identifier: BSD-3-Clause */
#include "session/listed_flows.h"

#include "base/units.h"
#include "nic/qp.h"
#include "session/session.h"
#include "session/state.h"

struct list_run {
	struct session *session;
	const struct flow_list *list;
	time_ps deadline, notice, last_event;
	uint32_t released, ended, failed; /* flows */
	struct listed_flow_record first_failure;

	/* Shards fire local triggers themselves. Here those only count the flows to wait for. */
	uint32_t *activations;
	bool *is_received; /* of each flow; NULL without triggers */
	GArray *to_start;  /* flows */
	GArray *to_start_times;
};

struct list_run *list_run_begin(struct session *session, time_ps origin)
{
	const struct flow_list *list = session->plan->flow_list;
	struct list_run *run = g_new(struct list_run, 1);

	*run = (struct list_run){
		.session = session,
		.list = list,
		.deadline = list->settings.deadline == TIME_NEVER
	                            ? TIME_NEVER
	                            : origin + list->settings.deadline,
		.notice = flow_list_notice(list, session->plan->workload.barrier_time),
		.activations = g_new0(uint32_t, list->trigger_count),
		.is_received = g_new0(bool, list->trigger_count ? list->flow_count : 0),
		.to_start = g_array_new(false, false, sizeof(uint32_t)),
		.to_start_times = g_array_new(false, false, sizeof(time_ps)),
	};
	for (uint32_t i = 0; i < list->flow_count; i++)
		run->released += list->flows[i].start != TIME_NEVER;
	backend_command(session->backend,
	                &(struct shard_command){.kind = COMMAND_BEGIN_FLOW_LIST, .at = origin},
	                NULL);
	return run;
}

void list_run_free(struct list_run *run)
{
	if (!run)
		return;
	g_free(run->activations);
	g_free(run->is_received);
	g_array_unref(run->to_start);
	g_array_unref(run->to_start_times);
	g_free(run);
}

static void activate(struct list_run *run, uint32_t flow, enum flow_end end, time_ps at)
{
	uint32_t trigger = flow_done_trigger(run->list, flow, end);

	if (trigger == NO_INDEX)
		return;

	struct started_flows started = trigger_activate(run->list, trigger, run->activations);

	run->released += (uint32_t)(started.end - started.first);
	for (; !run->list->triggers[trigger].is_local && started.first < started.end;
	     started.first++) {
		g_array_append_vals(run->to_start, started.first, 1);
		g_array_append_vals(run->to_start_times, &(time_ps){at + run->notice}, 1);
	}
}

void list_run_take(struct list_run *run, const struct record *record)
{
	const struct listed_flow_record *flow = &record->listed_flow;

	run->last_event = time_max(run->last_event, record->time);
	run->ended += flow->event != FLOW_RECEIVED;
	if (flow->event == FLOW_GIVEN_UP) {
		if (flow->failure && !run->failed++)
			run->first_failure = *flow;
		return;
	}
	/* On devices, the sender's record may overtake the receiver's. */
	if (run->is_received && !run->is_received[flow->flow]) {
		run->is_received[flow->flow] = true;
		activate(run, flow->flow, FLOW_RECEIVER, record->time);
	}
	if (flow->event == FLOW_ACKNOWLEDGED)
		activate(run, flow->flow, FLOW_SENDER, record->time);
}

void list_run_advance(struct list_run *run)
{
	for (guint first = 0, end = 0; first < run->to_start->len; first = end) {
		time_ps at = g_array_index(run->to_start_times, time_ps, first);

		while (end < run->to_start->len &&
		       g_array_index(run->to_start_times, time_ps, end) == at)
			end++;
		session_command(run->session, COMMAND_START_LISTED_FLOWS,
		                &g_array_index(run->to_start, uint32_t, first), end - first, at);
	}
	g_array_set_size(run->to_start, 0);
	g_array_set_size(run->to_start_times, 0);
}

time_ps list_run_end(const struct list_run *run)
{
	return run->ended == run->released ? time_min(run->last_event + run->notice, run->deadline)
	                                   : run->deadline;
}

void list_run_finish(struct list_run *run)
{
	struct session *session = run->session;
	g_autoptr(GError) error = NULL;

	if (run->failed) {
		g_autofree char *first = flow_describe(run->list, run->first_failure.flow);

		session_add_error(session, "%u of %u flows failed. The first was %s: %s",
		                  run->failed, run->list->flow_count, first,
		                  qp_failure_text(run->first_failure.failure));
	}
	if (run->ended == run->released)
		return;
	if (!links_check_at_end(session, &error))
		session_add_error(session, "%s", error->message);
	session_warn(session, "the run was ended after %s, when only %u of %u flows had finished",
	             duration_text(run->list->settings.deadline).text, run->ended - run->failed,
	             run->list->flow_count);
	backend_command(session->backend, &(struct shard_command){.kind = COMMAND_STOP_WORKLOAD},
	                NULL);
}
