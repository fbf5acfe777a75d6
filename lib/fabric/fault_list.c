/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/fault_list.h"

#include "base/index.h"

static bool find_switch(const struct topology *topology, const char *name, uint32_t place,
                        uint32_t *node, GError **error)
{
	*node = topology_find_switch(topology, name);
	return *node != NO_INDEX || input_error(error,
	                                        "fabric.faults[%u]: there is no switch \"%s\"; "
	                                        "`rocemu topo` lists the switches",
	                                        place, name);
}

static bool target_link(const struct topology *topology, struct placed_fault *fault, GError **error)
{
	const struct fault_settings *settings = fault->settings;
	uint32_t from, to, seen = 0;

	if (!find_switch(topology, settings->link[0], fault->place, &from, error) ||
	    !find_switch(topology, settings->link[1], fault->place, &to, error))
		return false;
	for (uint32_t i = 0; i < topology->nodes[from].port_count; i++) {
		const struct topology_port *port = &topology->nodes[from].ports[i];

		if (port->peer == to && (seen++ == settings->index || settings->index == NO_INDEX))
			g_array_append_val(fault->links, port->link);
	}
	if (!fault->links->len)
		return input_error(
			error,
			"fabric.faults[%u]: no such link: %s and %s have %u link%s between them%s",
			fault->place, settings->link[0], settings->link[1], seen,
			seen == 1 ? "" : "s", seen ? ", and `index` counts from 0" : "");
	fault->target = settings->index == NO_INDEX
	                        ? g_strdup_printf("%s - %s", settings->link[0], settings->link[1])
	                        : g_strdup_printf("%s - %s, link %u", settings->link[0],
	                                          settings->link[1], settings->index);
	return true;
}

static bool target_switch(const struct topology *topology, struct placed_fault *fault,
                          GError **error)
{
	if (!find_switch(topology, fault->settings->switch_name, fault->place, &fault->node, error))
		return false;

	const struct topology_node *node = &topology->nodes[fault->node];

	for (uint32_t i = 0; i < node->port_count; i++)
		g_array_append_val(fault->links, node->ports[i].link);
	fault->target = g_strdup(node->name);
	return true;
}

static bool target_port(const struct topology *topology, struct placed_fault *fault, GError **error)
{
	uint32_t host = topology_find_host(topology, fault->settings->port_name);

	if (host == NO_INDEX)
		return input_error(error, "fabric.faults[%u]: the config has no port \"%s\"",
		                   fault->place, fault->settings->port_name);
	g_array_append_val(fault->links, topology->nodes[host].ports[0].link);
	fault->target = g_strdup(topology->nodes[host].name);
	return true;
}

static bool find_target(const struct topology *topology, struct placed_fault *fault, GError **error)
{
	if (fault->settings->port_name)
		return target_port(topology, fault, error);
	return fault->settings->switch_name ? target_switch(topology, fault, error)
	                                    : target_link(topology, fault, error);
}

static const struct topology_link *link_at(const struct topology *topology,
                                           const struct placed_fault *fault, guint i)
{
	return &topology->links[g_array_index(fault->links, uint32_t, i)];
}

static bool check_slow(const struct topology *topology, struct placed_fault *fault, GError **error)
{
	fault->futility = "\"slow\" applies only to links between switches; the config sets the "
			  "speed of a link to a test port";
	for (guint i = 0; i < fault->links->len; i++) {
		const struct topology_link *link = link_at(topology, fault, i);

		if (!topology_is_switch(topology, link->node[0]))
			continue;
		if (fault->settings->speed_gbps * 1e9 > link->speed_bps)
			return input_error(
				error,
				"fabric.faults[%u].speed_gbps: %g is more than the %g Gb/s of "
				"the link from %s to %s, and \"slow\" cannot speed a link up",
				fault->place, fault->settings->speed_gbps, link->speed_bps / 1e9,
				topology->nodes[link->node[0]].name,
				topology->nodes[link->node[1]].name);
		fault->futility = NULL;
	}
	return true;
}

enum down_cause fault_down_cause(const struct placed_fault *fault, const struct topology_link *link)
{
	if (fault->node == link->node[0])
		return DOWN_FIRST_SWITCH;
	return fault->node == link->node[1] ? DOWN_SECOND_SWITCH : DOWN_LINK;
}

/* What the faults so far have done to a link. */
struct damage {
	uint8_t down; /* enum down_cause bits */
	bool impaired;
};

static void follow_damage(const struct topology *topology, struct placed_fault *fault,
                          struct damage *damages)
{
	enum fault_action action = fault->settings->action;
	bool undoes_any = false;

	for (guint i = 0; i < fault->links->len; i++) {
		struct damage *damage = &damages[g_array_index(fault->links, uint32_t, i)];
		enum down_cause cause = fault_down_cause(fault, link_at(topology, fault, i));

		if (action == FAULT_UP) {
			undoes_any |= damage->down & cause || damage->impaired;
			*damage = (struct damage){damage->down & ~cause, false};
		} else if (action == FAULT_DOWN) {
			damage->down |= cause;
		} else {
			damage->impaired = true;
		}
	}
	if (action == FAULT_UP && !undoes_any)
		fault->futility = "no earlier fault has left the target down, lossy or slow, so "
				  "\"up\" has nothing to undo";
}

static bool check_effects(const struct topology *topology, GArray *list, GError **error)
{
	g_autofree struct damage *damages = g_new0(struct damage, topology->link_count);

	for (guint i = 0; i < list->len; i++) {
		struct placed_fault *fault = &g_array_index(list, struct placed_fault, i);

		if (fault->settings->action == FAULT_SLOW && !check_slow(topology, fault, error))
			return false;
		follow_damage(topology, fault, damages);
	}
	return true;
}

static int compare_times(const void *first, const void *second)
{
	const struct fault_settings *a = ((const struct placed_fault *)first)->settings;
	const struct fault_settings *b = ((const struct placed_fault *)second)->settings;

	if (a->standing != b->standing)
		return b->standing - a->standing;
	return (a->at > b->at) - (a->at < b->at);
}

static void clear_fault(void *data)
{
	struct placed_fault *fault = data;

	g_free(fault->target);
	g_array_unref(fault->links);
}

GArray *fault_list_new(const struct topology *topology, const GArray *settings, GError **error)
{
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct placed_fault));

	g_array_set_clear_func(list, clear_fault);
	for (uint32_t i = 0; i < settings->len; i++) {
		struct placed_fault fault = {
			.settings = &g_array_index(settings, struct fault_settings, i),
			.place = i,
			.node = NO_INDEX,
			.links = g_array_new(false, false, sizeof(uint32_t)),
		};
		bool found = find_target(topology, &fault, error);

		g_array_append_val(list, fault);
		if (!found)
			return NULL;
	}
	g_array_sort(list, compare_times);
	return check_effects(topology, list, error) ? g_steal_pointer(&list) : NULL;
}
