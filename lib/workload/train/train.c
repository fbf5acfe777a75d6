/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/train.h"

#include <inttypes.h>
#include <math.h>

#include "base/index.h"
#include "workload/train/models.h"
#include "workload/train/stage.h"

/* Megatron's default bucket is the larger of these two, where a rank is a data-parallel one. */
#define LEAST_BUCKET_PARAMETERS 40000000
#define BUCKET_PARAMETERS_PER_RANK 1000000

static bool divides(const char *flag, uint32_t degree, uint32_t count, const char *things,
                    GError **error)
{
	return count % degree == 0 || input_error(error, "%s: %u does not divide the model's %u %s",
	                                          flag, degree, count, things);
}

/* Llama 3 405B has 126 layers so that its embedding and its output layer can each stand for one. */
static bool ends_stand_for_layers(const struct model_shape *shape, const struct training *training)
{
	uint32_t stages = training->degrees.pipeline, places = shape->layers + 2;

	return !training->layers && shape->layers % stages && places % stages == 0 &&
	       places > stages;
}

static bool check_degrees(const struct model_shape *shape, const struct training *training,
                          GError **error)
{
	const struct degrees *degrees = &training->degrees;

	if (!divides("--tp", degrees->tensor, shape->heads, "attention heads", error) ||
	    !divides("--tp", degrees->tensor, shape->kv_heads, "key-value heads", error))
		return false;
	if (!ends_stand_for_layers(shape, training) &&
	    !divides("--pp", degrees->pipeline, shape->layers, "layers", error))
		return false;
	if (degrees->expert > 1 && !shape->experts)
		return input_error(error, "--ep: the model has no experts");
	if (degrees->expert > 1 && feed_forward_of(shape, shape->layers - 1) != BLOCK_EXPERTS)
		return input_error(
			error, "--ep: the model's first %u layers have no experts; raise --layers",
			shape->layers);
	if (degrees->data % degrees->expert)
		return input_error(error,
		                   "--ep: %u does not divide --dp, which is %u; the ranks of a "
		                   "data-parallel group share the experts out",
		                   degrees->expert, degrees->data);
	return divides("--ep", degrees->expert, shape->experts, "experts", error);
}

static void warn_of_idle_settings(struct job *job, const struct training *training)
{
	const struct degrees *degrees = &training->degrees;

	if (degrees->data == 1 && training->sharding != SHARD_NONE)
		job_warn(job, "--shard has no effect with --dp 1");
	if (training->bucket_bytes && (degrees->data == 1 || training->sharding == SHARD_FULL))
		job_warn(job, "--bucket has no effect with %s",
		         degrees->data == 1 ? "--dp 1" : "--shard full");
	if (degrees->tensor == 1 && training->sequence_parallel)
		job_warn(job, "--sequence-parallel has no effect with --tp 1");
	if (degrees->expert == 1 && training->skew > 0)
		job_warn(job, "--skew has no effect with --ep 1");
}

static struct training with_defaults(struct training training)
{
	uint64_t parameters = MAX(LEAST_BUCKET_PARAMETERS,
	                          (uint64_t)BUCKET_PARAMETERS_PER_RANK * training.degrees.data);

	training.micro_batches = training.micro_batches ?: training.degrees.pipeline;
	training.bucket_bytes = training.bucket_bytes ?: parameters * GRADIENT_BYTES;
	return training;
}

/* NULL if the ranks of an expert group get equal shares of the tokens. */
static double *expert_shares(const struct training *training)
{
	uint32_t count = training->degrees.expert;
	double *shares = training->skew > 0 && count > 1 ? g_new(double, count) : NULL, total = 0;

	for (uint32_t i = 0; shares && i < count; i++)
		total += shares[i] = pow(i + 1, -training->skew);
	for (uint32_t i = 0; shares && i < count; i++)
		shares[i] /= total;
	return shares;
}

static struct pipeline_stage stage_at(const struct model_shape *shape,
                                      const struct training *training, uint32_t index)
{
	uint32_t shift = ends_stand_for_layers(shape, training);
	uint32_t length = (shape->layers + 2 * shift) / training->degrees.pipeline;

	return (struct pipeline_stage){index, MAX(index * length, shift) - shift,
	                               MIN((index + 1) * length - shift, shape->layers),
	                               .expert_load = 1};
}

/* The ranks of a stage share a graph, unless their experts get different numbers of tokens. */
static bool add_ranks(struct job *job, const struct model_shape *shape,
                      const struct training *training, GError **error)
{
	const struct degrees *degrees = &training->degrees;
	g_autofree double *shares = expert_shares(training);
	g_autofree uint32_t *graphs = g_new(uint32_t, job->rank_count);
	uint32_t loads = shares ? degrees->expert : 1;

	for (uint32_t i = 0; i < degrees->pipeline * loads; i++) {
		struct pipeline_stage stage = stage_at(shape, training, i / loads);

		if (shares)
			stage.expert_load = shares[i % loads] * loads;
		if (!job_add_stage(job, shape, training, &stage, error))
			return false;
	}
	for (uint32_t rank = 0; rank < job->rank_count; rank++)
		graphs[rank] = parallel_place(degrees, GROUP_PIPELINE, rank) * loads +
		               parallel_place(degrees, GROUP_EXPERT, rank) % loads;
	job_place_ranks(job, degrees, graphs, shares);
	return true;
}

static struct model_row describe(const struct model_shape *shape, const struct training *training)
{
	struct block_size size = model_size_of(shape);
	g_autofree char *name = g_utf8_make_valid(shape->name, -1);

	return (struct model_row){
		.model = g_intern_string(name),
		.layers = shape->layers,
		.parameters = (int64_t)(size.dense + size.experts),
		.active_parameters = (int64_t)(size.dense + size.active_experts),
		.ranks = (int64_t)degrees_ranks(&training->degrees),
		.tokens = (int64_t)(micro_batch_tokens(training) * training->micro_batches *
	                            training->degrees.data),
	};
}

struct job *train_job(const struct training *training, GError **error)
{
	uint64_t ranks = degrees_ranks(&training->degrees);

	if (ranks > JOB_MAX_RANKS) {
		input_error(error,
		            "--tp, --pp and --dp make %" PRIu64 " ranks, and the limit is %d",
		            ranks, JOB_MAX_RANKS);
		return NULL;
	}

	g_autoptr(job_t) job = job_new((uint32_t)ranks);
	struct training settled = with_defaults(*training);
	struct model_shape shape;

	if (training->shape)
		shape = *training->shape;
	else if (!model_shape_find(training->model, &shape, job->warnings, error))
		return NULL;
	if (settled.layers == shape.layers)
		settled.layers = 0;
	shape.layers = settled.layers ?: shape.layers;
	if (!check_degrees(&shape, &settled, error) || !add_ranks(job, &shape, &settled, error))
		return NULL;
	warn_of_idle_settings(job, training);
	job->model = describe(&shape, &settled);
	return g_steal_pointer(&job);
}
