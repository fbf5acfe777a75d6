/* SPDX-License-Identifier: BSD-3-Clause */

/* flows: where each stateless flow goes, how fast and for how long. */

#include "nic/raw_frame.h"
#include "otg/plan/planner.h"

#define PREAMBLE_BYTES 8
#define PROTOCOL_VALUES 256
#define BACKGROUND_UDP_PORT 9 /* discard */

static bool read_port_ends(struct planner *planner, const Otg__FlowPort *ends,
                           struct raw_flow_settings *out)
{
	out->rx_ports = PLAN_NEW(planner, uint32_t, ends->n_rx_names + 1);
	for (size_t i = 0; i < ends->n_rx_names; i++) {
		if (!names_find(planner->ports, &ends->rx_names[i],
		                &out->rx_ports[out->rx_port_count++]))
			return false;
	}
	if (ends->rx_name &&
	    !names_find(planner->ports, &ends->rx_name, &out->rx_ports[out->rx_port_count++]))
		return false;
	return names_find(planner->ports, &ends->tx_name, &out->tx_port);
}

static bool read_endpoint(struct planner *planner, char *const *names, size_t count,
                          const struct plan_nic **out)
{
	uint32_t nic = names_lookup(planner->addresses, names[0]);
	bool is_ethernet = names_lookup(planner->ethernets, names[0]) != NO_INDEX;

	if (count > 1)
		return REFUSE(planner, &names[1],
		              "a flow joins one pair of devices; give each pair a flow of its own");
	if (nic == NO_INDEX && !(is_ethernet ? nic_of_ethernet(planner, names, &nic)
	                                     : names_find(planner->addresses, names, &nic)))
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

static bool read_path(struct planner *planner, const Otg__Flow *flow, bool reversed,
                      struct raw_flow_settings *out)
{
	const Otg__FlowRouter *ends = flow->tx_rx->device;
	struct raw_direction way = {.reversed = reversed};

	if (!ends)
		return read_port_ends(planner, flow->tx_rx->port, out) &&
		       build_raw_headers(planner, flow, way, out);
	if (!read_endpoint(planner, ends->tx_names, ends->n_tx_names,
	                   reversed ? &way.to : &way.from) ||
	    !read_endpoint(planner, ends->rx_names, ends->n_rx_names,
	                   reversed ? &way.from : &way.to))
		return false;
	if (ip_is_v4(&way.from->settings.ip) != ip_is_v4(&way.to->settings.ip))
		return REFUSE(planner, ends, "\"%s\" and \"%s\" are of different IP versions",
		              way.from->name, way.to->name);
	join_nics(planner, way.from, way.to, out);
	return build_raw_headers(planner, flow, way, out);
}

static bool read_size(struct planner *planner, const Otg__Flow *flow, struct raw_flow_settings *out)
{
	uint32_t least =
		out->header_bytes + (raw_flow_sends_pauses(out) ? 0 : RAW_TAG_BYTES) + FCS_BYTES;

	out->frame_bytes = OR_DEFAULT(flow->size, FLOW_SIZE)->fixed;
	return out->frame_bytes >= least || REFUSE(planner, &flow->size,
	                                           "%u bytes cannot hold the headers, the %d-byte "
	                                           "tag and the FCS; use at least %u",
	                                           out->frame_bytes, RAW_TAG_BYTES, least);
}

/* A receiver looks for the tag where the frame's type and protocol say that its headers end. */
static bool tag_can_be_found(const struct raw_flow_settings *flow)
{
	g_autofree uint32_t *positions = g_new(uint32_t, flow->field_count);
	struct raw_template template;
	uint8_t head[FRAME_HEAD_BYTES];
	struct packet packet;

	raw_template_init(&template, flow);

	struct frame frame = {.data = head, .length = template.length, .stored = template.stored};

	for (uint32_t k = 0; template.tag && k < (template.varies ? PROTOCOL_VALUES : 1); k++) {
		for (uint32_t i = 0; i < flow->field_count; i++)
			positions[i] = k % flow->fields[i].count;
		raw_template_write(&template, positions, &(struct raw_tag){0}, head);
		if (!packet_parse(&frame, &packet) || raw_tag_offset(&packet) != template.tag)
			return false;
	}
	return true;
}

static time_ps read_delay(const Otg__FlowDelay *delay, double line_rate_bps)
{
	if (!delay)
		return 0;
	/* Only the chosen one is not zero. */
	return (time_ps)(otg_float(delay->bytes) * 8 * PS_PER_S / line_rate_bps +
	                 otg_float(delay->nanoseconds) * PS_PER_NS +
	                 otg_float(delay->microseconds) * PS_PER_US + 0.5);
}

/* Returns the least gap between frames, in bytes. */
static uint32_t read_duration(const Otg__FlowDuration *duration, double line_rate_bps,
                              struct raw_flow_settings *out)
{
	out->duration = TIME_NEVER;
	if (duration->fixed_packets) {
		out->frame_count = duration->fixed_packets->packets;
		out->delay = read_delay(duration->fixed_packets->delay, line_rate_bps);
		return duration->fixed_packets->gap;
	}
	if (duration->fixed_seconds) {
		out->duration =
			(time_ps)(otg_float(duration->fixed_seconds->seconds) * PS_PER_S + 0.5);
		out->delay = read_delay(duration->fixed_seconds->delay, line_rate_bps);
		return duration->fixed_seconds->gap;
	}

	const Otg__FlowContinuous *continuous = OR_DEFAULT(duration->continuous, FLOW_CONTINUOUS);

	out->delay = read_delay(continuous->delay, line_rate_bps);
	return continuous->gap;
}

static double asked_frame_rate(const Otg__FlowRate *rate, double line_rate_bps, double frame_bits)
{
	switch (rate->choice) {
	case OTG__FLOW_RATE__CHOICE__ENUM__bps:
		return (double)rate->bps / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__kbps:
		return (double)rate->kbps * 1e3 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__mbps:
		return (double)rate->mbps * 1e6 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__gbps:
		return rate->gbps * 1e9 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__percentage:
		return otg_float(rate->percentage) / 100 * line_rate_bps / frame_bits;
	default:
		return (double)rate->pps;
	}
}

static bool read_timing(struct planner *planner, const Otg__Flow *flow,
                        struct raw_flow_settings *out)
{
	double line_rate_bps = planner->plan->ports[out->tx_port].settings.line_rate_bps;
	uint32_t gap = read_duration(OR_DEFAULT(flow->duration, FLOW_DURATION), line_rate_bps, out);
	double most = line_rate_bps / (8.0 * (out->frame_bytes + PREAMBLE_BYTES + gap));
	double asked = asked_frame_rate(OR_DEFAULT(flow->rate, FLOW_RATE), line_rate_bps,
	                                8.0 * (out->frame_bytes + PREAMBLE_GAP_BYTES));

	if (asked < OTG_MIN_FRAMES_PER_SECOND)
		return REFUSE(planner, &flow->rate, "is below the least rate, %g frames a second",
		              OTG_MIN_FRAMES_PER_SECOND);
	if (asked > most)
		warn(planner, &flow->rate, "the line carries only %.0f of these frames a second",
		     most);
	out->frames_per_second = MIN(asked, most);
	return true;
}

bool check_room_for_flows(struct planner *planner, const void *where, size_t count)
{
	return planner->raw_flows->len + count <= RAW_MAX_FLOWS ||
	       REFUSE(planner, where, "makes more flows than the limit of %d", RAW_MAX_FLOWS);
}

static bool add_direction(struct planner *planner, const Otg__Flow *flow, bool reversed)
{
	const Otg__FlowLatencyMetrics *latency = flow->metrics ? flow->metrics->latency : NULL;
	struct raw_flow_settings out = {
		.name = plan_text(planner->plan, flow->name),
		.cut_through = latency &&
	                       latency->mode == OTG__FLOW_LATENCY_METRICS__MODE__ENUM__cut_through,
	};

	if (!check_room_for_flows(planner, flow, 1) || !read_path(planner, flow, reversed, &out) ||
	    !read_size(planner, flow, &out) || !read_timing(planner, flow, &out))
		return false;
	if (!tag_can_be_found(&out))
		warn(planner, &flow->packet,
		     "a type, version or protocol disagrees with the headers that are listed, "
		     "so such frames will count as lost");
	g_array_append_val(planner->raw_flows, out);
	return true;
}

bool plan_raw_flows(struct planner *planner)
{
	for (size_t f = 0; f < planner->config->n_flows; f++) {
		const Otg__Flow *flow = planner->config->flows[f];
		const Otg__FlowMetrics *metrics = OR_DEFAULT(flow->metrics, FLOW_METRICS);
		bool bidirectional = flow->tx_rx->device && flow->tx_rx->device->bidirectional;

		if (!names_add(planner->flows, &flow->name, planner->raw_flows->len) ||
		    !add_direction(planner, flow, false) ||
		    (bidirectional && !add_direction(planner, flow, true)))
			return false;
		if (metrics->predefined_metric_tags && metrics->predefined_metric_tags->rx_name)
			warn(planner, metrics->predefined_metric_tags,
			     "no effect: a flow has one row of metrics, over all its receiving "
			     "ports");
	}
	return true;
}

uint32_t add_background_flow(struct planner *planner, const char *name, uint32_t from, uint32_t to,
                             double share)
{
	const struct plan_nic *sender = &planner->plan->nics[from],
			      *receiver = &planner->plan->nics[to];
	struct link_header link = {.source = sender->settings.mac, .vlan = sender->settings.vlan};
	struct ip_header ip = {
		.destination = receiver->settings.ip,
		.source = sender->settings.ip,
		.protocol = PROTOCOL_UDP,
		.traffic_class = sender->data_class,
		.hop_limit = DEFAULT_HOP_LIMIT,
	};
	struct raw_flow_settings out = {
		.name = plan_text(planner->plan, name),
		.nic = from,
		.towards = ip.destination,
		.priority = -1,
		.duration = TIME_NEVER,
	};
	unsigned l4 = ip_packet_write(out.header, &link, &ip);

	store_be16(out.header + l4, (uint16_t)(EPHEMERAL_PORTS | planner->raw_flows->len));
	store_be16(out.header + l4 + 2, BACKGROUND_UDP_PORT);
	out.header_bytes = l4 + UDP_BYTES;
	out.frame_bytes = out.header_bytes + sender->ib_mtu + FCS_BYTES;
	out.frames_per_second = share * planner->plan->ports[sender->port].settings.line_rate_bps /
	                        (8.0 * (out.frame_bytes + PREAMBLE_GAP_BYTES));
	join_nics(planner, sender, receiver, &out);
	g_array_append_val(planner->raw_flows, out);
	return planner->raw_flows->len - 1;
}
