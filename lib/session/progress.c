/* SPDX-License-Identifier: BSD-3-Clause */
/* How far a run has got, for the progress bar and the live view. */

#include "coll/traffic.h"
#include "session/session.h"
#include "session/state.h"

double session_progress_by(struct session *session, const struct snapshot *snapshot)
{
	const struct plan *plan = session->plan;
	double sent = 0;

	if (!plan_has_workload(plan) && session->options.duration && session->traffic_begun)
		return MIN((double)(time_max(session_now(session), session->origin) -
		                    session->origin) /
		                   (double)session->options.duration,
		           1);
	if (isnan(session->payload_bytes))
		session->payload_bytes = plan->flow_list ? flow_list_bytes(plan->flow_list)
		                                         : workload_network_bytes(&plan->workload);
	if (session->payload_bytes <= 0 || plan_flow_count(plan))
		return NAN;
	if (!snapshot)
		snapshot = session_report(session, COMMAND_REPORT);

	double headers = nic_overhead(&plan->nics[0].settings).data + FCS_BYTES;

	for (uint32_t port = 0; port < plan->port_count; port++)
		sent += (double)snapshot->ports[port].bytes_tx -
		        headers * (double)snapshot->ports[port].frames_tx;
	return CLAMP(sent / session->payload_bytes, 0, 1);
}

double session_progress(struct session *session)
{
	return session_progress_by(session, NULL);
}
