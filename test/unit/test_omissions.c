/* SPDX-License-Identifier: BSD-3-Clause */
/* A key that is added to the testbed or the config, and forgotten in `predict`, is still named. */

#include "configs.h"
#include "otg/plan/plan.h"
#include "tools/predict/omissions.h"

/* Takes the documents, which no reader has seen. Returns the warnings, a line each. */
static char *omissions_of(json_t *testbed_document, json_t *config_document)
{
	g_autoptr(json_t) config = parse("{'ports': [{'name': 'a'}]}");
	struct testbed *testbed = testbed_load(NULL, NULL);
	struct plan *plan = otg_plan(config, testbed, NULL, NULL);
	struct network *network = network_new(plan, testbed, 1, NULL);

	warn_of_omissions(network, testbed_document, config_document);
	g_ptr_array_add(network->warnings, NULL);

	char *lines = g_strjoinv("\n", (char **)network->warnings->pdata);

	network_free(network);
	plan_free(plan);
	testbed_free(testbed);
	json_decref(testbed_document);
	json_decref(config_document);
	return lines;
}

#define UNKNOWN(path) "the prediction leaves out " path ": it has no model of this setting"

static void a_new_key_of_the_testbed_is_named(G_GNUC_UNUSED void **state)
{
	g_autofree char *lines =
		omissions_of(parse("{'format': 1, 'new': 1, 'fabric': {'hash': 'polarised', 'has': "
	                           "{'a': 1}}, 'nic': {'cc_new': false, 'slow_receivers': "
	                           "[{'location': '1', 'new': 1}, {'new': 2}]}}"),
	                     NULL);

	assert_string_equal(lines, UNKNOWN("new") "\n" UNKNOWN("fabric.has") "\n" UNKNOWN(
					   "nic.cc_new") "\n" UNKNOWN("nic.slow_receivers.new"));
}

static void a_new_key_of_the_config_is_named(G_GNUC_UNUSED void **state)
{
	g_autofree char *lines = omissions_of(
		NULL, parse("{'options': {'per_port_options': [{'port_name': 'a', 'protocols': "
	                    "[{'rocev2': {'new': 1}}]}]}}"));

	assert_string_equal(lines, UNKNOWN("options.per_port_options.protocols.rocev2.new"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_key_of_the_testbed_is_named),
		cmocka_unit_test(a_new_key_of_the_config_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
