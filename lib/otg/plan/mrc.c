/* SPDX-License-Identifier: BSD-3-Clause */
/* What the testbed's nic.transport and nic.mrc do to the rest of the plan. */

#include "otg/plan/planner.h"

/* The time-out is 1.024 us times a power of two. These are the API's example, and RC's default. */
#define USUAL_TIMEOUT (MRC_TIMEOUT_UNIT << 8)
#define LONG_TIMEOUT (MRC_TIMEOUT_UNIT << 16)
#define TIMEOUT_ROUND_TRIPS 16

/* On devices the round trip is unknown. This is the one for which NSCC's gains were chosen. */
#define ASSUMED_IDLE_RTT (12 * PS_PER_US)

static uint8_t with_dscp(uint8_t traffic_class, uint32_t dscp)
{
	return dscp == NOT_GIVEN ? traffic_class : (uint8_t)(dscp << 2 | (traffic_class & ECN_CE));
}

/* A poll core may be kept from running for milliseconds, which must not pass for a loss. */
static time_ps default_timeout(const struct planner *planner, time_ps idle_rtt)
{
	time_ps timeout = planner->testbed->devices ? LONG_TIMEOUT : USUAL_TIMEOUT;

	while (timeout < TIMEOUT_ROUND_TRIPS * idle_rtt && timeout < MRC_MAX_TIMEOUT)
		timeout *= 2;
	return timeout;
}

/* Enough that a short time-out gives up no sooner than a long one. */
static uint32_t default_exponential_retries(time_ps timeout)
{
	uint32_t doublings = 0;

	while (timeout < LONG_TIMEOUT >> doublings)
		doublings++;
	return doublings;
}

static bool settle_cc(struct planner *planner, struct cc_choice *cc, time_ps idle_rtt)
{
	if (cc->needs & ROCEMU_CC_TELEMETRY || cc->has_receiver)
		return input_error(planner->reading.error,
		                   "%s needs %s, for which MRC's frames have no room; choose "
		                   "another congestion control, or the transport rc",
		                   cc->algorithm->name,
		                   cc->has_receiver ? "feedback from its receiver" : "telemetry");
	cc->has_trailer = false;
	if (cc->needs & ROCEMU_CC_BASE_RTT && !cc->base_rtt && planner->testbed->devices)
		cc->base_rtt = idle_rtt;
	return true;
}

static bool settle_port(struct planner *planner, struct roce_settings *roce,
                        const struct mrc_settings *settings, time_ps fabric_rtt)
{
	const struct testbed_mrc *given = &planner->testbed->mrc;

	roce->mrc = settings;
	roce->rx_reordering = true;
	roce->idle_rtt = roce->cc.base_rtt ?: fabric_rtt ?: ASSUMED_IDLE_RTT;
	if (!roce->retransmit_timeout)
		roce->retransmit_timeout =
			given->timeout ?: default_timeout(planner, roce->idle_rtt);
	roce->exponential_retries = given->exponential_retries != NOT_GIVEN
	                                    ? given->exponential_retries
	                                    : default_exponential_retries(roce->retransmit_timeout);
	roce->ack_class = with_dscp(roce->ack_class, given->control_dscp);
	roce->nak_class = with_dscp(roce->nak_class, given->control_dscp);
	return settle_cc(planner, &roce->cc, roce->idle_rtt);
}

static bool check_data_dscp(struct planner *planner, unsigned dscp)
{
	const struct testbed_mrc *mrc = &planner->testbed->mrc;

	return (dscp != mrc->trimmed_dscp && dscp != mrc->last_hop_dscp) ||
	       input_error(planner->reading.error,
	                   "nic.mrc: data frames would have DSCP %u, which marks a trimmed frame; "
	                   "change the data's DSCP, or trimmed_dscp and last_hop_dscp",
	                   dscp);
}

static bool settle_data_classes(struct planner *planner)
{
	const struct testbed_mrc *given = &planner->testbed->mrc;
	const struct plan *plan = planner->plan;
	bool sound = check_data_dscp(planner, (uint8_t)given->settings.retransmit_dscp);

	for (uint32_t i = 0; sound && i < plan->nic_count; i++) {
		plan->nics[i].data_class = with_dscp(plan->nics[i].data_class, given->data_dscp);
		sound = check_data_dscp(planner, plan->nics[i].data_class >> 2);
	}
	for (uint32_t i = 0; sound && i < plan->qp_count; i++) {
		uint8_t *data_class = &plan->qps[i].settings.data_class;

		*data_class = with_dscp(*data_class, given->data_dscp);
		sound = check_data_dscp(planner, *data_class >> 2);
	}
	return sound;
}

static void warn_of_other_dscps(struct planner *planner)
{
	const struct testbed *testbed = planner->testbed;
	const struct trim_settings *trim = testbed->fabric ? &testbed->fabric->trim : NULL;

	if (trim && trim->enabled &&
	    (trim->trimmed_dscp != testbed->mrc.trimmed_dscp ||
	     trim->last_hop_dscp != testbed->mrc.last_hop_dscp))
		warn(planner, NULL,
		     "fabric.trim gives trimmed frames the DSCPs %u and %u, but nic.mrc expects %u "
		     "and %u",
		     trim->trimmed_dscp, trim->last_hop_dscp, testbed->mrc.trimmed_dscp,
		     testbed->mrc.last_hop_dscp);
}

static bool check_rc(struct planner *planner)
{
	const struct plan *plan = planner->plan;

	if (planner->testbed->mrc.is_written)
		warn(planner, NULL,
		     "nic.mrc has no effect, except for the DSCPs of trimmed frames, as the "
		     "transport is rc: set nic.transport to \"mrc\"");
	for (uint32_t port = 0; port < plan->port_count; port++) {
		const struct cc_choice *cc = &plan->ports[port].settings.roce.cc;

		if (cc->needs & ROCEMU_CC_SACKS)
			return input_error(planner->reading.error,
			                   "%s needs the SACKs of MRC: add --transport mrc, or set "
			                   "nic.transport to \"mrc\"",
			                   cc->algorithm->name);
	}
	return true;
}

bool plan_mrc(struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct longest_path path = {0};

	if (!planner_uses_mrc(planner))
		return check_rc(planner);
	if (planner->testbed->cm_port)
		return input_error(planner->reading.error,
		                   "nic.cm_port: MRC has no connection manager");
	if (!planner->testbed->devices && !find_longest_path(planner, &path))
		return false;

	struct mrc_settings *settings = PLAN_NEW(planner, struct mrc_settings, 1);

	*settings = planner->testbed->mrc.settings;
	for (uint32_t port = 0; port < plan->port_count; port++)
		if (!settle_port(planner, &plan->ports[port].settings.roce, settings, path.rtt))
			return false;
	warn_of_other_dscps(planner);
	return settle_data_classes(planner);
}
