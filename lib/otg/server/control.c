/* SPDX-License-Identifier: BSD-3-Clause */
/* set_control_state and get_capture. A refused request changes nothing. */

#include "nic/qp.h"
#include "otg/codec/reflect.h"
#include "otg/proto/control.pb-c.h"
#include "otg/server/flows.h"
#include "otg/server/handlers.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"
#include "otg/server/update.h"

struct control {
	const char *path; /* of its arm in the request */
	/* The arm has its `state`. */
	bool (*apply)(struct loaded *loaded, const void *arm, Otg__Warning *reply, GError **error);
};

static bool check_capture(const struct loaded *loaded, uint32_t port, const char *path,
                          GError **error)
{
	return loaded->has_capture[port] ||
	       input_error(error, "%s: \"%s\" is in none of the config's captures", path,
	                   loaded->plan->ports[port].name);
}

static bool set_link(struct loaded *loaded, const void *arm, Otg__Warning *reply, GError **error)
{
	const Otg__StatePortLink *link = arm;
	g_autoptr(GArray) ports = name_index_find(
		loaded->ports, link->port_names, link->n_port_names, "port.link.port_names", error);
	bool up = link->state == OTG__STATE_PORT_LINK__STATE__ENUM__up;

	if (!ports || !ports->len)
		return ports;

	guint known = session_warnings(loaded->session)->len;

	session_set_links(loaded->session, &g_array_index(ports, uint32_t, 0), ports->len, up);
	reply_add_texts(&reply->warnings, &reply->n_warnings, session_warnings(loaded->session),
	                known);
	return true;
}

static void switch_capture(struct loaded *loaded, uint32_t port, bool on)
{
	loaded->capturing[port] = on;
	session_set_capture(loaded->session, port, on);
}

static bool set_capture(struct loaded *loaded, const void *arm, Otg__Warning *reply, GError **error)
{
	const Otg__StatePortCapture *capture = arm;
	bool start = capture->state == OTG__STATE_PORT_CAPTURE__STATE__ENUM__start;
	bool has_any = false;
	const char *path = "port.capture.port_names";
	g_autoptr(GArray) ports = name_index_find(loaded->ports, capture->port_names,
	                                          capture->n_port_names, path, error);

	if (!ports)
		return false;
	for (unsigned i = 0; capture->n_port_names && i < ports->len; i++)
		if (!check_capture(loaded, g_array_index(ports, uint32_t, i), path, error))
			return false;
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		has_any |= loaded->has_capture[port];
		if (loaded->has_capture[port])
			switch_capture(loaded, port, start);
	}
	if (start && !has_any)
		OTG_APPEND(reply, warnings,
		           g_strdup("port.capture: nothing is captured, because the config has no "
		                    "captures"));
	return true;
}

static void warn_that_protocols_stay_up(Otg__Warning *reply)
{
	OTG_APPEND(
		reply, warnings,
		g_strdup(
			"protocol: interfaces and RoCEv2 peers stay up until the next set_config"));
}

static bool set_protocols(struct loaded *loaded G_GNUC_UNUSED, const void *arm, Otg__Warning *reply,
                          GError **error G_GNUC_UNUSED)
{
	const Otg__StateProtocolAll *all = arm;

	if (all->state == OTG__STATE_PROTOCOL_ALL__STATE__ENUM__stop)
		warn_that_protocols_stay_up(reply);
	return true;
}

static void warn_of_unknown_peers(const struct plan *plan,
                                  const Otg__StateProtocolRocev2Peers *peers, Otg__Warning *reply)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; i < plan->qp_count; i++)
		if (plan->qps[i].peer_name)
			g_hash_table_add(known, (char *)plan->qps[i].peer_name);
	for (size_t i = 0; i < peers->n_peer_names; i++) {
		if (g_hash_table_contains(known, peers->peer_names[i]))
			continue;

		g_autofree char *name = excerpt(peers->peer_names[i], QUOTED_CHARS);

		OTG_APPEND(reply, warnings,
		           g_strdup_printf("protocol.rocev2.peers.peer_names: rocemu has opened no "
		                           "QP to a peer named \"%s\"",
		                           name));
	}
}

static bool set_roce_peers(struct loaded *loaded, const void *arm, Otg__Warning *reply,
                           GError **error G_GNUC_UNUSED)
{
	const Otg__StateProtocolRocev2Peers *peers = arm;

	warn_of_unknown_peers(loaded->plan, peers, reply);

	if (peers->state == OTG__STATE_PROTOCOL_ROCEV2_PEERS__STATE__ENUM__down)
		warn_that_protocols_stay_up(reply);
	return true;
}

/* Stock OTG has no other place to say that a QP failed, or that the tester was the limit. */
static void add_new_errors_and_warnings(struct loaded *loaded, Otg__Warning *reply)
{
	struct session *session = loaded->session;

	session_results(session); /* which reaches the verdict */
	reply_add_texts(&reply->warnings, &reply->n_warnings, session_errors(session),
	                loaded->errors_returned);
	reply_add_texts(&reply->warnings, &reply->n_warnings, session_warnings(session),
	                loaded->plan->warnings->len);
	loaded->errors_returned = session_errors(session)->len;
}

/* NULL if nothing keeps the flow from sending. */
static char *why_silent(const struct loaded *loaded, const struct snapshot *now, uint32_t flow)
{
	const char *name = flow_name(loaded->plan, flow);

	if (now->flows[flow] == FLOW_NO_NEIGHBOUR)
		return g_strdup_printf("flow %s sends nothing: %s", name,
		                       qp_failure_text(QP_NO_NEIGHBOUR));
	if (flow < loaded->plan->raw_flow_count)
		return NULL;

	enum qp_failure failure = now->qps[flow_qp(session_qp_map(loaded->session), flow)].failure;

	if (failure == QP_HEALTHY)
		return NULL;
	return g_strdup_printf(
		"flow %s sends nothing: its QP has failed (%s). A start resets a QP only if "
		"its peer is in the config, within reach, and needs no connection manager: call "
		"set_config again",
		name, qp_failure_text(failure));
}

static void warn_of_silent_flows(const struct loaded *loaded, const uint32_t *flows, uint32_t count,
                                 Otg__Warning *reply)
{
	const struct snapshot *now = session_snapshot(loaded->session);

	for (uint32_t i = 0; i < count; i++) {
		char *why = why_silent(loaded, now, flows[i]);

		if (why)
			OTG_APPEND(reply, warnings, why);
	}
}

static void start_flows(struct loaded *loaded, const uint32_t *flows, uint32_t count)
{
	session_set_flows(loaded->session, flows, count, true);

	const struct snapshot *now = session_snapshot(loaded->session);

	for (uint32_t i = 0; i < count; i++) {
		loaded->paused[flows[i]] = false;
		rates_restart_flow(loaded->rates, now, flows[i]);
	}
}

static void stop_flows(struct loaded *loaded, const uint32_t *flows, uint32_t count)
{
	session_set_flows(loaded->session, flows, count, false);
	for (uint32_t i = 0; i < count; i++) {
		loaded->paused[flows[i]] = false;
		rates_set_draining(loaded->rates, flows[i], true);
	}
}

static void pause_flows(struct loaded *loaded, const uint32_t *flows, uint32_t count)
{
	g_autofree bool *running = session_running_flows(loaded->session);

	session_pause_flows(loaded->session, flows, count);
	for (uint32_t i = 0; i < count; i++) {
		loaded->paused[flows[i]] |= running[flows[i]];
		rates_set_draining(loaded->rates, flows[i], true);
	}
}

/* A raw flow that is running would begin again. A RoCE flow would not, and may be draining. */
static void resume_flows(struct loaded *loaded, const uint32_t *flows, uint32_t count)
{
	g_autofree bool *running = session_running_flows(loaded->session);
	g_autofree uint32_t *resumed = g_new(uint32_t, count);
	uint32_t resumed_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (flows[i] >= loaded->plan->raw_flow_count || !running[flows[i]])
			resumed[resumed_count++] = flows[i];
		loaded->paused[flows[i]] = false;
		rates_set_draining(loaded->rates, flows[i], false);
	}
	session_resume_flows(loaded->session, resumed, resumed_count);
}

static bool set_flows(struct loaded *loaded, const void *arm, Otg__Warning *reply, GError **error)
{
	const Otg__StateTrafficFlowTransmit *transmit = arm;
	g_autoptr(GArray) named =
		name_index_find(loaded->flows, transmit->flow_names, transmit->n_flow_names,
	                        "traffic.flow_transmit.flow_names", error);

	if (!named || !named->len)
		return named;

	const uint32_t *flows = &g_array_index(named, uint32_t, 0);

	switch (transmit->state) {
	case OTG__STATE_TRAFFIC_FLOW_TRANSMIT__STATE__ENUM__start:
		start_flows(loaded, flows, named->len);
		warn_of_silent_flows(loaded, flows, named->len, reply);
		break;
	case OTG__STATE_TRAFFIC_FLOW_TRANSMIT__STATE__ENUM__pause:
		pause_flows(loaded, flows, named->len);
		break;
	case OTG__STATE_TRAFFIC_FLOW_TRANSMIT__STATE__ENUM__resume:
		resume_flows(loaded, flows, named->len);
		warn_of_silent_flows(loaded, flows, named->len, reply);
		break;
	default:
		add_new_errors_and_warnings(loaded, reply);
		stop_flows(loaded, flows, named->len);
	}
	return true;
}

static bool set_execution(struct loaded *loaded, const void *arm, Otg__Warning *reply G_GNUC_UNUSED,
                          GError **error)
{
	const Otg__StateCollectiveCommunicationsExecution *execution = arm;
	bool has_workload = loaded->session && loaded->plan->workload.operation_count;

	if (execution->state == OTG__STATE_COLLECTIVE_COMMUNICATIONS_EXECUTION__STATE__ENUM__stop) {
		if (has_workload)
			session_stop_workload(loaded->session);
		return true;
	}
	if (!has_workload)
		return input_error(
			error, "collective_communications.execution: the config has no workload");

	bool again = session_workload_state(loaded->session) != RUN_UNRUN;

	if (!session_start_workload(loaded->session, error))
		return false;
	for (uint32_t flow = 0; again && flow < plan_flow_count(loaded->plan); flow++)
		loaded->paused[flow] = false;
	if (again)
		update_send_again(loaded);
	/* A second run begins with a new clock, new counters and no errors. */
	rates_free(loaded->rates);
	loaded->rates = rates_new(loaded->session);
	loaded->errors_logged = loaded->errors_returned = session_errors(loaded->session)->len;
	return true;
}

static const struct control controls[] = {
	{"port.link", set_link},
	{"port.capture", set_capture},
	{"protocol.all", set_protocols},
	{"protocol.rocev2.peers", set_roce_peers},
	{"traffic.flow_transmit", set_flows},
	{"collective_communications.execution", set_execution},
};

/* Follow the request's choices down to a control. */
static const struct control *find_control(void **arm, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);

	for (const char *choice; *(choice = request_choice(*arm, "", arm));) {
		g_string_append(path, choice);
		for (size_t i = 0; i < G_N_ELEMENTS(controls); i++)
			if (g_str_equal(controls[i].path, path->str))
				return &controls[i];
		g_string_append_c(path, '.');
	}
	input_error(error, "%schoice: is missing, or names nothing that rocemu controls",
	            path->str);
	return NULL;
}

void *answer_set_control_state(struct appliance *appliance, void *request, GError **error)
{
	const struct control *control = find_control(&request, error);

	if (!control)
		return NULL;
	if (!field_count(request, message_field(request, "state"))) {
		input_error(error, "%s.state: is required", control->path);
		return NULL;
	}

	Otg__Warning *reply = OTG_NEW(warning);

	if (control->apply(appliance_loaded(appliance), request, reply, error))
		return reply;
	otg_free(reply);
	if (*error && (*error)->code != ERROR_INPUT) {
		g_prefix_error(error, "no config is loaded now: ");
		appliance_clear(appliance);
	}
	return NULL;
}

GBytes *fetch_capture(struct appliance *appliance, void *request, GError **error)
{
	struct loaded *loaded = appliance_loaded(appliance);
	const Otg__CaptureRequest *capture = request;
	void *slice;

	request_choice(otg_inner(request, "packets"), "all", &slice);

	const Otg__CaptureRequestCaptureSliceInitial *initial =
		slice ? otg_inner(slice, "initial") : NULL;

	if (!capture->port_name) {
		input_error(error, "port_name: is required");
		return NULL;
	}
	if (initial && (!initial->start || !initial->count)) {
		input_error(error, "packets.slice.initial: start and count must be at least 1");
		return NULL;
	}

	g_autoptr(GArray) ports =
		name_index_find(loaded->ports, &capture->port_name, 1, "port_name", error);

	if (!ports)
		return NULL;

	uint32_t port = g_array_index(ports, uint32_t, 0);

	if (!check_capture(loaded, port, "port_name", error))
		return NULL;
	switch_capture(loaded, port, false);
	return initial ? session_capture_slice(loaded->session, port, initial->start - 1,
	                                       initial->count)
	               : session_capture(loaded->session, port);
}
