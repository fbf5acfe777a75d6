/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/timeline.h"

#include <inttypes.h>

#include "base/json.h"
#include "report/file.h"

/* A rank is a process of the trace. Its threads, or tracks, each hold events that never overlap. */
enum job_track {
	TRACK_STEPS,
	TRACK_OF_KIND, /* plus JOB_XPU_COMPUTE or JOB_CPU_COMPUTE */
	TRACK_OF_QUEUE = TRACK_OF_KIND + JOB_CPU_COMPUTE + 1,
};

struct timeline {
	char *path;
	FILE *file;
	const struct workload *workload;
	GHashTable *named_tracks; /* by their threads' numbers */
};

struct event {
	uint32_t rank, track;
	const char *name; /* rocemu's own, which needs no escapes */
	time_ps start, end;
};

struct timeline *timeline_create(const char *path, bool overwrite, const struct workload *workload,
                                 GError **error)
{
	if (!workload->operation_count) {
		input_error(
			error,
			"--timeline: a timeline shows the collectives and the compute of ranks, "
			"and this run has only flows");
		return NULL;
	}

	FILE *file = file_create(path, overwrite, error);

	if (!file)
		return NULL;
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);
	for (uint32_t rank = 0; rank < workload->rank_count; rank++)
		fprintf(file,
		        "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":"
		        "\"rank %u\"}}",
		        rank ? "," : "", rank + 1, workload->ranks[rank].id);
	return g_memdup2(&(struct timeline){g_strdup(path), file, workload,
	                                    g_hash_table_new_full(g_int64_hash, g_int64_equal,
	                                                          g_free, NULL)},
	                 sizeof(struct timeline));
}

/* Viewers take 0 for the idle process, and expect no two processes to share a thread's number. */
static uint64_t thread_of(const struct timeline *timeline, const struct event *event)
{
	return (uint64_t)(event->track + 1) * timeline->workload->rank_count + event->rank + 1;
}

static bool is_new_track(struct timeline *timeline, const struct event *event)
{
	uint64_t thread = thread_of(timeline, event);

	return !g_hash_table_contains(timeline->named_tracks, &thread) &&
	       g_hash_table_add(timeline->named_tracks, g_memdup2(&thread, sizeof(thread)));
}

/* It frees the name. */
static void name_track(struct timeline *timeline, const struct event *event, char *name)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	g_autoptr(json_t) object =
		json_pack("{s:s, s:s, s:i, s:I, s:{s:s}}", "ph", "M", "name", "thread_name", "pid",
	                  event->rank + 1, "tid", (json_int_t)thread_of(timeline, event), "args",
	                  "name", valid);

	fputs(",\n", timeline->file);
	json_dumpf(object, timeline->file, JSON_COMPACT | JSON_ENSURE_ASCII);
	g_free(name);
}

/* Viewers count whole nanoseconds, so both ends are cut to those before the length is taken. */
static void write_event(struct timeline *timeline, const struct event *event, time_ps origin,
                        const char *detail, uint64_t value)
{
	uint64_t start = (time_max(event->start, origin) - origin) / PS_PER_NS;
	uint64_t length = (time_max(event->end, origin) - origin) / PS_PER_NS - start;

	fprintf(timeline->file,
	        ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%u,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64
	        ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64 ",\"args\":{\"%s\":%" PRIu64 "}}",
	        event->name, event->rank + 1, thread_of(timeline, event), start / 1000,
	        start % 1000, length / 1000, length % 1000, detail, value);
}

static void put_round(struct timeline *timeline, const struct record *record, time_ps origin)
{
	const struct workload *workload = timeline->workload;
	const struct round *round = &record->rank_done.round;
	const struct operation *operation = &workload->operations[round->operation];
	struct event event = {record->rank_done.rank, round->operation,
	                      workload->job ? "step" : algorithm_get(operation->algorithm)->name,
	                      record->rank_done.start, record->time};

	if (is_new_track(timeline, &event))
		name_track(timeline, &event,
		           g_strdup(communicator_of(workload, operation)->name
		                            ?: workload->job ? "steps"
		                                             : "collectives"));
	if (workload->job)
		write_event(timeline, &event, origin, "step", round->iteration);
	else
		write_event(timeline, &event, origin, "bytes", operation->sizes[round->size_index]);
}

static char *name_of_queue(const struct job *job, uint32_t rank, const struct job_call *call)
{
	const struct job_group *group = job_group_at(job, job->ranks[rank].groups[call->slot]);

	if (call->kind == JOB_COLLECTIVE)
		return g_strdup(group->name);
	return g_strdup_printf("%s, %s rank %u", group->name,
	                       call->kind == JOB_SEND ? "to" : "from", group->members[call->peer]);
}

static void put_node(struct timeline *timeline, const struct record *record, time_ps origin)
{
	static const char *const phases[] = {[JOB_PHASE_UNKNOWN] = "compute",
	                                     [JOB_PHASE_FORWARD] = "forward",
	                                     [JOB_PHASE_BACKWARD] = "backward"};
	const struct job *job = timeline->workload->job->job;
	const struct job_graph *graph = job_graph_of(job, record->job_node.rank);
	const struct job_node *node = &graph->nodes[record->job_node.node];
	struct event event = {record->job_node.rank, TRACK_OF_KIND + node->kind,
	                      phases[node->phase], record->job_node.start, record->time};

	if (job_node_communicates(node)) {
		const struct job_call *call = &graph->calls[node->call];

		event.track = TRACK_OF_QUEUE + call->queue;
		event.name = job_call_name(call);
		if (is_new_track(timeline, &event))
			name_track(timeline, &event, name_of_queue(job, event.rank, call));
		write_event(timeline, &event, origin, "bytes", call->bytes);
	} else if (node->kind != JOB_DELAY) {
		if (is_new_track(timeline, &event))
			name_track(timeline, &event,
			           g_strdup(node->kind == JOB_XPU_COMPUTE ? "XPU" : "CPU"));
		write_event(timeline, &event, origin,
		            job->model.parameters ? "micro_batch" : "node", node->label);
	}
}

void timeline_put(struct timeline *timeline, const struct record *record, time_ps origin)
{
	if (record->kind == RECORD_RANK_DONE)
		put_round(timeline, record, origin);
	else if (record->kind == RECORD_JOB_NODE)
		put_node(timeline, record, origin);
}

static void timeline_free(struct timeline *timeline)
{
	g_hash_table_unref(timeline->named_tracks);
	g_free(timeline->path);
	g_free(timeline);
}

bool timeline_close(struct timeline *timeline, GError **error)
{
	fputs("\n]}\n", timeline->file);

	bool written = file_close(timeline->file, timeline->path, error);

	timeline_free(timeline);
	return written;
}

void timeline_discard(struct timeline *timeline)
{
	fclose(timeline->file);
	file_settle(timeline->path, NEW_FILE_UNWANTED);
	timeline_free(timeline);
}
