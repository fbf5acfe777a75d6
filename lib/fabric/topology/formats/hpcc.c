/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The topology of HPCC's ns-3: a line of counts, a line of the switches' ids, and a line for each
 * link. SimAI's has more counts, and lists its NVSwitches before the switches.
 */

#include "fabric/topology/formats/formats.h"

#define MAX_NODES (2 * TOPOLOGY_MAX_HOSTS + TOPOLOGY_MAX_SWITCHES)
#define MAX_FILE_LINKS (1 << 22)
#define LINK_WORDS 5

enum node_kind {
	NODE_HOST,
	NODE_SWITCH,
	NODE_NVSWITCH,
};

struct node {
	enum node_kind kind;
	uint32_t index;      /* of a switch, in the file's list */
	uint32_t interfaces; /* of a switch, so far: ns-3 numbers them in the order of the links */
	uint32_t line;       /* of a host's link; 0 until it has one */
	struct graph_link link; /* of a host */
};

struct reader {
	struct word_lines *lines;
	struct topology_file *file;
	uint32_t node_count, nvswitch_count, switch_count, link_count, gpus_per_server;
	uint32_t header_line;
	struct node *nodes;
	uint32_t nvlinks;
	double nvlink_gbps;
};

struct unit {
	const char *name;
	double factor;
};

/* As ns-3 spells them, to Gb/s and to nanoseconds. */
static const struct unit rate_units[] = {
	{"bps", 1e-9},  {"b/s", 1e-9},  {"kbps", 1e-6}, {"kb/s", 1e-6}, {"Kbps", 1e-6},
	{"Kb/s", 1e-6}, {"Mbps", 1e-3}, {"Mb/s", 1e-3}, {"Gbps", 1},    {"Gb/s", 1},
	{"MBps", 8e-3}, {"MB/s", 8e-3}, {"GBps", 8},    {"GB/s", 8},    {0},
};
static const struct unit delay_units[] = {
	{"ps", 1e-3}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0},
};
static const struct unit no_unit[] = {{"", 1}, {0}};

static bool parse_quantity(const char *word, const struct unit *units, double least, double most,
                           double *value)
{
	char *name;
	double number = g_ascii_strtod(word, &name);

	while (units->name && strcmp(units->name, name) != 0)
		units++;
	*value = number * units->factor;
	return name != word && units->name && *value >= least && *value <= most;
}

static bool read_node_id(const struct reader *reader, unsigned word, uint32_t *id, GError **error)
{
	if (!word_to_number(reader->lines, word, "a node's id", 0, UINT32_MAX, id, error))
		return false;
	return *id < reader->node_count ||
	       line_error(reader->lines, error,
	                  "there is no node %u: line %u counts %u nodes, from 0 to %u", *id,
	                  reader->header_line, reader->node_count, reader->node_count - 1);
}

static bool read_switches(const struct reader *reader, GError **error)
{
	struct word_lines *lines = reader->lines;
	uint32_t count = reader->nvswitch_count + reader->switch_count, id = 0;

	word_lines_next(lines);
	if (lines->words->len != count)
		return line_error(lines, error,
		                  "the number of switches listed here is %u, but line %u counts %u",
		                  lines->words->len, reader->header_line, count);
	for (uint32_t i = 0; i < count; i++) {
		if (!read_node_id(reader, i, &id, error))
			return false;
		if (reader->nodes[id].kind != NODE_HOST)
			return line_error(lines, error, "switch %u is listed twice", id);
		reader->nodes[id].kind = i < reader->nvswitch_count ? NODE_NVSWITCH : NODE_SWITCH;
	}
	for (id = 0; id < reader->node_count; id++) {
		reader->nodes[id].index = reader->file->switches->len;
		if (reader->nodes[id].kind == NODE_SWITCH &&
		    !file_add_switch(reader->file, g_strdup_printf("switch%u", id), error))
			return false;
	}
	return true;
}

static bool read_properties(const struct word_lines *lines, struct graph_link *link, GError **error)
{
	double delay_ns = 0;

	if (!parse_quantity(word_at(lines, 2), rate_units, MIN_LINK_GBPS, MAX_LINK_GBPS,
	                    &link->speed_gbps))
		return word_mismatch(lines, 2, error, "the rate must be from 1Mbps to %gGbps",
		                     MAX_LINK_GBPS);
	if (!parse_quantity(word_at(lines, 3), delay_units, 0.9995, MAX_LINK_DELAY_NS, &delay_ns))
		return word_mismatch(lines, 3, error, "the delay must be from 1ns to 1s");
	link->delay = time_from_ns(delay_ns);
	return parse_quantity(word_at(lines, 4), no_unit, 0, 1, &link->loss) ||
	       word_mismatch(lines, 4, error, "the error rate must be from 0 to 1");
}

static bool attach_host(const struct reader *reader, const uint32_t ids[2],
                        const struct graph_link *link, GError **error)
{
	struct node *host = &reader->nodes[ids[0]];

	if (reader->nodes[ids[1]].kind == NODE_HOST)
		return line_error(reader->lines, error,
		                  "the link joins two hosts, %u and %u; a test port must be cabled "
		                  "to a switch",
		                  ids[0], ids[1]);
	if (host->line)
		return line_error(
			reader->lines, error,
			"host %u already has a link, on line %u; a host is one test port, so "
			"dual-homed hosts cannot be modelled",
			ids[0], host->line);
	host->line = reader->lines->number;
	host->link = *link;
	return true;
}

static bool add_link(struct reader *reader, const uint32_t ids[2], struct graph_link *link,
                     GError **error)
{
	struct node *ends[] = {&reader->nodes[ids[0]], &reader->nodes[ids[1]]};

	if (ends[0]->kind == NODE_NVSWITCH || ends[1]->kind == NODE_NVSWITCH) {
		reader->nvlinks++;
		reader->nvlink_gbps = link->speed_gbps;
		return true;
	}
	for (unsigned end = 0; end < 2; end++) {
		link->end[end] = ends[end]->index;
		link->number[end] = ends[end]->kind == NODE_SWITCH ? ++ends[end]->interfaces : 0;
	}
	return ends[0]->kind == NODE_HOST ? attach_host(reader, ids, link, error)
	                                  : file_add_link(reader->file, link, error);
}

static bool read_link(struct reader *reader, uint32_t index, GError **error)
{
	struct word_lines *lines = reader->lines;
	struct graph_link link = {0};
	uint32_t ids[2] = {0};

	if (!word_lines_next(lines) || !g_ascii_isdigit(*word_at(lines, 0)))
		return line_error(lines, error, "the links end after %u, but line %u counts %u",
		                  index, reader->header_line, reader->link_count);
	if (lines->words->len != LINK_WORDS)
		return line_error(
			lines, error,
			"a link needs 5 words, not %u: two nodes, a rate, a delay and an error "
			"rate, as in \"0 1 100Gbps 0.001ms 0\"",
			lines->words->len);
	if (!read_node_id(reader, 0, &ids[0], error) || !read_node_id(reader, 1, &ids[1], error) ||
	    !read_properties(lines, &link, error))
		return false;
	if (ids[0] == ids[1])
		return line_error(lines, error, "the link joins node %u to itself", ids[0]);

	bool host_is_second =
		reader->nodes[ids[1]].kind == NODE_HOST && reader->nodes[ids[0]].kind != NODE_HOST;

	return add_link(reader, (uint32_t[]){ids[host_is_second], ids[!host_is_second]}, &link,
	                error);
}

static bool add_hosts(const struct reader *reader, GError **error)
{
	for (uint32_t id = 0; id < reader->node_count; id++) {
		const struct node *node = &reader->nodes[id];

		if (node->kind != NODE_HOST)
			continue;
		if (!node->line)
			return input_error(error,
			                   "line %u: this line counts %u nodes and %u links, but "
			                   "none of those links joins node %u to a switch",
			                   reader->header_line, reader->node_count,
			                   reader->link_count, id);
		if (!file_add_host(reader->file,
		                   (struct file_host){id, g_strdup_printf("%u", id), node->link},
		                   error))
			return false;
	}
	return true;
}

/* HPCC's own sample has spare links after those that it counts, and then prose. */
static void warn_of_the_rest(const struct reader *reader)
{
	struct word_lines *lines = reader->lines;

	if (word_lines_next(lines) && g_ascii_isdigit(*word_at(lines, 0)))
		file_warn(reader->file,
		          "line %u: this link and any after it are left out, as line %u counts "
		          "only %u",
		          lines->number, reader->header_line, reader->link_count);
	if (reader->nvlinks)
		file_warn(reader->file,
		          "the NVLinks (%u in all) are left out of the fabric. A server's GPUs use "
		          "the workload's interconnect, if it has one; to match the file, give "
		          "--xpus-per-host %u --interconnect %g",
		          reader->nvlinks, reader->gpus_per_server, reader->nvlink_gbps);
}

/* `switches` and `links` are the places of those counts in the first line. */
static bool read_file(struct reader *reader, unsigned switches, unsigned links, GError **error)
{
	struct word_lines *lines = reader->lines;

	if (!word_to_number(lines, 0, "the count of nodes", 2, MAX_NODES, &reader->node_count,
	                    error) ||
	    !word_to_number(lines, switches, "the count of switches", 1, TOPOLOGY_MAX_SWITCHES,
	                    &reader->switch_count, error) ||
	    !word_to_number(lines, links, "the count of links", 1, MAX_FILE_LINKS,
	                    &reader->link_count, error))
		return false;

	g_autofree struct node *nodes = g_new0(struct node, reader->node_count);

	reader->nodes = nodes;
	reader->header_line = lines->number;
	if (!read_switches(reader, error))
		return false;
	for (uint32_t i = 0; i < reader->link_count; i++)
		if (!read_link(reader, i, error))
			return false;
	warn_of_the_rest(reader);
	return add_hosts(reader, error);
}

/* PowerTCP's fork has a count of ToR switches before that of links. It is not needed. */
bool read_hpcc_topology(struct word_lines *lines, struct topology_file *file, GError **error)
{
	struct reader reader = {lines, .file = file};
	unsigned words = lines->words->len;

	if (words != 3 && words != 4)
		return line_error(lines, error,
		                  "HPCC's topology must begin with 3 words, not %u: the counts of "
		                  "nodes, switches and links",
		                  words);
	return read_file(&reader, 1, words - 1, error);
}

bool read_simai_topology(struct word_lines *lines, struct topology_file *file, GError **error)
{
	struct reader reader = {lines, .file = file};

	if (lines->words->len != SIMAI_HEADER_WORDS)
		return line_error(
			lines, error,
			"SimAI's topology must begin with 6 words, not %u: the counts of nodes, "
			"GPUs "
			"in a server, NVSwitches, switches and links, and the type of GPU",
			lines->words->len);
	return word_to_number(lines, 1, "the count of GPUs in a server", 1, TOPOLOGY_MAX_HOSTS,
	                      &reader.gpus_per_server, error) &&
	       word_to_number(lines, 2, "the count of NVSwitches", 0, MAX_NODES,
	                      &reader.nvswitch_count, error) &&
	       read_file(&reader, 3, 4, error);
}
