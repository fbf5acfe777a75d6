/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/plan.h"

#include <malloc.h>

#include "otg/plan/planner.h"

static bool run_steps(struct planner *planner)
{
	struct plan *plan = planner->plan;

	if (!plan_ports(planner) || !plan_options(planner) || !plan_captures(planner) ||
	    !plan_devices(planner) || !plan_raw_flows(planner) || !plan_bindings(planner) ||
	    !plan_workload(planner) || !plan_impairments(planner) || !plan_rocev2(planner) ||
	    !plan_mrc(planner) || !plan_cc_needs(planner))
		return false;
	plan->raw_flow_count = planner->raw_flows->len;
	plan->raw_flows = plan_keep(plan, g_array_steal(planner->raw_flows, NULL));
	count_repeated_warnings(planner);
	return true;
}

static void planner_clear(struct planner *planner)
{
	g_hash_table_unref(planner->warnings);
	names_free(planner->ports);
	names_free(planner->devices);
	names_free(planner->ethernets);
	names_free(planner->addresses);
	names_free(planner->flows);
	g_free(planner->layer1_of_port);
	g_free(planner->first_nic_of_port);
	g_free(planner->nic_sources);
	g_free(planner->roce_nic_of_ethernet);
	g_hash_table_unref(planner->nic_by_ip);
	g_hash_table_unref(planner->nic_by_ref);
	g_array_unref(planner->raw_flows);
	g_hash_table_unref(planner->value_lists);
}

/* The plan takes `text`. */
static struct plan *make_plan(Otg__Config *message, char *text, const struct testbed *testbed,
                              const char *cc, GError **error)
{
	struct planner planner = {
		.reading = {&message->base, error},
		.config = message,
		.testbed = testbed,
		.plan = plan_new(),
		.warnings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.ports = names_new(&planner.reading, "port"),
		.devices = names_new(&planner.reading, "device"),
		.ethernets = names_new(&planner.reading, "Ethernet interface"),
		.addresses = names_new(&planner.reading, "IP address"),
		.flows = names_new(&planner.reading, "flow"),
		.nic_by_ip = g_hash_table_new(ip_key_hash, ip_key_equal),
		.nic_by_ref = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.raw_flows = g_array_new(false, true, sizeof(struct raw_flow_settings)),
		.value_lists = g_hash_table_new(NULL, NULL),
	};

	planner.plan->config = text;
	planner.plan->testbed = json_incref(testbed->document);
	planner.plan->cc = plan_text(planner.plan, cc);
	if (!rules_apply(&message->base, error) || !run_steps(&planner))
		g_clear_pointer(&planner.plan, plan_free);
	planner_clear(&planner);
	return planner.plan;
}

struct plan *otg_plan(json_t *config, const struct testbed *testbed, const char *cc, GError **error)
{
	Otg__Config *message = otg_from_json(&otg__config__descriptor, config, error);
	struct plan *plan =
		message ? make_plan(message, json_dumps(config, JSON_COMPACT), testbed, cc, error)
			: NULL;

	otg_free(message);
	return plan;
}

struct plan *otg_plan_file(const char *path, const struct testbed *testbed, const char *cc,
                           GError **error)
{
	g_autofree char *text = NULL;
	json_t *config = json_read_file_and_text(path, &text, error);

	if (!config)
		return NULL;

	Otg__Config *message = otg_from_json(&otg__config__descriptor, config, error);

	json_decref(config);

	struct plan *plan =
		message ? make_plan(message, g_steal_pointer(&text), testbed, cc, error) : NULL;

	otg_free(message);
	malloc_trim(0); /* the tree was most of the heap */
	if (!plan)
		g_prefix_error(error, "%s: ", path);
	return plan;
}

struct plan *otg_plan_message(Otg__Config *config, const struct testbed *testbed, const char *cc,
                              GError **error)
{
	return make_plan(config, otg_json_text(config), testbed, cc, error);
}
