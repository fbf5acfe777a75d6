/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/job/flags.h"

#include "workload/train/models.h"
#include "workload/train/train.h"

#define MAX_STEPS 1000000
#define MAX_TFLOPS 1000000

#define TRAINING(member) FLAG_AT(struct job_options, source.training.member)
#define REPLAY(member) FLAG_AT(struct job_options, source.replay.member)
#define DEGREE(name, member, help)                                                    \
	name, TRAINING(degrees.member), &flag_number, help, .initial = "1", .min = 1, \
							    .max = JOB_MAX_RANKS
#define STEPS_FLAG(help)                                                      \
	"steps", FLAG_AT(struct job_options, steps), &flag_number, help, 'n', \
		.initial = "1", .min = 1, .max = MAX_STEPS

const struct flag train_flags[] = {
	{.heading = "Model"},
	{"model", TRAINING(model), &flag_path,
         "llama3-8b, llama3-70b, llama3-405b, mixtral-8x7b, deepseek-v3, or a Hugging Face "
         "config.json",
         .placeholder = "MODEL", .is_operand = true, .is_required = true,
         .find_choices = model_shape_names},
	{"layers", TRAINING(layers), &flag_number, "How many layers the model has",
         .automatic = "the model's own number", .min = 1, .max = MODEL_MAX_LAYERS},
	{"seq", TRAINING(sequence_length), &flag_number, "The tokens in a sequence",
         .initial = "8192", .min = 1, .max = 1 << 22},
	{"micro-batch", TRAINING(micro_batch), &flag_number, "The sequences in a micro-batch",
         .initial = "1", .min = 1, .max = 1024},
	{"micro-batches", TRAINING(micro_batches), &flag_number,
         "How many micro-batches a pipeline runs in a step", .automatic = "as many as --pp",
         .min = 1, .max = 65536},
	{"tflops", TRAINING(tflops), &flag_real,
         "What an XPU achieves, in TFLOP/s; 0 leaves compute out", .initial = "400",
         .max = MAX_TFLOPS},
	{STEPS_FLAG("How many steps to run")},
	{.heading = "Parallelism"},
	{DEGREE("tp", tensor, "Tensor parallelism: how many ranks split each layer")},
	{DEGREE("pp", pipeline, "Pipeline parallelism: how many stages the layers form")},
	{DEGREE("dp", data, "Data parallelism: how many copies of the model there are")},
	{DEGREE("ep", expert,
                "Expert parallelism: how many of those copies share the experts out")},
	{"shard", TRAINING(sharding), &flag_choice, "What the copies shard among themselves",
         .initial = "none", FLAG_CHOICES("none", "optimizer", "full")},
	{"bucket", TRAINING(bucket_bytes), &flag_size, "The gradients that are reduced together",
         .automatic = "as in Megatron, 160,000,000 bytes up to --dp 40", .min = 1 << 16,
         .max = JOB_MAX_BYTES},
	{"sequence-parallel", TRAINING(sequence_parallel), &flag_switch,
         .help = "Split activations along the sequence between the ranks of --tp"},
	{"skew", TRAINING(skew), &flag_real,
         "How unevenly tokens go to experts: rank i of an expert group, from 1, has the weight 1 / "
         "i^X",
         .initial = "0", .max = 10},
	{FLAG_GROUP(struct job_options, endpoints, endpoint_flags)},
	{0},
};

static struct job *make_training(const union job_source *source, GError **error)
{
	return train_job(&source->training, error);
}

const struct job_kind train_kind = {train_flags, make_training};

const struct flag replay_flags[] = {
	{.heading = "Trace"},
	{"path", REPLAY(path), &flag_path,
         "A Chakra trace of one rank, a folder with one for each rank, an MSCCL schedule, a "
         "SimAI workload, an htsim connection matrix or an HPCC flow file",
         .placeholder = "PATH", .is_operand = true, .is_required = true},
	{"format", REPLAY(format), &flag_choice, "What PATH holds",
         .automatic = "what its name or its first line tells", .choices = replay_format_names,
         .given = REPLAY(has_format)},
	{"ranks", REPLAY(ranks), &flag_number,
         "How many ranks a single Chakra file, a SimAI workload or a flow list is run on",
         .automatic = "what PATH says", .min = 1, .max = JOB_MAX_RANKS},
	{"bytes", REPLAY(buffer_bytes), &flag_size, "The size of an MSCCL schedule's whole buffer",
         'b', .automatic = "1M", .min = 1, .max = JOB_MAX_BYTES},
	{"groups", REPLAY(groups), &flag_path,
         "A JSON file with the ranks of each process group of a Chakra trace",
         .automatic = "NAME.json beside NAME.0.et, or else what the trace says"},
	{"element-bytes", REPLAY(element_bytes), &flag_number,
         "What a Chakra trace's sizes are multiplied by",
         .automatic = "2 for traces from STG, which counts elements, and otherwise 1", .min = 1,
         .max = 16},
	{"tflops", REPLAY(tflops), &flag_real,
         "What an XPU achieves on nodes that give only their FLOPs, in TFLOP/s; 0 leaves all "
         "compute out",
         .initial = "400", .max = MAX_TFLOPS, .given = REPLAY(has_tflops)},
	{"compute-scale", REPLAY(compute_scale), &flag_real,
         "What all times of compute are multiplied by", .initial = "1", .max = 1000},
	{STEPS_FLAG("How many passes through the trace to run")},
	{.heading = "Flow lists"},
	{"start-unit", REPLAY(start_unit), &flag_choice,
         "The unit of an htsim matrix's start times", .initial = "ps",
         FLAG_CHOICES("ps", "ns", "us"), .given = REPLAY(has_start_unit)},
	{FLAG_GROUP(struct job_options, list, flow_list_flags)},
	{FLAG_GROUP(struct job_options, endpoints, endpoint_flags)},
	{0},
};

static struct job *make_replay(const union job_source *source, GError **error)
{
	return replay_job(&source->replay, error);
}

const struct job_kind replay_kind = {replay_flags, make_replay};
