/* SPDX-License-Identifier: BSD-3-Clause */
/* The flow file of HPCC's ns-3: a line with a count, and a line for each flow. */

#include <math.h>

#include "workload/flows/readers.h"
#include "workload/input.h"

enum flow_word {
	WORD_SOURCE,
	WORD_DESTINATION,
	WORD_PRIORITY,
	WORD_PORT,
	WORD_BYTES,
	WORD_START,
	FLOW_WORDS,
};

struct reader {
	struct word_lines lines;
	struct flow_file *file;
	uint32_t count, count_line;
	uint32_t spare_flows, first_spare_line; /* after those that are counted */
};

static bool read_count(struct reader *reader, GError **error)
{
	reader->count_line = reader->lines.number;
	if (reader->lines.words->len != 1)
		return line_error(&reader->lines, error,
		                  "HPCC's flow file must begin with the number of flows alone, but "
		                  "this line has %u words",
		                  reader->lines.words->len);
	return word_to_number(&reader->lines, 0, "the number of flows", 1, FLOW_LIST_MAX_FLOWS,
	                      &reader->count, error);
}

static bool read_flow(struct reader *reader, GError **error)
{
	const struct word_lines *lines = &reader->lines;
	struct listed_flow flow = {.connection = reader->file->flows->len};
	uint32_t priority, port;
	double start_s;

	if (lines->words->len != FLOW_WORDS)
		return line_error(lines, error,
		                  "flow %u of the %u that line %u counts needs %d words, not %u: a "
		                  "source, a destination, a priority, a port, bytes and a start in "
		                  "seconds, as in \"0 1 3 100 50000 2.0001\"",
		                  flow.connection + 1, reader->count, reader->count_line,
		                  FLOW_WORDS, lines->words->len);
	if (!word_to_number(lines, WORD_SOURCE, "the source", 0, INT32_MAX, &flow.rank[FLOW_SENDER],
	                    error) ||
	    !word_to_number(lines, WORD_DESTINATION, "the destination", 0, INT32_MAX,
	                    &flow.rank[FLOW_RECEIVER], error) ||
	    !word_to_number(lines, WORD_PRIORITY, "the priority", 0, PRIORITIES - 1, &priority,
	                    error) ||
	    !word_to_number(lines, WORD_PORT, "the port", 0, UINT16_MAX, &port, error) ||
	    !word_to_flow_bytes(lines, WORD_BYTES, &flow.bytes, error) ||
	    !word_to_real(lines, WORD_START, "the start, in seconds,",
	                  (double)FLOW_FILE_MAX_START / PS_PER_S, &start_s, error))
		return false;
	flow.priority = (uint8_t)priority;
	flow.tag = (uint16_t)port;
	flow.start = (time_ps)llround(start_s * 1e9) * PS_PER_NS;
	reader->file->node_count =
		MAX(reader->file->node_count, MAX(flow.rank[0], flow.rank[1]) + 1);
	return flow_file_add(reader->file, lines, flow, error);
}

static bool read_line(void *context, GError **error)
{
	struct reader *reader = context;

	if (!reader->count)
		return read_count(reader, error);
	if (reader->file->flows->len < reader->count)
		return read_flow(reader, error);
	if (g_ascii_isdigit(*word_at(&reader->lines, 0)) && !reader->spare_flows++)
		reader->first_spare_line = reader->lines.number;
	return true;
}

/* Waiting them out would fill time series with idle rows. */
static void skip_idle_seconds(struct flow_file *file)
{
	struct listed_flow *flows = &g_array_index(file->flows, struct listed_flow, 0);
	time_ps first = TIME_NEVER;

	for (guint i = 0; i < file->flows->len; i++)
		first = time_min(first, flows[i].start);
	file->skipped_s = (uint32_t)(first / PS_PER_S);
	for (guint i = 0; i < file->flows->len; i++)
		flows[i].start -= file->skipped_s * PS_PER_S;
}

struct flow_file *read_hpcc_flows(const char *path, GError **error)
{
	g_autoptr(flow_file_t) file = flow_file_new();
	struct reader reader = {.file = file};

	if (!input_read_lines(path, &reader.lines, read_line, &reader, error))
		return NULL;
	if (!reader.count) {
		input_error(error, "the file is empty");
		return NULL;
	}
	if (file->flows->len < reader.count) {
		input_error(error,
		            "line %u: the number of flows is given as %u, but the file has only %u",
		            reader.count_line, reader.count, file->flows->len);
		return NULL;
	}
	/* HPCC's own sample has spare flows, and then prose. */
	if (reader.spare_flows)
		g_ptr_array_add(file->warnings,
		                g_strdup_printf("line %u: the flows from here on (%u in all) are "
		                                "left out, as line %u counts only %u",
		                                reader.first_spare_line, reader.spare_flows,
		                                reader.count_line, reader.count));
	file->counts_switches = true;
	skip_idle_seconds(file);
	return g_steal_pointer(&file);
}
