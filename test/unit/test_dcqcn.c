/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each preset against a model of its source's rules that steps through every microsecond, shares no
 * code with it, and takes its values from the source and not from the preset.
 */

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/random.h"
#include "roce/pacer.h"

#define LINE 100e9
#define FRAME_BYTES 1000

struct subject {
	struct cc_choice choice;
	struct pacer_profile profile;
	struct pacer pacer;
	_Alignas(struct rate_control) uint8_t control[sizeof(struct rate_control) + 96];
};

static void start(struct subject *subject)
{
	assert_true(subject->choice.algorithm->state_size <= 96);
	subject->profile.port =
		(struct rocemu_cc_port){LINE, 4096, .params = subject->choice.params};
	subject->profile.algorithm = subject->choice.algorithm;
	pacer_init(&subject->pacer, &subject->profile, (struct rate_control *)subject->control);
	pacer_restart(&subject->pacer, 0);
}

static void choose(struct subject *subject, const char *spec)
{
	assert_true(cc_choose(spec, &subject->choice, NULL));
	start(subject);
}

static double rate_at(struct subject *subject, uint64_t us)
{
	pacer_catch_up(&subject->pacer, us * PS_PER_US);
	return subject->pacer.control->cc.rate_bps;
}

static void assert_near(double value, double expected)
{
	if (!(fabs(value - expected) <= 1e-5 * expected))
		fail_msg("%.12g is not %.12g", value, expected);
}

/* Timers count down in microseconds; 0 is stopped. */
struct model {
	double rate, target, alpha, bytes;
	int alpha_timer, cut_timer, increase_timer, timer_stage, byte_stage;
	bool active, alpha_flag, cut_flag;
};

struct rules {
	void (*tick)(struct model *model);
	void (*cnp)(struct model *model);
	void (*send)(struct model *model);
};

static bool expires(int *timer, int reload)
{
	if (*timer == 0 || --*timer > 0)
		return false;
	*timer = reload;
	return true;
}

static void recover(struct model *model, double step)
{
	model->target = fmin(model->target + step, LINE);
	model->rate = (model->rate + model->target) / 2;
}

static void ns3_tick(struct model *model)
{
	if (expires(&model->alpha_timer, 1)) {
		model->alpha = model->alpha * 255 / 256 + model->alpha_flag / 256.0;
		model->alpha_flag = false;
	}
	if (expires(&model->increase_timer, 900)) {
		recover(model,
		        model->timer_stage < 1 ? 0 : (model->timer_stage == 1 ? 50e6 : 100e6));
		model->timer_stage++;
	}
	if (expires(&model->cut_timer, 4) && model->cut_flag) {
		if (model->timer_stage > 0)
			model->target = model->rate;
		model->rate = fmax(100e6, model->rate * (1 - model->alpha / 2));
		model->timer_stage = 0;
		model->increase_timer = 900;
		model->cut_flag = false;
	}
}

static void ns3_cnp(struct model *model)
{
	model->alpha_flag = model->active;
	model->cut_flag = true;
	if (!model->active) {
		model->active = true;
		model->alpha = 1;
		model->alpha_timer = 1;
		model->cut_timer = 4;
	}
}

static void staged_increase(struct model *model, int *stage, int steps, double ai, double hai)
{
	if (MAX(model->timer_stage, model->byte_stage) < steps)
		recover(model, 0);
	else
		recover(model, MIN(model->timer_stage, model->byte_stage) > steps ? hai : ai);
	++*stage;
}

static void restart_stages(struct model *model, int period)
{
	model->timer_stage = model->byte_stage = 0;
	model->bytes = 0;
	model->increase_timer = period;
}

static bool counts_to(struct model *model, double bytes)
{
	if (!model->active || (model->bytes += FRAME_BYTES) < bytes)
		return false;
	model->bytes = 0;
	return true;
}

static void paper_tick(struct model *model)
{
	if (expires(&model->alpha_timer, 55))
		model->alpha *= 255.0 / 256;
	if (expires(&model->increase_timer, 55))
		staged_increase(model, &model->timer_stage, 5, 40e6, 400e6);
}

static void paper_cnp(struct model *model)
{
	model->alpha = model->active ? model->alpha : 1;
	model->active = true;
	model->target = model->rate;
	model->rate = fmax(1e6, model->rate * (1 - model->alpha / 2));
	model->alpha = model->alpha * 255 / 256 + 1.0 / 256;
	model->alpha_timer = 55;
	restart_stages(model, 55);
}

static void paper_send(struct model *model)
{
	if (counts_to(model, 10e6))
		staged_increase(model, &model->byte_stage, 5, 40e6, 400e6);
}

/* NVIDIA's NICs and OTG have the same knobs. */
static struct knobs {
	int alpha_period, cut_period, increase_period, steps;
	double kept, first_rate, least, ai, hai;
} knobs;

static void nic_cut(struct model *model)
{
	if (model->timer_stage || model->byte_stage)
		model->target = model->rate;
	model->rate = fmax(knobs.least, model->rate * fmax(1 - model->alpha / 2, knobs.kept));
	model->cut_timer = knobs.cut_period;
	model->cut_flag = false;
	restart_stages(model, knobs.increase_period);
}

static void nic_increase(struct model *model, int *stage)
{
	staged_increase(model, stage, knobs.steps, knobs.ai, knobs.hai);
	if (LINE - model->rate < 1 && !model->cut_flag)
		*model = (struct model){.rate = LINE, .target = LINE};
}

static void nic_tick(struct model *model)
{
	if (expires(&model->alpha_timer, knobs.alpha_period)) {
		model->alpha = model->alpha * 1019 / 1024 + model->alpha_flag * 5.0 / 1024;
		model->alpha_flag = false;
	}
	if (expires(&model->increase_timer, knobs.increase_period))
		nic_increase(model, &model->timer_stage);
	if (expires(&model->cut_timer, 0) && model->cut_flag)
		nic_cut(model);
}

static void nic_cnp(struct model *model)
{
	model->alpha_flag = model->active;
	if (!model->active) {
		model->active = true;
		model->alpha = 1023.0 / 1024;
		model->alpha_timer = knobs.alpha_period;
		nic_cut(model);
		model->rate = knobs.first_rate ?: model->rate;
	} else if (model->cut_timer) {
		model->cut_flag = true;
	} else {
		nic_cut(model);
	}
}

static void nic_send(struct model *model)
{
	if (counts_to(model, 32767 * 64))
		nic_increase(model, &model->byte_stage);
}

/* A storm, scattered CNPs, a silence long enough to recover in, and then more. */
static bool has_cnp(uint64_t us)
{
	if (us >= 100 && us < 130)
		return us % 3 == 1;
	if (us < 8000 || (us > 150000 && us < 155000))
		return us > 130 && hash_mix(us) % 400 == 0;
	return us == 150000 || us == 150002;
}

static void follow(const char *spec, struct rules rules)
{
	struct model model = {.rate = LINE, .target = LINE};
	struct subject subject;
	double least = LINE;

	choose(&subject, spec);
	for (uint64_t us = 0; us < 200000; us++) {
		rules.tick(&model);
		if (has_cnp(us)) {
			rules.cnp(&model);
			pacer_on_cnp(&subject.pacer, us * PS_PER_US);
		}
		/* While it is silent, only the timers act, and they are caught up with rarely. */
		if (us > 80000 && us < 140000 && us % 9973)
			continue;
		if (rules.send)
			rules.send(&model);
		pacer_on_send(&subject.pacer, us * PS_PER_US, 1, FRAME_BYTES, false);
		assert_near(rate_at(&subject, us), model.rate);
		assert_near(subject.pacer.control->cc.target_bps, model.target);
		least = fmin(least, model.rate);
	}
	assert_true(least < LINE / 10);
}

static void ns3_follows_its_rules(void **state G_GNUC_UNUSED)
{
	follow("dcqcn:ns3", (struct rules){ns3_tick, ns3_cnp, NULL});
}

static void paper_follows_its_rules(void **state G_GNUC_UNUSED)
{
	follow("dcqcn:paper", (struct rules){paper_tick, paper_cnp, paper_send});
}

static void nvidia_follows_its_rules(void **state G_GNUC_UNUSED)
{
	knobs = (struct knobs){1, 4, 300, 1, 0.5, 0, 1e6, 5e6, 50e6};
	follow("dcqcn:nvidia", (struct rules){nic_tick, nic_cnp, nic_send});
}

static void otg_follows_its_rules(void **state G_GNUC_UNUSED)
{
	knobs = (struct knobs){21, 21, 250, 25, 0.9, LINE * 2e-5, LINE * 2e-5, 1e6, 1e6};
	follow("dcqcn:otg", (struct rules){nic_tick, nic_cnp, nic_send});
}

static void paper_by_hand(void **state G_GNUC_UNUSED)
{
	struct subject subject;

	choose(&subject, "dcqcn:paper");
	pacer_on_cnp(&subject.pacer, 10 * PS_PER_US);
	pacer_on_cnp(&subject.pacer, 60 * PS_PER_US);
	assert_near(rate_at(&subject, 114), 25e9);
	assert_near(rate_at(&subject, 115), 37.5e9);
	assert_near(rate_at(&subject, 60 + 5 * 55), 50e9 - 25e9 / 32);
	assert_near(rate_at(&subject, 60 + 6 * 55), 50.02e9 - 25e9 / 64);
}

static void no_timer_runs_without_congestion(void **state G_GNUC_UNUSED)
{
	struct subject subject;

	choose(&subject, "dcqcn");
	pacer_on_send(&subject.pacer, PS_PER_MS, 1, 10000000, false);
	assert_true(subject.pacer.control->cc.deadline == TIME_NEVER);
	pacer_on_cnp(&subject.pacer, 2 * PS_PER_MS);
	assert_true(subject.pacer.control->cc.deadline == 2300 * PS_PER_US);
	assert_true(rate_at(&subject, 1000000) == LINE);
	assert_true(subject.pacer.control->cc.deadline == TIME_NEVER);
}

static unsigned timer_calls;
static const struct rocemu_cc *counted;

static void count_timer(struct rocemu_cc_qp *qp, uint64_t now)
{
	timer_calls++;
	counted->on_timer(qp, now);
}

static void a_long_silence_is_skipped_exactly(void **state G_GNUC_UNUSED)
{
	struct subject often, once;

	for (struct subject *subject = &often; subject;
	     subject = subject == &often ? &once : NULL) {
		choose(subject, "dcqcn:paper");
		assert_true(cc_set_param(&subject->choice, "additive_step", 0.000123, NULL));
		for (unsigned i = 0; i < 8; i++)
			pacer_on_cnp(&subject->pacer, i * PS_PER_US);
	}

	struct rocemu_cc counting = *(counted = once.choice.algorithm);

	counting.on_timer = count_timer;
	once.profile.algorithm = &counting;
	for (uint64_t us = 0; us < 10000000; us += 50)
		rate_at(&often, us);
	assert_true(rate_at(&once, 10000000) == rate_at(&often, 10000000));
	assert_true(rate_at(&once, UINT64_C(100) * 86400 * 1000000) == LINE);
	assert_in_range(timer_calls, 1, 150);
}

static void sampling_shows_alpha_decaying(void **state G_GNUC_UNUSED)
{
	struct subject subject;

	choose(&subject, "dcqcn:ns3");
	pacer_on_cnp(&subject.pacer, 0);
	rate_at(&subject, 700);
	subject.choice.algorithm->on_sample(&subject.pacer.control->cc, 700 * PS_PER_US);
	assert_near(subject.pacer.control->cc.alpha, pow(255.0 / 256, 700));
}

static void every_otg_setting_counts(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *key;
		double value;
	} settings[] = {
		{"alpha_g", 512},
		{"initial_alpha", 256},
		{"alpha_update_period", 10},
		{"rate_reduction_time_period", 15},
		{"initial_rate_after_first_cnp", 80},
		{"minimum_rate_limmit", 40},
		{"maximum_rate_decrement_at_time", 35},
		{"clamp_target_rate", true},
		{"rate_increment_time", 100},
		{"rate_increment_byte_counter", 10},
		{"rate_increment_threshold", 1},
		{"additive_increment_rate", 2},
		{"hyper_increment_rate", 6},
		{"rate_decrement_coefficient", 10},
	};
	struct subject subject;

	assert_true(cc_choose("dcqcn:otg", &subject.choice, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		assert_true(cc_set_otg_param(&subject.choice, settings[i].key, settings[i].value,
		                             NULL));
	start(&subject);
	pacer_on_cnp(&subject.pacer, 0);
	pacer_on_cnp(&subject.pacer, 11 * PS_PER_US);
	assert_near(rate_at(&subject, 14), 80e9);
	/* Alpha was 1/4 and has halved once. */
	assert_near(rate_at(&subject, 15), 70e9);
	pacer_on_cnp(&subject.pacer, 21 * PS_PER_US);
	assert_near(rate_at(&subject, 30), 70e9 * 0.65);
	pacer_on_cnp(&subject.pacer, 45 * PS_PER_US);
	assert_near(rate_at(&subject, 144), 40e9);
	assert_near(rate_at(&subject, 145), (40e9 + 45.5e9) / 2);
	pacer_on_send(&subject.pacer, 146 * PS_PER_US, 1, 639, false);
	assert_near(subject.pacer.control->cc.target_bps, 45.5e9);
	pacer_on_send(&subject.pacer, 146 * PS_PER_US, 1, 1, false);
	assert_near(subject.pacer.control->cc.target_bps, 47.5e9);
	pacer_on_send(&subject.pacer, 147 * PS_PER_US, 1, 640, false);
	rate_at(&subject, 345);
	assert_near(subject.pacer.control->cc.target_bps, 47.5e9 + 2e9 + 2e9 + 6e9);
}

/* Frames at line rate, two CNPs, a ceiling and a recovery: the same with the state made late. */
static void state_may_wait_for_the_first_cnp(void **state G_GNUC_UNUSED)
{
	struct subject eager = {0};
	struct pacer late;

	choose(&eager, "dcqcn");
	pacer_init(&late, &eager.profile, NULL);
	for (time_ps us = 1; us < 3000; us++) {
		struct pacer *both[] = {&eager.pacer, &late};
		time_ps now = us * PS_PER_US;

		for (int i = 0; i < 2; i++) {
			if (us == 100 || us == 170)
				pacer_on_cnp(both[i], now);
			if (us == 200 || us == 300)
				pacer_limit(both[i], us == 200 ? 1e9 : 0);
			if (pacer_allowance(both[i], now))
				pacer_on_send(both[i], now, 1, FRAME_BYTES, true);
		}

		struct cc_sample expected = pacer_sample(&eager.pacer, now),
				 sample = pacer_sample(&late, now);

		assert_true(sample.rate_bps == expected.rate_bps &&
		            sample.alpha == expected.alpha &&
		            sample.target_bps == expected.target_bps);
		assert_true(us != 100 || sample.rate_bps < LINE);
		assert_int_equal(pacer_due(&late), pacer_due(&eager.pacer));
		assert_int_equal(late.control != NULL, us >= 100);
	}
	pacer_clear(&late);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(state_may_wait_for_the_first_cnp),
		cmocka_unit_test(ns3_follows_its_rules),
		cmocka_unit_test(paper_follows_its_rules),
		cmocka_unit_test(nvidia_follows_its_rules),
		cmocka_unit_test(otg_follows_its_rules),
		cmocka_unit_test(paper_by_hand),
		cmocka_unit_test(no_timer_runs_without_congestion),
		cmocka_unit_test(a_long_silence_is_skipped_exactly),
		cmocka_unit_test(sampling_shows_alpha_decaying),
		cmocka_unit_test(every_otg_setting_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
