/* SPDX-License-Identifier: BSD-3-Clause */
/* flows: between which ports and devices each stateless flow goes. */

#include "nic/raw/frame.h"
#include "nic/raw/priority.h"
#include "otg/plan/raw_headers.h"
#include "otg/plan/raw_load.h"

#define PROTOCOL_VALUES 256
#define BACKGROUND_UDP_PORT 9 /* discard */

/* The pairs of a port are sorted by the row of metrics that they add to. */
struct pair {
	struct raw_direction direction;
	struct raw_turn in_mesh, on_port;
	uint32_t first_of_port, first_of_row; /* places in the mesh */
};

/* A port that is named twice still receives each frame once. */
static bool add_rx_port(struct planner *planner, char *const *name, GHashTable *named,
                        struct raw_flow_settings *out)
{
	return !g_hash_table_add(named, *name) ||
	       names_find(planner->ports, name, &out->rx_ports[out->rx_port_count++]);
}

static bool read_port_ends(struct planner *planner, const Otg__FlowPort *ends,
                           struct raw_flow_settings *out)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);

	out->rx_ports = PLAN_NEW(planner, uint32_t, ends->n_rx_names + 1);
	for (size_t i = 0; i < ends->n_rx_names; i++) {
		if (!add_rx_port(planner, &ends->rx_names[i], named, out))
			return false;
	}
	if (ends->rx_name && !add_rx_port(planner, &ends->rx_name, named, out))
		return false;
	return names_find(planner->ports, &ends->tx_name, &out->tx_port);
}

/* An IP address, an Ethernet interface, or as in OTG's own tests a device. */
static bool read_endpoint(struct planner *planner, char *const *name, const struct plan_nic **out)
{
	uint32_t nic = names_lookup(planner->addresses, *name);
	bool is_ethernet = names_lookup(planner->ethernets, *name) != NO_INDEX;

	if (nic == NO_INDEX && !is_ethernet && names_lookup(planner->devices, *name) != NO_INDEX) {
		const Otg__Device *device =
			planner->config->devices[names_lookup(planner->devices, *name)];

		if (device->n_ethernets != 1)
			return REFUSE(planner, name,
			              "device \"%s\" has %zu interfaces; name one of them or an IP "
			              "address",
			              *name, device->n_ethernets);
		name = &device->ethernets[0]->name;
		is_ethernet = true;
	}
	if (nic == NO_INDEX && !(is_ethernet ? nic_of_ethernet(planner, name, &nic)
	                                     : names_find(planner->addresses, name, &nic)))
		return false;
	*out = &planner->plan->nics[nic];
	return true;
}

static void join_nics(struct planner *planner, const struct plan_nic *from,
                      const struct plan_nic *to, struct raw_flow_settings *out)
{
	out->tx_port = from->port;
	out->rx_ports = PLAN_NEW(planner, uint32_t, 1);
	out->rx_ports[out->rx_port_count++] = to->port;
}

/* Whether the first frames parse, and have their tags where a receiver looks. */
static bool can_be_counted(const struct raw_flow_settings *flow)
{
	struct raw_tag_places places = raw_tag_places_of(flow, 1);
	struct raw_template template;
	uint8_t head[FRAME_CM_HEAD_BYTES];
	struct packet packet;

	raw_template_init(&template, flow, &flow->load, NULL);

	struct frame frame = {
		.data = head, .length = template.plain.length, .stored = template.plain.stored};
	/* A large mesh would take long to look at as closely. */
	uint32_t tries = flow->field_count && !flow->in_mesh.place ? PROTOCOL_VALUES : 1;

	for (uint32_t k = 0; template.tag && k < tries; k++) {
		raw_template_write(&template, 0, k, &frame, 1);
		if (!packet_parse(&frame, &packet) ||
		    raw_tag_find(&places, flow, 1, &frame, &packet) != template.tag)
			return false;
	}
	return true;
}

bool check_room_for_flows(struct planner *planner, const void *where, size_t count)
{
	return planner->raw_flows->len + count <= RAW_MAX_FLOWS ||
	       REFUSE(planner, where,
	              "makes more flows than the limit of %d; each pair of devices and each "
	              "direction counts as one",
	              RAW_MAX_FLOWS);
}

static bool read_metrics(struct planner *planner, const Otg__FlowMetrics *metrics,
                         struct raw_flow_settings *out)
{
	const Otg__FlowRxTxRatio *ratio = OR_DEFAULT(metrics->rx_tx_ratio, FLOW_RX_TX_RATIO);

	if (metrics->latency &&
	    metrics->latency->mode == OTG__FLOW_LATENCY_METRICS__MODE__ENUM__cut_through)
		out->latency_ps_per_byte =
			8.0 * PS_PER_S / planner->plan->ports[out->tx_port].settings.line_rate_bps;
	if (ratio->rx_count && !out->rx_port_count)
		return REFUSE(planner, ratio->rx_count,
		              "needs a flow that names its receiving ports");
	out->copies = ratio->rx_count ? out->rx_port_count : otg_float(ratio->value);
	return out->copies > 0 || REFUSE(planner, &ratio->value, "must be above 0");
}

/* Each pair keeps the priority of each of its frames until they repeat. */
static bool check_priorities(struct planner *planner, const Otg__Flow *flow,
                             const struct raw_flow_settings *out)
{
	uint64_t cycle = raw_priority_cycle(out);

	if (cycle > RAW_PRIORITY_CYCLE_MAX)
		warn(planner, &flow->packet,
		     "its priorities do not repeat within %u frames, so later frames may be sent "
		     "and paused on the wrong ones",
		     RAW_PRIORITY_CYCLE_MAX);
	if (out->in_mesh.others)
		planner->mesh_priority_frames += cycle;
	return planner->mesh_priority_frames <= OTG_MAX_MESH_PRIORITY_FRAMES ||
	       REFUSE(planner, &flow->packet,
	              "the priorities of all pairs of devices must repeat within %d frames in all; "
	              "give the fields that decide them smaller counts",
	              OTG_MAX_MESH_PRIORITY_FRAMES);
}

/* `out` has its ports and turns. */
static bool add_flow(struct planner *planner, const Otg__Flow *flow, struct raw_direction direction,
                     struct raw_flow_settings *out)
{
	out->name = plan_text(planner->plan, flow->name);
	if (!build_raw_headers(planner, flow, direction, out) ||
	    !read_raw_load(planner, flow, out) || !check_priorities(planner, flow, out) ||
	    !read_metrics(planner, OR_DEFAULT(flow->metrics, FLOW_METRICS), out))
		return false;
	if (!can_be_counted(out))
		warn(planner, &flow->packet,
		     "a type, version or length disagrees with the headers that are listed, "
		     "so such frames will count as lost");
	g_array_append_vals(planner->raw_flows, out, 1);
	return true;
}

static bool read_pair(struct planner *planner, const Otg__FlowRouter *ends, size_t place,
                      struct raw_direction *way)
{
	bool is_mesh = ends->mode == OTG__FLOW_ROUTER__MODE__ENUM__mesh;
	char *const *tx_name = &ends->tx_names[is_mesh ? place / ends->n_rx_names : place];
	char *const *rx_name = &ends->rx_names[is_mesh ? place % ends->n_rx_names : place];

	if (!read_endpoint(planner, tx_name, way->reversed ? &way->to : &way->from) ||
	    !read_endpoint(planner, rx_name, way->reversed ? &way->from : &way->to))
		return false;
	if (way->from == way->to && ends->n_tx_names + ends->n_rx_names > 2)
		return REFUSE(planner, rx_name,
		              "\"%s\" would send to itself; list only the other pairs, in the mode "
		              "one_to_one",
		              *rx_name);
	return ip_is_v4(&way->from->settings.ip) == ip_is_v4(&way->to->settings.ip) ||
	       REFUSE(planner, ends, "\"%s\" and \"%s\" are of different IP versions",
	              way->from->name, way->to->name);
}

/* The first pair that was seen with this key, which may be `pair` itself. */
static struct pair *first_with(GHashTable *firsts, size_t key, struct pair *pair)
{
	struct pair *first = g_hash_table_lookup(firsts, GSIZE_TO_POINTER(key));

	if (!first)
		g_hash_table_insert(firsts, GSIZE_TO_POINTER(key), pair);
	return first ?: pair;
}

static void give_turns(struct pair *pairs, uint32_t count)
{
	g_autoptr(GHashTable) by_port = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_row = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < count; i++) {
		struct pair *pair = &pairs[i];
		size_t tx = pair->direction.from->port, rx = pair->direction.to->port;
		struct pair *first = first_with(by_port, tx, pair);

		pair->in_mesh = (struct raw_turn){i, count - 1};
		pair->first_of_port = (uint32_t)(first - pairs);
		pair->first_of_row =
			(uint32_t)(first_with(by_row, tx * OTG_MAX_PORTS + rx, pair) - pairs);
		if (first != pair)
			pair->on_port.place = ++first->on_port.others;
	}
	for (uint32_t i = 0; i < count; i++)
		pairs[i].on_port.others = pairs[pairs[i].first_of_port].on_port.others;
}

static int by_port_and_row(const void *a, const void *b)
{
	const struct pair *left = a, *right = b;

	return compare_indexes(&left->first_of_port, &right->first_of_port)
	       ?: compare_indexes(&left->first_of_row, &right->first_of_row)
	       ?: compare_indexes(&left->in_mesh.place, &right->in_mesh.place);
}

static bool add_pairs(struct planner *planner, const Otg__Flow *flow, bool reversed)
{
	const Otg__FlowRouter *ends = flow->tx_rx->device;
	bool is_mesh = ends->mode == OTG__FLOW_ROUTER__MODE__ENUM__mesh;
	size_t count = ends->n_tx_names * (is_mesh ? ends->n_rx_names : 1);

	if (!is_mesh && ends->n_rx_names != count)
		return REFUSE(planner, ends,
		              "one_to_one needs as many rx_names as tx_names, not %zu and %zu",
		              ends->n_rx_names, count);
	if (!check_room_for_flows(planner, flow, count))
		return false;

	g_autofree struct pair *pairs = g_new0(struct pair, count);

	for (size_t i = 0; i < count; i++) {
		pairs[i].direction.reversed = reversed;
		if (!read_pair(planner, ends, i, &pairs[i].direction))
			return false;
	}
	give_turns(pairs, (uint32_t)count);
	qsort(pairs, count, sizeof(*pairs), by_port_and_row);
	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		struct raw_flow_settings out = {
			.in_mesh = pair->in_mesh,
			.on_port = pair->on_port,
			.shares_row = pair->first_of_row != pair->in_mesh.place,
		};

		join_nics(planner, pair->direction.from, pair->direction.to, &out);
		if (!add_flow(planner, flow, pair->direction, &out))
			return false;
	}
	return true;
}

static bool add_between_ports(struct planner *planner, const Otg__Flow *flow)
{
	struct raw_flow_settings out = {0};

	return check_room_for_flows(planner, flow, 1) &&
	       read_port_ends(planner, flow->tx_rx->port, &out) &&
	       add_flow(planner, flow, (struct raw_direction){0}, &out);
}

static uint8_t enabled_metrics(const Otg__Flow *flow)
{
	const Otg__FlowMetrics *metrics = OR_DEFAULT(flow->metrics, FLOW_METRICS);

	return (uint8_t)((metrics->enable ? RAW_METRIC_ROW : 0) |
	                 (metrics->latency && metrics->latency->enable ? RAW_METRIC_LATENCY : 0) |
	                 (metrics->timestamps ? RAW_METRIC_TIMESTAMPS : 0));
}

bool plan_raw_flows(struct planner *planner)
{
	/* A config that turns a metric on for no flow gets it for all. */
	uint8_t enabled_somewhere = 0;

	for (size_t f = 0; f < planner->config->n_flows; f++)
		enabled_somewhere |= enabled_metrics(planner->config->flows[f]);
	for (size_t f = 0; f < planner->config->n_flows; f++) {
		const Otg__Flow *flow = planner->config->flows[f];
		const Otg__FlowRouter *devices = flow->tx_rx->device;
		uint32_t first = planner->raw_flows->len;

		if (!names_add(planner->flows, &flow->name, first) ||
		    !(devices ? add_pairs(planner, flow, false)
		              : add_between_ports(planner, flow)) ||
		    (devices && devices->bidirectional && !add_pairs(planner, flow, true)))
			return false;
		for (uint32_t i = first; i < planner->raw_flows->len; i++)
			g_array_index(planner->raw_flows, struct raw_flow_settings, i)
				.hidden_metrics = enabled_somewhere & ~enabled_metrics(flow);
	}
	return true;
}

uint32_t add_background_flow(struct planner *planner, const char *name, uint32_t from, uint32_t to,
                             double share)
{
	const struct plan_nic *sender = &planner->plan->nics[from],
			      *receiver = &planner->plan->nics[to];
	bool v4 = ip_is_v4(&sender->settings.ip);
	Otg__FlowHeader *packet[] = {OTG_NEW(flow_header), OTG_NEW(flow_header),
	                             OTG_NEW(flow_header)};
	struct raw_flow_settings out = {.name = plan_text(planner->plan, name),
	                                .duration = TIME_NEVER};

	otg_choose(packet[0], "ethernet");
	otg_choose(packet[1], v4 ? "ipv4" : "ipv6");
	otg_choose(packet[2], "udp");
	join_nics(planner, sender, receiver, &out);
	build_raw_headers(planner, &(Otg__Flow){.packet = packet, .n_packet = G_N_ELEMENTS(packet)},
	                  (struct raw_direction){sender, receiver, false}, &out);
	for (size_t i = 0; i < G_N_ELEMENTS(packet); i++)
		otg_free(packet[i]);

	uint8_t *udp = out.header + out.header_bytes - UDP_BYTES;

	ip_set_traffic_class(udp - (v4 ? IPV4_BYTES : IPV6_BYTES), sender->data_class);
	if (v4)
		ipv4_set_word(udp - IPV4_BYTES, 6, IPV4_DONT_FRAGMENT);
	store_be16(udp, (uint16_t)(EPHEMERAL_PORTS | planner->raw_flows->len));
	store_be16(udp + 2, BACKGROUND_UDP_PORT);
	out.load.frame_bytes = out.header_bytes + sender->ib_mtu + FCS_BYTES;
	out.load.frames_per_second = share *
	                             planner->plan->ports[sender->port].settings.line_rate_bps /
	                             (8.0 * (out.load.frame_bytes + PREAMBLE_GAP_BYTES));
	g_array_append_val(planner->raw_flows, out);
	return planner->raw_flows->len - 1;
}
