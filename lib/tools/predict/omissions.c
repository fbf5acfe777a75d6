/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The documents are walked, not the settings made from them. A key that the tables here lack is
 * reported as left out, so one that is added to the testbed or the config cannot pass in silence.
 */

#include "tools/predict/omissions.h"

#include "base/text.h"

#define LEAVES_OUT "the prediction leaves out "

#define NO_QUEUES "it has no queues"
#define NO_CONTROL "it has no congestion control"
#define NO_LOSS "it loses no frames"
#define NO_FAULTS "it keeps every link as it was built"
#define NO_FLOWS "it sends only the collectives"
#define NO_DEVICES "it uses no devices"
#define ONE_PATH "it keeps each QP on its first ECMP path"

/* A key, with all that lies below it. Paths have no list indexes. */
struct key {
	const char *path;
	const char *why_left_out; /* NULL if it is modelled, or changes no completion time */
	bool (*has_effect)(const struct network *network); /* NULL: whenever it is written */
};

static bool loses_frames(const struct network *network)
{
	return network->settings->loss > 0;
}

static bool skips_frames(const struct network *network)
{
	return network->settings->fast_forward;
}

static bool trims_frames(const struct network *network)
{
	return network->settings->trim.enabled;
}

static bool moves_flows(const struct network *network)
{
	return network->settings->balance != BALANCE_ECMP &&
	       network->settings->balance != BALANCE_SPRAY;
}

static bool impairs_frames(const struct network *network)
{
	return network->plan->impairment_count;
}

static const struct key testbed_keys[] = {
	{.path = "format"},
	{"ports", .why_left_out = NO_DEVICES},
	{"cores", .why_left_out = NO_DEVICES},
	{"dpdk", .why_left_out = NO_DEVICES},

	/* A run and a prediction build their cabling and routes with the same code. */
	{.path = "fabric.topology"},
	{.path = "fabric.link_delay_ns"},
	{.path = "fabric.hash"},
	{.path = "fabric.gateways"},
	{"fabric.fast_forward", "it sends no frames that could be skipped", skips_frames},
	{"fabric.balance", ONE_PATH, moves_flows},
	{"fabric.flowlet_gap_ns", .why_left_out = ONE_PATH},
	{"fabric.adaptive", .why_left_out = NO_QUEUES},
	{"fabric.buffer_bytes", .why_left_out = NO_QUEUES},
	{"fabric.queue_alpha", .why_left_out = NO_QUEUES},
	{"fabric.ecn", .why_left_out = NO_QUEUES},
	{"fabric.pfc", .why_left_out = NO_QUEUES},
	{"fabric.trim", NO_QUEUES, trims_frames},
	{"fabric.scheduler", .why_left_out = NO_QUEUES},
	{"fabric.dscp_to_priority", .why_left_out = NO_QUEUES},
	{"fabric.loss", NO_LOSS, loses_frames},
	{"fabric.faults", .why_left_out = NO_FAULTS},
	{"fabric.convergence_ns", .why_left_out = NO_FAULTS},

	{.path = "nic.barrier_ns"},
	{.path = "nic.icrc_check"},
	{.path = "nic.payload"},
	{.path = "nic.cm_port"},
	{.path = "nic.transport"},
	{.path = "nic.mrc.timestamps"},
	{"nic.mrc",
         .why_left_out = "it shares each QP evenly among its shortest paths, and loses nothing"},
	{"nic.cc", .why_left_out = NO_CONTROL},
	{"nic.cc_params", .why_left_out = NO_CONTROL},
	{"nic.catch_up_frames", .why_left_out = NO_CONTROL},
	{"nic.turn_frames", .why_left_out = NO_QUEUES},
	{"nic.dscp_to_priority", .why_left_out = NO_QUEUES},
	{.path = "nic.slow_receivers.location"},
	{.path = "nic.slow_receivers.drain_gbps"},
	{"nic.slow_receivers.buffer_bytes", .why_left_out = NO_QUEUES},
	{"nic.slow_receivers.xoff_bytes", .why_left_out = NO_QUEUES},
	{"nic.slow_receivers.xon_bytes", .why_left_out = NO_QUEUES},
	{0},
};

#define ROCE "options.per_port_options.protocols.rocev2."
#define RC ROCE "connection_type.reliable_connection."
#define QP ".peers.qps.connection_type.reliable_connection."
#define COLLECTIVES "collective_communications."

/* A key below another is an exception to it. */
static const struct key config_keys[] = {
	{.path = "ports"},
	{.path = "captures"},
	{.path = "events"},
	{.path = "artifacts"},
	{.path = "layer1"},
	{"layer1.flow_control.ieee_802_1qbb", .why_left_out = NO_QUEUES},
	{.path = "devices"},
	{"devices.rocev2.ipv4_interfaces" QP "dscp", .why_left_out = NO_QUEUES},
	{"devices.rocev2.ipv6_interfaces" QP "dscp", .why_left_out = NO_QUEUES},
	{"devices.rocev2.ipv4_interfaces" QP "ecn", .why_left_out = NO_CONTROL},
	{"devices.rocev2.ipv6_interfaces" QP "ecn", .why_left_out = NO_CONTROL},
	{"flows", .why_left_out = NO_FLOWS},
	{"stateful_flows", .why_left_out = NO_FLOWS},

	{.path = "options.port_options"},
	{.path = "options.protocol_options"},
	{.path = "options.flow_options"},
	{.path = "options.per_port_options.port_name"},
	{.path = "options.per_port_options.protocols.choice"},
	{ROCE "cnp", .why_left_out = NO_CONTROL},
	{ROCE "dcqcn_settings", .why_left_out = NO_CONTROL},
	{.path = ROCE "enable_rx_reordering"},
	{.path = ROCE "connection_type.choice"},
	{RC "ack", .why_left_out = NO_QUEUES},
	{RC "nak", .why_left_out = NO_LOSS},
	{RC "ack_request_interval", .why_left_out = "its ACKs take no bandwidth"},
	/* These act only after a loss, and whatever can cause one is named. */
	{.path = RC "enable_retransmission_timeout"},
	{.path = RC "retransmission_timeout_value"},
	{.path = RC "retransmission_retry_count"},
	{.path = RC "rnr_nak_retry_count"},

	/* A run and a prediction walk the same graphs with the same scheduler. */
	{.path = COLLECTIVES "workload"},
	{COLLECTIVES "workload.mix_of_collectives.workload_sets.background_traffic",
         .why_left_out = NO_FLOWS},
	{.path = COLLECTIVES "infrastructure"},
	{.path = COLLECTIVES "platforms"},
	{.path = COLLECTIVES "bindings"},
	{.path = COLLECTIVES "result_info"},
	{COLLECTIVES "impairments", "it neither loses nor reorders frames", impairs_frames},
	{0},
};

struct walk {
	struct network *network;
	const struct key *keys;
	GString *path;
};

static void warn_once(const struct walk *walk, const char *why)
{
	texts_add_once(walk->network->warnings, LEAVES_OUT "%s: %s", walk->path->str, why);
}

static bool is_empty(const json_t *value)
{
	return json_is_null(value) || (json_is_array(value) && !json_array_size(value)) ||
	       (json_is_object(value) && !json_object_size(value));
}

static void walk_members(const struct walk *walk, json_t *value, bool accounted_for);

static void walk_key(const struct walk *walk, json_t *value, bool accounted_for)
{
	const struct key *found = NULL;
	bool has_keys_below = false;

	for (const struct key *key = walk->keys; key->path; key++) {
		if (!g_str_has_prefix(key->path, walk->path->str))
			continue;
		if (!key->path[walk->path->len])
			found = key;
		has_keys_below |= key->path[walk->path->len] == '.';
	}
	if (found && found->why_left_out) {
		if (!found->has_effect || found->has_effect(walk->network))
			warn_once(walk, found->why_left_out);
	} else if (has_keys_below) {
		walk_members(walk, value, accounted_for || found);
	} else if (!found && !accounted_for) {
		warn_once(walk, "it has no model of this setting");
	}
}

static void walk_members(const struct walk *walk, json_t *value, bool accounted_for)
{
	size_t length = walk->path->len, i;
	const char *name;
	json_t *member;

	json_array_foreach (value, i, member)
		walk_members(walk, member, accounted_for);
	json_object_foreach (value, name, member) {
		g_string_append_printf(walk->path, "%s%s", length ? "." : "", name);
		if (!is_empty(member))
			walk_key(walk, member, accounted_for);
		g_string_truncate(walk->path, length);
	}
}

static bool has_pfc(const struct nic_port_settings *port)
{
	return port->flow_control == FLOW_CONTROL_PFC;
}

static bool reorders(const struct nic_port_settings *port)
{
	return port->roce.rx_reordering;
}

/* The name of the first port of the collectives that fails the test, or NULL. */
static const char *port_unless(const struct network *network,
                               bool (*test)(const struct nic_port_settings *port))
{
	const struct plan *plan = network->plan;

	for (uint32_t qp = 0; qp < qp_map_plan_qp(&network->qp_map, 0); qp++) {
		const struct plan_port *port =
			&plan->ports[plan->nics[qp_map_nic(&network->qp_map, qp)].port];

		if (!test(&port->settings))
			return port->name;
	}
	return NULL;
}

static bool renews_qps(const struct workload *workload)
{
	for (uint32_t i = 0; i < workload->communicator_count; i++)
		if (!workload->communicators[i].transport.reuse_qps)
			return true;
	return false;
}

/* What no one key says: a key that is absent, or one of the config with one of the testbed. */
static void warn_of_combinations(struct network *network)
{
	const struct topology_file *file = network->settings->topology.file;
	bool has_paths = topology_switch_count(network->topology) > 1;
	bool sprays = network_sprays(network);
	bool by_load = network->settings->adaptive.enabled;
	const char *lossy = port_unless(network, has_pfc),
		   *in_order = port_unless(network, reorders);

	if (file && topology_file_loss(file))
		network_warn(network, LEAVES_OUT "the error rates of %s: " NO_LOSS, file->path);
	if (lossy && !plan_uses_mrc(network->plan))
		network_warn(network,
		             LEAVES_OUT "loss under congestion: layer1.flow_control does not give "
		                        "port %s PFC",
		             lossy);
	if (plan_uses_mrc(network->plan))
		network_warn(network, LEAVES_OUT
		             "MRC's windows, SACKs and losses, and the collisions of its paths");
	if (has_paths && sprays && by_load)
		network_warn(network, LEAVES_OUT "fabric.balance: it spreads frames evenly over "
		                                 "the paths, whatever their load");
	if (has_paths && sprays && in_order)
		network_warn(network,
		             LEAVES_OUT "frames that are sent again: fabric.balance is %s, and "
		                        "port %s lacks enable_rx_reordering",
		             by_load ? "adaptive" : "spray", in_order);
	if (has_paths && !sprays && renews_qps(&network->plan->workload))
		network_warn(network, LEAVES_OUT "the new paths of reuse_qps false: " ONE_PATH);
}

void warn_of_omissions(struct network *network, json_t *testbed, json_t *config)
{
	g_autoptr(GString) path = g_string_new(NULL);

	walk_members(&(struct walk){network, testbed_keys, path}, testbed, false);
	walk_members(&(struct walk){network, config_keys, path}, config, false);
	warn_of_combinations(network);
}
