/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "port/placement.h"

/* Two sockets of four cores. CPUs 2n and 2n + 1 are siblings; 0 to 7 are on node 0. */
#define TWO_SOCKETS "package:2 [numa] core:4 pu:2"

struct outcome {
	char cpus[128]; /* each port's CPUs: "2+4 8" */
	char error[128];
};

static void describe(const struct core_plan *plan, uint32_t port_count, struct outcome *outcome)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (uint32_t port = 0; port < port_count; port++) {
		g_string_append(text, port ? " " : "");
		for (uint32_t i = 0; i < plan->ports[port].count; i++)
			g_string_append_printf(text, "%s%d", i ? "+" : "",
			                       plan->workers[plan->ports[port].workers[i]].cpu);
	}
	g_strlcpy(outcome->cpus, text->str, sizeof(outcome->cpus));
}

/* PCI ports on the given nodes. `first_port` is further JSON members of the first. */
static struct outcome place(const char *nodes, const char *cores, const char *first_port,
                            const char *usable)
{
	g_autoptr(json_t) ports = json_array();
	g_autoptr(json_t) cores_value = cores ? json_loads(cores, JSON_DECODE_ANY, NULL) : NULL;
	g_autoptr(GError) error = NULL;
	int node_of_port[16];
	struct outcome outcome = {0};

	for (size_t i = 0; nodes[i]; i++) {
		g_autofree char *text =
			g_strdup_printf("{\"location\": \"%zu\", \"device\": \"0%zu:00.0\"%s}", i,
		                        i, i == 0 && first_port ? first_port : "");

		json_array_append_new(ports, json_loads(text, 0, NULL));
		node_of_port[i] = nodes[i] - '0';
	}

	struct device_settings *settings = device_settings_read(ports, cores_value, NULL, &error);
	hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
	struct core_request request = {settings, node_of_port, 0, MAX_WORKERS, NULL, cpus};

	assert_non_null(settings);
	hwloc_bitmap_list_sscanf(cpus, usable ?: "0-15");
	hwloc_topology_init(&request.topology);
	assert_int_equal(hwloc_topology_set_synthetic(request.topology, TWO_SOCKETS), 0);
	hwloc_topology_load(request.topology);

	struct core_plan *plan = core_plan_new(&request, &error);

	if (plan)
		describe(plan, settings->port_count, &outcome);
	else
		g_strlcpy(outcome.error, error->message, sizeof(outcome.error));
	core_plan_free(plan);
	hwloc_topology_destroy(request.topology);
	hwloc_bitmap_free(cpus);
	device_settings_free(settings);
	return outcome;
}

static void each_port_gets_a_core_of_its_node(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("1010", NULL, NULL, NULL).cpus, "8 2 10 4");
}

static void a_count_is_shared_out_without_siblings(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("01", "6", NULL, NULL).cpus, "2+4+6 8+10+12");
}

static void too_few_cores_serve_the_ports_of_their_own_nodes(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("0011", "2", NULL, NULL).cpus, "2 2 8 8");
}

static void a_full_node_borrows_from_the_other(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("0", "4", NULL, NULL).cpus, "2+4+6+8");
}

static void the_first_core_is_used_only_if_it_must_be(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("00", NULL, NULL, "0-3").cpus, "2 2");
	assert_string_equal(place("00", "2", NULL, "0-3").cpus, "0 2");
	assert_string_equal(place("00", NULL, NULL, "1").cpus, "1 1");
}

static void listed_cpus_go_to_the_nearest_ports(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("10", "[3, 9]", NULL, NULL).cpus, "9 3");
}

static void a_ports_own_cores_and_their_siblings_are_left_to_it(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("11", NULL, ", \"cores\": [9, 10]", NULL).cpus, "9+10 12");
}

static void other_processes_ports_get_nothing(void **state G_GNUC_UNUSED)
{
	assert_string_equal(place("00", NULL, ", \"process\": 1", NULL).cpus, " 2");
}

static void what_the_machine_lacks_is_refused(void **state G_GNUC_UNUSED)
{
	assert_non_null(strstr(place("0", "9", NULL, NULL).error, "only 8 physical cores"));
	assert_non_null(strstr(place("0", "[1, 16]", NULL, NULL).error, "cores[1]"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_port_gets_a_core_of_its_node),
		cmocka_unit_test(a_count_is_shared_out_without_siblings),
		cmocka_unit_test(too_few_cores_serve_the_ports_of_their_own_nodes),
		cmocka_unit_test(a_full_node_borrows_from_the_other),
		cmocka_unit_test(the_first_core_is_used_only_if_it_must_be),
		cmocka_unit_test(listed_cpus_go_to_the_nearest_ports),
		cmocka_unit_test(a_ports_own_cores_and_their_siblings_are_left_to_it),
		cmocka_unit_test(other_processes_ports_get_nothing),
		cmocka_unit_test(what_the_machine_lacks_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
