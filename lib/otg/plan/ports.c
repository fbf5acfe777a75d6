/* SPDX-License-Identifier: BSD-3-Clause */

/* ports and layer1. */

#include "otg/plan/planner.h"
#include "otg/plan/speeds.h"
#include "report/outcome.h"
#include "wire/pause.h"

static bool read_pfc(struct planner *planner, const Otg__Layer1Pfc *pfc,
                     struct nic_port_settings *settings)
{
	const uint32_t *queues[PRIORITIES] = {
		&pfc->pfc_class_0, &pfc->pfc_class_1, &pfc->pfc_class_2, &pfc->pfc_class_3,
		&pfc->pfc_class_4, &pfc->pfc_class_5, &pfc->pfc_class_6, &pfc->pfc_class_7,
	};
	unsigned taken = 0;

	for (uint8_t pfc_class = 0; pfc_class < PRIORITIES; pfc_class++) {
		uint32_t priority = *queues[pfc_class];

		if (taken & 1U << priority)
			return REFUSE(planner, queues[pfc_class],
			              "priority %u is already paused by class %u; a port has eight "
			              "priorities, and each needs a class of its own",
			              priority, settings->class_of_priority[priority]);
		taken |= 1U << priority;
		settings->class_of_priority[priority] = pfc_class;
	}
	settings->pfc_delay_quanta = pfc->pfc_delay;
	return true;
}

static bool read_flow_control(struct planner *planner, const Otg__Layer1FlowControl *control,
                              struct nic_port_settings *settings)
{
	struct mac_addr address;

	if (!read_mac(planner, &control->directed_address, &address))
		return false;
	if (!mac_equal(&address, &PAUSE_DESTINATION))
		return REFUSE(planner, &control->directed_address, "only %s is supported",
		              mac_text(&PAUSE_DESTINATION).text);
	settings->flow_control = control->ieee_802_1qbb ? FLOW_CONTROL_PFC : FLOW_CONTROL_GLOBAL;
	return !control->ieee_802_1qbb || read_pfc(planner, control->ieee_802_1qbb, settings);
}

static void warn_of_physical_settings(struct planner *planner, const Otg__Layer1 *layer1)
{
	static const char *const keys[] = {"media",          "ieee_media_defaults",
	                                   "auto_negotiate", "auto_negotiation",
	                                   "signaling",      "fec_mode"};
	g_autoptr(GString) given = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		if (field_count(&layer1->base, message_field(&layer1->base, keys[i])))
			g_string_append_printf(given, "%s%s", given->len ? ", " : "", keys[i]);
	}
	if (given->len)
		warn(planner, layer1, "%s: no effect, as rocemu does not set up the physical layer",
		     given->str);
	if (!layer1->promiscuous)
		warn(planner, &layer1->promiscuous, "no effect: ports receive every frame");
}

static bool apply_layer1(struct planner *planner, const Otg__Layer1 *layer1, struct names *covered)
{
	warn_of_physical_settings(planner, layer1);
	for (size_t i = 0; i < layer1->n_port_names; i++) {
		uint32_t port;

		if (!names_find(planner->ports, &layer1->port_names[i], &port) ||
		    !names_add(covered, &layer1->port_names[i], port))
			return false;

		struct nic_port_settings *settings = &planner->plan->ports[port].settings;

		planner->layer1_of_port[port] = layer1;
		settings->line_rate_bps = speed_bps(layer1->speed);
		if (layer1->flow_control &&
		    !read_flow_control(planner, layer1->flow_control, settings))
			return false;
	}
	return true;
}

static bool add_port(struct planner *planner, const Otg__Port *port, struct names *locations)
{
	struct plan *plan = planner->plan;
	struct plan_port *out = &plan->ports[plan->port_count];
	char *const *location = port->location ? &port->location : &port->name;

	if (!names_add(planner->ports, &port->name, plan->port_count) ||
	    !names_add(locations, location, plan->port_count))
		return false;
	out->name = plan_text(plan, port->name);
	out->location = plan_text(plan, *location);
	out->settings.line_rate_bps = speed_bps(((Otg__Layer1)OTG__LAYER1__INIT).speed);
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		out->settings.class_of_priority[priority] = (uint8_t)priority;
	out->settings.turn_frames = planner->testbed->turn_frames;
	memcpy(out->settings.dscp_to_priority, planner->testbed->dscp_to_priority,
	       sizeof(out->settings.dscp_to_priority));
	plan->port_count++;
	return true;
}

static void apply_slow_receivers(struct planner *planner, const struct names *locations)
{
	for (uint32_t i = 0; i < planner->testbed->slow_receiver_count; i++) {
		const struct testbed_slow_receiver *slow = &planner->testbed->slow_receivers[i];
		uint32_t port = names_lookup(locations, slow->location);

		if (port != NO_INDEX)
			planner->plan->ports[port].settings.slow_receiver = slow->settings;
		else
			warn(planner, NULL,
			     "nic.slow_receivers[%u]: the config has no port at \"%s\"", i,
			     slow->location);
	}
}

static void warn_of_unused_links(struct planner *planner)
{
	const struct fabric_settings *fabric = planner->testbed->fabric;

	if (!fabric || fabric->topology.kind != TOPOLOGY_RAIL)
		return;

	const struct clos_settings *clos = &fabric->topology.clos;

	if (!clos->spines &&
	    (clos->link_gbps || clos->oversubscription || clos->links_per_spine > 1))
		plan_warn(planner->plan,
		          "fabric.topology: with no spines there are no links between switches, so "
		          "link_gbps, oversubscription and links_per_spine have no effect");
}

/* A speed that the config states stands, and the fabric refuses it if the file has another. */
static void apply_topology_file(struct planner *planner)
{
	const struct fabric_settings *fabric = planner->testbed->fabric;
	const struct topology_file *file = testbed_speed_file(planner->testbed);
	struct plan *plan = planner->plan;

	if (fabric && fabric->topology.file)
		messages_append(plan->warnings, fabric->topology.file->warnings);
	for (uint32_t port = 0; file && port < MIN(plan->port_count, file->hosts->len); port++) {
		const Otg__Layer1 *layer1 = planner->layer1_of_port[port];
		double gbps = topology_file_host(file, port)->link.speed_gbps;

		if (gbps && !(layer1 && layer1->has_speed))
			plan->ports[port].settings.line_rate_bps = gbps * 1e9;
	}
}

bool plan_ports(struct planner *planner)
{
	const Otg__Config *config = planner->config;
	g_autoptr(Names) locations = names_new(&planner->reading, "location");
	g_autoptr(Names) layers = names_new(&planner->reading, "layer1");
	g_autoptr(Names) covered = names_new(&planner->reading, "port");

	planner->plan->ports = PLAN_NEW(planner, struct plan_port, config->n_ports);
	planner->layer1_of_port = g_new0(const Otg__Layer1 *, config->n_ports);
	for (size_t i = 0; i < config->n_ports; i++) {
		if (!add_port(planner, config->ports[i], locations))
			return false;
	}
	for (size_t i = 0; i < config->n_layer1; i++) {
		if (!names_add(layers, &config->layer1[i]->name, 0) ||
		    !apply_layer1(planner, config->layer1[i], covered))
			return false;
	}
	apply_topology_file(planner);
	warn_of_unused_links(planner);
	apply_slow_receivers(planner, locations);
	return true;
}
