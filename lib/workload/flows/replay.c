/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/replay.h"

#include "base/units.h"
#include "workload/flows/bind.h"
#include "workload/flows/readers.h"

struct flow_file *flow_file_read(const struct replay *replay, enum replay_format format,
                                 GError **error)
{
	static const time_ps units[] = {
		[START_IN_PS] = 1, [START_IN_NS] = PS_PER_NS, [START_IN_US] = PS_PER_US};
	struct flow_file *file =
		format == REPLAY_HPCC
			? read_hpcc_flows(replay->path, error)
			: read_htsim_flows(replay->path,
	                                   replay->has_start_unit ? units[replay->start_unit] : 0,
	                                   error);

	if (!file)
		g_prefix_error(error, "%s: ", replay->path);
	return file;
}

uint32_t flow_file_rank_count(const struct flow_file *file, const struct topology_file *topology)
{
	return topology && file->counts_switches ? topology->hosts->len
	                                         : MIN(file->node_count, JOB_MAX_RANKS);
}

static bool refuse_node(const struct plan *plan, const struct listed_flow *flow, uint32_t node,
                        const struct topology_file *topology, GError **error)
{
	if (topology && topology_file_port(topology, node) == NO_INDEX)
		return input_error(error, "line %u: node %u is not a host of %s", flow->line, node,
		                   topology->path);
	return input_error(error, "line %u: node %u is not one of the run's %u ranks", flow->line,
	                   node, plan->workload.rank_count);
}

static bool find_ranks(const struct plan *plan, struct flow_list *list,
                       const struct topology_file *topology, GError **error)
{
	g_autoptr(GHashTable) rank_by_node = g_hash_table_new(NULL, NULL);
	g_autofree uint32_t *nodes = rank_nodes(plan, topology);

	for (uint32_t rank = 0; rank < plan->workload.rank_count; rank++)
		g_hash_table_insert(rank_by_node, GUINT_TO_POINTER(nodes[rank]),
		                    GUINT_TO_POINTER(rank));
	for (uint32_t i = 0; i < list->flow_count; i++) {
		struct listed_flow *flow = &list->flows[i];

		for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++) {
			void *rank;

			if (!g_hash_table_lookup_extended(
				    rank_by_node, GUINT_TO_POINTER(flow->rank[end]), NULL, &rank))
				return refuse_node(plan, flow, flow->rank[end], topology, error);
			flow->rank[end] = GPOINTER_TO_UINT(rank);
		}
	}
	return true;
}

/* TIME_NEVER if a trigger starts any of them. */
static time_ps last_start(const struct flow_list *list)
{
	time_ps last = 0;

	for (uint32_t i = 0; i < list->flow_count; i++)
		last = time_max(last, list->flows[i].start);
	return last;
}

static bool add_list(struct plan *plan, const struct flow_file *file,
                     const struct topology_file *topology, const struct flow_settings *settings,
                     GError **error)
{
	g_autoptr(flow_list_t) list = flow_file_list(file);
	time_ps last = last_start(list);

	list->node_of_rank = rank_nodes(plan, topology);
	list->settings = *settings;
	list->settings.skipped_s = file->skipped_s;
	set_offered_load(plan, list,
	                 last == TIME_NEVER ? last : time_min(last, settings->deadline));
	if (settings->warmup > last)
		return input_error(error,
		                   "--warmup: the warm-up would leave out every flow, as the last "
		                   "one starts at %s",
		                   duration_text(last).text);
	return find_ranks(plan, list, file->counts_switches ? topology : NULL, error) &&
	       plan_add_flow_list(plan, g_steal_pointer(&list), error);
}

bool plan_add_flow_file(struct plan *plan, const struct flow_file *file, const char *path,
                        const struct topology_file *topology, const struct flow_settings *settings,
                        GError **error)
{
	for (guint i = 0; i < file->warnings->len; i++)
		plan_warn(plan, "%s: %s", path, (const char *)file->warnings->pdata[i]);
	if (add_list(plan, file, topology, settings, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}
