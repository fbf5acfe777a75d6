/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/predict/command.h"

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct predict_options, config)},
	{"flows", FLAG_AT(struct predict_options, flows), &flag_path,
         .help = "Predict the flows that this JSON or YAML file lists (link_gbps, and flows with "
                 "src, dst and bytes), instead of the collectives of a CONFIG"},
	{OPTIONAL_TESTBED_FLAG(struct predict_options, testbed)},
	{SET_FLAG(struct predict_options, set)},
	{SEED_FLAG(struct predict_options, seed),
         .given = FLAG_AT(struct predict_options, has_seed)},
	{"model", FLAG_AT(struct predict_options, model), &flag_word,
         "Choose how flows share a link: maxmin is max-min fairness, and ib adds the contention "
         "penalties of SimGrid's InfiniBand model",
         .initial = "maxmin", FLAG_CHOICES("maxmin", "ib")},
	{"penalties", FLAG_AT(struct predict_options, penalties), &flag_penalties,
         "With --model ib, set the penalty factors for a shared receiver (Be), a shared sender "
         "(Bs) and a congested destination (GAMMA)",
         .initial = "0.965;0.925;1.35", .given = FLAG_AT(struct predict_options, has_penalties)},
	{OUT_FLAG(struct predict_options, out)},
	{OVERWRITE_FLAG(struct predict_options, overwrite)},
	{JSON_FLAG(struct predict_options, json)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return predict_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("predict", "Predict how long collectives or flows take, without sending packets",
        struct predict_options, flags, run);
