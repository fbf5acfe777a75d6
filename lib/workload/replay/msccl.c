/* SPDX-License-Identifier: BSD-3-Clause */
/* MSCCL schedules: <algo>, with <gpu>s, with thread blocks (<tb>), with <step>s. */

#include <inttypes.h>

#include <expat.h>

#include "workload/input.h"
#include "workload/replay/groups.h"
#include "workload/replay/readers.h"

/* Expat 2.9 added these, and deprecated the older names. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#define XML_GetCurrentByteIndex64 XML_GetCurrentByteIndex
#endif

#define DEFAULT_BUFFER_BYTES (1 << 20)
#define MAX_NUMBER ((1 << 20) - 1) /* of blocks, steps and chunks */
#define NONE (-1)                  /* for a peer or a block */
#define BLOCK_BYTES 65536
#define MAX_TAG_MIB 4

static const struct step_type {
	const char *name;
	bool receives, sends;
} step_types[] = {
	{"s", false, true},   {"r", true, false},    {"rrc", true, false},  {"rcs", true, true},
	{"rrs", true, true},  {"rrcs", true, true},  {"cpy", false, false}, {"re", false, false},
	{"ra", false, false}, {"nop", false, false},
};

struct schedule {
	const struct replay *replay;
	XML_Parser parser;
	const char **attributes; /* of the element that begins */
	unsigned depth;
	GError *error;

	struct job *job;
	GPtrArray *traces; /* by rank */
	uint64_t chunk_bytes, nodes;

	struct trace *trace;
	struct {
		int64_t id, send, receive, channel, steps;
	} block;
};

static bool G_GNUC_PRINTF(2, 3) refuse(struct schedule *schedule, const char *format, ...)
{
	g_autofree char *cause = NULL;

	FORMATTED(cause, format);
	return input_error(&schedule->error, "%s: line %" PRIu64 ": %s", schedule->replay->path,
	                   XML_GetCurrentLineNumber64(schedule->parser), cause);
}

static const char *attribute(const struct schedule *schedule, const char *name)
{
	for (const char **pair = schedule->attributes; *pair; pair += 2)
		if (g_str_equal(pair[0], name))
			return pair[1];
	return NULL;
}

static bool read_number(struct schedule *schedule, const char *name, int64_t least, int64_t most,
                        int64_t *number)
{
	const char *text = attribute(schedule, name);

	if (!text)
		return refuse(schedule, "the attribute %s is missing", name);
	if (g_ascii_string_to_signed(text, 10, least, most, number, NULL))
		return true;

	g_autofree char *shown = excerpt(text, QUOTED_CHARS);

	return refuse(schedule,
	              "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
	              least, most, shown);
}

static void warn_of_size(struct schedule *schedule, uint64_t bytes, uint64_t chunks)
{
	const char *path = schedule->replay->path;
	uint64_t least = g_ascii_strtoull(attribute(schedule, "minBytes") ?: "0", NULL, 10);
	uint64_t most = g_ascii_strtoull(attribute(schedule, "maxBytes") ?: "0", NULL, 10);

	if (bytes % chunks)
		job_warn(schedule->job,
		         "%s: -b is rounded up to %" PRIu64 " bytes, which the schedule's %" PRIu64
		         " chunks divide",
		         path, schedule->chunk_bytes * chunks, chunks);
	if (bytes < least || (most && bytes > most))
		job_warn(schedule->job,
		         "%s: MSCCL would not choose this schedule for %" PRIu64
		         " bytes (-b), which is outside its minBytes and maxBytes",
		         path, bytes);
}

static bool begin_algorithm(struct schedule *schedule)
{
	uint64_t bytes = schedule->replay->buffer_bytes ?: DEFAULT_BUFFER_BYTES;
	int64_t ranks = 0, chunks = 0;

	if (!read_number(schedule, "ngpus", 1, JOB_MAX_RANKS, &ranks) ||
	    !read_number(schedule, "nchunksperloop", 1, MAX_NUMBER, &chunks))
		return false;
	schedule->job = job_new((uint32_t)ranks);
	schedule->chunk_bytes = (bytes + (uint64_t)chunks - 1) / (uint64_t)chunks;
	g_ptr_array_set_size(schedule->traces, (int)ranks);
	warn_of_size(schedule, bytes, (uint64_t)chunks);
	return true;
}

/* A step that receives and sends on is two nodes. Others wait for its last. */
static uint64_t id_of(int64_t block, int64_t step, bool is_last)
{
	return (uint64_t)block << 32 | (uint64_t)step << 1 | is_last;
}

static char *name_step(uint64_t id)
{
	return g_strdup_printf("step %u of thread block %u", (uint32_t)id >> 1,
	                       (uint32_t)(id >> 32));
}

static bool begin_gpu(struct schedule *schedule)
{
	int64_t rank = 0;

	if (!read_number(schedule, "id", 0, schedule->job->rank_count - 1, &rank))
		return false;
	if (schedule->traces->pdata[rank])
		return refuse(schedule, "gpu %" PRId64 " is defined twice", rank);
	schedule->traces->pdata[rank] = schedule->trace =
		trace_new(g_strconcat(schedule->replay->path, ": line", NULL), name_step);
	return true;
}

static bool begin_block(struct schedule *schedule)
{
	int64_t last_rank = schedule->job->rank_count - 1;

	schedule->block.steps = 0;
	return read_number(schedule, "id", 0, MAX_NUMBER, &schedule->block.id) &&
	       read_number(schedule, "send", NONE, last_rank, &schedule->block.send) &&
	       read_number(schedule, "recv", NONE, last_rank, &schedule->block.receive) &&
	       read_number(schedule, "chan", 0, MAX_CHANNELS - 1, &schedule->block.channel);
}

static const struct step_type *read_type(struct schedule *schedule)
{
	g_autofree char *name = excerpt(attribute(schedule, "type"), QUOTED_CHARS);

	for (const struct step_type *type = step_types;
	     type < step_types + G_N_ELEMENTS(step_types); type++) {
		if (!g_str_equal(type->name, name))
			continue;
		if ((!type->sends || schedule->block.send != NONE) &&
		    (!type->receives || schedule->block.receive != NONE))
			return type;
		refuse(schedule,
		       "a step of type %s needs a peer, but its thread block has %s=\"-1\"", name,
		       type->sends && schedule->block.send == NONE ? "send" : "recv");
		return NULL;
	}
	refuse(schedule,
	       "a step's type must be s, r, rrc, rcs, rrs, rrcs, cpy, re, ra or nop, not \"%s\"",
	       name);
	return NULL;
}

static bool add_node(struct schedule *schedule, enum job_node_kind kind, uint64_t id,
                     int64_t chunks)
{
	struct trace_node node = {id, XML_GetCurrentLineNumber64(schedule->parser), .kind = kind,
	                          .peer = (uint32_t)(kind == JOB_SEND ? schedule->block.send
	                                                              : schedule->block.receive),
	                          .group = GROUP_OF_ALL + (uint32_t)schedule->block.channel};

	if (++schedule->nodes > JOB_MAX_NODES)
		return refuse(schedule, "the job is beyond the limit of %u nodes", JOB_MAX_NODES);
	if (kind != JOB_DELAY)
		node.bytes = schedule->chunk_bytes * (uint64_t)chunks;
	return trace_add(schedule->trace, node, &schedule->error);
}

static bool wait_for(struct schedule *schedule, int64_t block, int64_t step, bool is_last)
{
	return block == NONE || step == NONE ||
	       trace_add_dependency(schedule->trace, id_of(block, step, is_last), &schedule->error);
}

static bool begin_step(struct schedule *schedule)
{
	const struct step_type *type = read_type(schedule);
	int64_t block = schedule->block.id, step = 0, chunks = 0, awaited_block = 0,
		awaited_step = 0;

	if (!type || !read_number(schedule, "s", 0, MAX_NUMBER, &step) ||
	    !read_number(schedule, "cnt", 0, MAX_NUMBER, &chunks) ||
	    !read_number(schedule, "depid", NONE, MAX_NUMBER, &awaited_block) ||
	    !read_number(schedule, "deps", awaited_block == NONE ? NONE : 0, MAX_NUMBER,
	                 &awaited_step))
		return false;
	if (step != schedule->block.steps++)
		return refuse(schedule,
		              "steps must be numbered in order, so s must be %" PRId64
		              ", not %" PRId64,
		              schedule->block.steps - 1, step);

	bool relays = type->receives && type->sends;

	return add_node(schedule,
	                type->receives ? JOB_RECEIVE
	                : type->sends  ? JOB_SEND
	                               : JOB_DELAY,
	                id_of(block, step, !relays), chunks) &&
	       wait_for(schedule, block, step - 1, true) &&
	       wait_for(schedule, awaited_block, awaited_step, true) &&
	       (!relays || (add_node(schedule, JOB_SEND, id_of(block, step, true), chunks) &&
	                    wait_for(schedule, block, step, false)));
}

static void begin_element(void *data, const char *name, const char **attributes)
{
	static const struct {
		const char *name;
		bool (*begin)(struct schedule *schedule);
	} levels[] = {{"algo", begin_algorithm},
	              {"gpu", begin_gpu},
	              {"tb", begin_block},
	              {"step", begin_step}};
	struct schedule *schedule = data;
	unsigned level = schedule->depth++;

	schedule->attributes = attributes;
	if (level < G_N_ELEMENTS(levels) && g_str_equal(name, levels[level].name)) {
		levels[level].begin(schedule);
	} else {
		g_autofree char *shown = excerpt(name, QUOTED_CHARS);

		refuse(schedule,
		       "<%s> does not belong here: a schedule nests <algo>, <gpu>, <tb> and <step>",
		       shown);
	}
	if (schedule->error)
		XML_StopParser(schedule->parser, false);
}

static void end_element(void *data, const char *name G_GNUC_UNUSED)
{
	((struct schedule *)data)->depth--;
}

/* Expat would skip an external entity, and with it any steps that it holds. MSCCL has no DTDs. */
static void begin_doctype(void *data, const char *name G_GNUC_UNUSED, const char *system_id,
                          const char *public_id G_GNUC_UNUSED, int has_internal_subset)
{
	struct schedule *schedule = data;

	if (!system_id && !has_internal_subset)
		return;
	refuse(schedule, "a schedule cannot have a DTD or entities; remove the <!DOCTYPE>");
	XML_StopParser(schedule->parser, false);
}

static bool parse(struct schedule *schedule)
{
	g_autoptr(input_t) input = input_open(schedule->replay->path, &schedule->error);
	g_autofree char *block = g_malloc(BLOCK_BYTES);
	int64_t parsed = 0;

	for (int count;
	     input && (count = input_read(input, block, BLOCK_BYTES, &schedule->error)) >= 0;) {
		if (!input_offset(input)) {
			input_error(&schedule->error, "the file is empty");
			break;
		}
		if (XML_Parse(schedule->parser, block, count, !count) != XML_STATUS_OK)
			return !schedule->error &&
			       refuse(schedule, "%s: %s",
			              count ? "the file is not well-formed XML"
			                    : "the file is cut short",
			              XML_ErrorString(XML_GetErrorCode(schedule->parser)));
		if (!count)
			return true;
		/*
		 * The parser holds a tag or a comment until it has all of it. Its index is -1 when
		 * it has put off looking at the latest block.
		 */
		parsed = MAX(parsed, (int64_t)XML_GetCurrentByteIndex64(schedule->parser));
		if ((int64_t)input_offset(input) - parsed > MAX_TAG_MIB << 20)
			return refuse(schedule,
			              "a tag or a comment is longer than the limit of %d MiB",
			              MAX_TAG_MIB);
	}
	g_prefix_error(&schedule->error, "%s: ", schedule->replay->path);
	return false;
}

static bool finish_job(struct schedule *schedule)
{
	g_autoptr(process_groups_t) groups = process_groups_new(schedule->job);

	for (guint rank = 0; rank < schedule->traces->len; rank++) {
		if (!schedule->traces->pdata[rank])
			return input_error(&schedule->error,
			                   "%s: gpu %u is missing, and ngpus is %u",
			                   schedule->replay->path, rank, schedule->traces->len);
		if (!trace_put_in_order(schedule->traces->pdata[rank], &schedule->error))
			return false;
	}
	return process_groups_finish_job(groups, schedule->traces, &schedule->error);
}

struct job *read_msccl(const struct replay *replay, GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_free);
	struct schedule schedule = {replay, XML_ParserCreate(NULL), .traces = traces};

	XML_SetUserData(schedule.parser, &schedule);
	XML_SetElementHandler(schedule.parser, begin_element, end_element);
	XML_SetStartDoctypeDeclHandler(schedule.parser, begin_doctype);
	if (!parse(&schedule) || !finish_job(&schedule)) {
		g_propagate_error(error, schedule.error);
		g_clear_pointer(&schedule.job, job_unref);
	}
	XML_ParserFree(schedule.parser);
	return schedule.job;
}
