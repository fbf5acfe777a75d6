/* SPDX-License-Identifier: BSD-3-Clause */

/* The infrastructure, the platforms, and the bindings of ranks to hosts, NICs and ports. */

#include "otg/plan/planner.h"

struct binder {
	struct planner *planner;
	const Otg__UniformHosts *uniform; /* NULL if no infrastructure is declared */
	GHashTable *hosts;                /* their indexes plus one, by host_key() */
	GHashTable *xpus;                 /* the rank bindings, by ref_key() */
};

static char *host_key(const Otg__InfrastructureRef *ref)
{
	return g_strdup_printf("%s[%u]", ref->device_instance_name, ref->device_index);
}

/* Also how messages spell a reference. */
static char *ref_key(const Otg__InfrastructureRef *ref)
{
	return g_strdup_printf("%s[%u].%s[%u]", ref->device_instance_name, ref->device_index,
	                       ref->component_name, ref->component_index);
}

static bool lookup_nic(const struct planner *planner, const Otg__InfrastructureRef *ref,
                       uint32_t *nic)
{
	g_autofree char *key = ref_key(ref);
	const struct plan_nic *found = g_hash_table_lookup(planner->nic_by_ref, key);

	*nic = found ? (uint32_t)(found - planner->plan->nics) : NO_INDEX;
	return found;
}

bool nic_of_ref(struct planner *planner, const Otg__InfrastructureRef *ref, uint32_t *nic)
{
	if (lookup_nic(planner, ref, nic))
		return true;

	g_autofree char *key = ref_key(ref);

	return REFUSE(planner, ref, "%s is in none of the nic_bindings", key);
}

static bool check_ref(const struct binder *binder, const Otg__InfrastructureRef *ref)
{
	if (!binder->uniform)
		return true;

	const Otg__GenericHost *host = binder->uniform->host->generic;

	if (host->name && strcmp(host->name, ref->device_instance_name) != 0)
		return REFUSE(binder->planner, &ref->device_instance_name,
		              "the infrastructure's hosts are named \"%s\", not \"%s\"", host->name,
		              ref->device_instance_name);
	if (ref->device_index >= binder->uniform->count)
		return REFUSE(binder->planner, &ref->device_index,
		              "there is no host %u: the infrastructure has %u", ref->device_index,
		              binder->uniform->count);
	if (ref->component_index >= host->xpu_count)
		return REFUSE(binder->planner, &ref->component_index,
		              "there is no %s %u: a host of the infrastructure has %u",
		              ref->component_name, ref->component_index, host->xpu_count);
	return true;
}

static bool bind_nics(const struct binder *binder, const Otg__BasicBinding *bindings)
{
	struct planner *planner = binder->planner;
	g_autoptr(Names) bound = names_new(&planner->reading, "Ethernet interface");

	for (size_t i = 0; i < bindings->n_nic_bindings; i++) {
		const Otg__NicBinding *binding = bindings->nic_bindings[i];
		uint32_t nic, earlier;

		if (!check_ref(binder, binding->infrastructure_ref) ||
		    !nic_of_ethernet(planner, &binding->ethernet_name, &nic) ||
		    !names_add(bound, &binding->ethernet_name, nic))
			return false;
		if (lookup_nic(planner, binding->infrastructure_ref, &earlier))
			return REFUSE(planner, binding->infrastructure_ref,
			              "is already bound to \"%s\"",
			              planner->plan->nics[earlier].ethernet_name);
		g_hash_table_insert(planner->nic_by_ref, ref_key(binding->infrastructure_ref),
		                    &planner->plan->nics[nic]);
		warn_of_ib_mtu(planner, nic);
	}
	return true;
}

static bool check_physical(const struct binder *binder, const Otg__PhysicalBinding *binding,
                           const struct names *platforms)
{
	struct planner *planner = binder->planner;
	uint32_t platform, port, nic;

	if (!check_ref(binder, binding->infrastructure_ref) ||
	    (*binding->platform_name &&
	     !names_find(platforms, &binding->platform_name, &platform)) ||
	    (binding->port_name && !names_find(planner->ports, &binding->port_name, &port)))
		return false;
	if (!binding->port_name || !lookup_nic(planner, binding->infrastructure_ref, &nic))
		return true;

	const struct plan_nic *bound = &planner->plan->nics[nic];

	return bound->port == port ||
	       REFUSE(planner, &binding->port_name, "the NIC's interface \"%s\" is on port \"%s\"",
	              bound->ethernet_name, planner->plan->ports[bound->port].name);
}

static bool read_platforms(struct planner *planner, const Otg__CollectiveCommunications *root,
                           struct names *platforms)
{
	for (size_t i = 0; i < root->n_platforms; i++) {
		const Otg__PlatformConfig *platform = root->platforms[i];
		g_autofree char *type = g_ascii_strdown(platform->platform_type, -1);

		if (platform->name && !names_add(platforms, &platform->name, 0))
			return false;
		if (!planner->testbed->devices && (strstr(type, "hw") || strstr(type, "hardware")))
			warn(planner, &platform->platform_type,
			     "\"%s\" names hardware, but these results are simulated on the "
			     "built-in fabric",
			     platform->platform_type);
	}
	return true;
}

static uint32_t host_of(const struct binder *binder, const Otg__InfrastructureRef *ref)
{
	g_autofree char *key = host_key(ref);
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(binder->hosts, key));

	if (!number) {
		number = ++binder->planner->plan->workload.host_count;
		g_hash_table_insert(binder->hosts, g_steal_pointer(&key), GUINT_TO_POINTER(number));
	}
	return number - 1;
}

static bool bind_rank_nic(struct planner *planner, const Otg__RankBinding *binding,
                          struct rank *rank)
{
	const Otg__InfrastructureRef *xpu = binding->infrastructure_ref;
	const Otg__InfrastructureRef *ref = binding->nic_refs[rank->nic_count];
	uint32_t *nic = &rank->nics[rank->nic_count];

	if (!nic_of_ref(planner, ref, nic))
		return false;
	if (ref->device_index != xpu->device_index ||
	    strcmp(ref->device_instance_name, xpu->device_instance_name) != 0)
		return REFUSE(planner, ref, "is not on the host of rank %u", rank->id);
	for (uint32_t i = 0; i < rank->nic_count; i++) {
		if (rank->nics[i] == *nic)
			return REFUSE(planner, ref, "is listed twice for rank %u", rank->id);
	}

	const struct plan_nic *own = &planner->plan->nics[*nic];
	const struct plan_nic *first =
		&planner->plan->nics[planner->plan->workload.ranks[0].nics[0]];

	rank->nic_count++;
	return ip_is_v4(&own->settings.ip) == ip_is_v4(&first->settings.ip) ||
	       REFUSE(planner, ref, "\"%s\" and \"%s\" are of different IP versions", own->name,
	              first->name);
}

static bool bind_rank(const struct binder *binder, const Otg__RankBinding *binding,
                      struct rank *rank)
{
	const Otg__InfrastructureRef *xpu = binding->infrastructure_ref;
	g_autofree char *key = ref_key(xpu);
	const Otg__RankBinding *earlier = g_hash_table_lookup(binder->xpus, key);

	if (!check_ref(binder, xpu))
		return false;
	if (earlier)
		return REFUSE(binder->planner, xpu, "%s is already bound to rank %u", key,
		              earlier->rank_id);
	g_hash_table_insert(binder->xpus, g_steal_pointer(&key), (void *)binding);
	*rank = (struct rank){
		.id = binding->rank_id,
		.host = host_of(binder, xpu),
		.xpu = xpu->component_index,
		.rail = binding->nic_refs[0]->component_index,
		.nics = PLAN_NEW(binder->planner, uint32_t, binding->n_nic_refs),
	};
	while (rank->nic_count < binding->n_nic_refs) {
		if (!bind_rank_nic(binder->planner, binding, rank))
			return false;
	}
	return true;
}

static int compare_rank_ids(const void *a, const void *b)
{
	uint32_t left = (*(Otg__RankBinding *const *)a)->rank_id;
	uint32_t right = (*(Otg__RankBinding *const *)b)->rank_id;

	return (left > right) - (left < right);
}

static bool bind_ranks(const struct binder *binder, const Otg__BasicBinding *bindings)
{
	struct workload *workload = &binder->planner->plan->workload;
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	for (size_t i = 0; i < bindings->n_rank_bindings; i++)
		g_ptr_array_add(sorted, bindings->rank_bindings[i]);
	g_ptr_array_sort(sorted, compare_rank_ids);
	workload->ranks = PLAN_NEW(binder->planner, struct rank, sorted->len);
	for (uint32_t r = 0; r < sorted->len; r++) {
		const Otg__RankBinding *binding = sorted->pdata[r];

		if (r && workload->ranks[r - 1].id == binding->rank_id)
			return REFUSE(binder->planner, &binding->rank_id, "rank %u is bound twice",
			              binding->rank_id);
		if (!bind_rank(binder, binding, &workload->ranks[r]))
			return false;
	}
	workload->rank_count = sorted->len;
	return true;
}

bool plan_bindings(struct planner *planner)
{
	const Otg__CollectiveCommunications *root =
		OR_DEFAULT(planner->config->collective_communications, COLLECTIVE_COMMUNICATIONS);
	const Otg__InfrastructureConfig *declared =
		root->infrastructure ? root->infrastructure->high_level->config : NULL;
	g_autoptr(Names) platforms = names_new(&planner->reading, "platform");
	g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) xpus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct binder binder = {planner, declared ? declared->hosts->uniform : NULL, hosts, xpus};

	if (declared)
		planner->plan->workload.interconnect_bps =
			binder.uniform->host->generic->xpu_interconnect_bandwidth_gbps * 1e9;
	if (!read_platforms(planner, root, platforms))
		return false;
	if (!root->bindings)
		return true;

	const Otg__BasicBinding *bindings = root->bindings->basic_binding;

	if (!bind_nics(&binder, bindings) || !bind_ranks(&binder, bindings))
		return false;
	for (size_t i = 0; i < bindings->n_physical_bindings; i++) {
		if (!check_physical(&binder, bindings->physical_bindings[i], platforms))
			return false;
	}
	return true;
}
