/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is a topology file, in whichever format its first line suggests. */

#include "fabric/topology.h"
#include "fabric/topology/formats/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void build_for_first_host(struct fabric_settings *settings, GError **error)
{
	double gbps = topology_file_host(settings->topology.file, 0)->link.speed_gbps ?: 100;
	struct fabric_host_port port = {.name = "port1", .speed_bps = gbps * 1e9};

	topology_free(topology_new(settings, &port, 1, error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	struct fabric_settings *settings = fabric_settings_read(NULL, NULL);

	settings->topology.kind = TOPOLOGY_FILE;
	settings->topology.file = topology_file_parse("input", size ? (const char *)data : "", size,
	                                              FORMAT_UNSTATED, &error);
	g_assert(!settings->topology.file != !error);
	if (!error)
		build_for_first_host(settings, &error);
	g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	fabric_settings_free(settings);
	return 0;
}
