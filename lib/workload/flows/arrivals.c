/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sizes have heavy tails, so independent draws would miss the load by several percent in all but
 * very long runs. Instead the number of flows is fixed, and each takes its size from its own slice
 * of the distribution. Their times are uniform, as those of a Poisson process are once their number
 * is known.
 */

#include "workload/flows/arrivals.h"

#include <math.h>

#include "base/memory.h"
#include "workload/flows/bind.h"
#include "workload/flows/sizes.h"

#define STREAM_ARRIVALS (UINT64_C(0xf10) << 48)
#define LOAD_TOLERANCE 0.02
#define CHANCE_DEVIATIONS 4 /* of a Poisson count */

/* The warm-up, or the rest. Each is given its load by itself. */
struct span {
	time_ps from, length;
	double flows, incasts; /* how many; whole numbers */
};

struct drawing {
	const struct arrivals *arrivals;
	const GArray *sizes;
	struct destinations *destinations;
	struct random *random;
	GArray *flows;
};

/* In whole nanoseconds, which HPCC's files can hold. */
static time_ps draw_time(const struct drawing *drawing, const struct span *span)
{
	uint64_t span_ns = span->length / PS_PER_NS;

	return span->from + PS_PER_NS * (time_ps)(random_unit(drawing->random) * (double)span_ns);
}

static void draw_flows(const struct drawing *drawing, const struct span *span)
{
	for (uint32_t i = 0; i < span->flows; i++) {
		struct listed_flow flow = {.tag = TAG_BACKGROUND, .priority = USUAL_PRIORITY};

		flow.start = draw_time(drawing, span);
		flow.bytes = sizes_quantile(drawing->sizes,
		                            (i + random_unit(drawing->random)) / span->flows);
		flow.rank[FLOW_SENDER] = draw_rank(drawing->destinations);
		flow.rank[FLOW_RECEIVER] =
			draw_destination(drawing->destinations, flow.rank[FLOW_SENDER]);
		g_array_append_val(drawing->flows, flow);
	}
}

static bool draw_incasts(const struct drawing *drawing, const struct span *span, GError **error)
{
	uint32_t count = drawing->arrivals->incast_senders;

	for (uint32_t i = 0; i < span->incasts; i++) {
		struct listed_flow flow = {.start = draw_time(drawing, span),
		                           .bytes = drawing->arrivals->incast_bytes,
		                           .tag = TAG_INCAST,
		                           .priority = USUAL_PRIORITY,
		                           .is_incast = true};

		flow.rank[FLOW_RECEIVER] = draw_rank(drawing->destinations);

		const uint32_t *senders =
			draw_senders(drawing->destinations, flow.rank[FLOW_RECEIVER], count, error);

		if (!senders)
			return false;
		for (uint32_t k = 0; k < count; k++) {
			flow.rank[FLOW_SENDER] = senders[k];
			g_array_append_val(drawing->flows, flow);
		}
	}
	return true;
}

static struct span span_of(const struct drawing *drawing, const struct plan *plan, time_ps from,
                           time_ps until)
{
	const struct arrivals *arrivals = drawing->arrivals;
	double capacity = ranks_capacity_bytes(plan, until - from);
	double incast_bytes = (double)arrivals->incast_senders * (double)arrivals->incast_bytes;

	return (struct span){
		from, until - from, round(arrivals->load * capacity / sizes_mean(drawing->sizes)),
		incast_bytes ? round(arrivals->incast_load * capacity / incast_bytes) : 0};
}

static bool check_count(const struct drawing *drawing, const struct span *measured, double count,
                        GError **error)
{
	g_autofree char *subject = g_strdup_printf("a list of %.0f flows", count);

	if (!measured->flows)
		return input_error(error,
		                   "--duration: at this load, no flow arrives in that time%s, "
		                   "since the mean flow has %.0f bytes; lengthen --duration",
		                   measured->from ? " after --warmup" : "",
		                   sizes_mean(drawing->sizes));
	if (count > FLOW_LIST_MAX_FLOWS)
		return input_error(error,
		                   "--duration: at this load %.0f flows arrive in that time, and "
		                   "the limit is %d; shorten --duration",
		                   count, FLOW_LIST_MAX_FLOWS);
	/* Sorting takes as much again. */
	return memory_check(subject, 2 * (uint64_t)count * sizeof(struct listed_flow), error);
}

static int by_start(const void *a, const void *b)
{
	const struct listed_flow *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static struct flow_list *list_of(GArray *flows, const struct flow_settings *settings)
{
	struct flow_list *list = g_new(struct flow_list, 1);

	g_array_sort(flows, by_start); /* which is stable, and so the same on any machine */
	*list = (struct flow_list){.settings = *settings, .flow_count = flows->len};
	list->flows = g_array_steal(flows, NULL);
	for (uint32_t i = 0; i < list->flow_count; i++) {
		list->flows[i].connection = i;
		list->flows[i].id = i + 1;
	}
	return list;
}

/* By the number of flows, as their bytes are too much a matter of chance. */
static void warn_of_overload(const struct drawing *drawing, const struct flow_list *list,
                             struct plan *plan)
{
	g_autofree uint32_t *counts = g_new0(uint32_t, plan->workload.rank_count);
	g_autofree double *rates = rank_line_rates(plan);
	double bps_each =
		8 * sizes_mean(drawing->sizes) * PS_PER_S / (double)list->settings.arrival_time;

	for (uint32_t i = 0; i < list->flow_count; i++)
		counts[list->flows[i].rank[FLOW_RECEIVER]] += !list->flows[i].is_incast;
	for (uint32_t rank = 0; rank < plan->workload.rank_count; rank++) {
		if ((counts[rank] - CHANCE_DEVIATIONS * sqrt(counts[rank])) * bps_each <=
		    rates[rank])
			continue;
		plan_warn(plan,
		          "rank %u is sent %.2g times its line rate, so slowdowns grow with "
		          "--duration; lower --load",
		          plan->workload.ranks[rank].id, counts[rank] * bps_each / rates[rank]);
		return;
	}
}

static void warn_of_loads(const struct drawing *drawing, const struct span *measured,
                          const struct flow_list *list, struct plan *plan)
{
	const struct arrivals *arrivals = drawing->arrivals;
	double offered = list->settings.offered_load;

	if (fabs(offered / arrivals->load - 1) > LOAD_TOLERANCE)
		plan_warn(plan,
		          "so few flows arrive (%.0f) that their load is %.3g and not %g; lengthen "
		          "--duration",
		          measured->flows, offered, arrivals->load);
	if (arrivals->incast_senders && !measured->incasts)
		plan_warn(plan, "no incast arrives at this --incast-load; lengthen --duration");
	warn_of_overload(drawing, list, plan);
}

struct flow_list *arrivals_draw(const struct arrivals *arrivals, struct plan *plan,
                                const struct flow_settings *settings, time_ps duration,
                                uint64_t seed, GError **error)
{
	struct random random = random_stream(seed, STREAM_ARRIVALS);
	g_autoptr(GArray) sizes = sizes_load(arrivals->sizes, error);
	g_autoptr(destinations_t) destinations =
		sizes ? destinations_new(plan, &arrivals->destinations, &random, error) : NULL;
	struct drawing drawing = {arrivals, sizes, destinations, &random, NULL};

	if (!destinations)
		return NULL;

	const struct span warmup = span_of(&drawing, plan, 0, settings->warmup);
	const struct span measured = span_of(&drawing, plan, settings->warmup, duration);
	double count = warmup.flows + measured.flows +
	               (warmup.incasts + measured.incasts) * arrivals->incast_senders;

	if (!check_count(&drawing, &measured, count, error))
		return NULL;

	g_autoptr(GArray) flows = drawing.flows =
		g_array_sized_new(false, false, sizeof(struct listed_flow), (guint)count);

	/* Incasts come last, so that they leave the other flows as they are. */
	draw_flows(&drawing, &warmup);
	draw_flows(&drawing, &measured);
	if (!draw_incasts(&drawing, &warmup, error) || !draw_incasts(&drawing, &measured, error))
		return NULL;

	struct flow_list *list = list_of(flows, settings);

	set_offered_load(plan, list, duration);
	warn_of_loads(&drawing, &measured, list, plan);
	return list;
}
