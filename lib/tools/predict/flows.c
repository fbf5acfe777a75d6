/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flows between named hosts on one ideal switch, all starting at once. Those between the same two
 * hosts always have the same rate, so they move as one fluid, and end from the shortest up.
 */

#include "base/compiler.h"
#include "tools/predict/predict.h"

struct flows_document {
	double link_gbps;
	json_t *flows;
};

struct predicted_flow {
	const char *source, *destination;
	uint64_t bytes;
	struct hop hops[2];
	time_ps end;
};

struct host_pair {
	struct fluid_flow fluid;
	struct fluid *network;
	struct predicted_flow **next, **end; /* those that have not ended, shortest first */
};

static const struct json_field file_fields[] = {
	{"link_gbps", FIELD_REAL, offsetof(struct flows_document, link_gbps), MIN_LINK_GBPS,
         MAX_LINK_GBPS, .required = true},
	{"flows", FIELD_JSON, offsetof(struct flows_document, flows), .required = true},
	{0},
};

static const struct json_field flow_fields[] = {
	{"src", FIELD_TEXT, offsetof(struct predicted_flow, source), .required = true},
	{"dst", FIELD_TEXT, offsetof(struct predicted_flow, destination), .required = true},
	{"bytes", FIELD_U64, offsetof(struct predicted_flow, bytes), 1, .required = true},
	{0},
};

static uint32_t host_number(GHashTable *hosts, const char *name)
{
	if (!g_hash_table_contains(hosts, name))
		g_hash_table_insert(hosts, (void *)name,
		                    GUINT_TO_POINTER(g_hash_table_size(hosts)));
	return GPOINTER_TO_UINT(g_hash_table_lookup(hosts, name));
}

static bool read_flow(json_t *object, size_t index, GHashTable *hosts, struct predicted_flow *flow,
                      GError **error)
{
	g_autofree char *path = g_strdup_printf("flows[%zu]", index);

	if (!json_read_fields(object, path, flow_fields, flow, error))
		return false;
	if (strcmp(flow->source, flow->destination) == 0)
		return input_error(error, "%s: src and dst are the same host", path);
	flow->hops[0] = (struct hop){2 * host_number(hosts, flow->source), 1};
	flow->hops[1] = (struct hop){2 * host_number(hosts, flow->destination) + 1, 1};
	return true;
}

static void start_next(struct host_pair *pair, uint64_t sent, time_ps now)
{
	pair->fluid.copies = (uint32_t)(pair->end - pair->next);
	fluid_start(pair->network, &pair->fluid, (double)((*pair->next)->bytes - sent), now);
}

static void end_shortest(struct fluid_flow *fluid, time_ps now)
{
	struct host_pair *pair = CONTAINER_OF(fluid, struct host_pair, fluid);
	uint64_t sent = (*pair->next)->bytes;

	while (pair->next < pair->end && (*pair->next)->bytes == sent)
		(*pair->next++)->end = now;
	if (pair->next < pair->end)
		start_next(pair, sent, now);
}

static uint64_t pair_key(const struct predicted_flow *flow)
{
	return (uint64_t)flow->hops[0].channel << 32 | flow->hops[1].channel;
}

static int by_pair_and_size(const void *a, const void *b)
{
	const struct predicted_flow *left = *(struct predicted_flow *const *)a;
	const struct predicted_flow *right = *(struct predicted_flow *const *)b;

	if (pair_key(left) != pair_key(right))
		return pair_key(left) < pair_key(right) ? -1 : 1;
	return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

/* Returns the number of pairs. */
static size_t start_pairs(struct fluid *fluid, struct predicted_flow **sorted, size_t count,
                          struct host_pair *pairs)
{
	struct host_pair *pair = pairs;

	for (size_t first = 0, end = 0; first < count; first = end, pair++) {
		while (end < count && pair_key(sorted[end]) == pair_key(sorted[first]))
			end++;
		*pair = (struct host_pair){.network = fluid, sorted + first, sorted + end};
		fluid_flow_init(fluid, &pair->fluid, sorted[first]->hops, 2, end_shortest);
		start_next(pair, 0, 0);
	}
	return (size_t)(pair - pairs);
}

static bool run_flows(struct predicted_flow *flows, size_t count, uint32_t channels, double gbps,
                      const struct penalties *penalties)
{
	g_autofree double *capacities = g_new(double, channels);
	g_autofree struct predicted_flow **sorted = g_new(struct predicted_flow *, count);
	g_autofree struct host_pair *pairs = g_new(struct host_pair, count);

	for (size_t f = 0; f < count; f++)
		sorted[f] = &flows[f];
	qsort((void *)sorted, count, sizeof(*sorted), by_pair_and_size);
	for (uint32_t c = 0; c < channels; c++)
		capacities[c] = gbps * 1e9 / 8;

	struct fluid *fluid = fluid_new(capacities, channels, penalties, 0);
	size_t pair_count = start_pairs(fluid, sorted, count, pairs);

	while (fluid_deadline(fluid) <= FLUID_HORIZON)
		fluid_step(fluid);

	bool finished = fluid_deadline(fluid) == TIME_NEVER;

	for (size_t p = 0; p < pair_count; p++)
		fluid_flow_clear(&pairs[p].fluid);
	fluid_free(fluid);
	return finished;
}

struct rows *predict_flows(json_t *document, const struct predict_model *model, GError **error)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
	struct flows_document file;

	if (!json_read_fields(document, "", file_fields, &file, error))
		return NULL;

	size_t count = json_array_size(file.flows);
	g_autofree struct predicted_flow *flows = g_new0(struct predicted_flow, count);

	if (!count) {
		input_error(error, "flows: the value must be a list of at least one flow");
		return NULL;
	}
	for (size_t f = 0; f < count; f++)
		if (!read_flow(json_array_get(file.flows, f), f, hosts, &flows[f], error))
			return NULL;
	if (!run_flows(flows, count, 2 * g_hash_table_size(hosts), file.link_gbps,
	               model->penalties)) {
		input_error(error, "flows: the flows would take more than the limit of %d days",
		            FLUID_HORIZON_DAYS);
		return NULL;
	}

	struct rows *rows = rows_new("flows");

	for (size_t f = 0; f < count; f++)
		rows_add(rows, ROW(text_cell("src", flows[f].source),
		                   text_cell("dst", flows[f].destination),
		                   whole_cell("bytes", flows[f].bytes),
		                   real_cell("completion_s", (double)flows[f].end / PS_PER_S)));
	return rows;
}
