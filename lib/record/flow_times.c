/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/flow_times.h"

#include "record/ideal_fct.h"
#include "record/qp_totals.h"
#include "record/slowdown.h"

#define TOO_FAST 0.95 /* a slowdown that shows the ideal to be wrong */

/* After the start of traffic, or TIME_NEVER. */
struct flow_span {
	time_ps start, end;
};

struct flow_recorder {
	const struct qp_map *qp_map;
	const struct flow_list *list;
	const struct recorder_options *options;
	struct results *results;
	time_ps origin; /* TIME_NEVER until traffic begins */
	struct flow_span *spans;
	time_ps *ideals;
	time_ps round_trip; /* that the ideals lack */
	bool *is_finished;
	double late;
	struct flow_time_sums sums;
	uint32_t too_fast; /* flows */
	bool is_all_warmup;
	time_ps length; /* for which flows were started; TIME_NEVER while they still are */
	bool has_news;  /* since the rows were written */
};

struct flow_recorder *flow_recorder_new(const struct qp_map *qp_map, struct results *results,
                                        const struct recorder_options *options)
{
	const struct flow_list *list = qp_map->plan->flow_list;
	struct flow_recorder *recorder = g_new(struct flow_recorder, 1);

	*recorder = (struct flow_recorder){
		qp_map,
		list,
		options,
		results,
		.origin = TIME_NEVER,
		.length = TIME_NEVER,
		.spans = g_new(struct flow_span, list->flow_count),
		.ideals = ideal_completion_times(qp_map, options),
		.is_finished = g_new0(bool, list->flow_count),
	};
	for (uint32_t i = 0; i < list->flow_count; i++)
		recorder->spans[i] = (struct flow_span){list->flows[i].start, TIME_NEVER};
	return recorder;
}

void flow_recorder_free(struct flow_recorder *recorder)
{
	if (!recorder)
		return;
	g_free(recorder->spans);
	g_free(recorder->ideals);
	g_free(recorder->is_finished);
	g_free(recorder);
}

void flow_recorder_begin(struct flow_recorder *recorder, time_ps origin)
{
	recorder->origin = origin;
}

void flow_recorder_stop(struct flow_recorder *recorder, time_ps at)
{
	recorder->length = time_max(at, recorder->origin) - recorder->origin;
	recorder->has_news = true;
}

void flow_recorder_put(struct flow_recorder *recorder, const struct record *record)
{
	const struct listed_flow_record *news = &record->listed_flow;

	if (news->event == FLOW_RECEIVED)
		return;
	recorder->spans[news->flow] =
		(struct flow_span){news->start - recorder->origin,
	                           time_max(record->time, news->start) - recorder->origin};
	recorder->is_finished[news->flow] = news->event == FLOW_ACKNOWLEDGED;
	recorder->late += (double)news->late;
	recorder->has_news = true;
}

static double us_of(time_ps time)
{
	return time == TIME_NEVER ? ABSENT_REAL : (double)time / PS_PER_US;
}

static time_ps ideal_of(const struct flow_recorder *recorder, uint32_t flow)
{
	return recorder->ideals[flow] + recorder->round_trip;
}

static double slowdown_of(const struct flow_recorder *recorder, uint32_t flow)
{
	const struct flow_span *span = &recorder->spans[flow];

	return recorder->is_finished[flow]
	               ? (double)(span->end - span->start) / (double)ideal_of(recorder, flow)
	               : INFINITY;
}

enum flow_role {
	ROLE_MEASURED,
	ROLE_INCAST,
	ROLE_WARMUP,
};

static enum flow_role role_of(const struct flow_recorder *recorder, uint32_t flow)
{
	if (recorder->spans[flow].start < recorder->list->settings.warmup)
		return ROLE_WARMUP;
	return recorder->list->flows[flow].is_incast ? ROLE_INCAST : ROLE_MEASURED;
}

/* A flow whose time the run did not reach is no part of it. One whose trigger did not fire is. */
static bool is_in_run(const struct flow_recorder *recorder, uint32_t flow)
{
	const struct flow_span *span = &recorder->spans[flow];

	return span->start == TIME_NEVER || span->end != TIME_NEVER ||
	       span->start < recorder->length;
}

static void put_flow(const struct flow_recorder *recorder, uint32_t index)
{
	static const char *const roles[] = {
		[ROLE_MEASURED] = "measured", [ROLE_INCAST] = "incast", [ROLE_WARMUP] = "warm-up"};
	const struct listed_flow *flow = &recorder->list->flows[index];
	const struct flow_span *span = &recorder->spans[index];
	uint32_t qp = qp_map_flow_qp(recorder->qp_map, index, FLOW_SENDER);
	struct row_sink *rows = results_rows(recorder->results);
	struct flow_times_row row = {
		.flow = flow->id,
		.src = recorder->list->node_of_rank[flow->rank[FLOW_SENDER]],
		.dst = recorder->list->node_of_rank[flow->rank[FLOW_RECEIVER]],
		.bytes = (int64_t)flow->bytes,
		.start_us = us_of(span->start),
		.fct_us =
			recorder->is_finished[index] ? us_of(span->end - span->start) : ABSENT_REAL,
		.ideal_fct_us = us_of(ideal_of(recorder, index)),
		.slowdown = slowdown_of(recorder, index),
		.role = roles[role_of(recorder, index)],
		.priority = qp_map_flow_priority(recorder->qp_map, index),
		.tag = flow->tag,
		.qp_id = qp_map_number(recorder->qp_map, qp),
	};

	rows->put(rows, flow_times_table(), &row);
}

static struct qp_counters all_counters(const struct plan *plan, const struct snapshot *snapshot)
{
	struct qp_counters counters = {0};

	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		qp_counters_add(&counters, &snapshot->flow_qps[nic].counters);
	return counters;
}

/* The columns that the flows' times do not give. */
static struct flow_summary_row summary_of_run(const struct flow_recorder *recorder,
                                              const struct snapshot *snapshot,
                                              const struct qp_counters *counters)
{
	struct flow_summary_row row = flow_summary_row_absent();

	row.payload_bytes = row.pause_frames_rx = 0;
	row.offered_load = recorder->list->settings.offered_load;
	row.ecn_ce_rx = (int64_t)counters->destination.ecn_ce_rx;
	row.cnp_rx = (int64_t)counters->source.cnp_rx;
	row.frames_retx = (int64_t)counters->source.frames_retx;
	SET_MRC_TOTAL_COLUMNS(row, counters, plan_uses_mrc(recorder->qp_map->plan));
	for (uint32_t port = 0; port < recorder->qp_map->plan->port_count; port++)
		row.pause_frames_rx += (int64_t)snapshot->ports[port].pause_frames_rx;
	if (recorder->options->testbed->devices)
		row.base_rtt_us = us_of(recorder->round_trip);
	if (recorder->list->settings.skipped_s != NO_INDEX)
		row.skipped_s = recorder->list->settings.skipped_s;
	return row;
}

static void add_to_sums(struct flow_recorder *recorder, uint32_t flow)
{
	const struct flow_span *span = &recorder->spans[flow];
	time_ps elapsed = span->end - span->start, ideal = ideal_of(recorder, flow);

	recorder->too_fast += slowdown_of(recorder, flow) < TOO_FAST;
	if (span->end == TIME_NEVER)
		return;
	recorder->sums.elapsed += (double)elapsed;
	recorder->sums.ideal +=
		(double)(recorder->is_finished[flow] ? ideal : time_min(ideal, elapsed));
}

#define COPY_FIGURE(name, type, help) summary.name = all.name;

static void write_tables(struct flow_recorder *recorder, struct flow_summary_row summary)
{
	const struct flow_list *list = recorder->list;
	struct row_sink *rows = results_rows(recorder->results);
	/* The incasts' flows fill it from its end. */
	g_autofree struct flow_slowdown *flows = g_new(struct flow_slowdown, list->flow_count);
	size_t measured = 0, first_incast = list->flow_count;

	recorder->too_fast = 0;
	recorder->sums = (struct flow_time_sums){.late = recorder->late};
	for (uint32_t i = 0; i < list->flow_count; i++) {
		enum flow_role role = role_of(recorder, i);

		if (!is_in_run(recorder, i))
			continue;
		if (!recorder->options->skip_flow_times)
			put_flow(recorder, i);
		add_to_sums(recorder, i);
		if (recorder->is_finished[i])
			summary.end_ms = fmax(summary.end_ms, us_of(recorder->spans[i].end) / 1e3);
		if (role != ROLE_WARMUP)
			flows[role == ROLE_INCAST ? --first_incast : measured++] =
				(struct flow_slowdown){list->flows[i].bytes,
			                               slowdown_of(recorder, i)};
		summary.payload_bytes += role == ROLE_MEASURED ? (int64_t)list->flows[i].bytes : 0;
	}
	recorder->is_all_warmup = !measured && list->settings.warmup && recorder->sums.elapsed > 0;
	slowdown_put_ranges(flows, measured, list->settings.range_count, rows);

	struct slowdown_row all = slowdown_figures(flows, measured);
	struct slowdown_row incasts =
		slowdown_figures(flows + first_incast, list->flow_count - first_incast);

	SLOWDOWN_FIGURES(COPY_FIGURE)
	if (incasts.flows) {
		summary.incast_flows = incasts.flows;
		summary.incast_unfinished = incasts.unfinished;
		summary.incast_p50 = incasts.p50;
		summary.incast_p99 = incasts.p99;
	}
	rows->put(rows, flow_summary_table(), &summary);
}

void flow_recorder_totals(struct flow_recorder *recorder, const struct snapshot *snapshot)
{
	if (recorder->length == TIME_NEVER || !recorder->has_news)
		return;

	struct qp_counters counters = all_counters(recorder->qp_map->plan, snapshot);

	recorder->has_news = false;
	if (recorder->options->testbed->devices)
		recorder->round_trip = recorder->list->settings.base_rtt
		                               ?: time_max(counters.source.rtt.min, PS_PER_NS);
	results_clear_table(recorder->results, flow_times_table()->name);
	results_clear_table(recorder->results, slowdown_table()->name);
	results_clear_table(recorder->results, flow_summary_table()->name);
	write_tables(recorder, summary_of_run(recorder, snapshot, &counters));
}

struct flow_time_sums flow_recorder_sums(const struct flow_recorder *recorder)
{
	return recorder->sums;
}

char *flow_recorder_warning(const struct flow_recorder *recorder)
{
	if (recorder->is_all_warmup)
		return g_strdup("the slowdown tables are empty, because the flows all started "
		                "within --warmup");
	if (!recorder->too_fast)
		return NULL;
	return g_strdup_printf(
		"%u flow%s finished sooner than ideal_fct_us, so slowdowns are too low: %s",
		recorder->too_fast, recorder->too_fast == 1 ? "" : "s",
		recorder->options->testbed->devices
			? "--base-rtt is too long, or the devices carry frames "
			  "sooner than the line rate allows"
			: "the ideal assumes the one path that ECMP gives a flow at the start, and "
			  "spraying or a fault provided more bandwidth");
}
