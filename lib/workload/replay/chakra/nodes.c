/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/chakra/nodes.h"

#include <inttypes.h>
#include <math.h>

#include "workload/graph_builder.h"
#include "workload/input.h"
#include "workload/replay/chakra/chakra.pb-c.h"

#define BARRIER_BYTES 4 /* NCCL's barrier is an all-reduce of one number */

enum node_type {
	TYPE_INVALID,
	TYPE_METADATA,
	TYPE_MEMORY_LOAD,
	TYPE_MEMORY_STORE,
	TYPE_COMPUTE,
	TYPE_SEND,
	TYPE_RECEIVE,
	TYPE_COLLECTIVE,
};

/* By comm_type. A node's size is that of its input. */
static const struct {
	enum collective collective;
	bool counts_one_shard, is_barrier;
} comm_types[] = {
	{.collective = COLLECTIVE_ALL_REDUCE},
	{.collective = COLLECTIVE_REDUCE},
	{COLLECTIVE_ALL_GATHER, .counts_one_shard = true},
	{COLLECTIVE_GATHER, .counts_one_shard = true},
	{.collective = COLLECTIVE_SCATTER},
	{.collective = COLLECTIVE_BROADCAST},
	{.collective = COLLECTIVE_ALL_TO_ALL},
	{.collective = COLLECTIVE_REDUCE_SCATTER},
	{.collective = COLLECTIVE_REDUCE_SCATTER},
	{COLLECTIVE_ALL_REDUCE, .is_barrier = true},
};

struct rank_reader {
	struct chakra_reading *reading;
	const char *path;
	uint32_t rank;
	uint32_t element_bytes;
	struct input *input;
	struct trace *trace;
	GByteArray *message;
	uint64_t message_offset;
	GError **error;
};

static const Chakra__Attribute *find_attribute(Chakra__Attribute *const *attributes, size_t count,
                                               const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (g_str_equal(attributes[i]->name, name))
			return attributes[i];
	return NULL;
}

static const Chakra__Attribute *attribute_of(const Chakra__Node *node, const char *name)
{
	return find_attribute(node->attributes, node->n_attributes, name);
}

static const char *text_of(const Chakra__Attribute *attribute)
{
	return attribute && attribute->value_case == CHAKRA__ATTRIBUTE__VALUE_TEXT ? attribute->text
	                                                                           : NULL;
}

/* NaN if it is absent, or no number. */
static double number_of(const Chakra__Attribute *attribute)
{
	switch (attribute ? attribute->value_case : CHAKRA__ATTRIBUTE__VALUE__NOT_SET) {
	case CHAKRA__ATTRIBUTE__VALUE_REAL64:
		return attribute->real64;
	case CHAKRA__ATTRIBUTE__VALUE_REAL32:
		return attribute->real32;
	case CHAKRA__ATTRIBUTE__VALUE_SIGNED32:
	case CHAKRA__ATTRIBUTE__VALUE_ZIGZAG32:
	case CHAKRA__ATTRIBUTE__VALUE_FIXED_SIGNED32:
		return attribute->signed32;
	case CHAKRA__ATTRIBUTE__VALUE_SIGNED64:
	case CHAKRA__ATTRIBUTE__VALUE_ZIGZAG64:
	case CHAKRA__ATTRIBUTE__VALUE_FIXED_SIGNED64:
		return (double)attribute->signed64;
	case CHAKRA__ATTRIBUTE__VALUE_UNSIGNED32:
	case CHAKRA__ATTRIBUTE__VALUE_FIXED_UNSIGNED32:
		return attribute->unsigned32;
	case CHAKRA__ATTRIBUTE__VALUE_UNSIGNED64:
	case CHAKRA__ATTRIBUTE__VALUE_FIXED_UNSIGNED64:
		return (double)attribute->unsigned64;
	case CHAKRA__ATTRIBUTE__VALUE_FLAG:
		return attribute->flag;
	default:
		return NAN;
	}
}

static bool read_whole(const struct rank_reader *reader, const Chakra__Node *source,
                       const char *name, uint64_t most, uint64_t *whole)
{
	const Chakra__Attribute *attribute = attribute_of(source, name);
	const struct trace_node node = {.label = source->id};
	double number = number_of(attribute);

	if (!attribute)
		return trace_error(reader->trace, &node, reader->error, "the node has no %s", name);
	if (!(number >= 0 && number <= (double)most))
		return trace_error(reader->trace, &node, reader->error,
		                   "%s must be a number from 0 to %" PRIu64, name, most);
	*whole = (uint64_t)number;
	return true;
}

static bool read_size(const struct rank_reader *reader, const Chakra__Node *source,
                      struct trace_node *node)
{
	if (!read_whole(reader, source, "comm_size", JOB_MAX_BYTES, &node->bytes))
		return false;
	node->bytes *= reader->element_bytes;
	return true;
}

static bool read_collective(const struct rank_reader *reader, const Chakra__Node *source,
                            struct trace_node *node)
{
	const Chakra__Attribute *group = attribute_of(source, "pg_name");
	g_autofree char *number =
		isnan(number_of(group)) ? NULL : g_strdup_printf("%.0f", number_of(group));
	uint64_t type = 0;

	if (!read_whole(reader, source, "comm_type", G_N_ELEMENTS(comm_types) - 1, &type))
		return false;
	node->kind = JOB_COLLECTIVE;
	node->collective = comm_types[type].collective;
	node->counts_one_shard = comm_types[type].counts_one_shard;
	node->group =
		process_groups_use(reader->reading->groups, number ?: text_of(group), reader->rank);
	node->bytes = BARRIER_BYTES;
	return comm_types[type].is_barrier || read_size(reader, source, node);
}

static bool read_transfer(const struct rank_reader *reader, const Chakra__Node *source,
                          struct trace_node *node)
{
	const char *key = source->type == TYPE_SEND ? "comm_dst" : "comm_src";
	double tag = number_of(attribute_of(source, "comm_tag"));
	uint64_t peer = 0;

	if (reader->reading->file_count == 1)
		return trace_error(reader->trace, node, reader->error,
		                   "one rank's sends and receives cannot stand for those of other "
		                   "ranks; name the folder with every rank's file");
	if (!attribute_of(source, key))
		return trace_error(
			reader->trace, node, reader->error,
			"the node has no %s to name its peer. Traces that are converted from "
			"PyTorch lack this attribute",
			key);
	if (!read_whole(reader, source, key, JOB_MAX_RANKS - 1, &peer))
		return false;
	if (peer >= reader->reading->file_count)
		return trace_error(reader->trace, node, reader->error,
		                   "%s is rank %" PRIu64 ", whose file is missing", key, peer);
	node->kind = source->type == TYPE_SEND ? JOB_SEND : JOB_RECEIVE;
	node->peer = (uint32_t)peer;
	node->tag = isnan(tag) ? 0 : tag;
	node->group = GROUP_OF_ALL;
	return read_size(reader, source, node);
}

static void read_compute(const struct rank_reader *reader, const Chakra__Node *source,
                         struct trace_node *node)
{
	struct chakra_reading *reading = reader->reading;
	double flops = source->duration_us ? 0 : number_of(attribute_of(source, "num_ops"));
	bool computes = source->type >= TYPE_COMPUTE && source->type <= TYPE_COLLECTIVE;

	node->kind = !computes                                          ? JOB_DELAY
	             : number_of(attribute_of(source, "is_cpu_op")) > 0 ? JOB_CPU_COMPUTE
	                                                                : JOB_XPU_COMPUTE;
	node->duration = replay_duration(
		reading->replay, flops > 0 ? (double)time_for_flops(flops, reading->replay->tflops)
					   : (double)source->duration_us * PS_PER_US);
	reading->has_flops |= flops > 0;
	reading->unknown_nodes += source->type > TYPE_COLLECTIVE;
}

/* PyTorch lists its groups in JSON, which the converter has put in a list of one string. */
static bool read_metadata(const struct rank_reader *reader, const Chakra__Node *source)
{
	const char *text = source->inputs ? source->inputs->values : "";
	g_autoptr(json_t) list =
		strstr(text, "pg_name") ? json_read_text(text + 2, strlen(text) - 4, NULL) : NULL;
	g_autofree char *place = g_strdup_printf("%s %" PRIu64, reader->trace->place, source->id);
	const json_t *entry;
	size_t i;

	if (strstr(text, "pg_name") && !json_is_array(list) && !reader->reading->replay->groups)
		return input_error(
			reader->error,
			"%s: the node's list of process groups is not complete JSON; give the "
			"groups with --groups",
			place);
	json_array_foreach (list, i, entry)
		if (!process_groups_list(reader->reading->groups,
		                         json_string_value(json_object_get(entry, "pg_name")),
		                         json_object_get(entry, "ranks"), place, reader->error))
			return false;
	return true;
}

/* PyTorch records a call twice. The CPU's node, which only launches it, says nothing of traffic. */
static bool is_launch(const Chakra__Node *source)
{
	return number_of(attribute_of(source, "is_cpu_op")) > 0 &&
	       !attribute_of(source, "comm_type") && !attribute_of(source, "comm_size");
}

static bool add_node(struct rank_reader *reader, const Chakra__Node *source)
{
	struct trace_node node = {source->id, .label = source->id};
	bool communicates =
		source->type >= TYPE_SEND && source->type <= TYPE_COLLECTIVE && !is_launch(source);

	if (++reader->reading->nodes > JOB_MAX_NODES)
		return trace_error(reader->trace, &node, reader->error,
		                   "the job is beyond the limit of %u nodes", JOB_MAX_NODES);
	if (!communicates)
		read_compute(reader, source, &node);
	else if (!(source->type == TYPE_COLLECTIVE ? read_collective
	                                           : read_transfer)(reader, source, &node))
		return false;
	if ((source->type == TYPE_METADATA && !read_metadata(reader, source)) ||
	    !trace_add(reader->trace, node, reader->error))
		return false;
	for (size_t i = 0; i < source->n_dependencies; i++)
		if (!trace_add_dependency(reader->trace, source->dependencies[i], reader->error))
			return false;
	return true;
}

static bool refuse_message(const struct rank_reader *reader, const char *fault)
{
	return input_error(reader->error, "%s: the message at byte %" PRIu64 " %s%s", reader->path,
	                   reader->message_offset, fault,
	                   reader->message_offset ? ""
	                                          : ". Is it a Chakra trace? PyTorch's JSON must "
	                                            "go through chakra_converter first");
}

enum progress {
	HAS_MESSAGE,
	AT_END,
	HAS_FAILED,
};

static enum progress read_bytes(struct rank_reader *reader, void *buffer, unsigned size)
{
	int count = input_read(reader->input, buffer, size, reader->error);

	if (count == (int)size)
		return HAS_MESSAGE;
	if (count < 0)
		g_prefix_error(reader->error, "%s: ", reader->path);
	else if (input_offset(reader->input) == reader->message_offset)
		return AT_END;
	else
		refuse_message(reader, "is cut short by the end of the file");
	return HAS_FAILED;
}

/* Each message follows its length, as a varint. */
static enum progress read_message(struct rank_reader *reader)
{
	uint64_t length = 0;
	uint8_t byte = 0x80;

	reader->message_offset = input_offset(reader->input);
	for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		enum progress progress = read_bytes(reader, &byte, 1);

		if (progress != HAS_MESSAGE)
			return progress;
		length |= (uint64_t)(byte & 0x7f) << shift;
	}
	if (byte & 0x80 || length > CHAKRA_MAX_MESSAGE_MIB << 20) {
		refuse_message(reader, "is longer than the limit of " G_STRINGIFY(
					       CHAKRA_MAX_MESSAGE_MIB) " MiB");
		return HAS_FAILED;
	}
	g_byte_array_set_size(reader->message, (guint)length);
	return length ? read_bytes(reader, reader->message->data, (unsigned)length) : HAS_MESSAGE;
}

static bool read_header(struct rank_reader *reader)
{
	static const char *const early_versions[] = {"0.0.1", "0.0.2", "0.0.3", NULL};
	enum progress progress = read_message(reader);

	if (progress != HAS_MESSAGE)
		return progress == AT_END &&
		       input_error(reader->error, "%s: the file is empty", reader->path);

	Chakra__Header *header =
		chakra__header__unpack(NULL, reader->message->len, reader->message->data);

	if (!header)
		return refuse_message(reader, "is not a trace's header");

	const char *schema =
		text_of(find_attribute(header->attributes, header->n_attributes, "schema"));
	bool counts_elements = g_strcmp0(schema, "symbolic_tensor_network") == 0;
	bool is_early = g_strv_contains(early_versions, header->version);

	chakra__header__free_unpacked(header, NULL);
	reader->reading->counts_elements |= counts_elements;
	reader->element_bytes = reader->reading->replay->element_bytes
	                                ?: counts_elements ? STG_ELEMENT_BYTES
	                                                   : 1;
	return !is_early || input_error(reader->error,
	                                "%s: the trace's version is older than 0.0.4; convert it "
	                                "again with a newer Chakra",
	                                reader->path);
}

static bool read_nodes(struct rank_reader *reader)
{
	enum progress progress;

	while ((progress = read_message(reader)) == HAS_MESSAGE) {
		Chakra__Node *node =
			chakra__node__unpack(NULL, reader->message->len, reader->message->data);
		bool is_sound =
			node ? add_node(reader, node) : refuse_message(reader, "is not a node");

		chakra__node__free_unpacked(node, NULL);
		if (!is_sound)
			return false;
	}
	return progress == AT_END;
}

static char *name_node(uint64_t id)
{
	return g_strdup_printf("node %" PRIu64, id);
}

struct trace *chakra_read_rank(struct chakra_reading *reading, const char *path, uint32_t rank,
                               GError **error)
{
	g_autoptr(input_t) input = input_open(path, error);

	if (!input) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}

	g_autoptr(GByteArray) message = g_byte_array_new();
	struct rank_reader reader = {
		reading,
		path,
		rank,
		.input = input,
		.trace = trace_new(g_strconcat(path, ": node", NULL), name_node),
		.message = message,
		.error = error};

	if (!read_header(&reader) || !read_nodes(&reader) ||
	    !trace_put_in_order(reader.trace, error))
		g_clear_pointer(&reader.trace, trace_free);
	return reader.trace;
}
