/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/predict/command.h"

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct predict_options, config)},
	{"flows", FLAG_AT(struct predict_options, flows), &flag_path,
         .help = "Predict the flows that this file lists, in place of a config"},
	{OPTIONAL_TESTBED_FLAG(struct predict_options, testbed)},
	{SET_FLAG(struct predict_options, set)},
	{SEED_FLAG(struct predict_options, seed),
         .given = FLAG_AT(struct predict_options, has_seed)},
	{"model", FLAG_AT(struct predict_options, model), &flag_word,
         "How flows share a link: max-min fairly, or with the penalties of InfiniBand",
         .initial = "maxmin", FLAG_CHOICES("maxmin", "ib")},
	{"penalties", FLAG_AT(struct predict_options, penalties), &flag_penalties,
         "The ib model's factors for a shared receiver, a shared sender and congestion",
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

COMMAND("predict", "Predict completion times at flow level, without packets",
        struct predict_options, flags, run);
