/* SPDX-License-Identifier: BSD-3-Clause */
/* A testbed's `fabric` object, as far as building it and letting its faults happen. */

#include "fabric/fabric.h"
#include "mutate.h"

#define PORTS 5
#define MOST_LINKS 2000 /* more would only be slow */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore_row(G_GNUC_UNUSED struct row_sink *sink, G_GNUC_UNUSED const struct table *table,
                       G_GNUC_UNUSED const void *row)
{
}

static void run(const struct fabric_settings *settings)
{
	struct fabric_host_port ports[PORTS];
	struct fabric_edge edge = {.ports = ports, .port_count = PORTS, .shard_count = 1};

	for (unsigned i = 0; i < PORTS; i++)
		ports[i] = (struct fabric_host_port){.name = i ? "p" : "q", .speed_bps = 1e11};

	struct topology *topology = topology_new(settings, ports, PORTS, NULL);
	struct fabric *fabric = topology && topology->link_count <= MOST_LINKS
	                                ? fabric_new(settings, &edge, 1, 1, NULL)
	                                : NULL;

	if (fabric) {
		fabric_begin_traffic(fabric);
		while (fabric_step(fabric, PS_PER_S))
			;
		fabric_report(fabric, &(struct row_sink){ignore_row});
		g_free(fabric_futile_fault(fabric));
	}
	fabric_free(fabric);
	topology_free(topology);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return mutate_json(data, size, max_size, seed, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(json_t) json = json_read_text((const char *)data, size, NULL);
	struct fabric_settings *settings = json ? fabric_settings_read(json, NULL) : NULL;

	if (settings)
		run(settings);
	fabric_settings_free(settings);
	return 0;
}
