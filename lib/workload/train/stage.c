/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/stage.h"

#include "workload/graph_builder.h"
#include "workload/train/weights.h"

#define FORWARD_FLOPS 2 /* for each token and active parameter */
#define BACKWARD_FLOPS 4

/* What a stage's passes go through in turn: the embedding, a layer or the output layer. */
struct unit {
	enum block_kind blocks[2];
	uint32_t block_count;
};

struct stage_builder {
	const struct model_shape *shape;
	const struct training *training;
	const struct pipeline_stage *stage;
	struct graph_builder *graph;
	struct weight_traffic weights;
	GArray *units;

	enum job_phase phase;
	uint32_t micro_batch;
	uint32_t last; /* the node that the XPU's next one waits for */
};

static uint64_t divide_up(uint64_t amount, uint64_t parts)
{
	return (amount + parts - 1) / parts;
}

static bool is_last_stage(const struct stage_builder *builder)
{
	return builder->stage->index + 1 == builder->training->degrees.pipeline;
}

static uint64_t activation_bytes(const struct stage_builder *builder)
{
	return VALUE_BYTES * micro_batch_tokens(builder->training) * builder->shape->hidden;
}

static uint32_t begin_call(struct stage_builder *builder, struct job_call call)
{
	uint32_t node = graph_add_call(builder->graph, builder->micro_batch, call);

	graph_add_dependency(builder->graph, builder->last);
	return node;
}

static void run_tensor_collective(struct stage_builder *builder, enum collective collective)
{
	builder->last = begin_call(builder, (struct job_call){activation_bytes(builder),
	                                                      GROUP_TENSOR, .kind = JOB_COLLECTIVE,
	                                                      .collective = collective});
}

static void exchange_tokens(struct stage_builder *builder, bool returns)
{
	uint64_t bytes = divide_up(activation_bytes(builder) * builder->shape->experts_per_token,
	                           builder->training->degrees.tensor);

	builder->last =
		begin_call(builder, (struct job_call){bytes, GROUP_EXPERT, .kind = JOB_COLLECTIVE,
	                                              .collective = COLLECTIVE_ALL_TO_ALL,
	                                              .returns = returns});
}

static void compute(struct stage_builder *builder, double parameters)
{
	const struct training *training = builder->training;
	double flops = (builder->phase == JOB_PHASE_FORWARD ? FORWARD_FLOPS : BACKWARD_FLOPS) *
	               parameters * (double)micro_batch_tokens(training) / training->degrees.tensor;
	uint32_t node = graph_add_compute(builder->graph, builder->micro_batch, JOB_XPU_COMPUTE,
	                                  builder->phase, time_for_flops(flops, training->tflops));

	graph_add_dependency(builder->graph, builder->last);
	builder->last = node;
}

/* Tied weights are used by the output layer. If one stage has both ends, it has them once. */
static struct held_parameters held_of(const struct stage_builder *builder, enum block_kind kind)
{
	const struct degrees *degrees = &builder->training->degrees;
	struct block_size size = block_size_of(builder->shape, kind);

	if (kind == BLOCK_OUTPUT && builder->shape->ties_embeddings && degrees->pipeline == 1)
		size.dense -= block_size_of(builder->shape, BLOCK_EMBEDDING).dense;
	return (struct held_parameters){divide_up(size.dense, degrees->tensor),
	                                divide_up(size.experts / degrees->expert, degrees->tensor)};
}

static void compute_block(struct stage_builder *builder, enum block_kind kind)
{
	struct block_size size = block_size_of(builder->shape, kind);

	if (kind == BLOCK_EMBEDDING && builder->shape->ties_embeddings)
		return;
	if (kind != BLOCK_EXPERTS || builder->training->degrees.expert == 1) {
		compute(builder, (double)(size.dense + size.active_experts));
		return;
	}
	compute(builder, (double)size.dense);
	exchange_tokens(builder, false);
	compute(builder, (double)size.active_experts * builder->stage->expert_load);
	exchange_tokens(builder, true);
}

static void pass_block(struct stage_builder *builder, enum block_kind kind)
{
	const struct training *training = builder->training;
	bool is_split =
		training->degrees.tensor > 1 && kind != BLOCK_EMBEDDING && kind != BLOCK_OUTPUT;
	bool is_backward = builder->phase == JOB_PHASE_BACKWARD;

	/* The backward pass gathers the block's saved input as well as its gradient. */
	for (int i = 0; is_split && training->sequence_parallel && i < 1 + is_backward; i++)
		run_tensor_collective(builder, COLLECTIVE_ALL_GATHER);
	compute_block(builder, kind);
	if (is_backward && builder->micro_batch + 1 == training->micro_batches)
		weights_fill_buckets(&builder->weights, held_of(builder, kind), builder->last);
	if (is_split)
		run_tensor_collective(builder, training->sequence_parallel
		                                       ? COLLECTIVE_REDUCE_SCATTER
		                                       : COLLECTIVE_ALL_REDUCE);
}

/* The unit that this pass reaches after `count` others. */
static const struct unit *unit_after(const struct stage_builder *builder, uint32_t count)
{
	return &g_array_index(
		builder->units, struct unit,
		builder->phase == JOB_PHASE_FORWARD ? count : builder->units->len - 1 - count);
}

static struct held_parameters held_in_unit(const struct stage_builder *builder,
                                           const struct unit *unit)
{
	struct held_parameters total = {0};

	for (uint32_t i = 0; i < unit->block_count; i++) {
		total.dense += held_of(builder, unit->blocks[i]).dense;
		total.experts += held_of(builder, unit->blocks[i]).experts;
	}
	return total;
}

static uint32_t gather_unit(struct stage_builder *builder, uint32_t count)
{
	if (count == builder->units->len)
		return NO_INDEX;
	return weights_gather(&builder->weights, held_in_unit(builder, unit_after(builder, count)),
	                      builder->last);
}

static uint32_t begin_transfer(struct stage_builder *builder, enum job_node_kind kind,
                               uint32_t stage)
{
	const struct training *training = builder->training;
	uint64_t bytes = divide_up(activation_bytes(builder),
	                           training->sequence_parallel ? training->degrees.tensor : 1);

	return begin_call(builder, (struct job_call){bytes, GROUP_PIPELINE, stage, .kind = kind});
}

/* Sharded weights are gathered one unit ahead. The XPU does not wait for its sends. */
static void run_pass(struct stage_builder *builder, enum job_phase phase, uint32_t micro_batch)
{
	uint32_t stages = builder->training->degrees.pipeline;
	uint32_t direction = phase == JOB_PHASE_FORWARD ? 1 : UINT32_MAX;
	uint32_t source = builder->stage->index - direction,
		 target = builder->stage->index + direction;

	builder->phase = phase;
	builder->micro_batch = builder->weights.label = micro_batch;

	uint32_t gathered = gather_unit(builder, 0);

	if (source < stages)
		builder->last = begin_transfer(builder, JOB_RECEIVE, source);
	for (uint32_t count = 0; count < builder->units->len; count++) {
		const struct unit *unit = unit_after(builder, count);

		builder->last = graph_join(builder->graph, micro_batch, builder->last, gathered);
		gathered = gather_unit(builder, count + 1);
		for (uint32_t i = 0; i < unit->block_count; i++)
			pass_block(builder, unit->blocks[phase == JOB_PHASE_FORWARD
			                                         ? i
			                                         : unit->block_count - 1 - i]);
		if (phase == JOB_PHASE_BACKWARD)
			weights_scatter_gradients(&builder->weights, held_in_unit(builder, unit),
			                          builder->last);
	}
	if (target < stages)
		begin_transfer(builder, JOB_SEND, target);
}

/* The 1F1B schedule: a stage runs as many forward passes ahead as there are later stages. */
static void run_passes(struct stage_builder *builder)
{
	uint32_t count = builder->training->micro_batches;
	uint32_t lead = builder->training->degrees.pipeline - 1 - builder->stage->index;

	for (uint32_t turn = 0; turn < count + lead && !graph_builder_is_full(builder->graph);
	     turn++) {
		if (turn < count)
			run_pass(builder, JOB_PHASE_FORWARD, turn);
		if (turn >= lead)
			run_pass(builder, JOB_PHASE_BACKWARD, turn - lead);
	}
}

static void list_units(struct stage_builder *builder)
{
	const struct pipeline_stage *stage = builder->stage;

	if (stage->index == 0)
		g_array_append_vals(builder->units, &(struct unit){{BLOCK_EMBEDDING}, 1}, 1);
	for (uint32_t layer = stage->first_layer; layer < stage->end_layer; layer++)
		g_array_append_vals(
			builder->units,
			&(struct unit){{BLOCK_ATTENTION, feed_forward_of(builder->shape, layer)},
		                       2},
			1);
	if (is_last_stage(builder))
		g_array_append_vals(builder->units, &(struct unit){{BLOCK_OUTPUT}, 1}, 1);
}

/* The two ends of a pipeline each have a copy of tied weights. */
static void reduce_tied_gradients(struct stage_builder *builder)
{
	const struct training *training = builder->training;
	uint64_t bytes = GRADIENT_BYTES * held_of(builder, BLOCK_EMBEDDING).dense;

	if (training->sharding != SHARD_NONE)
		bytes = divide_up(bytes, training->degrees.data);
	if (builder->shape->ties_embeddings &&
	    (builder->stage->index == 0) != is_last_stage(builder))
		builder->last = begin_call(
			builder, (struct job_call){bytes, GROUP_EMBEDDING, .kind = JOB_COLLECTIVE,
		                                   .collective = COLLECTIVE_ALL_REDUCE});
}

bool job_add_stage(struct job *job, const struct model_shape *shape,
                   const struct training *training, const struct pipeline_stage *stage,
                   GError **error)
{
	g_autofree char *place = g_strdup_printf("stage %u, micro-batch", stage->index);
	g_autoptr(graph_builder_t) graph = graph_builder_new(job, place);
	g_autoptr(GArray) units = g_array_new(false, false, sizeof(struct unit));
	struct stage_builder builder = {
		shape, training,        stage, graph, weight_traffic_new(training, graph),
		units, .last = NO_INDEX};

	list_units(&builder);
	run_passes(&builder);
	builder.last = weights_finish_gradients(&builder.weights, builder.last);
	reduce_tied_gradients(&builder);
	weights_gather_updated(&builder.weights, builder.last);
	return graph_builder_finish(graph, error) != NO_INDEX;
}
