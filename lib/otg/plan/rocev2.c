/* SPDX-License-Identifier: BSD-3-Clause */

/* stateful_flows: messages on the QPs that devices list. */

#include "otg/plan/qp_ends.h"

struct flow_reader {
	struct qp_ends ends;
	GArray *flows; /* until the QPs are planned, `qp` is an index into `ends` */
};

static bool read_messages(struct planner *planner, const Otg__Rocev2Flow *flow,
                          struct plan_roce_flow *out)
{
	static const enum verb verbs[] = {
		[OTG__ROCEV2_VERB__CHOICE__ENUM__write] = VERB_WRITE,
		[OTG__ROCEV2_VERB__CHOICE__ENUM__write_with_immediate] = VERB_WRITE_IMMEDIATE,
		[OTG__ROCEV2_VERB__CHOICE__ENUM__send] = VERB_SEND,
		[OTG__ROCEV2_VERB__CHOICE__ENUM__send_with_immediate] = VERB_SEND_IMMEDIATE,
		[OTG__ROCEV2_VERB__CHOICE__ENUM__read] = VERB_READ,
	};
	static const uint64_t unit_bytes[] = {
		[OTG__ROCEV2_FLOW__UNIT__ENUM__bytes] = 1,
		[OTG__ROCEV2_FLOW__UNIT__ENUM__kb] = 1 << 10,
		[OTG__ROCEV2_FLOW__UNIT__ENUM__mb] = 1 << 20,
		[OTG__ROCEV2_FLOW__UNIT__ENUM__gb] = 1 << 30,
	};
	const Otg__Rocev2Verb *verb = OR_DEFAULT(flow->rocev2_verb, ROCEV2_VERB);
	const Otg__Rocev2ImmediateData *data =
		verb->write_with_immediate ? verb->write_with_immediate : verb->send_with_immediate;
	uint64_t bytes = flow->message_size * unit_bytes[flow->message_size_unit];
	uint64_t immediate = 0;

	if (bytes > MESSAGE_MAX_BYTES)
		return REFUSE(planner, &flow->message_size, "an RDMA message holds at most 2 GiB");
	if (data && !read_hex(planner, &data->immediate_data, 8, &immediate))
		return false;
	out->verb = verbs[verb->choice];
	if (planner_uses_mrc(planner) && out->verb != VERB_WRITE &&
	    out->verb != VERB_WRITE_IMMEDIATE)
		return REFUSE(planner, verb, "MRC has no %s; it has write and write_with_immediate",
		              out->verb == VERB_READ ? "READ" : "SEND");
	out->message_bytes = (uint32_t)bytes;
	out->immediate = (uint32_t)immediate;
	return true;
}

static bool read_receiver(struct qp_ends *ends, const Otg__Rocev2Flow *flow, uint32_t index)
{
	struct planner *planner = ends->planner;
	const struct qp_end *end = qp_end_at(ends, index);
	uint32_t port = names_lookup(planner->ports, flow->rx_endpoint);

	if (port == NO_INDEX)
		return qp_ends_join(ends, index, &flow->rx_endpoint);
	return (end->remote_nic != NO_INDEX && planner->plan->nics[end->remote_nic].port == port) ||
	       REFUSE(planner, &flow->rx_endpoint, "the QP's peer %s is not on port \"%s\"",
	              ip_text(&end->remote_ip).text, flow->rx_endpoint);
}

/* `port` is NO_INDEX if the flow's list names none. */
static bool read_flow(struct flow_reader *reader, const Otg__Rocev2Flow *flow, uint32_t port)
{
	struct planner *planner = reader->ends.planner;
	const struct plan *plan = planner->plan;
	struct plan_roce_flow out = {.name = plan_text(planner->plan, flow->name)};

	if (!names_add(planner->flows, &flow->name, 0) ||
	    !names_find(reader->ends.names, &flow->tx_endpoint, &out.qp) ||
	    !read_messages(planner, flow, &out))
		return false;

	struct qp_end *end = qp_end_at(&reader->ends, out.qp);

	/* OTG's examples list the flows of both directions under one port. */
	if (port != NO_INDEX && plan->nics[end->nic].port != port)
		warn(planner, flow,
		     "\"%s\" is listed under port \"%s\", but is sent from its QP's port \"%s\"",
		     flow->name, plan->ports[port].name,
		     plan->ports[plan->nics[end->nic].port].name);
	if (end->flow)
		return REFUSE(planner, &flow->tx_endpoint, "QP \"%s\" already carries flow \"%s\"",
		              flow->tx_endpoint, end->flow->name);
	if (end->receives_only) {
		warn(planner, flow,
		     "\"%s\" is left out, as its QP's peer %s means \"receive only\"", flow->name,
		     end->peer->destination_ip_address);
		return true;
	}
	end->flow = flow;
	g_array_append_val(reader->flows, out);
	return !flow->rx_endpoint || read_receiver(&reader->ends, flow, out.qp);
}

static uint32_t sending_port(struct flow_reader *reader, const struct plan_roce_flow *flow)
{
	return reader->ends.planner->plan->nics[qp_end_at(&reader->ends, flow->qp)->nic].port;
}

/* Of the flows from `first` on, those that leave by one port share `percent` of its rate. */
static void share_line_rates(struct flow_reader *reader, uint32_t first, double percent)
{
	const struct plan *plan = reader->ends.planner->plan;
	struct plan_roce_flow *flows = (void *)reader->flows->data;
	g_autofree uint32_t *counts = g_new0(uint32_t, plan->port_count);

	for (uint32_t i = first; i < reader->flows->len; i++)
		counts[sending_port(reader, &flows[i])]++;
	for (uint32_t i = first; i < reader->flows->len; i++) {
		uint32_t port = sending_port(reader, &flows[i]);

		flows[i].rate_limit_bps =
			plan->ports[port].settings.line_rate_bps * percent / 100 / counts[port];
	}
}

static bool read_tx_port(struct flow_reader *reader, const Otg__Rocev2TxPorts *tx)
{
	const struct planner *planner = reader->ends.planner;
	const Otg__Rocev2TargetLineRate *target = tx->transmit_type->target_line_rate;
	uint32_t first = reader->flows->len, port = NO_INDEX;

	if (tx->port_name && !names_find(planner->ports, &tx->port_name, &port))
		return false;
	for (size_t i = 0; i < target->n_flows; i++) {
		if (!read_flow(reader, target->flows[i], port))
			return false;
	}
	if (target->value < 100)
		share_line_rates(reader, first, (double)target->value);
	return true;
}

static bool read_flows(struct flow_reader *reader, const Otg__StatefulFlow *stateful)
{
	for (size_t s = 0; s < stateful->n_rocev2; s++) {
		for (size_t p = 0; p < stateful->rocev2[s]->n_tx_ports; p++) {
			if (!read_tx_port(reader, stateful->rocev2[s]->tx_ports[p]))
				return false;
		}
	}
	return true;
}

bool plan_rocev2(struct planner *planner)
{
	struct plan *plan = planner->plan;
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(struct qp_end));
	g_autoptr(GArray) flows = g_array_new(false, false, sizeof(struct plan_roce_flow));
	g_autoptr(Names) names = names_new(&planner->reading, "QP");
	g_autofree bool *checked = g_new0(bool, plan->nic_count);
	struct flow_reader reader = {{planner, ends, names}, flows};

	if (!qp_ends_gather(&reader.ends) ||
	    !read_flows(&reader, OR_DEFAULT(planner->config->stateful_flows, STATEFUL_FLOW)) ||
	    !qp_ends_plan(&reader.ends))
		return false;
	plan->roce_flow_count = flows->len;
	plan->roce_flows = plan_keep(plan, g_array_steal(flows, NULL));
	for (uint32_t i = 0; i < plan->roce_flow_count; i++)
		plan->roce_flows[i].qp = qp_end_at(&reader.ends, plan->roce_flows[i].qp)->planned;
	for (uint32_t i = 0; i < plan->qp_count; i++) {
		if (!checked[plan->qps[i].nic])
			warn_of_ib_mtu(planner, plan->qps[i].nic);
		checked[plan->qps[i].nic] = true;
	}
	return true;
}
