/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows between named hosts on one ideal switch, all starting at once. */

#include "base/compiler.h"
#include "tools/predict/predict.h"

struct flow_file {
	double link_gbps;
	json_t *flows;
};

struct listed_flow {
	const char *source, *destination;
	uint64_t bytes;
	struct hop hops[2];
	struct fluid_flow fluid;
	time_ps end;
};

static const struct json_field file_fields[] = {
	{"link_gbps", FIELD_REAL, offsetof(struct flow_file, link_gbps), MIN_LINK_GBPS,
         MAX_LINK_GBPS, .required = true},
	{"flows", FIELD_JSON, offsetof(struct flow_file, flows), .required = true},
	{0},
};

static const struct json_field flow_fields[] = {
	{"src", FIELD_TEXT, offsetof(struct listed_flow, source), .required = true},
	{"dst", FIELD_TEXT, offsetof(struct listed_flow, destination), .required = true},
	{"bytes", FIELD_U64, offsetof(struct listed_flow, bytes), 1, .required = true},
	{0},
};

static uint32_t host_number(GHashTable *hosts, const char *name)
{
	if (!g_hash_table_contains(hosts, name))
		g_hash_table_insert(hosts, (void *)name,
		                    GUINT_TO_POINTER(g_hash_table_size(hosts)));
	return GPOINTER_TO_UINT(g_hash_table_lookup(hosts, name));
}

static bool read_flow(json_t *object, size_t index, GHashTable *hosts, struct listed_flow *flow,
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

static void note_end(struct fluid_flow *fluid, time_ps now)
{
	CONTAINER_OF(fluid, struct listed_flow, fluid)->end = now;
}

static bool run_flows(struct listed_flow *flows, size_t count, uint32_t channels, double gbps,
                      const struct penalties *penalties)
{
	g_autofree double *capacities = g_new(double, channels);

	for (uint32_t c = 0; c < channels; c++)
		capacities[c] = gbps * 1e9 / 8;

	struct fluid *fluid = fluid_new(capacities, channels, penalties, 0);

	for (struct listed_flow *flow = flows; flow < flows + count; flow++) {
		fluid_flow_init(fluid, &flow->fluid, flow->hops, 2, note_end);
		fluid_start(fluid, &flow->fluid, (double)flow->bytes, 0);
	}
	while (fluid_deadline(fluid) <= FLUID_HORIZON)
		fluid_step(fluid);

	bool finished = fluid_deadline(fluid) == TIME_NEVER;

	for (size_t f = 0; f < count; f++)
		fluid_flow_clear(&flows[f].fluid);
	fluid_free(fluid);
	return finished;
}

struct rows *predict_flows(json_t *document, const struct predict_model *model, GError **error)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
	struct flow_file file;

	if (!json_read_fields(document, "", file_fields, &file, error))
		return NULL;

	size_t count = json_array_size(file.flows);
	g_autofree struct listed_flow *flows = g_new0(struct listed_flow, count);

	if (!count) {
		input_error(error, "flows: expected a list of at least one flow");
		return NULL;
	}
	for (size_t f = 0; f < count; f++)
		if (!read_flow(json_array_get(file.flows, f), f, hosts, &flows[f], error))
			return NULL;
	if (!run_flows(flows, count, 2 * g_hash_table_size(hosts), file.link_gbps,
	               model->penalties)) {
		input_error(error, "flows: they would take more than the limit of %d days",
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
