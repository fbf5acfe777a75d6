/* SPDX-License-Identifier: BSD-3-Clause */
/* /rocemu/ports and /rocemu/switch/counters: what OTG's metrics have no fields for. */

#include "fabric/management.h"
#include "otg/proto/testbed.pb-c.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

#define MAX_SWITCH_PORTS 4096

/* For any message with a list of `drops`. */
static void set_drops(void *message, const uint64_t counts[DROP_REASON_COUNT])
{
	g_autoptr(GPtrArray) list = g_ptr_array_new();

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		if (!counts[reason])
			continue;

		Rocemu__Drops *drops = otg_new(&rocemu__drops__descriptor);

		drops->reason = g_strdup(drops_row_of(NULL, reason, 0).reason);
		OTG_SET(drops, frames, counts[reason]);
		g_ptr_array_add(list, drops);
	}
	otg_take_list(message, "drops", list);
}

static Rocemu__TestPort *test_port_row(const struct plan_port *port,
                                       const struct port_counters *counters)
{
	Rocemu__TestPort *row = otg_new(&rocemu__test_port__descriptor);

	row->name = g_strdup(port->name);
	row->location = g_strdup(port->location);
	OTG_SET(row, frames_tx, counters->frames_tx);
	OTG_SET(row, frames_rx, counters->frames_rx);
	row->pause_frames_rx = g_new(uint64_t, PRIORITIES);
	row->n_pause_frames_rx = PRIORITIES;
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		row->pause_frames_rx[priority] = counters->priority[priority].pause_frames_rx;
	set_drops(row, counters->drops);
	return row;
}

void *answer_get_test_ports(struct appliance *appliance, void *request G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
	const struct loaded *loaded = appliance_loaded(appliance);
	const struct snapshot *now = loaded->session ? session_snapshot(loaded->session) : NULL;
	Rocemu__TestPorts *reply = otg_new(&rocemu__test_ports__descriptor);

	for (uint32_t i = 0; now && i < loaded->plan->port_count; i++)
		OTG_APPEND(reply, ports, test_port_row(&loaded->plan->ports[i], &now->ports[i]));
	return reply;
}

static Rocemu__SwitchPriority *priority_row(const struct priority_status *status)
{
	Rocemu__SwitchPriority *row = otg_new(&rocemu__switch_priority__descriptor);

	OTG_SET(row, frames_tx, status->frames_tx);
	OTG_SET(row, bytes_tx, status->bytes_tx);
	OTG_SET(row, queue_bytes, status->queue_bytes);
	OTG_SET(row, ecn_marks, status->ecn_marks);
	OTG_SET(row, pfc_frames_tx, status->pfc_frames_tx);
	OTG_SET(row, pfc_frames_rx, status->pfc_frames_rx);
	OTG_SET(row, drops_buffer_full, status->drops_buffer_full);
	OTG_SET(row, drops_headroom, status->drops_headroom);
	OTG_SET(row, drops_watchdog, status->drops_watchdog);
	OTG_SET(row, watchdog_storms, status->watchdog_storms);
	OTG_SET(row, in_storm, status->in_storm);
	return row;
}

static Rocemu__SwitchPort *switch_port_row(const struct loaded *loaded, uint32_t node,
                                           uint32_t port)
{
	const struct fabric *fabric = session_fabric(loaded->session);
	const struct topology *topology = fabric_topology(fabric);
	const struct topology_port *cable = &topology->nodes[node].ports[port];
	struct switch_port_status status = fabric_port_status(fabric, node, port);
	Rocemu__SwitchPort *row = otg_new(&rocemu__switch_port__descriptor);

	row->switch_name = g_strdup(topology->nodes[node].name);
	OTG_SET(row, port, cable->number);
	row->peer = g_strdup(topology->nodes[cable->peer].name);
	if (!topology_is_switch(topology, cable->peer))
		row->peer_location = g_strdup(loaded->plan->ports[cable->peer].location);
	OTG_SET(row, link_up, status.link_up);
	OTG_SET(row, frames_rx, status.frames_rx);
	OTG_SET(row, bytes_rx, status.bytes_rx);
	OTG_SET(row, frames_tx, status.frames_tx);
	OTG_SET(row, bytes_tx, status.bytes_tx);
	set_drops(row, status.drops);
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		OTG_APPEND(row, priorities, priority_row(&status.priorities[priority]));
	return row;
}

/* `topology` is NULL if the config has no ports. */
static bool check_names(const struct topology *topology, const Rocemu__SwitchCountersRequest *asked,
                        GError **error)
{
	for (size_t i = 0; i < asked->n_switch_names; i++)
		if (!topology || topology_find_switch(topology, asked->switch_names[i]) == NO_INDEX)
			return input_error(error, "switch_names[%zu]: there is no switch \"%s\"", i,
			                   asked->switch_names[i]);
	for (size_t i = 0; i < asked->n_peers; i++)
		if (!topology || (topology_find_host(topology, asked->peers[i]) == NO_INDEX &&
		                  topology_find_switch(topology, asked->peers[i]) == NO_INDEX))
			return input_error(error, "peers[%zu]: there is no port or switch \"%s\"",
			                   i, asked->peers[i]);
	return true;
}

static bool add_switch_ports(const struct loaded *loaded, const struct topology *topology,
                             const Rocemu__SwitchCountersRequest *asked,
                             Rocemu__SwitchCounters *reply, GError **error)
{
	g_autoptr(GHashTable) names = name_filter_new(asked->switch_names, asked->n_switch_names);
	g_autoptr(GHashTable) peers = name_filter_new(asked->peers, asked->n_peers);

	for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
		const struct topology_node *own = &topology->nodes[node];
		uint32_t count = name_filter_passes(names, own->name) ? own->port_count : 0;

		for (uint32_t port = 0; port < count; port++) {
			if (!name_filter_passes(peers, topology->nodes[own->ports[port].peer].name))
				continue;
			if (reply->n_ports == MAX_SWITCH_PORTS)
				return api_error(error, API_TOO_LARGE,
				                 "a reply holds at most %d switch ports: choose "
				                 "some with switch_names or peers",
				                 MAX_SWITCH_PORTS);
			OTG_APPEND(reply, ports, switch_port_row(loaded, node, port));
		}
	}
	OTG_SET(reply, time_ns, session_now(loaded->session) / PS_PER_NS);
	return true;
}

void *answer_get_switch_counters(struct appliance *appliance, void *request, GError **error)
{
	if (!appliance_switch_settings(appliance, error))
		return NULL;

	const struct loaded *loaded = appliance_loaded(appliance);
	const struct topology *topology =
		loaded->session ? fabric_topology(session_fabric(loaded->session)) : NULL;

	if (!check_names(topology, request, error))
		return NULL;

	Rocemu__SwitchCounters *reply = otg_new(&rocemu__switch_counters__descriptor);

	if (topology && !add_switch_ports(loaded, topology, request, reply, error))
		g_clear_pointer(&reply, otg_free);
	return reply;
}
