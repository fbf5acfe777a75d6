/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/generate.h"

#include "otg/codec/builder.h"
#include "otg/codec/reflect.h"
#include "otg/codec/rules.h"
#include "otg/proto/bounds.h"

#define DEFAULT_HOST_NAME "generic_host"
#define JUMBO_MTU 9000

struct generator {
	Otg__Config *config;
	Otg__BasicBinding *bindings;
	Otg__Layer1 *layer1;
	const char *host;
	uint32_t xpus_per_host;
	const char **platforms; /* of each NIC, or NULL */
};

static void bind_nic(const struct generator *generator, uint32_t number, const Otg__Port *port,
                     const Otg__DeviceEthernet *ethernet)
{
	uint32_t host = number / generator->xpus_per_host, xpu = number % generator->xpus_per_host;
	Otg__BasicBinding *bindings = generator->bindings;
	Otg__RankBinding *rank = OTG_APPEND(bindings, rank_bindings, OTG_NEW(rank_binding));
	Otg__NicBinding *nic = OTG_APPEND(bindings, nic_bindings, OTG_NEW(nic_binding));
	Otg__PhysicalBinding *physical =
		OTG_APPEND(bindings, physical_bindings, OTG_NEW(physical_binding));

	OTG_SET(rank, rank_id, number);
	rank->infrastructure_ref = build_ref(generator->host, host, "xpu", xpu);
	OTG_APPEND(rank, nic_refs, build_ref(generator->host, host, "nic", xpu));
	nic->infrastructure_ref = build_ref(generator->host, host, "nic", xpu);
	nic->ethernet_name = g_strdup(ethernet->name);
	physical->infrastructure_ref = build_ref(generator->host, host, "nic", xpu);
	physical->port_name = g_strdup(port->name);
	if (generator->platforms[number])
		physical->platform_name = g_strdup(generator->platforms[number]);
}

static void add_nic(const struct generator *generator, uint32_t number)
{
	const struct addressing addressing = {.vlan = -1, .ethernet_mtu = JUMBO_MTU};
	uint32_t index = (uint32_t)generator->config->n_ports;
	g_autofree char *name =
		g_strdup_printf("%s%u-nic%u", generator->host, number / generator->xpus_per_host,
	                        number % generator->xpus_per_host);
	Otg__Port *port = OTG_APPEND(generator->config, ports, OTG_NEW(port));

	port->name = g_strconcat(name, "-port", NULL);
	port->location = g_strdup_printf("%u", index + 1);
	OTG_APPEND(generator->layer1, port_names, g_strdup(port->name));

	const Otg__Device *device = OTG_APPEND(generator->config, devices,
	                                       build_device(name, port->name, index, &addressing));

	bind_nic(generator, number, port, device->ethernets[0]);
}

static Otg__Layer1 *add_layer1(Otg__Config *config, const char *host)
{
	Otg__Layer1 *layer1 = OTG_APPEND(config, layer1, OTG_NEW(layer1));

	layer1->name = g_strconcat(host, "-layer1", NULL);
	OTG_SET(layer1, speed, OTG__LAYER1__SPEED__ENUM__speed_400_gbps);
	OTG_SET(layer1, mtu, JUMBO_MTU);
	otg_choose(otg_inner(layer1, "flow_control"), "ieee_802_1qbb");
	return layer1;
}

/* A region that lists no components is the whole infrastructure. */
static bool assign_platform(const struct reading *reading, const Otg__PlatformRegion *region,
                            const Otg__UniformHosts *hosts, const char **platforms)
{
	uint32_t xpus = hosts->host->generic->xpu_count;
	size_t refs = region->region ? region->region->n_boundary_refs : 0;

	for (uint32_t nic = 0; !refs && nic < hosts->count * xpus; nic++) {
		if (platforms[nic])
			return refuse(reading, region, "overlaps an earlier region");
		platforms[nic] = region->platform_name ? region->platform_name : "";
	}
	for (size_t i = 0; i < refs; i++) {
		const Otg__InfrastructureRef *ref = region->region->boundary_refs[i];

		if (ref->device_index >= hosts->count || ref->component_index >= xpus)
			return refuse(reading, ref,
			              "names component %u of host %u, but the infrastructure's "
			              "last is component %u of host %u",
			              ref->component_index, ref->device_index, xpus - 1,
			              hosts->count - 1);
		platforms[ref->device_index * xpus + ref->component_index] = region->platform_name;
	}
	return true;
}

/* Bindings may name only platforms that the config lists. */
static void declare_platforms(Otg__CollectiveCommunications *root,
                              const Otg__CollectiveGenerateRequest *request)
{
	g_autoptr(GHashTable) declared = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < root->n_platforms; i++) {
		if (root->platforms[i]->name)
			g_hash_table_add(declared, root->platforms[i]->name);
	}
	for (size_t i = 0; i < request->n_platform_regions; i++) {
		char *name = request->platform_regions[i]->platform_name;

		if (name && *name && g_hash_table_add(declared, name))
			OTG_APPEND(root, platforms, OTG_NEW(platform_config))->name =
				g_strdup(name);
	}
}

static bool generate(const struct reading *reading, Otg__Config *config,
                     Otg__CollectiveGenerateRequest *request)
{
	const Otg__UniformHosts *hosts = request->infrastructure->config->hosts->uniform;
	const Otg__GenericHost *host = hosts->host->generic;
	uint32_t nics = hosts->count * host->xpu_count;
	g_autofree const char **platforms = g_new0(const char *, nics);

	for (size_t i = 0; i < request->n_platform_regions; i++) {
		if (!assign_platform(reading, request->platform_regions[i], hosts, platforms))
			return false;
	}

	Otg__CollectiveCommunications *root = otg_inner(config, "collective_communications");
	const char *name = host->name ? host->name : DEFAULT_HOST_NAME;
	const struct generator generator = {
		.config = config,
		.bindings = otg_choose(otg_inner(root, "bindings"), "basic_binding"),
		.layer1 = add_layer1(config, name),
		.host = name,
		.xpus_per_host = host->xpu_count,
		.platforms = platforms,
	};

	declare_platforms(root, request);
	for (uint32_t nic = 0; nic < nics; nic++)
		add_nic(&generator, nic);
	otg_free(root->infrastructure);
	root->infrastructure = OTG_NEW(infrastructure);
	root->infrastructure->high_level = g_steal_pointer(&request->infrastructure);
	otg_choose(root->infrastructure, "high_level");
	return true;
}

static bool check_request(const struct reading *reading,
                          const Otg__HighLevelInfrastructure *infrastructure)
{
	if (!infrastructure->config)
		return refuse(reading, &infrastructure->config, "is required");

	const Otg__UniformHosts *hosts = infrastructure->config->hosts->uniform;
	const Otg__GenericHost *host = hosts->host->generic;

	if (host->name && strlen(host->name) > OTG_MAX_NAME_CHARS / 2)
		return refuse(reading, &host->name, "is longer than the limit of %d bytes",
		              OTG_MAX_NAME_CHARS / 2);
	return hosts->count * host->xpu_count <= OTG_MAX_RANKS ||
	       refuse(reading, hosts, "has %u XPUs, and the limit is %d",
	              hosts->count * host->xpu_count, OTG_MAX_RANKS);
}

bool generate_config(Otg__Config *config, Otg__ConfigGenerateRequest *request, GError **error)
{
	const struct reading reading = {&request->base, error};

	return rules_apply(&request->base, error) &&
	       check_request(&reading, request->collective_communications->infrastructure) &&
	       generate(&reading, config, request->collective_communications);
}
