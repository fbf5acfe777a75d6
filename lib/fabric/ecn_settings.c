/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/ecn_settings.h"

#include <inttypes.h>

#include "fabric/setting_limits.h"
#include "fabric/topology/graph_link.h"
#include "wire/frame.h"

#define MAX_ECN_RULES 64

const char *const port_peer_names[] = {"test_port", "switch", NULL};

bool ecn_curve_check(const struct ecn_curve *curve, const char *path, GError **error)
{
	if (curve->kmin_bytes != BYTES_BY_SPEED && curve->kmin_bytes > curve->kmax_bytes)
		return input_error(
			error,
			"%s: kmin_bytes must not be more than kmax_bytes, but they are %" PRIu64
			" and %" PRIu64,
			path, curve->kmin_bytes, curve->kmax_bytes);
	return true;
}

#define RULE(member) .offset = offsetof(struct ecn_rule, member)

static const struct json_field rule_keys[] = {
	{"speed_gbps", FIELD_REAL, RULE(speed_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .automatic = "any speed",
         .help = "The rule matches only egress ports whose link has this speed without faults, in "
                 "Gb/s."},
	{"tier", FIELD_U32, RULE(tier), 1, UINT16_MAX, .automatic = "any tier",
         .help = "The rule matches only the ports of switches in this tier. Tiers count upwards "
                 "from 1 at the edge."},
	{"to", FIELD_CHOICE, RULE(to), .choices = port_peer_names,
         .automatic = "ports of both kinds",
         .help = "The rule matches only ports that lead to a test port, or only ports that lead to "
                 "a switch."},
	{"kmin_bytes", FIELD_U64, RULE(curve.kmin_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "`fabric.ecn.kmin_bytes`",
         .help = "The matching ports start to mark frames at this queue depth."},
	{"kmax_bytes", FIELD_U64, RULE(curve.kmax_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "`fabric.ecn.kmax_bytes`",
         .help = "The matching ports mark every frame above this queue depth."},
	{"pmax", FIELD_REAL, RULE(curve.pmax), 0, 1, .automatic = "`fabric.ecn.pmax`",
         .help = "The matching ports mark a frame with this probability at `kmax_bytes`."},
	{0},
};

static bool read_rules(json_t *list, struct ecn_settings *ecn, GError **error)
{
	size_t i;
	json_t *item;

	if (list && (!json_is_array(list) || json_array_size(list) > MAX_ECN_RULES))
		return json_mismatch(list, "fabric.ecn.ports",
		                     "a list of at most " G_STRINGIFY(MAX_ECN_RULES) " objects",
		                     error);
	if (json_array_size(list) && !ecn->priorities)
		return input_error(
			error,
			"fabric.ecn.ports: no priority is marked, so the rules have no effect");
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf("fabric.ecn.ports[%zu]", i);
		struct ecn_rule rule = {.to = PEER_ANY, .curve = ecn->curve};

		if (!json_read_fields(item, path, rule_keys, &rule, error) ||
		    !ecn_curve_check(&rule.curve, path, error))
			return false;
		g_array_append_val(ecn->rules, rule);
	}
	return true;
}

struct ecn_object {
	struct ecn_curve curve;
	uint64_t priorities;
	json_t *ports;
};

#define ECN(member) .offset = offsetof(struct ecn_object, member)

const struct json_field ecn_keys[] = {
	{"kmin_bytes", FIELD_U64, ECN(curve.kmin_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "`800000` at 400 Gb/s, in proportion to the port's speed, and at most "
                      "`kmax_bytes`",
         .help = "A port starts to mark frames when its queue is this deep."},
	{"kmax_bytes", FIELD_U64, ECN(curve.kmax_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "`3200000` at 400 Gb/s, in proportion to the port's speed, and at least "
                      "`kmin_bytes`",
         .help = "A port marks every frame when its queue is deeper than this."},
	{"pmax", FIELD_REAL, ECN(curve.pmax), 0, 1, .initial = "0.2",
         .help = "The probability of a mark rises in a straight line from 0 at `kmin_bytes` to "
                 "this value at `kmax_bytes`."},
	{"priorities", FIELD_SET, ECN(priorities), 0, PRIORITIES - 1,
         .takes = "a list of priorities from 0 to 7", .initial = "[0, 1, 2, 3, 4, 5, 6, 7]",
         .help = "Only the queues of these priorities mark frames."},
	{"ports", FIELD_JSON, ECN(ports), .members = rule_keys,
         .takes = "a list of at most " G_STRINGIFY(MAX_ECN_RULES) " objects",
         .automatic = "no rules",
         .help = "These rules give some switch ports another marking curve. A port follows the "
                 "first rule that it matches, or `fabric.ecn` if it matches none."},
	{0},
};

bool ecn_settings_read(json_t *value, struct ecn_settings *ecn, GError **error)
{
	struct ecn_object object = {
		.curve = {.kmin_bytes = BYTES_BY_SPEED, .kmax_bytes = BYTES_BY_SPEED}};

	if (!json_read_feature(value, "fabric.ecn", ecn_keys, &object, error))
		return false;
	ecn->priorities = json_is_false(value) ? 0 : (uint8_t)object.priorities;
	ecn->curve = object.curve;
	return ecn_curve_check(&ecn->curve, "fabric.ecn", error) &&
	       read_rules(object.ports, ecn, error);
}
