/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is a testbed file. No device is opened, and no plug-in loaded. */

#include "fabric/topology.h"
#include "mutate.h"
#include "plan/testbed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The topology is built only once the ports are known. */
static void build_topology(const struct fabric_settings *settings, GError **error)
{
	static const struct fabric_host_port hosts[] = {
		{.name = "port1", .speed_bps = 400e9},
		{.name = "port2", .speed_bps = 400e9},
		{.name = "port3", .speed_bps = 100e9},
		{.name = "port4", .speed_bps = 100e9},
	};
	struct topology *topology = topology_new(settings, hosts, G_N_ELEMENTS(hosts), error);

	if (topology)
		topology_free(topology);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return mutate_json(data, size, max_size, seed, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) document = json_read_text((const char *)data, size, &error);
	struct testbed *testbed = document ? testbed_from_json(document, &error) : NULL;
	struct cc_choice choice;

	g_assert(!testbed != !error);
	if (testbed && !strchr(testbed->cc, '/'))
		testbed_choose_cc(testbed, NULL, &choice, &error);
	if (!error && testbed->fabric)
		build_topology(testbed->fabric, &error);
	g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	testbed_free(testbed);
	return 0;
}
