/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/topo.h"

#include "otg/plan/plan.h"
#include "report/grid.h"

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

static void choose_views(const struct topo_request *request, bool views[VIEW_COUNT])
{
	const char *usual = request->route ? "" : "physical,logical,load,deadlock";
	g_auto(GStrv) names = g_strsplit(request->views ? request->views : usual, ",", -1);

	for (enum view view = 0; view < VIEW_COUNT; view++)
		views[view] = g_strv_contains((const char *const *)names, topo_view_names[view]);
}

/* The tables and the graph know a node only by its name. */
static void warn_of_namesakes(struct network *network)
{
	const struct topology *topology = network->topology;

	for (uint32_t host = 0; host < topology->host_count; host++) {
		const char *name = topology->nodes[host].name;

		if (topology_find_switch(topology, name) != NO_INDEX) {
			g_autofree char *text = g_strdup_printf(
				"a port and a switch are both named \"%s\", and are shown as one",
				name);

			network_warn(network, text);
		}
	}
}

static bool add_views(struct network *network, const bool views[VIEW_COUNT], const char *route,
                      json_t *tables, GError **error)
{
	if (views[VIEW_PHYSICAL])
		topo_physical(network, tables);
	if (views[VIEW_LOGICAL])
		topo_logical(network, tables);
	if (views[VIEW_LOAD] && !topo_load(network, tables, error))
		return false;
	if (views[VIEW_DEADLOCK])
		topo_deadlock(network, tables);
	if (views[VIEW_ORDER])
		topo_order(network, tables);
	return !route || topo_route(network, route, tables, error);
}

static bool describe_config(const struct topo_request *request, json_t *description, GError **error)
{
	json_t *tables = json_object_get(description, "tables");
	json_t *xpus = json_object_get(tables, "xpus");
	bool views[VIEW_COUNT] = {false};

	choose_views(request, views);

	g_autoptr(json_t) config = json_read_file(request->config, error);

	if (!config || (xpus && !topo_bind_nics(config, xpus, error)))
		return false;

	struct testbed *testbed = testbed_load(request->testbed, error);
	struct plan *plan = testbed ? otg_plan(config, testbed, NULL, error) : NULL;
	struct network *network = plan ? network_new(plan, testbed, request->seed, error) : NULL;
	bool ok = network && add_views(network, views, request->route, tables, error);

	if (ok) {
		warn_of_namesakes(network);
		json_object_set(description, "warnings", network->warnings);
		json_object_set(description, "config", config);
	}
	g_clear_pointer(&network, network_free);
	g_clear_pointer(&plan, plan_free);
	g_clear_pointer(&testbed, testbed_free);
	return ok;
}

json_t *topo_describe(const struct topo_request *request, GError **error)
{
	g_autoptr(json_t) description = json_pack("{s[] s{}}", "warnings", "tables");

	if (request->lstopo &&
	    !topo_host(request->lstopo, json_object_get(description, "tables"), error))
		return NULL;
	if (request->config && !describe_config(request, description, error))
		return NULL;
	return g_steal_pointer(&description);
}

void topo_text(json_t *tables, FILE *out)
{
	for (void *at = json_object_iter(tables); at; at = json_object_iter_next(tables, at))
		grid_print_rows(json_object_iter_key(at), json_object_iter_value(at), out);
}
