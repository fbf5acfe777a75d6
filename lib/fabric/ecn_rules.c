/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/ecn_rules.h"

#include "base/index.h"

#define MOST_KINDS_NAMED 8

static enum port_peer peer_of(const struct topology *topology, const struct topology_port *port)
{
	return topology_is_switch(topology, port->peer) ? PEER_SWITCH : PEER_TEST_PORT;
}

/* The first rule that matches, or NO_INDEX. */
static uint32_t rule_of(const struct ecn_settings *ecn, const struct topology *topology,
                        uint32_t node, uint32_t port)
{
	const struct topology_port *cable = &topology->nodes[node].ports[port];
	double speed_bps = topology->links[cable->link].speed_bps;

	for (uint32_t i = 0; i < ecn->rules->len; i++) {
		const struct ecn_rule *rule = &g_array_index(ecn->rules, struct ecn_rule, i);

		if ((!rule->speed_gbps || G_APPROX_VALUE(rule->speed_gbps * 1e9, speed_bps, 1)) &&
		    (!rule->tier || rule->tier == topology->nodes[node].tier) &&
		    (rule->to == PEER_ANY || rule->to == peer_of(topology, cable)))
			return i;
	}
	return NO_INDEX;
}

struct ecn_curve ecn_curve_of(const struct ecn_settings *ecn, const struct topology *topology,
                              uint32_t node, uint32_t port)
{
	uint32_t rule = rule_of(ecn, topology, node, port);

	return rule == NO_INDEX ? ecn->curve
	                        : g_array_index(ecn->rules, struct ecn_rule, rule).curve;
}

static bool is_taken(const struct ecn_settings *ecn, const struct topology *topology, uint32_t rule)
{
	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		for (uint32_t port = 0; port < topology->nodes[node].port_count; port++)
			if (rule_of(ecn, topology, node, port) == rule)
				return true;
	return false;
}

/* What a rule could have matched, such as "400 Gb/s at tier 1 to test_port". */
static char *kinds_of_port(const struct topology *topology)
{
	g_autoptr(GPtrArray) kinds =
		g_ptr_array_new_null_terminated(MOST_KINDS_NAMED, g_free, true);

	for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
		for (uint32_t i = 0; i < topology->nodes[node].port_count; i++) {
			const struct topology_port *port = &topology->nodes[node].ports[i];
			g_autofree char *kind =
				g_strdup_printf("%g Gb/s at tier %u to %s",
			                        topology->links[port->link].speed_bps / 1e9,
			                        topology->nodes[node].tier,
			                        port_peer_names[peer_of(topology, port)]);

			if (g_ptr_array_find_with_equal_func(kinds, kind, g_str_equal, NULL))
				continue;
			if (kinds->len == MOST_KINDS_NAMED) {
				g_ptr_array_add(kinds, g_strdup("and others"));
				return g_strjoinv(", ", (char **)kinds->pdata);
			}
			g_ptr_array_add(kinds, g_steal_pointer(&kind));
		}
	}
	return kinds->len ? g_strjoinv(", ", (char **)kinds->pdata) : g_strdup("none");
}

bool ecn_rules_check(const struct ecn_settings *ecn, const struct topology *topology,
                     GError **error)
{
	for (uint32_t rule = 0; rule < ecn->rules->len; rule++) {
		if (is_taken(ecn, topology, rule))
			continue;

		g_autofree char *kinds = kinds_of_port(topology);

		return input_error(error,
		                   "fabric.ecn.ports[%u]: matches no switch port%s; the fabric has "
		                   "these kinds of switch port: %s",
		                   rule, rule ? " that an earlier entry does not match first" : "",
		                   kinds);
	}
	return true;
}
