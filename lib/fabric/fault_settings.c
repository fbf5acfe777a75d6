/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/fault_settings.h"

#include "base/index.h"
#include "fabric/setting_limits.h"
#include "fabric/topology/graph_link.h"

const char *const fault_action_names[] = {"down", "up", "loss", "slow", NULL};

struct fault_object {
	struct fault_settings fault;
	double at_ns;
	json_t *link;
};

#define FAULT(member) .offset = offsetof(struct fault_object, member)

const struct json_field fault_keys[] = {
	{"at_ns", FIELD_REAL, FAULT(at_ns), 0, FABRIC_MAX_TIME_NS,
         .automatic =
                 "a fault that is there from the very beginning, which the routes already avoid",
         .help = "The fault happens this long after the start of traffic."},
	{"action", FIELD_CHOICE, FAULT(fault.action), .required = true,
         .choices = fault_action_names,
         .help = "This says what happens to the target's links, in both directions. `down` loses "
                 "every frame, `loss` loses frames at random, and `slow` lowers the speed. `up` "
                 "undoes `down` on the same target, and any `loss` or `slow`."},
	{"link", FIELD_JSON, FAULT(link), .takes = "a list of two switch names",
         .help = "The fault affects the links between these two switches."},
	{"index", FIELD_U32, FAULT(fault.index), 0, UINT16_MAX,
         .automatic = "all the links between the two switches",
         .help = "With `link`, the fault affects only this one of the parallel links, counted from "
                 "0."},
	{"switch", FIELD_TEXT, FAULT(fault.switch_name),
         .help = "The fault affects every link of the switch that has this name."},
	{"port", FIELD_TEXT, FAULT(fault.port_name),
         .help = "The fault affects the link of the test port that has this name in the config. "
                 "The NIC is not told, and goes on sending."},
	{"loss", FIELD_REAL, FAULT(fault.loss), 0, 1,
         .help = "The action `loss` needs this key. The link loses each frame with this "
                 "probability, except for ARP, ND and pause frames."},
	{"speed_gbps", FIELD_REAL, FAULT(fault.speed_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .help = "The action `slow` needs this key. The link runs at this speed, which may not "
                 "exceed its own. Test ports keep their speed."},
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

bool fault_settings_read(json_t *list, GArray *faults, GError **error)
{
	size_t i;
	json_t *item;

	if (list && !json_is_array(list))
		return json_mismatch(list, "fabric.faults", "a list", error);
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf("fabric.faults[%zu]", i);
		struct fault_object object = {.fault.index = NO_INDEX};

		if (!json_read_fields(item, path, fault_keys, &object, error))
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
