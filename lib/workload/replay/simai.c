/* SPDX-License-Identifier: BSD-3-Clause */
/* Every rank goes down the rows of a SimAI workload, and then back up them. */

#include <inttypes.h>

#include "workload/graph_builder.h"
#include "workload/replay/readers.h"
#include "workload/replay/simai_file.h"

struct row_walk {
	const struct replay *replay;
	const struct simai_row *rows;
	struct graph_builder *graph;
	uint32_t last; /* the node that the next one waits for */
};

static uint32_t add_compute(struct row_walk *walk, const struct simai_row *row,
                            enum job_phase phase, double ns, uint32_t after)
{
	uint32_t node = graph_add_compute(walk->graph, row->line, JOB_XPU_COMPUTE, phase,
	                                  replay_duration(walk->replay, ns * PS_PER_NS));

	graph_add_dependency(walk->graph, after);
	return node;
}

/* Returns its last node. The walk waits for any collective but a weight gradient's. */
static uint32_t add_pass(struct row_walk *walk, const struct simai_row *row, enum simai_pass pass)
{
	const struct simai_work *work = &row->passes[pass];

	walk->last = add_compute(walk, row,
	                         pass == SIMAI_FORWARD ? JOB_PHASE_FORWARD : JOB_PHASE_BACKWARD,
	                         work->compute_ns, walk->last);
	if (!work->communicates)
		return walk->last;

	uint32_t call = graph_add_call(walk->graph, row->line, work->call);

	graph_add_dependency(walk->graph, walk->last);
	if (pass != SIMAI_WEIGHT_GRADIENT)
		walk->last = call;
	return call;
}

static void run_forward(struct row_walk *walk, const struct simai_row *first,
                        const struct simai_row *end)
{
	for (const struct simai_row *row = first; row < end; row++)
		add_pass(walk, row, SIMAI_FORWARD);
}

static void run_backward(struct row_walk *walk, const struct simai_row *row)
{
	const struct simai_work *weights = &row->passes[SIMAI_WEIGHT_GRADIENT];
	const struct simai_row *checkpoint = row;

	while (row->recomputes && checkpoint > walk->rows && !checkpoint->is_checkpoint)
		checkpoint--;
	run_forward(walk, checkpoint, row);
	add_pass(walk, row, SIMAI_INPUT_GRADIENT);
	if (!weights->communicates)
		walk->last = add_compute(walk, row, JOB_PHASE_BACKWARD,
		                         weights->compute_ns + row->update_ns, walk->last);
	else
		add_compute(walk, row, JOB_PHASE_UNKNOWN, row->update_ns,
		            add_pass(walk, row, SIMAI_WEIGHT_GRADIENT));
}

static bool add_graph(struct job *job, const struct replay *replay, const GArray *rows,
                      GError **error)
{
	g_autofree char *place = g_strconcat(replay->path, ": line", NULL);
	g_autoptr(graph_builder_t) graph = graph_builder_new(job, place);
	struct row_walk walk = {replay, (const struct simai_row *)(void *)rows->data, graph,
	                        NO_INDEX};

	run_forward(&walk, walk.rows, walk.rows + rows->len);
	for (guint row = rows->len; row-- && !graph_builder_is_full(graph);)
		run_backward(&walk, &walk.rows[row]);
	return graph_builder_finish(graph, error) != NO_INDEX;
}

/* The rows are one stage's, so ranks that do not fill all the stages run that one. */
static bool settle_degrees(const struct replay *replay, struct simai_file *file, GError **error)
{
	struct degrees *degrees = &file->degrees;
	uint64_t least = (uint64_t)degrees->tensor * degrees->expert;
	uint32_t ranks = file->ranks = replay->ranks ?: file->ranks;

	if (!ranks)
		return input_error(error,
		                   "line %u: the header has no all_gpus to give the number of "
		                   "ranks; add --ranks N",
		                   file->header_line);
	if (ranks > JOB_MAX_RANKS)
		return input_error(
			error, "line %u: all_gpus is beyond the limit of %d ranks; add --ranks N",
			file->header_line, JOB_MAX_RANKS);
	if (ranks % least)
		return input_error(error,
		                   "line %u: model_parallel_NPU_group times ep is %" PRIu64
		                   ", which does not divide the %u ranks",
		                   file->header_line, least, ranks);
	if (ranks / least % degrees->pipeline)
		degrees->pipeline = 1;
	degrees->data = ranks / degrees->tensor / degrees->pipeline;
	return true;
}

static struct job *make_job(const struct replay *replay, const struct simai_file *file,
                            uint32_t stages, GError **error)
{
	g_autoptr(job_t) job = job_new(file->ranks);
	g_autofree uint32_t *graphs = g_new0(uint32_t, file->ranks);

	if (!add_graph(job, replay, file->rows, error))
		return NULL;
	job_place_ranks(job, &file->degrees, graphs, NULL);
	if (stages > 1)
		job_warn(job,
		         "%s: the ranks run %s. The file does not say when stages send to one "
		         "another, so pp_comm and the pipeline's bubbles are left out",
		         replay->path,
		         file->degrees.pipeline > 1 ? "the pipeline's stages side by side"
		                                    : "one stage of the pipeline");
	return g_steal_pointer(&job);
}

struct job *read_simai(const struct replay *replay, GError **error)
{
	struct simai_file file;
	bool is_read = simai_file_read(replay->path, &file, error);
	uint32_t stages = file.degrees.pipeline;
	struct job *job = NULL;

	if (is_read && settle_degrees(replay, &file, error))
		job = make_job(replay, &file, stages, error);
	else
		g_prefix_error(error, "%s: ", replay->path);
	g_array_unref(file.rows);
	return job;
}
