/* SPDX-License-Identifier: BSD-3-Clause */
/* get_states */

#include <grpc/status.h>

#include "otg/proto/control.pb-c.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

static void add_neighbour(Otg__StatesResponse *reply, const struct plan_nic *nic,
                          const struct gateway_state *gateway)
{
	char *name = g_strdup(nic->ethernet_name);
	char *address = g_strdup(ip_text(&nic->settings.gateway).text);
	char *mac = gateway->resolved ? g_strdup(mac_text(&gateway->mac).text) : NULL;

	if (ip_is_v4(&nic->settings.ip)) {
		Otg__Neighborsv4State *row =
			OTG_APPEND(reply, ipv4_neighbors, OTG_NEW(neighborsv4_state));

		row->ethernet_name = name;
		row->ipv4_address = address;
		row->link_layer_address = mac;
	} else {
		Otg__Neighborsv6State *row =
			OTG_APPEND(reply, ipv6_neighbors, OTG_NEW(neighborsv6_state));

		row->ethernet_name = name;
		row->ipv6_address = address;
		row->link_layer_address = mac;
	}
}

static void add_neighbours(Otg__StatesResponse *reply, const struct loaded *loaded,
                           const Otg__Neighborsv4StatesRequest *request, bool v4)
{
	const struct snapshot *now = loaded->session ? session_snapshot(loaded->session) : NULL;
	g_autoptr(GHashTable) filter =
		name_filter_new(request->ethernet_names, request->n_ethernet_names);

	for (uint32_t i = 0; now && i < loaded->plan->nic_count; i++) {
		const struct plan_nic *nic = &loaded->plan->nics[i];

		if (ip_is_v4(&nic->settings.ip) == v4 &&
		    name_filter_passes(filter, nic->ethernet_name))
			add_neighbour(reply, nic, &now->gateways[i]);
	}
}

static void describe_success(Otg__CollectiveCommunicationsStateStoppedSuccess *success,
                             struct session *session)
{
	session_results(session); /* which reaches the verdict, and warns of it */
	reply_add_texts(&success->warnings, &success->n_warnings, session_warnings(session), 0);
}

static void describe_failure(Otg__CollectiveCommunicationsStateStoppedFailure *failure,
                             const struct session *session)
{
	OTG_SET(failure, code, GRPC_STATUS_INTERNAL);
	OTG_SET(failure, kind,
	        OTG__COLLECTIVE_COMMUNICATIONS_STATE_STOPPED_FAILURE__KIND__ENUM__internal);
	reply_add_texts(&failure->errors, &failure->n_errors, session_errors(session), 0);
}

static void describe_execution(Otg__CollectiveCommunicationsStateExecution *execution,
                               struct session *session)
{
	enum run_state state = session ? session_workload_state(session) : RUN_UNRUN;

	if (state == RUN_STARTED || state == RUN_STOPPING) {
		otg_choose(execution, state == RUN_STARTED ? "started" : "stopping");
		return;
	}

	Otg__CollectiveCommunicationsStateStopped *stopped = otg_choose(execution, "stopped");

	if (state == RUN_SUCCESS)
		describe_success(otg_choose(stopped, "success"), session);
	else if (state == RUN_FAILURE)
		describe_failure(otg_choose(stopped, "failure"), session);
	else
		otg_choose(stopped, state == RUN_MANUAL ? "manual" : "unrun");
}

void *answer_get_states(struct appliance *appliance, void *request, GError **error)
{
	const struct loaded *loaded = appliance_loaded(appliance);
	const char *choice = request_choice(request, "ipv4_neighbors", &request);
	bool v4 = g_str_equal(choice, "ipv4_neighbors");
	bool neighbours = v4 || g_str_equal(choice, "ipv6_neighbors");

	if (!neighbours && !g_str_equal(choice, "collective_communications"))
		return request_refuse_choice("choice", choice, error);

	Otg__StatesResponse *reply = OTG_NEW(states_response);
	void *arm = otg_choose(reply, choice);

	if (neighbours)
		add_neighbours(reply, loaded, request, v4);
	else
		describe_execution(otg_choose(arm, "execution"), loaded->session);
	return reply;
}
