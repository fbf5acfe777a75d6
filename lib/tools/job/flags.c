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
         "Train this model: llama3-8b, llama3-70b, llama3-405b, mixtral-8x7b, deepseek-v3, or the "
         "path of a Hugging Face config.json",
         .placeholder = "MODEL", .is_operand = true, .is_required = true,
         .find_choices = model_shape_names},
	{"layers", TRAINING(layers), &flag_number,
         "Give the model this many layers. Fewer layers make a quicker run",
         .automatic = "the model's own number", .min = 1, .max = MODEL_MAX_LAYERS},
	{"seq", TRAINING(sequence_length), &flag_number, "Put this many tokens in each sequence",
         .initial = "8192", .min = 1, .max = 1 << 22},
	{"micro-batch", TRAINING(micro_batch), &flag_number,
         "Put this many sequences in each micro-batch", .initial = "1", .min = 1, .max = 1024},
	{"micro-batches", TRAINING(micro_batches), &flag_number,
         "Pass this many micro-batches through each pipeline in one step",
         .automatic = "the value of --pp", .min = 1, .max = 65536},
	{"tflops", TRAINING(tflops), &flag_real,
         "Assume that each XPU (GPU) computes at this rate, in TFLOP/s. With 0, compute takes no "
         "time",
         .initial = "400", .max = MAX_TFLOPS},
	{STEPS_FLAG("Run this many training steps")},
	{.heading = "Parallelism"},
	{DEGREE("tp", tensor,
                "Split each layer among this many ranks (tensor parallelism). The job has --tp "
                "times --pp times --dp ranks")},
	{DEGREE("pp", pipeline, "Divide the layers into this many stages (pipeline parallelism)")},
	{DEGREE("dp", data, "Train this many copies of the model (data parallelism)")},
	{DEGREE("ep", expert,
                "Divide the experts of a mixture-of-experts model among this many of the --dp "
                "copies (expert parallelism)")},
	{"shard", TRAINING(sharding), &flag_choice,
         "Choose what the --dp copies divide among themselves: nothing, the optimizer's state, or "
         "the weights as well",
         .initial = "none", FLAG_CHOICES("none", "optimizer", "full")},
	{"bucket", TRAINING(bucket_bytes), &flag_size,
         "Reduce the gradients in buckets of this size",
         .automatic =
                 "Megatron's: 160,000,000 bytes, or 4,000,000 for each --dp copy if that is more",
         .min = 1 << 16, .max = JOB_MAX_BYTES},
	{"sequence-parallel", TRAINING(sequence_parallel), &flag_switch,
         .help = "Split the activations along the sequence among the --tp ranks (sequence "
                 "parallelism)"},
	{"skew", TRAINING(skew), &flag_real,
         "Send tokens to the experts unevenly: rank i of an expert group, counting from 1, gets a "
         "share in proportion to 1 / i^X",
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
         "Replay this Chakra trace (one rank's file, or a folder with a file for each rank), MSCCL "
         "schedule, SimAI workload, htsim connection matrix or HPCC flow file. The last two are "
         "flow lists",
         .placeholder = "PATH", .is_operand = true, .is_required = true},
	{"format", REPLAY(format), &flag_choice, "Read PATH in this format",
         .automatic = "the format that the file's name or first line suggests",
         .choices = replay_format_names, .given = REPLAY(has_format)},
	{"ranks", REPLAY(ranks), &flag_number,
         "Run a single Chakra file, a SimAI workload or a flow list on this many ranks",
         .automatic = "the number that PATH gives", .min = 1, .max = JOB_MAX_RANKS},
	{"bytes", REPLAY(buffer_bytes), &flag_size,
         "Run an MSCCL schedule on a buffer of this size in all", 'b', .automatic = "1M", .min = 1,
         .max = JOB_MAX_BYTES},
	{"groups", REPLAY(groups), &flag_path,
         "Read the ranks of each process group of a Chakra trace from this JSON file",
         .automatic = "NAME.json beside NAME.0.et, or else the groups that the trace records"},
	{"element-bytes", REPLAY(element_bytes), &flag_number,
         "Multiply the sizes in a Chakra trace by this number, to turn elements into bytes",
         .automatic = "2 for traces from the STG generator, which counts elements, and otherwise 1",
         .min = 1, .max = 16},
	{"tflops", REPLAY(tflops), &flag_real,
         "Assume that each XPU (GPU) computes at this rate, in TFLOP/s, where the trace gives "
         "FLOPs instead of a time. With 0, all compute takes no time",
         .initial = "400", .max = MAX_TFLOPS, .given = REPLAY(has_tflops)},
	{"compute-scale", REPLAY(compute_scale), &flag_real,
         "Multiply every compute time in the trace by this factor", .initial = "1", .max = 1000},
	{STEPS_FLAG("Replay the trace this many times")},
	{.heading = "Flow lists"},
	{"start-unit", REPLAY(start_unit), &flag_choice,
         "Read the start times of an htsim matrix in this unit", .initial = "ps",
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
