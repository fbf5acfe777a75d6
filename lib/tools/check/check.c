/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/check/check.h"

#include <stdio.h>

#include "port/sysfs.h"
#include "report/answer.h"
#include "session/session.h"
#include "tools/check/inventory_output.h"
#include "tools/check/preflight.h"
#include "tools/overrides.h"

static void print_count(uint32_t count, const char *thing, const char *after)
{
	printf("%u %s%s%s", count, thing, count == 1 ? "" : "s", after);
}

static void print_ready(const struct plan *plan, const char *clock)
{
	fputs("ready: ", stdout);
	print_count(plan->port_count, "port", ", ");
	print_count(plan->nic_count, "NIC", ", ");
	print_count(plan->workload.rank_count, "rank", " and ");
	print_count(plan_flow_count(plan), "flow", ", ");
	printf("on the %s clock\n", clock);
}

static bool check_plan(struct plan *plan, const struct testbed *testbed, bool json, GError **error)
{
	const char *clock = testbed->devices ? "wall" : "virtual";
	struct engine *engine = preflight(testbed, plan, plan->warnings, error)
	                                ? engine_open(testbed, error)
	                                : NULL;
	bool ready = engine && engine_check(engine, plan, plan->warnings, error);

	answer_warnings(plan->warnings);
	if (ready && json)
		answer_ready(plan->warnings, clock);
	else if (ready)
		print_ready(plan, clock);
	engine_close(engine);
	return ready;
}

static bool check_config(const struct check_options *options, GError **error)
{
	struct testbed *testbed =
		overridden_testbed(options->testbed, options->set, options->cc, error);
	struct plan *plan = testbed ? overridden_plan(options->config, options->set, testbed,
	                                              options->cc, error)
	                            : NULL;
	bool ready = plan && check_plan(plan, testbed, options->json, error);

	plan_free(plan);
	testbed_free(testbed);
	return ready;
}

static bool refuse_without_config(const char *option, GError **error)
{
	return input_error(
		error,
		"%s: this option needs a CONFIG to check, such as `rocemu bench all_reduce --ranks "
		"2 --print-config` prints; leave the option out to list this server's NICs",
		option);
}

static bool check_server(const struct check_options *options, GError **error)
{
	if (options->testbed)
		return refuse_without_config("--testbed", error);
	if (options->set && *options->set)
		return refuse_without_config("--set", error);
	if (options->cc)
		return refuse_without_config("--cc", error);

	g_autoptr(inventory_t) inventory = inventory_take(SYSFS_ROOT, &dpdk_in_use, error);

	if (inventory && options->json)
		inventory_print_json(inventory, stdout);
	else if (inventory)
		inventory_print(inventory, stdout);
	return inventory != NULL;
}

bool check_command(const struct check_options *options, GError **error)
{
	return options->config ? check_config(options, error) : check_server(options, error);
}
