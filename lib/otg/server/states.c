/* SPDX-License-Identifier: BSD-3-Clause */
/* get_states */

#include <grpc/status.h>

#include "otg/server/handlers.h"
#include "otg/server/request.h"

static json_t *neighbours(const struct loaded *loaded, json_t *request, bool v4)
{
	const struct snapshot *now = loaded->session ? session_snapshot(loaded->session) : NULL;
	json_t *rows = json_array();

	for (uint32_t i = 0; now && i < loaded->plan->nic_count; i++) {
		const struct plan_nic *nic = &loaded->plan->nics[i];
		const struct gateway_state *gateway = &now->gateways[i];

		if (ip_is_v4(&nic->settings.ip) != v4 ||
		    !request_lists(json_object_get(request, "ethernet_names"), nic->ethernet_name))
			continue;
		json_array_append_new(
			rows, json_pack("{ss ss ss*}", "ethernet_name", nic->ethernet_name,
		                        v4 ? "ipv4_address" : "ipv6_address",
		                        ip_text(&nic->settings.gateway).text, "link_layer_address",
		                        gateway->resolved ? mac_text(&gateway->mac).text : NULL));
	}
	return rows;
}

static json_t *bare_choice(const char *name)
{
	return json_pack("{ss}", "choice", name);
}

static json_t *execution(struct session *session)
{
	json_t *reason;

	switch (session ? session_workload_state(session) : RUN_UNRUN) {
	case RUN_STARTED:
		return bare_choice("started");
	case RUN_STOPPING:
		return bare_choice("stopping");
	case RUN_SUCCESS:
		session_results(session); /* which reaches the verdict, and warns of it */
		reason = reply_choice("success", json_pack("{so}", "warnings",
		                                           json_texts(session_warnings(session))));
		break;
	case RUN_FAILURE:
		reason = reply_choice("failure",
		                      json_pack("{si ss so}", "code", GRPC_STATUS_INTERNAL, "kind",
		                                "internal", "errors",
		                                json_texts(session_errors(session))));
		break;
	case RUN_MANUAL:
		reason = bare_choice("manual");
		break;
	default:
		reason = bare_choice("unrun");
	}
	return reply_choice("stopped", reason);
}

json_t *answer_get_states(struct appliance *appliance, json_t *request, GError **error)
{
	const struct loaded *loaded = appliance_loaded(appliance);
	const char *choice = request_choice(request, "ipv4_neighbors", &request);
	bool v4 = g_str_equal(choice, "ipv4_neighbors");

	if (v4 || g_str_equal(choice, "ipv6_neighbors"))
		return reply_choice(choice, neighbours(loaded, request, v4));
	if (g_str_equal(choice, "collective_communications"))
		return reply_choice(choice, reply_choice("execution", execution(loaded->session)));
	return request_refuse_choice("choice", choice, error);
}
