/* SPDX-License-Identifier: BSD-3-Clause */
/* set_control_state and get_capture. A refused request changes nothing. */

#include "otg/server/handlers.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"

struct control {
	const char *path; /* of its arm in the request */
	bool (*apply)(struct loaded *loaded, json_t *arm, const char *state, json_t *warnings,
	              GError **error);
};

static bool has_capture(const struct plan *plan, uint32_t port)
{
	for (uint32_t i = 0; i < plan->capture_count; i++)
		if (plan->captures[i].port == port)
			return true;
	return false;
}

static bool check_capture(const struct plan *plan, uint32_t port, const char *path, GError **error)
{
	return has_capture(plan, port) ||
	       input_error(error, "%s: \"%s\" is in none of the config's captures", path,
	                   plan->ports[port].name);
}

static bool set_link(struct loaded *loaded, json_t *arm, const char *state,
                     json_t *warnings G_GNUC_UNUSED, GError **error)
{
	g_autoptr(GArray) ports = request_ports(loaded->plan, json_object_get(arm, "port_names"),
	                                        "port.link.port_names", error);
	bool up = g_str_equal(state, "up");

	for (unsigned i = 0; ports && i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if (session_snapshot(loaded->session)->link_up[port] != up)
			loaded->link_changed[port] = (uint64_t)g_get_real_time() * 1000;
		session_set_link(loaded->session, port, up);
	}
	return ports;
}

static void switch_capture(struct loaded *loaded, uint32_t port, bool on)
{
	loaded->capturing[port] = on;
	session_set_capture(loaded->session, port, on);
}

static bool set_capture(struct loaded *loaded, json_t *arm, const char *state,
                        json_t *warnings G_GNUC_UNUSED, GError **error)
{
	const char *path = "port.capture.port_names";
	json_t *names = json_object_get(arm, "port_names");
	g_autoptr(GArray) ports = request_ports(loaded->plan, names, path, error);

	if (!ports)
		return false;
	for (unsigned i = 0; json_array_size(names) && i < ports->len; i++)
		if (!check_capture(loaded->plan, g_array_index(ports, uint32_t, i), path, error))
			return false;
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if (has_capture(loaded->plan, port))
			switch_capture(loaded, port, g_str_equal(state, "start"));
	}
	return true;
}

static bool set_protocols(struct loaded *loaded G_GNUC_UNUSED, json_t *arm G_GNUC_UNUSED,
                          const char *state, json_t *warnings, GError **error G_GNUC_UNUSED)
{
	if (g_str_equal(state, "stop") || g_str_equal(state, "down"))
		json_array_append_new(warnings, json_string("protocol: interfaces and RoCEv2 peers "
		                                            "stay up until the next set_config"));
	return true;
}

static void add_texts_from(json_t *list, const GPtrArray *texts, unsigned first)
{
	g_autoptr(json_t) all = json_texts(texts);

	for (size_t i = first; i < json_array_size(all); i++)
		json_array_append(list, json_array_get(all, i));
}

/* Stock OTG has no other place to say that a QP failed, or that the tester was the limit. */
static void add_troubles(struct loaded *loaded, json_t *warnings)
{
	struct session *session = loaded->session;

	session_results(session); /* which reaches the verdict */
	add_texts_from(warnings, session_errors(session), loaded->errors_returned);
	add_texts_from(warnings, session_warnings(session), loaded->plan->warnings->len);
	loaded->errors_returned = session_errors(session)->len;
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
	for (uint32_t i = 0; i < count; i++)
		loaded->paused[flows[i]] = false;
}

static void pause_flows(struct loaded *loaded, const uint32_t *flows, uint32_t count)
{
	g_autofree bool *running = session_running_flows(loaded->session);

	session_pause_flows(loaded->session, flows, count);
	for (uint32_t i = 0; i < count; i++)
		loaded->paused[flows[i]] |= running[flows[i]];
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
	}
	session_resume_flows(loaded->session, resumed, resumed_count);
}

static bool set_flows(struct loaded *loaded, json_t *arm, const char *state, json_t *warnings,
                      GError **error)
{
	g_autoptr(GArray) named = request_flows(loaded->plan, json_object_get(arm, "flow_names"),
	                                        "traffic.flow_transmit.flow_names", error);

	if (!named || !named->len)
		return named;

	const uint32_t *flows = &g_array_index(named, uint32_t, 0);

	if (g_str_equal(state, "start")) {
		start_flows(loaded, flows, named->len);
	} else if (g_str_equal(state, "pause")) {
		pause_flows(loaded, flows, named->len);
	} else if (g_str_equal(state, "resume")) {
		resume_flows(loaded, flows, named->len);
	} else {
		add_troubles(loaded, warnings);
		stop_flows(loaded, flows, named->len);
	}
	return true;
}

static bool set_execution(struct loaded *loaded, json_t *arm G_GNUC_UNUSED, const char *state,
                          json_t *warnings G_GNUC_UNUSED, GError **error)
{
	bool has_workload = loaded->session && loaded->plan->workload.operation_count;

	if (g_str_equal(state, "stop")) {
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
	{"protocol.rocev2.peers", set_protocols},
	{"traffic.flow_transmit", set_flows},
	{"collective_communications.execution", set_execution},
};

/* Follow the request's choices down to a control. */
static const struct control *find_control(json_t **arm, GError **error)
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

json_t *answer_set_control_state(struct appliance *appliance, json_t *request, GError **error)
{
	const struct control *control = find_control(&request, error);

	if (!control)
		return NULL;

	const char *state = json_string_value(json_object_get(request, "state"));
	g_autoptr(json_t) warnings = json_array();

	if (!state) {
		input_error(error, "%s.state: is required", control->path);
		return NULL;
	}
	if (control->apply(appliance_loaded(appliance), request, state, warnings, error))
		return json_pack("{sO}", "warnings", warnings);
	if (g_error_matches(*error, ROCEMU_ERROR, ERROR_RUN)) {
		g_prefix_error(error, "no config is loaded now: ");
		appliance_clear(appliance);
	}
	return NULL;
}

GBytes *fetch_capture(struct appliance *appliance, json_t *request, GError **error)
{
	struct loaded *loaded = appliance_loaded(appliance);
	g_autoptr(json_t) names = json_pack("[O]", json_object_get(request, "port_name"));
	json_t *arm;
	const char *packets = request_choice(json_object_get(request, "packets"), "all", &arm);

	if (!names) {
		input_error(error, "port_name: is required");
		return NULL;
	}
	if (!g_str_equal(packets, "all")) {
		request_refuse_choice("packets.choice", packets, error);
		return NULL;
	}

	g_autoptr(GArray) ports = request_ports(loaded->plan, names, "port_name", error);

	if (!ports)
		return NULL;

	uint32_t port = g_array_index(ports, uint32_t, 0);

	if (!check_capture(loaded->plan, port, "port_name", error))
		return NULL;
	switch_capture(loaded, port, false);
	return session_capture(loaded->session, port);
}
