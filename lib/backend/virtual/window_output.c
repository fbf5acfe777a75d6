/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/window_output.h"

#include "base/compiler.h"
#include "wire/feedback.h"

#define FIRST_RECORD_ROOM 64

struct kept_record {
	uint32_t shard;
	struct record record;
};

struct captured_frame {
	struct frame frame;
	uint32_t port;
	bool received;
	uint8_t data[FRAME_CM_HEAD_BYTES];
};

/* Records are in no GArray, whose length could share a cache line with another thread's. */
struct worker_output {
	_Alignas(128) struct kept_record *records;
	size_t record_count, record_room;
	GArray *frames;
	struct sending sending;
};

struct window_output {
	const struct backend_request *request;
	struct worker_output *workers;
	unsigned worker_count;
	GPtrArray *records; /* those of all workers, while they are sorted */
	GArray *frames;     /* likewise, and until they have ended */
};

struct window_output *window_output_new(const struct backend_request *request,
                                        unsigned worker_count)
{
	struct window_output *output = g_new(struct window_output, 1);

	*output = (struct window_output){
		.request = request,
		.workers = g_aligned_alloc0(worker_count, sizeof(struct worker_output),
	                                    _Alignof(struct worker_output)),
		.worker_count = worker_count,
		.records = g_ptr_array_new(),
		.frames = g_array_new(false, false, sizeof(struct captured_frame)),
	};
	for (unsigned i = 0; i < worker_count; i++)
		output->workers[i].frames =
			g_array_new(false, false, sizeof(struct captured_frame));
	return output;
}

void window_output_free(struct window_output *output)
{
	if (!output)
		return;
	for (unsigned i = 0; i < output->worker_count; i++) {
		g_free(output->workers[i].records);
		g_array_unref(output->workers[i].frames);
	}
	g_aligned_free(output->workers);
	g_ptr_array_unref(output->records);
	g_array_unref(output->frames);
	g_free(output);
}

struct worker_output *window_output_of(struct window_output *output, unsigned worker)
{
	return &output->workers[worker];
}

void worker_output_keep_record(struct worker_output *output, uint32_t shard,
                               const struct record *record)
{
	if (output->record_count == output->record_room) {
		output->record_room = MAX(2 * output->record_room, FIRST_RECORD_ROOM);
		output->records = g_renew(struct kept_record, output->records, output->record_room);
	}
	output->records[output->record_count++] = (struct kept_record){shard, *record};
}

void worker_output_keep_frames(struct worker_output *output, uint32_t port, bool received,
                               const struct frame *frames, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct captured_frame captured = {
			.frame = frames[i], .port = port, .received = received};

		memcpy(captured.data, frames[i].data, frames[i].stored);
		g_array_append_val(output->frames, captured);
	}
}

struct sending *worker_output_sending(struct worker_output *output)
{
	return &output->sending;
}

struct sending window_output_sending(const struct window_output *output)
{
	struct sending all = {0};

	for (unsigned i = 0; i < output->worker_count; i++) {
		all.last_data = time_max(all.last_data, output->workers[i].sending.last_data);
		all.has_retried |= output->workers[i].sending.has_retried;
	}
	return all;
}

/* The sort is stable, so a shard's records of one time stay in the order that it gave them. */
static int by_time_and_shard(const void *a, const void *b)
{
	const struct kept_record *left = *(struct kept_record *const *)a;
	const struct kept_record *right = *(struct kept_record *const *)b;

	if (left->record.time != right->record.time)
		return left->record.time > right->record.time ? 1 : -1;
	return (left->shard > right->shard) - (left->shard < right->shard);
}

bool window_output_deliver_records(struct window_output *output)
{
	struct record_sink *sink = output->request->records;
	bool urgent = false;

	for (unsigned i = 0; i < output->worker_count; i++) {
		struct worker_output *worker = &output->workers[i];

		for (size_t k = 0; k < worker->record_count; k++) {
			prefetch_bytes(&worker->records[k], sizeof(struct kept_record));
			g_ptr_array_add(output->records, &worker->records[k]);
		}
		worker->record_count = 0;
	}
	if (!output->records->len)
		return false;
	g_ptr_array_sort(output->records, by_time_and_shard);
	for (guint i = 0; i < output->records->len; i++) {
		const struct kept_record *kept = output->records->pdata[i];

		urgent |= record_is_urgent(&kept->record);
		sink->put(sink, &kept->record);
	}
	g_ptr_array_set_size(output->records, 0);
	return urgent;
}

static int by_time_and_port(const void *a, const void *b)
{
	const struct captured_frame *left = a, *right = b;

	if (left->frame.time != right->frame.time)
		return left->frame.time > right->frame.time ? 1 : -1;
	return (left->port > right->port) - (left->port < right->port);
}

/* Whoever takes a frame knows of no pattern but zeros, and of no folding. */
static void deliver_frame(const struct backend_request *request,
                          const struct captured_frame *captured)
{
	const struct payload *payload = request->qp_map->plan->payload;
	struct frame frame = captured->frame;
	uint8_t whole[FRAME_PATTERN_BYTES];

	frame.data = (uint8_t *)captured->data;

	struct frame_tail tail;
	bool was_folded = feedback_unfold(&frame, &tail);

	if (payload || was_folded) {
		frame_expand_over(&frame, payload_pattern(payload), whole);
		if (was_folded)
			memcpy(whole + frame.length - tail.length, tail.bytes, tail.length);
		frame.data = whole;
		frame.stored = frame.length;
	}
	request->frames->put(request->frames, captured->port, captured->received, &frame);
}

void window_output_deliver_frames(struct window_output *output, time_ps before)
{
	guint count = 0;

	for (unsigned i = 0; i < output->worker_count; i++) {
		GArray *frames = output->workers[i].frames;

		if (frames->len) {
			g_array_append_vals(output->frames, frames->data, frames->len);
			g_array_set_size(frames, 0);
		}
	}
	if (!output->frames->len)
		return;
	g_array_sort(output->frames, by_time_and_port);
	for (; count < output->frames->len; count++) {
		const struct captured_frame *captured =
			&g_array_index(output->frames, struct captured_frame, count);

		if (captured->frame.time >= before)
			break;
		deliver_frame(output->request, captured);
	}
	g_array_remove_range(output->frames, 0, count);
}
