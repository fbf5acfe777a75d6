/* SPDX-License-Identifier: BSD-3-Clause */
#include "session/paths.h"

#include "base/sets.h"

struct paths {
	struct backend *backend;
	const struct qp_map *qp_map;
	const struct plan *plan;
	uint32_t *joined; /* sets of ports, so that the fabric is asked once for each port */
	GArray *links;    /* of the last path */
};

static bool have_path(const struct paths *paths, uint32_t from_nic, uint32_t to_nic)
{
	uint32_t from = paths->plan->nics[from_nic].port, to = paths->plan->nics[to_nic].port;

	/* A switch joins a port to itself, but a cable does not. */
	if (from != to && sets_lowest(paths->joined, from) == sets_lowest(paths->joined, to))
		return true;
	paths->backend->ops->path(paths->backend, from, to, 0, paths->links);
	if (!paths->links->len)
		return false;
	sets_join(paths->joined, from, to);
	return true;
}

static bool no_path(const struct plan *plan, uint32_t from_nic, uint32_t to_nic, const char *user,
                    GError **error)
{
	return input_error(error, "fabric.topology: no path leads from port %s to port %s, for %s",
	                   plan->ports[plan->nics[from_nic].port].name,
	                   plan->ports[plan->nics[to_nic].port].name, user);
}

static bool check_qp(const void *context, uint32_t qp, GError **error)
{
	const struct paths *paths = context;
	const struct qp_map *qp_map = paths->qp_map;
	uint32_t from = qp_map_nic(qp_map, qp), to = qp_map_nic(qp_map, qp_map_peer(qp_map, qp));

	if (have_path(paths, from, to))
		return true;

	g_autofree char *user = qp_map_describe(qp_map, qp);

	return no_path(paths->plan, from, to, user, error);
}

/* Only a flow that must resolve its receiver's address cannot start. Others count their loss. */
static bool check_raw_flows(const struct paths *paths, GError **error)
{
	const struct plan *plan = paths->plan;
	g_autoptr(GHashTable) nic_by_ip = g_hash_table_new(ip_key_hash, ip_key_equal);

	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		g_hash_table_insert(nic_by_ip, &plan->nics[nic].settings.ip, &plan->nics[nic]);
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		const struct raw_flow_settings *flow = &plan->raw_flows[i];
		const struct plan_nic *to = g_hash_table_lookup(nic_by_ip, &flow->towards);

		if (flow->nic == NO_INDEX || !to)
			continue;

		const struct nic_settings *from = &plan->nics[flow->nic].settings;
		uint32_t to_nic = (uint32_t)(to - plan->nics);

		if (ip_same_subnet(&from->ip, &flow->towards, from->prefix) &&
		    !have_path(paths, flow->nic, to_nic)) {
			g_autofree char *user = g_strdup_printf("flow \"%s\"", flow->name);

			return no_path(plan, flow->nic, to_nic, user, error);
		}
	}
	return true;
}

bool paths_check(struct backend *backend, const struct qp_map *qp_map, GError **error)
{
	g_autofree uint32_t *joined = sets_new(qp_map->plan->port_count);
	g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct path_link));
	const struct paths paths = {backend, qp_map, qp_map->plan, joined, links};

	return qp_map_visit_pairs(qp_map, check_qp, &paths, error) &&
	       check_raw_flows(&paths, error);
}
