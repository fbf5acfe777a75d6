/* SPDX-License-Identifier: BSD-3-Clause */

/* options and events, and the RoCEv2 settings of each port. */

#include "otg/plan/planner.h"

#define RNR_RETRIES_UNLESS_GIVEN 7

static uint8_t marking(const Otg__Rocev2PriorityValue *dscp, Otg__Rocev2Ecn__Enum ecn)
{
	return traffic_class(OR_DEFAULT(dscp, ROCEV2_PRIORITY_VALUE)->value, ecn);
}

/* 0 leaves it to plan_mrc(). */
static time_ps timeout_of(struct planner *planner, const Otg__Rocev2AckAndNak *rc)
{
	bool is_given = rc->has_retransmission_timeout_value || !rc->enable_retransmission_timeout;

	if (planner_uses_mrc(planner) && (!is_given || planner->testbed->mrc.timeout)) {
		if (is_given)
			warn(planner, rc,
			     "its time-out is not used, as nic.mrc.timeout_us is given");
		return 0;
	}
	return rc->enable_retransmission_timeout ? rc->retransmission_timeout_value * PS_PER_MS
	                                         : TIME_NEVER;
}

static void warn_of_what_mrc_lacks(struct planner *planner, const Otg__Rocev2PerPortSettings *port,
                                   const Otg__Rocev2AckAndNak *rc)
{
	if (port->cnp && (port->cnp->ip_dscp || port->cnp->has_ecn_value))
		warn(planner, port->cnp, "its marking has no effect: MRC sends no CNPs");
	if (port->has_enable_rx_reordering && !port->enable_rx_reordering)
		warn(planner, &port->enable_rx_reordering,
		     "no effect: MRC always keeps frames that come early");
	if (rc && rc->has_rnr_nak_retry_count)
		warn(planner, &rc->rnr_nak_retry_count, "no effect: MRC has no RNR NAKs");
}

static bool read_reliability(struct planner *planner, const Otg__Rocev2AckAndNak *given,
                             struct roce_settings *roce)
{
	const Otg__Rocev2AckAndNak *rc = OR_DEFAULT(given, ROCEV2_ACK_AND_NAK);
	const Otg__Rocev2Marking *ack = OR_DEFAULT(rc->ack, ROCEV2_MARKING);
	const Otg__Rocev2Marking *nak = OR_DEFAULT(rc->nak, ROCEV2_MARKING);

	if (rc->enable_retransmission_timeout && !rc->retransmission_timeout_value)
		return REFUSE(
			planner, &rc->retransmission_timeout_value,
			"must be at least 1; enable_retransmission_timeout turns the timer off");
	roce->ack_class = marking(ack->ip_dscp, ack->ecn_value);
	roce->nak_class = marking(nak->ip_dscp, nak->ecn_value);
	roce->retransmit_timeout = timeout_of(planner, rc);
	roce->retry_limit = rc->retransmission_retry_count;
	roce->rnr_retry_limit =
		rc->has_rnr_nak_retry_count ? rc->rnr_nak_retry_count : RNR_RETRIES_UNLESS_GIVEN;
	roce->ack_request_interval = roce->cc.ack_frames ?: rc->ack_request_interval;
	if (roce->cc.ack_frames && rc->has_ack_request_interval)
		warn(planner, &rc->ack_request_interval,
		     "not used, as %s takes it from nic.cc_params.ack_frames",
		     roce->cc.algorithm->name);
	return true;
}

static bool choose_dcqcn(const Otg__Rocev2Dcqcn *dcqcn, struct cc_choice *cc, GError **error)
{
	const ProtobufCMessageDescriptor *type = dcqcn->base.descriptor;

	if (!dcqcn->enable_dcqcn)
		return cc_choose("none", cc, error);
	if (!cc_choose("dcqcn:otg", cc, error))
		return false;
	for (unsigned f = 0; f < type->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &type->fields[f];
		const void *member = field_member(&dcqcn->base, field);

		if (member != &dcqcn->enable_dcqcn && field_count(&dcqcn->base, field) &&
		    !cc_set_otg_param(cc, field->name, otg_number(field, member), error))
			return false;
	}
	return true;
}

static bool read_dcqcn(struct planner *planner, const Otg__Rocev2Dcqcn *dcqcn, struct cc_choice *cc)
{
	g_autoptr(GError) fault = NULL;

	if (planner->plan->cc) {
		warn(planner, dcqcn, "not used, as --cc takes precedence");
		return true;
	}
	if (cc->needs & ROCEMU_CC_FEEDBACK)
		warn(planner, dcqcn,
		     "takes the place of %s, so this port returns no feedback to others that run "
		     "it",
		     cc->algorithm->name);
	else if (planner->testbed->cc_param_count)
		warn(planner, dcqcn, "takes the place of the testbed's nic.cc and nic.cc_params");
	return choose_dcqcn(dcqcn, cc, &fault) || REFUSE(planner, dcqcn, "%s", fault->message);
}

/* `roce->cc` is the testbed's choice on entry. */
static bool read_roce(struct planner *planner, const Otg__Rocev2PerPortSettings *port,
                      struct roce_settings *roce)
{
	const Otg__Rocev2Cnp *cnp = OR_DEFAULT(port->cnp, ROCEV2_CNP);
	const Otg__Rocev2AckAndNak *rc =
		port->connection_type ? port->connection_type->reliable_connection : NULL;

	if (port->dcqcn_settings && !read_dcqcn(planner, port->dcqcn_settings, &roce->cc))
		return false;
	if (cnp->has_cnp_delay_timer)
		roce->cc.cnp_interval = cnp->cnp_delay_timer * PS_PER_US;
	roce->cnp_class = marking(cnp->ip_dscp, cnp->ecn_value);
	roce->rx_reordering = port->enable_rx_reordering;
	if (planner_uses_mrc(planner))
		warn_of_what_mrc_lacks(planner, port, rc);
	return read_reliability(planner, rc, roce);
}

static bool read_port_options(struct planner *planner, const Otg__PerPortOptions *options,
                              struct names *covered)
{
	uint32_t port;

	if (!names_find(planner->ports, &options->port_name, &port))
		return false;
	if (!options->n_protocols)
		return true;
	if (options->n_protocols > 1)
		return REFUSE(planner, options->protocols[1],
		              "a port takes one set of RoCEv2 options");
	return names_add(covered, &options->port_name, port) &&
	       read_roce(planner, options->protocols[0]->rocev2,
	                 &planner->plan->ports[port].settings.roce);
}

static void warn_of_idle_options(struct planner *planner, const Otg__ConfigOptions *options)
{
	const Otg__Event *events = planner->config->events;

	if (options->port_options && options->port_options->data_integrity)
		warn(planner, &options->port_options->data_integrity,
		     "no effect: the payloads of raw flows are not checked");
	if (options->protocol_options && !options->protocol_options->auto_start_all)
		warn(planner, &options->protocol_options->auto_start_all,
		     "no effect: ARP and ND always start with the config");
	if (options->flow_options && options->flow_options->packet_loss_duration)
		warn(planner, &options->flow_options->packet_loss_duration,
		     "no effect: the duration of loss is not measured");
	if (events && ((events->cp_events && events->cp_events->enable) ||
	               (events->dp_events && events->dp_events->enable)))
		warn(planner, events, "no effect: convergence events are not recorded");
}

bool plan_options(struct planner *planner)
{
	const Otg__ConfigOptions *options = OR_DEFAULT(planner->config->options, CONFIG_OPTIONS);
	struct roce_settings roce = {
		.catch_up_frames = planner->testbed->catch_up_frames,
		.trimmed_dscp = (uint8_t)planner->testbed->mrc.trimmed_dscp,
		.last_hop_dscp = (uint8_t)planner->testbed->mrc.last_hop_dscp,
		.full_icrc_check = planner->testbed->icrc_check == ICRC_CHECK_FULL,
	};
	g_autoptr(Names) covered = names_new(&planner->reading, "port");

	if (!testbed_choose_cc(planner->testbed, planner->plan->cc, &roce.cc,
	                       planner->reading.error) ||
	    !read_roce(planner, &(Otg__Rocev2PerPortSettings)OTG__ROCEV2_PER_PORT_SETTINGS__INIT,
	               &roce))
		return false;
	roce.payload = planner->plan->payload =
		plan_keep(planner->plan, payload_new(&planner->testbed->payload));
	for (uint32_t port = 0; port < planner->plan->port_count; port++)
		planner->plan->ports[port].settings.roce = roce;
	for (size_t i = 0; i < options->n_per_port_options; i++) {
		if (!read_port_options(planner, options->per_port_options[i], covered))
			return false;
	}
	warn_of_idle_options(planner, options);
	return true;
}
