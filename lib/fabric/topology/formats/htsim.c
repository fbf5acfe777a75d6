/* SPDX-License-Identifier: BSD-3-Clause */
/* htsim's .topo: a Clos network of two or three tiers, by the radixes of its switches. */

#include "fabric/topology/formats/formats.h"

#define MAX_TIERS 3

enum key {
	/* Of the whole file. */
	KEY_NODES,
	KEY_TIERS,
	KEY_PODSIZE,
	KEY_TIER,
	/* Of a tier, and the links below it. */
	KEY_SPEED,
	KEY_LATENCY,
	KEY_RADIX_DOWN,
	KEY_RADIX_UP,
	KEY_SWITCH_LATENCY,
	KEY_OVERSUBSCRIBED,
	KEY_BUNDLE,
	KEY_QUEUE_DOWN,
	KEY_QUEUE_UP,
	KEY_COUNT,
};

static const struct {
	const char *name;
	uint32_t least, most;
} keys[KEY_COUNT] = {
	[KEY_NODES] = {"Nodes", 1, TOPOLOGY_MAX_HOSTS},
	[KEY_TIERS] = {"Tiers", 2, MAX_TIERS},
	[KEY_PODSIZE] = {"Podsize", 1, TOPOLOGY_MAX_HOSTS},
	[KEY_TIER] = {"Tier", 0, MAX_TIERS - 1},
	[KEY_SPEED] = {"Downlink_speed_Gbps", 1, (uint32_t)MAX_LINK_GBPS},
	[KEY_LATENCY] = {"Downlink_Latency_ns", 1, (uint32_t)MAX_LINK_DELAY_NS / 2},
	[KEY_RADIX_DOWN] = {"Radix_Down", 1, TOPOLOGY_MAX_PORTS},
	[KEY_RADIX_UP] = {"Radix_Up", 1, TOPOLOGY_MAX_PORTS},
	[KEY_SWITCH_LATENCY] = {"Switch_Latency_ns", 0, (uint32_t)MAX_LINK_DELAY_NS / 2},
	[KEY_OVERSUBSCRIBED] = {"Oversubscribed", 1, TOPOLOGY_MAX_PORTS},
	[KEY_BUNDLE] = {"Bundle", 1, TOPOLOGY_MAX_PORTS},
	[KEY_QUEUE_DOWN] = {"Queue_Down", 0, UINT32_MAX},
	[KEY_QUEUE_UP] = {"Queue_Up", 0, UINT32_MAX},
};

/* The file's head, or a tier. A key that is absent has no line. */
struct section {
	uint32_t value[KEY_COUNT], line[KEY_COUNT];
};

struct clos {
	struct section head, tiers[MAX_TIERS];
	uint32_t tier_count;
	uint32_t per_pod[2];       /* switches of tiers 0 and 1 */
	uint32_t first[MAX_TIERS]; /* each tier's first switch */
};

static bool refuse_key(const struct word_lines *lines, GError **error)
{
	const char *names[KEY_COUNT + 1] = {0};
	g_autofree char *place = g_strdup_printf("line %u", lines->number);
	g_autofree char *word = excerpt(word_at(lines, 0), MAX_WORD_CHARS);

	for (enum key key = 0; key < KEY_COUNT; key++)
		names[key] = keys[key].name;
	return json_unknown(place, "key", word, names, error);
}

static bool read_line(const struct word_lines *lines, struct clos *clos, struct section **section,
                      GError **error)
{
	enum key key = 0;
	uint32_t value = 0;

	while (key < KEY_COUNT && g_ascii_strcasecmp(word_at(lines, 0), keys[key].name) != 0)
		key++;
	if (key == KEY_COUNT)
		return refuse_key(lines, error);

	const char *name = keys[key].name;

	if (lines->words->len != 2)
		return line_error(lines, error, "%s takes one number", name);
	if (!word_to_number(lines, 1, name, keys[key].least, keys[key].most, &value, error))
		return false;
	if (key == KEY_TIER)
		*section = &clos->tiers[value];
	if ((key < KEY_TIER) != (*section == &clos->head))
		return line_error(lines, error, "%s belongs %s", name,
		                  key < KEY_TIER ? "before the first Tier" : "after a Tier");
	if ((*section)->line[key])
		return line_error(lines, error, "%s was given on line %u already", name,
		                  (*section)->line[key]);
	(*section)->value[key] = value;
	(*section)->line[key] = lines->number;
	return true;
}

static bool check_tier(const struct clos *clos, uint32_t index, GError **error)
{
	const struct section *tier = &clos->tiers[index];
	bool is_top = index + 1 == clos->tier_count;

	if ((index < clos->tier_count) != (tier->line[KEY_TIER] > 0))
		return input_error(error, "line %u: Tiers is %u, but there is %s Tier %u",
		                   clos->head.line[KEY_TIERS], clos->tier_count,
		                   tier->line[KEY_TIER] ? "a" : "no", index);
	if (!tier->line[KEY_TIER])
		return true;
	for (enum key key = KEY_SPEED; key <= (is_top ? KEY_RADIX_DOWN : KEY_RADIX_UP); key++)
		if (!tier->line[key])
			return input_error(error, "line %u: Tier %u lacks %s", tier->line[KEY_TIER],
			                   index, keys[key].name);
	return true;
}

static bool read_sections(struct word_lines *lines, struct clos *clos, GError **error)
{
	struct section *section = &clos->head;

	for (uint32_t i = 0; i < MAX_TIERS; i++)
		clos->tiers[i].value[KEY_OVERSUBSCRIBED] = clos->tiers[i].value[KEY_BUNDLE] = 1;
	do {
		if (!read_line(lines, clos, &section, error))
			return false;
	} while (word_lines_next(lines));
	for (enum key key = 0; key < KEY_TIER; key++)
		if (!clos->head.line[key])
			return input_error(error, "the file lacks %s", keys[key].name);
	clos->tier_count = clos->head.value[KEY_TIERS];
	for (uint32_t i = 0; i < MAX_TIERS; i++)
		if (!check_tier(clos, i, error))
			return false;
	return true;
}

static bool require(const struct section *section, enum key key, double due, const char *reason,
                    GError **error)
{
	return section->value[key] == due ||
	       input_error(error, "line %u: %s is %u, but %s make it %g",
	                   section->line[key] ?: section->line[KEY_TIER], keys[key].name,
	                   section->value[key], reason, due);
}

static bool require_multiple(const struct section *section, enum key key, uint32_t divisor,
                             const char *of, GError **error)
{
	return section->value[key] % divisor == 0 ||
	       input_error(error, "line %u: %s is %u, which is not a multiple of %s, %u",
	                   section->line[key], keys[key].name, section->value[key], of, divisor);
}

/* A switch joins each switch above it in its pod or plane, with a bundle of links. */
static bool check_uplinks(const struct clos *clos, uint32_t index, uint32_t below, GError **error)
{
	const struct section *tier = &clos->tiers[index], *upper = tier + 1;
	double down_gbps = (double)tier->value[KEY_RADIX_DOWN] * tier->value[KEY_SPEED];
	double uplink_gbps = (double)upper->value[KEY_SPEED] * tier->value[KEY_OVERSUBSCRIBED];

	return require(tier, KEY_RADIX_UP, down_gbps / uplink_gbps,
	               "Radix_Down, the speeds and Oversubscribed", error) &&
	       require_multiple(tier, KEY_RADIX_UP, upper->value[KEY_BUNDLE],
	                        "the next tier's Bundle", error) &&
	       require(upper, KEY_RADIX_DOWN, (double)below * upper->value[KEY_BUNDLE],
	               index ? "the pods and Bundle" : "the ToR switches of a pod and Bundle",
	               error);
}

static bool check_shape(struct clos *clos, GError **error)
{
	const struct section *head = &clos->head, *tiers = clos->tiers;
	uint32_t hosts = head->value[KEY_NODES], pod_hosts = head->value[KEY_PODSIZE];

	clos->per_pod[0] = pod_hosts / tiers[0].value[KEY_RADIX_DOWN];
	clos->per_pod[1] = tiers[0].value[KEY_RADIX_UP] / tiers[1].value[KEY_BUNDLE];
	return require(&tiers[0], KEY_BUNDLE, 1, "hosts with one link", error) &&
	       require_multiple(head, KEY_NODES, pod_hosts, "Podsize", error) &&
	       require_multiple(head, KEY_PODSIZE, tiers[0].value[KEY_RADIX_DOWN],
	                        "Tier 0's Radix_Down", error) &&
	       check_uplinks(clos, 0, clos->per_pod[0], error) &&
	       (clos->tier_count == 2 ? require(head, KEY_PODSIZE, hosts, "two tiers", error)
	                              : check_uplinks(clos, 1, hosts / pod_hosts, error));
}

static void warn_of_unused_keys(const struct clos *clos, struct topology_file *file)
{
	const struct section *top = &clos->tiers[clos->tier_count - 1];
	enum key uplink_key = top->line[KEY_RADIX_UP] ? KEY_RADIX_UP : KEY_OVERSUBSCRIBED;
	uint32_t queue_line = 0;

	for (const struct section *tier = clos->tiers; tier <= top && !queue_line; tier++)
		queue_line = tier->line[KEY_QUEUE_DOWN] ?: tier->line[KEY_QUEUE_UP];
	if (queue_line)
		file_warn(file,
		          "line %u: Queue_Down and Queue_Up are left out; a switch's ports share "
		          "fabric.buffer_bytes",
		          queue_line);
	if (top->line[KEY_RADIX_UP] || top->value[KEY_OVERSUBSCRIBED] != 1)
		file_warn(file, "line %u: %s has no effect, as the top tier has no uplinks",
		          top->line[uplink_key], keys[uplink_key].name);
}

/*
 * A link below a tier. The built-in switch takes no time of its own, so each of a switch's links
 * takes half of its latency: a frame that crosses the switch takes two of them.
 */
static struct graph_link downlink(const struct clos *clos, uint32_t index, uint32_t lower,
                                  uint32_t upper)
{
	const struct section *tier = &clos->tiers[index];
	double switches_ns =
		tier->value[KEY_SWITCH_LATENCY] + (index ? tier[-1].value[KEY_SWITCH_LATENCY] : 0);

	return (struct graph_link){
		.end = {lower, clos->first[index] + upper},
		.speed_gbps = tier->value[KEY_SPEED],
		.delay = time_from_ns(tier->value[KEY_LATENCY] + switches_ns / 2),
	};
}

/* With n aggregation switches in a pod, htsim joins the i-th to core switches i, i + n, ... */
static bool add_uplinks(const struct clos *clos, uint32_t tier, uint32_t index,
                        struct topology_file *file, GError **error)
{
	uint32_t bundle = clos->tiers[tier + 1].value[KEY_BUNDLE], width = clos->per_pod[1];

	for (uint32_t port = 0; port < clos->tiers[tier].value[KEY_RADIX_UP]; port++) {
		uint32_t upper = tier ? index % width + port / bundle * width
		                      : index / clos->per_pod[0] * width + port / bundle;
		struct graph_link link = downlink(clos, tier + 1, clos->first[tier] + index, upper);

		if (!file_add_link(file, &link, error))
			return false;
	}
	return true;
}

static bool add_switches(struct clos *clos, struct topology_file *file, GError **error)
{
	static const char *const names[MAX_TIERS] = {"tor", "agg", "core"};
	uint64_t pods = clos->head.value[KEY_NODES] / clos->head.value[KEY_PODSIZE];
	uint64_t planes = clos->per_pod[1];
	uint64_t counts[MAX_TIERS] = {
		pods * clos->per_pod[0],
		pods * planes,
		planes * clos->tiers[1].value[KEY_RADIX_UP] / clos->tiers[2].value[KEY_BUNDLE],
	};

	for (uint32_t tier = 0; tier < MIN(clos->tier_count, MAX_TIERS); tier++) {
		clos->first[tier] = file->switches->len;
		for (uint32_t i = 0; i < counts[tier]; i++)
			if (!file_add_switch(file, g_strdup_printf("%s%u", names[tier], i), error))
				return false;
		for (uint32_t i = 0; tier && i < counts[tier - 1]; i++)
			if (!add_uplinks(clos, tier - 1, i, file, error))
				return false;
	}
	return true;
}

bool read_htsim_topology(struct word_lines *lines, struct topology_file *file, GError **error)
{
	struct clos clos = {0};

	if (!read_sections(lines, &clos, error) || !check_shape(&clos, error) ||
	    !add_switches(&clos, file, error))
		return false;
	warn_of_unused_keys(&clos, file);
	for (uint32_t id = 0; id < clos.head.value[KEY_NODES]; id++) {
		uint32_t tor = id / clos.tiers[0].value[KEY_RADIX_DOWN];
		struct file_host host = {id, g_strdup_printf("%u", id), downlink(&clos, 0, 0, tor)};

		if (!file_add_host(file, host, error))
			return false;
	}
	return true;
}
