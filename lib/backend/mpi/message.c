/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/mpi/message.h"

#include "metrics/catalog.h"

#define ALIGNMENT 8

struct frame_header {
	time_ps time;
	uint32_t port;
	uint16_t length;
	bool received;
};

enum output_kind {
	OUTPUT_RECORD,
	OUTPUT_FRAME,
};

GByteArray *message_begin(enum message_kind kind)
{
	GByteArray *bytes = g_byte_array_new();

	MESSAGE_PUT(bytes, enum message_kind, kind);
	return bytes;
}

void message_put(GByteArray *bytes, const void *data, size_t size)
{
	static const uint8_t padding[ALIGNMENT];

	g_byte_array_append(bytes, data, (guint)size);
	g_byte_array_append(bytes, padding, -size % ALIGNMENT);
}

void message_put_text(GByteArray *bytes, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	MESSAGE_PUT(bytes, size_t, size);
	if (text)
		message_put(bytes, text, size);
}

void message_put_json(GByteArray *bytes, const json_t *document)
{
	g_autofree char *text = json_dumps(document, JSON_COMPACT);

	message_put_text(bytes, text);
}

struct message *message_open(GByteArray *bytes, uint32_t from)
{
	struct message *message = g_new(struct message, 1);

	*message = (struct message){.from = from, .bytes = bytes};
	message->kind = MESSAGE_TAKE(message, enum message_kind);
	return message;
}

void message_free(struct message *message)
{
	if (message)
		g_byte_array_unref(message->bytes);
	g_free(message);
}

void *message_take(struct message *message, size_t size)
{
	uint8_t *data = message->bytes->data + message->read;

	g_assert(size <= message->bytes->len - message->read);
	message->read += size + -size % ALIGNMENT;
	return data;
}

const char *message_take_text(struct message *message)
{
	size_t size = MESSAGE_TAKE(message, size_t);

	return size ? message_take(message, size) : NULL;
}

json_t *message_take_json(struct message *message)
{
	return json_loads(message_take_text(message), 0, NULL);
}

static bool has_more(const struct message *message)
{
	return message->read < message->bytes->len;
}

void message_put_record(GByteArray *bytes, const struct record *record)
{
	MESSAGE_PUT(bytes, enum output_kind, OUTPUT_RECORD);
	message_put(bytes, record, sizeof(*record));
}

void message_put_frame(GByteArray *bytes, uint32_t port, bool received, const struct frame *frame)
{
	MESSAGE_PUT(bytes, enum output_kind, OUTPUT_FRAME);
	MESSAGE_PUT(bytes, struct frame_header, {frame->time, port, frame->length, received});
	message_put(bytes, frame->data, frame->length);
}

void message_give_output(struct message *message, struct record_sink *records,
                         struct frame_sink *frames)
{
	while (has_more(message)) {
		if (MESSAGE_TAKE(message, enum output_kind) == OUTPUT_RECORD) {
			records->put(records, message_take(message, sizeof(struct record)));
			continue;
		}

		struct frame_header header = MESSAGE_TAKE(message, struct frame_header);
		struct frame frame = {.data = message_take(message, header.length),
		                      .time = header.time,
		                      .length = header.length,
		                      .stored = header.length};

		frames->put(frames, header.port, header.received, &frame);
	}
}

void message_put_row(GByteArray *bytes, const struct table *table, const void *row)
{
	message_put_text(bytes, table->name);
	for (size_t i = 0; i < table->column_count; i++) {
		const void *cell = (const char *)row + table->columns[i].offset;

		if (table->columns[i].type == COLUMN_TEXT)
			message_put_text(bytes, *(const column_TEXT *)cell);
		else
			message_put(bytes, cell, sizeof(column_INT));
	}
}

void message_give_rows(struct message *message, struct row_sink *rows)
{
	while (has_more(message)) {
		const struct table *table = catalog_find(message_take_text(message));
		g_autofree char *row = g_malloc_n(table->column_count, sizeof(column_INT));

		for (size_t i = 0; i < table->column_count; i++) {
			void *cell = row + table->columns[i].offset;

			if (table->columns[i].type == COLUMN_TEXT)
				*(column_TEXT *)cell = message_take_text(message);
			else
				memcpy(cell, message_take(message, sizeof(column_INT)),
				       sizeof(column_INT));
		}
		rows->put(rows, table, row);
	}
}

/* The block of rare counters follows, if it has one. */
static void put_qp_state(GByteArray *bytes, const struct qp_state *state)
{
	message_put(bytes, state, sizeof(*state));
	if (state->counters.rare)
		message_put(bytes, state->counters.rare, sizeof(*state->counters.rare));
}

static void take_qp_state(struct message *message, struct qp_state *state)
{
	struct qp_state sent;
	struct qp_counters rare;

	memcpy(&sent, message_take(message, sizeof(sent)), sizeof(sent));
	if (sent.counters.rare)
		sent.counters.rare =
			memcpy(&rare, message_take(message, sizeof(rare)), sizeof(rare));
	qp_state_copy(state, &sent);
}

static void put_qps(GByteArray *bytes, const struct snapshot *snapshot, const struct qp_map *qp_map,
                    const struct shard_placement *placement, uint32_t first, uint32_t end)
{
	for (uint32_t qp = first; qp < end; qp++) {
		const struct path_counters *paths = path_counts_of(&snapshot->paths, qp);

		if (placement->shard_of_nic[qp_map_nic(qp_map, qp)] == NO_INDEX)
			continue;
		MESSAGE_PUT(bytes, uint32_t, qp);
		put_qp_state(bytes, &snapshot->qps[qp]);
		if (paths)
			message_put(bytes, paths, path_counts_qp_bytes(&snapshot->paths));
	}
}

void message_put_snapshot(GByteArray *bytes, const struct snapshot *snapshot,
                          const struct qp_map *qp_map, const struct shard_placement *placement,
                          const struct shard_command *command)
{
	const struct plan *plan = qp_map->plan;

	MESSAGE_PUT(bytes, bool, snapshot->connecting);

	message_put(bytes, snapshot->flows, plan_flow_count(plan));
	message_put(bytes, snapshot->ports, plan->port_count * sizeof(*snapshot->ports));
	message_put(bytes, snapshot->impairments,
	            plan->impairment_count * sizeof(*snapshot->impairments));
	message_put(bytes, snapshot->raw_flows,
	            plan_raw_counter_count(plan) * sizeof(*snapshot->raw_flows));
	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		if (placement->shard_of_nic[nic] != NO_INDEX) {
			MESSAGE_PUT(bytes, uint32_t, nic);
			MESSAGE_PUT(bytes, struct gateway_state, snapshot->gateways[nic]);
			if (plan->flow_list)
				MESSAGE_PUT(bytes, struct flow_qp_totals, snapshot->flow_qps[nic]);
		}
	}
	MESSAGE_PUT(bytes, uint32_t, NO_INDEX);
	if (command->kind == COMMAND_REPORT_QPS)
		put_qps(bytes, snapshot, qp_map, placement, 0, qp_map->qp_count);
	for (uint32_t i = 0; command->kind == COMMAND_READ_COUNTERS && i < command->item_count;
	     i++) {
		const uint32_t *channels = &qp_map->channel_map.first_channel[command->items[i]];

		put_qps(bytes, snapshot, qp_map, placement, 2 * channels[0], 2 * channels[1]);
	}
	MESSAGE_PUT(bytes, uint32_t, NO_INDEX);
}

static void take_qp(struct message *message, struct snapshot *total, uint32_t qp)
{
	struct path_counters *paths = path_counts_of(&total->paths, qp);
	size_t path_bytes = path_counts_qp_bytes(&total->paths);

	take_qp_state(message, &total->qps[qp]);
	if (paths)
		memcpy(paths, message_take(message, path_bytes), path_bytes);
}

void message_add_snapshot(struct message *message, struct snapshot *total,
                          const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	uint32_t flow_count = plan_flow_count(plan), index;

	total->connecting |= MESSAGE_TAKE(message, bool);

	const uint8_t *flows = message_take(message, flow_count);

	/* A flow is idle in every process but the one that sends it. */
	for (uint32_t i = 0; i < flow_count; i++)
		total->flows[i] = MAX(total->flows[i], flows[i]);
	for (uint32_t i = 0; i < plan->port_count; i++)
		port_counters_add(&total->ports[i], &MESSAGE_TAKE(message, struct port_counters));
	for (uint32_t i = 0; i < plan->impairment_count; i++)
		impairment_counters_add(&total->impairments[i],
		                        &MESSAGE_TAKE(message, struct impairment_counters));
	for (uint32_t i = 0; i < plan_raw_counter_count(plan); i++)
		raw_flow_counters_add(&total->raw_flows[i],
		                      &MESSAGE_TAKE(message, struct raw_flow_counters));
	while ((index = MESSAGE_TAKE(message, uint32_t)) != NO_INDEX) {
		total->gateways[index] = MESSAGE_TAKE(message, struct gateway_state);
		if (plan->flow_list)
			total->flow_qps[index] = MESSAGE_TAKE(message, struct flow_qp_totals);
	}
	while ((index = MESSAGE_TAKE(message, uint32_t)) != NO_INDEX)
		take_qp(message, total, index);
}
