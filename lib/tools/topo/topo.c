/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/topo.h"

#include "otg/plan/plan.h"
#include "report/answer.h"
#include "report/grid.h"
#include "tools/overrides.h"
#include "tools/topo/host.h"
#include "tools/topo/views.h"

enum view {
	VIEW_PHYSICAL,
	VIEW_LOGICAL,
	VIEW_LOAD,
	VIEW_DEADLOCK,
	VIEW_ORDER,
	VIEW_COUNT,
};

const char *const topo_view_names[VIEW_COUNT + 1] = {"physical", "logical", "load", "deadlock",
                                                     "order"};

static void choose_views(const struct topo_request *request, bool chosen[VIEW_COUNT])
{
	const char *usual = request->route ? "" : "physical,logical,load,deadlock";
	g_auto(GStrv) names = g_strsplit(request->views ? request->views : usual, ",", -1);

	for (enum view view = 0; view < VIEW_COUNT; view++)
		chosen[view] = g_strv_contains((const char *const *)names, topo_view_names[view]);
}

/* The tables and the graph know a node only by its name. */
static void warn_of_shared_names(struct network *network)
{
	const struct topology *topology = network->topology;
	g_autoptr(GHashTable) switches = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		g_hash_table_add(switches, (void *)topology->nodes[node].name);
	for (uint32_t host = 0; host < topology->host_count; host++)
		if (g_hash_table_contains(switches, topology->nodes[host].name))
			network_warn(
				network,
				"a port and a switch are both named \"%s\", and are shown as one",
				topology->nodes[host].name);
}

static bool add_views(struct views *views, const bool chosen[VIEW_COUNT], const char *route,
                      GError **error)
{
	if (chosen[VIEW_PHYSICAL])
		view_physical(views);
	if (chosen[VIEW_LOGICAL])
		view_logical(views);
	if (chosen[VIEW_LOAD] && !view_load(views, error))
		return false;
	if (chosen[VIEW_DEADLOCK])
		view_deadlock(views);
	if (chosen[VIEW_ORDER])
		view_order(views);
	warn_of_shared_names(views->network);
	return !route || view_route(views, route, error);
}

static void print_tables(const GPtrArray *tables, const GPtrArray *warnings,
                         enum topo_format format)
{
	if (format == TOPO_JSON)
		answer_tables(warnings, tables);
	else
		grid_print_tables(tables, stdout);
}

static bool print_views(const struct views *views, const json_t *config, enum topo_format format,
                        GError **error)
{
	answer_warnings(views->network->warnings);
	if (format == TOPO_GRAPHVIZ)
		return views_print_graph(views, stdout, error);
	if (format == TOPO_CONFIG) {
		json_dumpf(config, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	} else {
		print_tables(views->tables, views->network->warnings, format);
	}
	return true;
}

static bool show_config(const struct topo_request *request, const GArray *xpu_nics,
                        GPtrArray *tables, enum topo_format format, GError **error)
{
	bool chosen[VIEW_COUNT] = {false};

	choose_views(request, chosen);

	g_autoptr(json_t) config = overridden_config(request->config, request->set, error);

	if (!config || (xpu_nics && !host_bind_nics(config, xpu_nics, error)))
		return false;

	struct testbed *testbed = overridden_testbed(request->testbed, request->set, NULL, error);
	struct plan *plan = testbed ? otg_plan(config, testbed, NULL, error) : NULL;
	struct views views = {
		.network = plan ? network_new(plan, testbed, request->seed, error) : NULL,
		.tables = tables,
	};
	bool ok = views.network && add_views(&views, chosen, request->route, error) &&
	          print_views(&views, config, format, error);

	g_clear_pointer(&views.pairs, g_array_unref);
	g_free(views.direction_bytes);
	g_free(views.on_route);
	g_clear_pointer(&views.network, network_free);
	g_clear_pointer(&plan, plan_free);
	g_clear_pointer(&testbed, testbed_free);
	return ok;
}

bool topo_print(const struct topo_request *request, enum topo_format format, GError **error)
{
	g_autoptr(GPtrArray) tables = tables_new();
	g_autoptr(GArray) xpu_nics =
		request->lstopo ? host_read(request->lstopo, tables, error) : NULL;

	if (request->lstopo && !xpu_nics)
		return false;
	if (request->config)
		return show_config(request, xpu_nics, tables, format, error);
	print_tables(tables, NULL, format);
	return true;
}
