/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/settings.h"

#include "wire/address.h"

#define MAX_WEIGHT 100

struct scheduler_object {
	uint64_t strict;
	json_t *weights;
};

#define SCHEDULER(member) .offset = offsetof(struct scheduler_object, member)

static const struct json_field scheduler_keys[] = {
	{"strict", FIELD_SET, SCHEDULER(strict), 0, PRIORITIES - 1,
         .takes = "a list of priorities from 0 to 7", .initial = "[6, 7]",
         .help = "These priorities are sent before all others, the highest first."},
	{"weights", FIELD_JSON, SCHEDULER(weights),
         .takes = "a list of " G_STRINGIFY(PRIORITIES) " whole numbers from 1 to " G_STRINGIFY(
		 MAX_WEIGHT),
         .automatic = "1 for every priority",
         .help = "The other priorities share the line's bytes in proportion to these weights, "
                 "which begin with that of priority 0."},
	{0},
};

static bool read_scheduler(json_t *value, struct scheduler_settings *scheduler, GError **error)
{
	struct scheduler_object object = {0};

	if (!json_read_optional(value, "fabric.scheduler", scheduler_keys, &object, error))
		return false;
	*scheduler = (struct scheduler_settings){(uint8_t)object.strict, {1, 1, 1, 1, 1, 1, 1, 1}};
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
	return true;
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

const struct json_field fabric_keys[] = {
	{"topology", FIELD_JSON, FABRIC(topology), .kinds = topology_kinds, .takes = "an object",
         .automatic = "one switch",
         .help = "This says which switches there are, and how they are cabled. Its key `kind` "
                 "chooses the kind of topology, which decides the other keys."},
	{"link_delay_ns", FIELD_REAL, FABRIC(link_delay_ns), 1, MAX_LINK_DELAY_NS, .initial = "500",
         .help = "Each link has this one-way delay, which includes the switch's pipeline."},
	{"buffer_bytes", FIELD_U64, FABRIC(settings.buffer_bytes), 1, FABRIC_MAX_BYTES,
         .automatic = "`67108864` (64 MiB) at 400 Gb/s, in proportion to the speed of the switch's "
                      "fastest port, and at least 256 KiB",
         .help = "Each switch has a shared buffer of this size. PFC headroom is extra."},
	{"queue_alpha", FIELD_REAL, FABRIC(settings.queue_alpha), FABRIC_MIN_ALPHA,
         FABRIC_MAX_ALPHA, .initial = "1",
         .help = "A lossy queue may hold at most this multiple of the unused buffer."},
	{"ecn", FIELD_JSON, FABRIC(ecn), .members = ecn_keys, .takes = FEATURE_VALUES,
         .automatic = "`true`",
         .help = "The switches mark ECN-capable frames by the depth of their egress queue."},
	{"pfc", FIELD_JSON, FABRIC(pfc), .members = pfc_keys, .takes = FEATURE_VALUES,
         .automatic = "`true`",
         .help = "The switches keep some priorities lossless by priority flow control (PFC)."},
	{"scheduler", FIELD_JSON, FABRIC(scheduler), .members = scheduler_keys,
         .takes = "an object",
         .help = "This says how the eight priorities of a switch port share its line."},
	{"dscp_to_priority", FIELD_JSON, FABRIC(dscp_to_priority), DSCP_MAP_VALUES,
         .help = "The switches give each IP frame a priority by this map."},
	{"trim", FIELD_JSON, FABRIC(trim), .members = trim_keys, .takes = FEATURE_VALUES,
         .automatic = "`false`",
         .help = "The switches cut a lossy frame short, instead of dropping it, when its queue has "
                 "no room."},
	{"balance", FIELD_CHOICE, FABRIC(balance),
         FIELD_CHOICES("ecmp", "flowlet", "spray", "adaptive"), .initial = "ecmp",
         .help = "This says how a switch chooses among equal next hops. `ecmp` hashes the "
                 "addresses, protocol and ports. `flowlet` chooses at random each time that a flow "
                 "has been silent for `flowlet_gap_ns`. `spray` takes the hops in turn, frame by "
                 "frame, so RC receivers need `--rx-reordering`. `adaptive` chooses by the ports' "
                 "loads."},
	{"adaptive", FIELD_JSON, FABRIC(adaptive), .members = adaptive_keys, .takes = "an object",
         .help = "These settings tune adaptive routing, and need `balance` to be `adaptive`. A key "
                 "that the others leave without effect is refused."},
	{"hash", FIELD_CHOICE, FABRIC(settings.hash), FIELD_CHOICES("per_switch", "polarised"),
         .initial = "per_switch",
         .help = "With `per_switch`, each switch salts its ECMP hash differently. With "
                 "`polarised`, all switches use the same salt, and so make the same choice for a "
                 "flow."},
	{"flowlet_gap_ns", FIELD_REAL, FABRIC(flowlet_gap_ns), 0, FABRIC_MAX_TIME_NS,
         .initial = "16000",
         .help = "When `balance` is `flowlet`, a flow may change paths after it has been silent "
                 "for this long."},
	{"loss", FIELD_REAL, FABRIC(settings.loss), 0, 1, .initial = "0",
         .help = "Each switch drops each frame with this probability, except for ARP, ND and pause "
                 "frames."},
	{"faults", FIELD_JSON, FABRIC(faults), .members = fault_keys, .takes = "a list of objects",
         .automatic = "no faults",
         .help = "Each entry makes links fail or recover. It has an `action` and exactly one "
                 "target, which is a `link`, a `switch` or a `port`."},
	{"convergence_ns", FIELD_REAL, FABRIC(convergence_ns), 0, FABRIC_MAX_TIME_NS,
         .initial = "100000",
         .help = "The routes of all switches change this long after a link goes down or comes up."},
	{"gateways", FIELD_JSON, FABRIC(gateways), .takes = "a list of IP addresses",
         .automatic = "none",
         .help = "The fabric answers ARP and ND for these addresses, as well as for the config's "
                 "gateways."},
	{"fast_forward", FIELD_BOOL, FABRIC(settings.fast_forward), .initial = "false",
         .help = "The run skips the spans in which its flows are steady, as with `--fast-forward`. "
                 "It is then much faster, and its results are close but not exact."},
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
	static const char *const keys[] = {"topology", "link_delay_ns", "faults", "fast_forward",
	                                   NULL};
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
	       ecn_settings_read(object->ecn, &settings->ecn, error) &&
	       pfc_settings_read(object->pfc, &settings->pfc, error) &&
	       read_scheduler(object->scheduler, &settings->scheduler, error) &&
	       dscp_map_read(object->dscp_to_priority, "fabric.dscp_to_priority",
	                     settings->dscp_to_priority, error) &&
	       trim_settings_read(object->trim, settings->dscp_to_priority, &settings->trim,
	                          error) &&
	       fault_settings_read(object->faults, settings->faults, error) &&
	       read_gateways(object->gateways, settings->gateways, error) &&
	       topology_settings_read(object->topology, &settings->topology, error) &&
	       check_cable_keys(json, settings, error) && take_file_delay(json, settings, error);
}

struct fabric_settings *fabric_settings_read(json_t *json, GError **error)
{
	struct fabric_object object = {.settings.buffer_bytes = BYTES_BY_SPEED};

	if (!json_read_optional(json, "fabric", fabric_keys, &object, error))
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
