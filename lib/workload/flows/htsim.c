/* SPDX-License-Identifier: BSD-3-Clause */
/* A connection matrix of htsim: counts, and then a line for each flow and for each trigger. */

#include "workload/flows/readers.h"
#include "workload/flows/triggers.h"
#include "workload/input.h"

#define ARROW "->"
#define UNLIKELY_LAST_START (100 * PS_PER_NS)

enum count_kind {
	COUNT_NODES,
	COUNT_CONNECTIONS,
	COUNT_TRIGGERS,
	COUNT_FAILURES,
	COUNT_KINDS,
};

static const char *const count_names[COUNT_KINDS] = {"Nodes", "Connections", "Triggers",
                                                     "Failures"};

struct reader {
	struct word_lines lines;
	struct flow_file *file;
	time_ps start_unit, last_start;
	struct {
		uint32_t value, line;
	} counts[COUNT_KINDS];
	uint32_t declared_triggers, first_prio_line;
	GHashTable *trigger_by_id; /* its index */
	GHashTable *flow_by_id;    /* the first flow with `msg`; its index */
};

/* A flow's line, as far as it has been read. */
struct connection_line {
	struct listed_flow flow;
	struct flow_triggers triggers;
};

static bool word_is(const struct reader *reader, unsigned index, const char *word)
{
	return !g_ascii_strcasecmp(word_at(&reader->lines, index), word);
}

static bool has_value(const struct reader *reader, unsigned index, GError **error)
{
	return index + 1 < reader->lines.words->len ||
	       word_mismatch(&reader->lines, index, error, "the line must end with a number");
}

static bool read_count(struct reader *reader, enum count_kind kind, GError **error)
{
	if (reader->counts[kind].line)
		return line_error(&reader->lines, error, "%s was given on line %u already",
		                  count_names[kind], reader->counts[kind].line);
	if (reader->lines.words->len != 2)
		return line_error(&reader->lines, error, "%s must be followed by one number",
		                  count_names[kind]);
	reader->counts[kind].line = reader->lines.number;
	return word_to_number(&reader->lines, 1, count_names[kind], kind <= COUNT_CONNECTIONS,
	                      FLOW_LIST_MAX_FLOWS, &reader->counts[kind].value, error);
}

/* Flows name their triggers before these are declared. Until then, a trigger's line is 0. */
static bool read_trigger_id(struct reader *reader, unsigned word, uint32_t *index, GError **error)
{
	GArray *triggers = reader->file->triggers;
	struct trigger trigger = {0};
	void *known;

	if (!word_to_number(&reader->lines, word, "a trigger's id", 1, UINT32_MAX, &trigger.id,
	                    error))
		return false;
	if (g_hash_table_lookup_extended(reader->trigger_by_id, GUINT_TO_POINTER(trigger.id), NULL,
	                                 &known)) {
		*index = GPOINTER_TO_UINT(known);
		return true;
	}
	*index = triggers->len;
	g_array_append_val(triggers, trigger);
	g_hash_table_insert(reader->trigger_by_id, GUINT_TO_POINTER(trigger.id),
	                    GUINT_TO_POINTER(*index));
	return true;
}

static bool read_start(struct reader *reader, unsigned word, time_ps *start, GError **error)
{
	double unit = (double)(reader->start_unit ?: 1), value;

	if (!word_to_real(&reader->lines, word, "start", (double)FLOW_FILE_MAX_START / unit, &value,
	                  error))
		return false;
	*start = (time_ps)(value * unit + 0.5);
	reader->last_start = time_max(reader->last_start, *start);
	return true;
}

/* The word at `index` is a key, and the next its value. */
static bool read_pair(struct reader *reader, unsigned index, struct connection_line *line,
                      GError **error)
{
	const struct word_lines *lines = &reader->lines;
	unsigned value = index + 1;

	if (word_is(reader, index, "id"))
		return word_to_number(lines, value, "id", 1, UINT32_MAX, &line->flow.id, error);
	if (word_is(reader, index, "size"))
		return word_to_flow_bytes(lines, value, &line->flow.bytes, error);
	if (word_is(reader, index, "start"))
		return read_start(reader, value, &line->flow.start, error);
	if (word_is(reader, index, "trigger"))
		return read_trigger_id(reader, value, &line->triggers.start, error);
	if (word_is(reader, index, "send_done_trigger"))
		return read_trigger_id(reader, value, &line->triggers.done[FLOW_SENDER], error);
	if (word_is(reader, index, "recv_done_trigger"))
		return read_trigger_id(reader, value, &line->triggers.done[FLOW_RECEIVER], error);
	if (!word_is(reader, index, "prio"))
		return word_mismatch(lines, index, error,
		                     "a flow takes id, size, start, trigger, send_done_trigger, "
		                     "recv_done_trigger, prio and msg");
	reader->first_prio_line = reader->first_prio_line ?: lines->number;
	return word_to_number(lines, value, "prio", 0, UINT32_MAX, &(uint32_t){0}, error);
}

static bool read_ends(const struct reader *reader, uint32_t nodes[2], GError **error)
{
	g_auto(GStrv) ends = g_strsplit(word_at(&reader->lines, 0), ARROW, 2);
	uint32_t count = reader->counts[COUNT_NODES].value;

	for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++) {
		guint64 node;

		if (!g_ascii_string_to_unsigned(ends[end], 10, 0, UINT32_MAX, &node, NULL))
			return word_mismatch(
				&reader->lines, 0, error,
				"a flow must begin with two nodes and no space, as in 0->1");
		nodes[end] = (uint32_t)node;
		if (node >= count)
			return line_error(
				&reader->lines, error,
				"there is no node %u: line %u counts %u nodes, from 0 to %u",
				nodes[end], reader->counts[COUNT_NODES].line, count, count - 1);
	}
	return true;
}

/* The messages of one id are flows on one QP. */
static bool join_connection(struct reader *reader, struct listed_flow *flow, GError **error)
{
	void *key = GUINT_TO_POINTER(flow->id), *index;

	if (!flow->id)
		return line_error(&reader->lines, error, "a flow with msg needs an id");
	if (!g_hash_table_lookup_extended(reader->flow_by_id, key, NULL, &index))
		return g_hash_table_insert(reader->flow_by_id, key,
		                           GUINT_TO_POINTER(flow->connection));
	flow->connection = GPOINTER_TO_UINT(index);

	const struct listed_flow *first =
		&g_array_index(reader->file->flows, struct listed_flow, flow->connection);

	return !memcmp(first->rank, flow->rank, sizeof(flow->rank)) ||
	       line_error(&reader->lines, error,
	                  "flows with msg that share id %u must join the same nodes, but line %u "
	                  "has other nodes",
	                  flow->id, first->line);
}

static bool read_pairs(struct reader *reader, struct connection_line *line, GError **error)
{
	const struct word_lines *lines = &reader->lines;

	for (unsigned i = 1; i < lines->words->len; i++) {
		if (word_is(reader, i, "msg")) {
			line->flow.shares_qps = true;
			i += i + 1 < lines->words->len && g_ascii_isdigit(*word_at(lines, i + 1));
		} else if (!has_value(reader, i, error) || !read_pair(reader, i++, line, error)) {
			return false;
		}
	}
	if (!line->flow.bytes)
		return line_error(lines, error, "the flow has no size");
	return (line->flow.start == TIME_NEVER) != (line->triggers.start == NO_INDEX) ||
	       line_error(lines, error, "a flow needs either a start or a trigger, and not both");
}

/* So that the counts bound what the file can make this hold. */
static bool has_room(const struct reader *reader, enum count_kind kind, uint32_t held,
                     GError **error)
{
	if (!reader->counts[kind].line)
		return line_error(&reader->lines, error,
		                  "a line such as \"%s 16\" must come before this one",
		                  count_names[kind]);
	return held < reader->counts[kind].value ||
	       line_error(&reader->lines, error, "this line is one more than \"%s %u\" on line %u",
	                  count_names[kind], reader->counts[kind].value, reader->counts[kind].line);
}

static bool read_flow(struct reader *reader, GError **error)
{
	struct flow_file *file = reader->file;
	struct connection_line line = {
		{TIME_NEVER, .connection = file->flows->len, .tag = TAG_BACKGROUND,
	         .priority = USUAL_PRIORITY},
		{NO_INDEX, {NO_INDEX, NO_INDEX}},
	};

	if (!has_room(reader, COUNT_NODES, 0, error) ||
	    !has_room(reader, COUNT_CONNECTIONS, file->flows->len, error) ||
	    !read_ends(reader, line.flow.rank, error) || !read_pairs(reader, &line, error) ||
	    (line.flow.shares_qps && !join_connection(reader, &line.flow, error)))
		return false;
	g_array_append_val(file->triggers_of_flow, line.triggers);
	return flow_file_add(file, &reader->lines, line.flow, error);
}

static bool read_trigger(struct reader *reader, GError **error)
{
	const struct word_lines *lines = &reader->lines;
	unsigned words = lines->words->len;
	bool is_barrier =
		words == 6 && word_is(reader, 3, "barrier") && word_is(reader, 4, "count");
	bool is_multishot = words == 4 && word_is(reader, 3, "multishot");
	uint32_t index, fires_at = is_multishot ? MULTISHOT : 1;

	if (!(is_barrier || is_multishot || (words == 4 && word_is(reader, 3, "oneshot"))) ||
	    !word_is(reader, 1, "id"))
		return line_error(
			lines, error,
			"a trigger is \"trigger id N\" and then \"oneshot\", \"multishot\" or "
			"\"barrier count N\"");
	if (!has_room(reader, COUNT_TRIGGERS, reader->declared_triggers++, error) ||
	    !read_trigger_id(reader, 2, &index, error) ||
	    (is_barrier && !word_to_number(lines, 5, "count", 1, UINT32_MAX, &fires_at, error)))
		return false;

	struct trigger *trigger = &g_array_index(reader->file->triggers, struct trigger, index);

	if (trigger->line)
		return line_error(lines, error, "trigger %u was declared on line %u already",
		                  trigger->id, trigger->line);
	trigger->line = lines->number;
	trigger->fires_at = fires_at;
	return true;
}

static bool read_line(void *context, GError **error)
{
	struct reader *reader = context;

	if (strstr(word_at(&reader->lines, 0), ARROW))
		return read_flow(reader, error);
	if (word_is(reader, 0, "trigger"))
		return read_trigger(reader, error);
	if (word_is(reader, 0, "failure"))
		return line_error(
			&reader->lines, error,
			"htsim's failures are not read; list the link under fabric.faults in "
			"the testbed, and take this line out");
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++)
		if (word_is(reader, 0, count_names[kind]))
			return read_count(reader, kind, error);
	return word_mismatch(&reader->lines, 0, error,
	                     "a line must begin with Nodes, Connections, Triggers, trigger, or two "
	                     "nodes as in 0->1");
}

static bool check_counts(const struct reader *reader, GError **error)
{
	const uint32_t held[COUNT_KINDS] = {[COUNT_CONNECTIONS] = reader->file->flows->len,
	                                    [COUNT_TRIGGERS] = reader->declared_triggers};

	for (enum count_kind kind = COUNT_CONNECTIONS; kind < COUNT_KINDS; kind++)
		if (held[kind] != reader->counts[kind].value)
			return input_error(
				error,
				"line %u: this line says \"%s %u\", but the file has only %u",
				reader->counts[kind].line, count_names[kind],
				reader->counts[kind].value, held[kind]);
	return reader->file->flows->len || input_error(error, "the file has no flows");
}

static void add_warnings(const struct reader *reader)
{
	GPtrArray *warnings = reader->file->warnings;

	if (reader->first_prio_line)
		g_ptr_array_add(warnings,
		                g_strdup_printf("line %u: prio has no effect; htsim uses it only "
		                                "for transports whose receivers grant credits",
		                                reader->first_prio_line));
	if (!reader->start_unit && reader->last_start && reader->last_start < UNLIKELY_LAST_START)
		g_ptr_array_add(warnings,
		                g_strdup("the start times are read as picoseconds, so all flows "
		                         "start within "
		                         "100 ns. If they are microseconds, add --start-unit us"));
}

struct flow_file *read_htsim_flows(const char *path, time_ps start_unit, GError **error)
{
	g_autoptr(flow_file_t) file = flow_file_new();
	g_autoptr(GHashTable) trigger_by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) flow_by_id = g_hash_table_new(NULL, NULL);
	struct reader reader = {.file = file,
	                        .start_unit = start_unit,
	                        .trigger_by_id = trigger_by_id,
	                        .flow_by_id = flow_by_id};

	if (!input_read_lines(path, &reader.lines, read_line, &reader, error) ||
	    !check_counts(&reader, error) || !triggers_check(file, error))
		return NULL;
	file->node_count = reader.counts[COUNT_NODES].value;
	add_warnings(&reader);
	return g_steal_pointer(&file);
}
