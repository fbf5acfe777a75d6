/* SPDX-License-Identifier: BSD-3-Clause */

/* generate_config: a port, a device and bindings for each NIC of an infrastructure. */

#include "otg/codec/builder.h"
#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"
#include "otg/codec/rules.h"
#include "otg/plan/plan.h"
#include "otg/proto/bounds.h"
#include "otg/proto/config.pb-c.h"

#define DEFAULT_HOST_NAME "generic_host"
#define JUMBO_MTU 9000

struct generator {
	json_t *config, *bindings, *port_names;
	const char *host;
	const char **platforms; /* of each NIC, or NULL */
};

static json_t *object_in(json_t *object, const char *key)
{
	if (!json_is_object(json_object_get(object, key)))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

static void add_nic(const struct generator *generator, uint32_t host, uint32_t xpu, uint32_t number)
{
	const struct addressing addressing = {.vlan = -1, .ethernet_mtu = JUMBO_MTU};
	json_t *ports = list_in(generator->config, "ports"), *bindings = generator->bindings;
	uint32_t index = (uint32_t)json_array_size(ports);
	g_autofree char *name = g_strdup_printf("%s%u-nic%u", generator->host, host, xpu);
	g_autofree char *port = g_strconcat(name, "-port", NULL);
	g_autoptr(json_t) ref = build_ref(generator->host, host, "nic", xpu);

	json_array_append_new(ports, json_pack("{s:s, s:o}", "name", port, "location",
	                                       json_sprintf("%u", index + 1)));
	json_array_append_new(generator->port_names, json_string(port));
	json_array_append_new(list_in(generator->config, "devices"),
	                      build_device(name, port, index, &addressing));
	json_array_append_new(
		list_in(bindings, "rank_bindings"),
		json_pack("{s:I, s:o, s:[O]}", "rank_id", (json_int_t)number, "infrastructure_ref",
	                  build_ref(generator->host, host, "xpu", xpu), "nic_refs", ref));
	json_array_append_new(
		list_in(bindings, "nic_bindings"),
		json_pack("{s:O, s:s+}", "infrastructure_ref", ref, "ethernet_name", name, "-eth"));
	json_array_append_new(list_in(bindings, "physical_bindings"),
	                      json_pack("{s:O, s:s, s:s*}", "infrastructure_ref", ref, "port_name",
	                                port, "platform_name", generator->platforms[number]));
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
			return refuse(reading, ref, "is not in the infrastructure");
		platforms[ref->device_index * xpus + ref->component_index] = region->platform_name;
	}
	return true;
}

/* Bindings may name only platforms that the config lists. */
static void declare_platforms(json_t *root, const Otg__CollectiveGenerateRequest *request)
{
	g_autoptr(GHashTable) declared = g_hash_table_new(g_str_hash, g_str_equal);
	json_t *list = json_object_get(root, "platforms");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *name =
			json_string_value(json_object_get(json_array_get(list, i), "name"));

		if (name)
			g_hash_table_add(declared, (char *)name);
	}
	for (size_t i = 0; i < request->n_platform_regions; i++) {
		char *name = request->platform_regions[i]->platform_name;

		if (name && *name && g_hash_table_add(declared, name))
			json_array_append_new(list_in(root, "platforms"),
			                      json_pack("{s:s}", "name", name));
	}
}

static json_t *generate(const struct reading *reading, json_t *stored,
                        const Otg__CollectiveGenerateRequest *request,
                        const Otg__UniformHosts *hosts)
{
	const Otg__GenericHost *host = hosts->host->generic;
	uint32_t nics = hosts->count * host->xpu_count;
	g_autofree const char **platforms = g_new0(const char *, nics);

	for (size_t i = 0; i < request->n_platform_regions; i++) {
		if (!assign_platform(reading, request->platform_regions[i], hosts, platforms))
			return NULL;
	}

	json_t *config = stored ? json_deep_copy(stored) : json_object();
	json_t *root = object_in(config, "collective_communications"),
	       *bindings = object_in(root, "bindings");
	struct generator generator = {config, object_in(bindings, "basic_binding"), json_array(),
	                              host->name ? host->name : DEFAULT_HOST_NAME, platforms};

	json_object_set_new(bindings, "choice", json_string("basic_binding"));
	json_object_set_new(root, "infrastructure",
	                    json_pack("{s:s, s:o}", "choice", "high_level", "high_level",
	                              otg_to_json(request->infrastructure)));
	declare_platforms(root, request);
	for (uint32_t nic = 0; nic < nics; nic++)
		add_nic(&generator, nic / host->xpu_count, nic % host->xpu_count, nic);
	json_array_append_new(
		list_in(config, "layer1"),
		json_pack("{s:s+, s:o, s:s, s:i, s:{s:s, s:{}}}", "name", generator.host, "-layer1",
	                  "port_names", generator.port_names, "speed", "speed_400_gbps", "mtu",
	                  JUMBO_MTU, "flow_control", "choice", "ieee_802_1qbb", "ieee_802_1qbb"));
	return config;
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

json_t *otg_generate_config(json_t *stored, json_t *request, GError **error)
{
	Otg__ConfigGenerateRequest *message =
		otg_from_json(&otg__config_generate_request__descriptor, request, error);
	json_t *config = NULL;

	if (!message)
		return NULL;

	const struct reading reading = {&message->base, error};

	if (rules_apply(&message->base, error) &&
	    check_request(&reading, message->collective_communications->infrastructure))
		config = generate(
			&reading, stored, message->collective_communications,
			message->collective_communications->infrastructure->config->hosts->uniform);
	otg_free(message);
	return config;
}
