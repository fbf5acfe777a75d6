/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/cc/presets.h"

#include <math.h>
#include <string.h>

#include "roce/cc/algorithms.h"

/* What each changes of NVIDIA's defaults. */
static const struct cc_setting nvidia[] = {{0}};

static const struct cc_setting paper[] = {
	{"alpha_gain", 1.0 / 256},  {"initial_alpha", 1},
	{"alpha_period_us", 55},    {"alpha_per_cnp", 1},
	{"decrease_period_us", 0},  {"clamp_target", 1},
	{"increase_period_us", 55}, {"increase_bytes", 10e6},
	{"fast_recovery_steps", 5}, {"additive_step", 40},
	{"hyper_step", 400},        {"forget_at_line_rate", 0},
	{CNP_INTERVAL_PARAM, 50},   {0},
};

static const struct cc_setting otg[] = {
	{"alpha_period_us", 21},      {"decrease_period_us", 21},  {"max_decrease_percent", 10},
	{"first_cnp_percent", 0.002}, {"increase_period_us", 250}, {"fast_recovery_steps", 25},
	{"rates_in_percent", 1},      {"additive_step", 0.001},    {"hyper_step", 0.001},
	{"min_rate", 0.002},          {CNP_INTERVAL_PARAM, 55},    {0},
};

static const struct cc_setting ns3[] = {
	{"alpha_gain", 1.0 / 256},
	{"initial_alpha", 1},
	{"decrease_on_tick", 1},
	{"increase_period_us", 900},
	{"increase_bytes", 0},
	{"additive_step", 50},
	{"hyper_step", 100},
	{"min_rate", 100},
	{"forget_at_line_rate", 0},
	{CNP_INTERVAL_PARAM, 0},
	{0},
};

/*
 * rocemu's own. Nothing in it is a rate or a size, so it acts alike at every line rate. Alpha's
 * period is long enough for each QP of a wide incast to get a CNP in it; with NVIDIA's, alpha sinks
 * and the cuts are too small to end the pauses.
 */
static const struct cc_setting scaled[] = {
	{"alpha_gain", 1.0 / 64},   {"alpha_period_us", 20},
	{"decrease_period_us", 20}, {"increase_period_us", 20},
	{"increase_bytes", 0},      {"rates_in_percent", 1},
	{"additive_step", 0.05},    {"hyper_step", 0.5},
	{"min_rate", 0.1},          {0},
};

static const struct {
	const char *name;
	const struct cc_setting *settings;
} presets[] = {
	{"nvidia", nvidia}, {"paper", paper}, {"otg", otg}, {"ns3", ns3}, {"scaled", scaled}};

const char *dcqcn_preset_name(size_t index)
{
	return index < G_N_ELEMENTS(presets) ? presets[index].name : NULL;
}

const struct cc_setting *dcqcn_preset(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
		if (strcmp(presets[i].name, name) == 0)
			return presets[i].settings;
	return NULL;
}

static double gain_from_kept_share(double value)
{
	return 1 - value / 1024;
}

static double from_1024ths(double value)
{
	return value / 1024;
}

static double from_64_byte_units(double value)
{
	return value * 64;
}

/* NVIDIA's rpg_gd has the same range and default: alpha, in 1024ths, is divided by 2^value. */
static double gain_from_shift(double value)
{
	return ldexp(1024, -(int)cc_clamp(value, 0, 64));
}

static const struct otg_field {
	const char *key;
	const char *param;
	double (*convert)(double value);
} otg_fields[] = {
	{"alpha_g", "alpha_gain", gain_from_kept_share},
	{"initial_alpha", "initial_alpha", from_1024ths},
	{"alpha_update_period", "alpha_period_us", NULL},
	{"rate_reduction_time_period", "decrease_period_us", NULL},
	{"initial_rate_after_first_cnp", "first_cnp_percent", NULL},
	{"minimum_rate_limmit", "min_rate", NULL},
	{"maximum_rate_decrement_at_time", "max_decrease_percent", NULL},
	{"clamp_target_rate", "clamp_target", NULL},
	{"rate_increment_time", "increase_period_us", NULL},
	{"rate_increment_byte_counter", "increase_bytes", from_64_byte_units},
	{"rate_increment_threshold", "fast_recovery_steps", NULL},
	{"additive_increment_rate", "additive_step", NULL},
	{"hyper_increment_rate", "hyper_step", NULL},
	{"rate_decrement_coefficient", "decrease_gain", gain_from_shift},
};

bool dcqcn_setting_from_otg(const char *key, double value, struct cc_setting *setting)
{
	for (size_t i = 0; i < G_N_ELEMENTS(otg_fields); i++) {
		const struct otg_field *field = &otg_fields[i];

		if (strcmp(field->key, key) == 0) {
			*setting = (struct cc_setting){
				field->param, field->convert ? field->convert(value) : value};
			return true;
		}
	}
	return false;
}
