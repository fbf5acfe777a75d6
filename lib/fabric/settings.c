/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/settings.h"

#include "base/index.h"
#include "wire/address.h"

#define MAX_WEIGHT 100
#define MAX_ECN_RULES 64

const char *const fault_action_names[] = {"down", "up", "loss", "slow", NULL};
const char *const port_peer_names[] = {"test_port", "switch", NULL};

/* Leaves `mask` as it is if there is no list. */
static bool read_priorities(json_t *list, const char *path, uint8_t *mask, GError **error)
{
	size_t i;
	json_t *item;

	if (!list)
		return true;
	if (!json_is_array(list))
		return json_mismatch(list, path, "a list of priorities", error);
	*mask = 0;
	json_array_foreach (list, i, item) {
		uint64_t priority;

		if (!json_to_u64(item, &priority) || priority >= PRIORITIES)
			return json_mismatch(item, path, "a list of priorities from 0 to 7", error);
		*mask |= 1U << priority;
	}
	return true;
}

/* For a key that is true, false or an object of details. */
static bool read_feature(json_t *value, const char *path, const struct json_field *fields,
                         void *target, GError **error)
{
	if (!value || json_is_boolean(value))
		return true;
	if (!json_is_object(value))
		return json_mismatch(value, path, "an object, true or false", error);
	return json_read_fields(value, path, fields, target, error);
}

#define CURVE_FIELD(type, name, kind, most) #name, kind, offsetof(type, curve.name), .max = (most)

bool ecn_curve_check(const struct ecn_curve *curve, const char *path, GError **error)
{
	if (curve->kmin_bytes != BYTES_BY_SPEED && curve->kmin_bytes > curve->kmax_bytes)
		return input_error(error, "%s: kmin_bytes must not be more than kmax_bytes", path);
	return true;
}

static const struct json_field ecn_rule_fields[] = {
	{"speed_gbps", FIELD_REAL, offsetof(struct ecn_rule, speed_gbps), MIN_LINK_GBPS,
         .max = MAX_LINK_GBPS},
	{"tier", FIELD_U32, offsetof(struct ecn_rule, tier), 1, .max = UINT16_MAX},
	{"to", FIELD_CHOICE, offsetof(struct ecn_rule, to), .choices = port_peer_names},
	{CURVE_FIELD(struct ecn_rule, kmin_bytes, FIELD_U64, FABRIC_MAX_BYTES)},
	{CURVE_FIELD(struct ecn_rule, kmax_bytes, FIELD_U64, FABRIC_MAX_BYTES)},
	{CURVE_FIELD(struct ecn_rule, pmax, FIELD_REAL, 1)},
	{0},
};

static bool read_ecn_rules(json_t *list, struct ecn_settings *ecn, GError **error)
{
	size_t i;
	json_t *item;

	if (list && (!json_is_array(list) || json_array_size(list) > MAX_ECN_RULES))
		return json_mismatch(list, "fabric.ecn.ports",
		                     "a list of at most " G_STRINGIFY(MAX_ECN_RULES) " objects",
		                     error);
	if (json_array_size(list) && !ecn->priorities)
		return input_error(error,
		                   "fabric.ecn.ports: no priority is marked, so it has no effect");
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf("fabric.ecn.ports[%zu]", i);
		struct ecn_rule rule = {.to = PEER_ANY, .curve = ecn->curve};

		if (!json_read_fields(item, path, ecn_rule_fields, &rule, error) ||
		    !ecn_curve_check(&rule.curve, path, error))
			return false;
		g_array_append_val(ecn->rules, rule);
	}
	return true;
}

struct ecn_object {
	struct ecn_curve curve;
	json_t *priorities, *ports;
};

static bool read_ecn(json_t *value, struct ecn_settings *ecn, GError **error)
{
	static const struct json_field fields[] = {
		{CURVE_FIELD(struct ecn_object, kmin_bytes, FIELD_U64, FABRIC_MAX_BYTES)},
		{CURVE_FIELD(struct ecn_object, kmax_bytes, FIELD_U64, FABRIC_MAX_BYTES)},
		{CURVE_FIELD(struct ecn_object, pmax, FIELD_REAL, 1)},
		{"priorities", FIELD_JSON, .offset = offsetof(struct ecn_object, priorities)},
		{"ports", FIELD_JSON, .offset = offsetof(struct ecn_object, ports)},
		{0},
	};
	struct ecn_object object = {.curve = {BYTES_BY_SPEED, BYTES_BY_SPEED, 0.2}};

	if (!read_feature(value, "fabric.ecn", fields, &object, error))
		return false;
	ecn->priorities = json_is_false(value) ? 0 : 0xff;
	ecn->curve = object.curve;
	return ecn_curve_check(&ecn->curve, "fabric.ecn", error) &&
	       read_priorities(object.priorities, "fabric.ecn.priorities", &ecn->priorities,
	                       error) &&
	       read_ecn_rules(object.ports, ecn, error);
}

struct watchdog_object {
	double detect_ns, restore_ns;
};

static bool read_watchdog(json_t *value, struct pfc_settings *pfc, GError **error)
{
	static const struct json_field fields[] = {
		{"detect_ns", FIELD_REAL, offsetof(struct watchdog_object, detect_ns), 1,
	         .max = FABRIC_MAX_TIME_NS},
		{"restore_ns", FIELD_REAL, offsetof(struct watchdog_object, restore_ns), 1,
	         .max = FABRIC_MAX_TIME_NS},
		{0},
	};
	struct watchdog_object object = {DEFAULT_WATCHDOG_NS, DEFAULT_WATCHDOG_NS};

	if (!value || json_is_false(value))
		return true;
	if (!read_feature(value, "fabric.pfc.watchdog", fields, &object, error))
		return false;
	pfc->watchdog_detect = time_from_ns(object.detect_ns);
	pfc->watchdog_restore = time_from_ns(object.restore_ns);
	return true;
}

struct pfc_object {
	struct pfc_settings pfc;
	json_t *priorities, *watchdog;
};

#define PFC(member) .offset = offsetof(struct pfc_object, member)

static bool read_pfc(json_t *value, struct pfc_settings *pfc, GError **error)
{
	static const struct json_field fields[] = {
		{"priorities", FIELD_JSON, PFC(priorities)},
		{"alpha", FIELD_REAL, PFC(pfc.alpha), FABRIC_MIN_ALPHA, FABRIC_MAX_ALPHA},
		{"headroom_bytes", FIELD_U64, PFC(pfc.headroom_bytes), 0, FABRIC_MAX_BYTES},
		{"xon_offset_bytes", FIELD_U64, PFC(pfc.xon_offset_bytes), 0, FABRIC_MAX_BYTES},
		{"global_pause", FIELD_BOOL, PFC(pfc.global_pause)},
		{"watchdog", FIELD_JSON, PFC(watchdog)},
		{0},
	};
	bool on = !json_is_false(value);
	struct pfc_object object = {
		.pfc = {.priorities = on ? 1U << 3 : 0,
	                .global_pause = on,
	                .alpha = 0.125,
	                .headroom_bytes = BYTES_BY_SPEED,
	                .xon_offset_bytes = BYTES_BY_SPEED},
	};

	if (!read_feature(value, "fabric.pfc", fields, &object, error))
		return false;
	*pfc = object.pfc;
	return read_priorities(object.priorities, "fabric.pfc.priorities", &pfc->priorities,
	                       error) &&
	       read_watchdog(object.watchdog, pfc, error);
}

struct scheduler_object {
	json_t *strict, *weights;
};

static bool read_scheduler(json_t *value, struct scheduler_settings *scheduler, GError **error)
{
	static const struct json_field fields[] = {
		{"strict", FIELD_JSON, .offset = offsetof(struct scheduler_object, strict)},
		{"weights", FIELD_JSON, .offset = offsetof(struct scheduler_object, weights)},
		{0},
	};
	struct scheduler_object object = {0};

	*scheduler = (struct scheduler_settings){1U << 6 | 1U << 7, {1, 1, 1, 1, 1, 1, 1, 1}};
	if (value && !json_read_fields(value, "fabric.scheduler", fields, &object, error))
		return false;
	for (unsigned i = 0; object.weights && i < PRIORITIES; i++) {
		uint64_t weight;

		if (json_array_size(object.weights) != PRIORITIES ||
		    !json_to_u64(json_array_get(object.weights, i), &weight) || weight < 1 ||
		    weight > MAX_WEIGHT)
			return input_error(error,
			                   "fabric.scheduler.weights: must be a list of %d whole "
			                   "numbers from 1 to %d",
			                   PRIORITIES, MAX_WEIGHT);
		scheduler->weights[i] = (uint8_t)weight;
	}
	return read_priorities(object.strict, "fabric.scheduler.strict", &scheduler->strict, error);
}

static bool read_gateways(json_t *list, GArray *gateways, GError **error)
{
	size_t i;
	json_t *item;

	if (list && !json_is_array(list))
		return json_mismatch(list, "fabric.gateways", "a list of IP addresses", error);
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf("fabric.gateways[%zu]", i);
		struct ip_addr ip;

		if (!json_is_string(item) || !ip_parse(json_string_value(item), &ip))
			return json_mismatch(item, path, "an IP address", error);
		g_array_append_val(gateways, ip);
	}
	return true;
}

struct fault_object {
	struct fault_settings fault;
	double at_ns;
	json_t *link;
};

#define FAULT(member) .offset = offsetof(struct fault_object, member)

static const struct json_field fault_fields[] = {
	{"at_ns", FIELD_REAL, FAULT(at_ns), 0, FABRIC_MAX_TIME_NS},
	{"action", FIELD_CHOICE, FAULT(fault.action), .required = true,
         .choices = fault_action_names},
	{"link", FIELD_JSON, FAULT(link)},
	{"index", FIELD_U32, FAULT(fault.index), 0, UINT16_MAX},
	{"switch", FIELD_TEXT, FAULT(fault.switch_name)},
	{"port", FIELD_TEXT, FAULT(fault.port_name)},
	{"loss", FIELD_REAL, FAULT(fault.loss), 0, 1},
	{"speed_gbps", FIELD_REAL, FAULT(fault.speed_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS},
	{0},
};

static const char *fault_flaw(const struct fault_settings *fault, json_t *object, json_t *link)
{
	if (!!link + !!fault->switch_name + !!fault->port_name != 1)
		return "needs exactly one of link, switch and port";
	if (link && (json_array_size(link) != 2 || !fault->link[0] || !fault->link[1]))
		return "link must be a list of two switch names";
	if (!link && fault->index != NO_INDEX)
		return "index applies only to a link";
	if (!!json_object_get(object, "loss") != (fault->action == FAULT_LOSS))
		return "the key loss and the action \"loss\" go together";
	if (!!json_object_get(object, "speed_gbps") != (fault->action == FAULT_SLOW))
		return "the key speed_gbps and the action \"slow\" go together";
	if (fault->port_name && fault->action == FAULT_SLOW)
		return "a test port cannot be slowed: the config sets its speed";
	return NULL;
}

static bool read_faults(json_t *list, GArray *faults, GError **error)
{
	size_t i;
	json_t *item;

	if (list && !json_is_array(list))
		return json_mismatch(list, "fabric.faults", "a list", error);
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf("fabric.faults[%zu]", i);
		struct fault_object object = {.fault.index = NO_INDEX};

		if (!json_read_fields(item, path, fault_fields, &object, error))
			return false;
		object.fault.at = time_from_ns(object.at_ns);
		object.fault.standing = !json_object_get(item, "at_ns");
		for (unsigned end = 0; end < 2; end++)
			object.fault.link[end] =
				json_string_value(json_array_get(object.link, end));

		const char *flaw = fault_flaw(&object.fault, item, object.link);

		if (flaw)
			return input_error(error, "%s: %s", path, flaw);
		g_array_append_val(faults, object.fault);
	}
	return true;
}

/* The choice of `balance` that follows those of enum balance. */
#define CHOICE_ADAPTIVE (BALANCE_SPRAY + 1)

struct fabric_object {
	struct fabric_settings settings;
	unsigned balance;
	double link_delay_ns, flowlet_gap_ns, convergence_ns;
	json_t *topology, *ecn, *pfc, *scheduler, *dscp_to_priority, *trim, *adaptive, *faults,
		*gateways;
};

#define FABRIC(member) .offset = offsetof(struct fabric_object, member)

static const struct json_field fabric_fields[] = {
	{"topology", FIELD_JSON, FABRIC(topology)},
	{"link_delay_ns", FIELD_REAL, FABRIC(link_delay_ns), 1, MAX_LINK_DELAY_NS},
	{"buffer_bytes", FIELD_U64, FABRIC(settings.buffer_bytes), 1, FABRIC_MAX_BYTES},
	{"queue_alpha", FIELD_REAL, FABRIC(settings.queue_alpha), FABRIC_MIN_ALPHA,
         FABRIC_MAX_ALPHA},
	{"ecn", FIELD_JSON, FABRIC(ecn)},
	{"pfc", FIELD_JSON, FABRIC(pfc)},
	{"scheduler", FIELD_JSON, FABRIC(scheduler)},
	{"dscp_to_priority", FIELD_JSON, FABRIC(dscp_to_priority)},
	{"trim", FIELD_JSON, FABRIC(trim)},
	{"balance", FIELD_CHOICE, FABRIC(balance),
         .choices = (const char *const[]){"ecmp", "flowlet", "spray", "adaptive", NULL}},
	{"adaptive", FIELD_JSON, FABRIC(adaptive)},
	{"hash", FIELD_CHOICE, FABRIC(settings.hash),
         .choices = (const char *const[]){"per_switch", "polarised", NULL}},
	{"flowlet_gap_ns", FIELD_REAL, FABRIC(flowlet_gap_ns), 0, FABRIC_MAX_TIME_NS},
	{"loss", FIELD_REAL, FABRIC(settings.loss), 0, 1},
	{"faults", FIELD_JSON, FABRIC(faults)},
	{"convergence_ns", FIELD_REAL, FABRIC(convergence_ns), 0, FABRIC_MAX_TIME_NS},
	{"gateways", FIELD_JSON, FABRIC(gateways)},
	{0},
};

/* A file that gives every link's delay leaves link_delay_ns nothing to set. */
static bool take_file_delay(json_t *json, struct fabric_settings *settings, GError **error)
{
	const struct topology_file *file = settings->topology.file;
	time_ps shortest = file ? topology_file_shortest_delay(file) : 0;

	if (shortest && json_object_get(json, "link_delay_ns"))
		return input_error(error, "fabric.link_delay_ns: %s gives the delay of every link",
		                   file->path);
	settings->link_delay = shortest ?: settings->link_delay;
	return true;
}

static bool check_cable_keys(json_t *json, const struct fabric_settings *settings, GError **error)
{
	static const char *const keys[] = {"topology", "link_delay_ns", "faults", NULL};
	const char *key;
	json_t *value;

	if (settings->topology.kind != TOPOLOGY_CABLE)
		return true;
	json_object_foreach (json, key, value)
		if (!g_strv_contains(keys, key))
			return input_error(error,
			                   "fabric.%s: is a setting of switches, and the topology "
			                   "\"cable\" has none",
			                   key);
	return true;
}

static bool read_balance(json_t *json, const struct fabric_object *object,
                         struct fabric_settings *settings, GError **error)
{
	if (json_object_get(json, "flowlet_gap_ns") && object->balance != BALANCE_FLOWLET)
		return input_error(error, "fabric.flowlet_gap_ns: needs \"balance\": \"flowlet\"");
	if (object->balance != CHOICE_ADAPTIVE) {
		settings->balance = object->balance;
		return !object->adaptive ||
		       input_error(error, "fabric.adaptive: needs \"balance\": \"adaptive\"");
	}
	if (!adaptive_settings_read(object->adaptive, &settings->adaptive, error))
		return false;
	settings->balance =
		settings->adaptive.per == ADAPTIVE_PER_FLOWLET ? BALANCE_FLOWLET : BALANCE_SPRAY;
	return true;
}

static bool read_parts(json_t *json, const struct fabric_object *object,
                       struct fabric_settings *settings, GError **error)
{
	return read_balance(json, object, settings, error) &&
	       read_ecn(object->ecn, &settings->ecn, error) &&
	       read_pfc(object->pfc, &settings->pfc, error) &&
	       read_scheduler(object->scheduler, &settings->scheduler, error) &&
	       dscp_map_read(object->dscp_to_priority, "fabric.dscp_to_priority",
	                     settings->dscp_to_priority, error) &&
	       trim_settings_read(object->trim, settings->dscp_to_priority, &settings->trim,
	                          error) &&
	       read_faults(object->faults, settings->faults, error) &&
	       read_gateways(object->gateways, settings->gateways, error) &&
	       topology_settings_read(object->topology, &settings->topology, error) &&
	       check_cable_keys(json, settings, error) && take_file_delay(json, settings, error);
}

struct fabric_settings *fabric_settings_read(json_t *json, GError **error)
{
	struct fabric_object object = {
		.settings = {.buffer_bytes = BYTES_BY_SPEED, .queue_alpha = 1},
		.link_delay_ns = 500,
		.flowlet_gap_ns = 16000,
		.convergence_ns = 100000,
	};

	if (json && !json_read_fields(json, "fabric", fabric_fields, &object, error))
		return NULL;

	struct fabric_settings *settings = g_memdup2(&object.settings, sizeof(*settings));

	settings->link_delay = time_from_ns(object.link_delay_ns);
	settings->flowlet_gap = time_from_ns(object.flowlet_gap_ns);
	settings->convergence = time_from_ns(object.convergence_ns);
	settings->ecn.rules = g_array_new(false, false, sizeof(struct ecn_rule));
	settings->faults = g_array_new(false, false, sizeof(struct fault_settings));
	settings->gateways = g_array_new(false, false, sizeof(struct ip_addr));
	if (!read_parts(json, &object, settings, error))
		g_clear_pointer(&settings, fabric_settings_free);
	return settings;
}

void fabric_settings_free(struct fabric_settings *settings)
{
	if (!settings)
		return;
	topology_settings_clear(&settings->topology);
	g_array_unref(settings->ecn.rules);
	g_array_unref(settings->faults);
	g_array_unref(settings->gateways);
	g_free(settings);
}
