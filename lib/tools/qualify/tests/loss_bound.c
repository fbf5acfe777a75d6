/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tests/loss_bound.h"

#include <inttypes.h>
#include <math.h>

#include "tools/qualify/statistics.h"

/* A sender may fall so far behind its rate without being called limited. */
#define LENGTH_MARGIN 1.02

char *test_claim_no_loss(struct test_run *run, const char *case_name, uint64_t frames)
{
	const struct figure *sent = test_record(run, case_name, "sent_frames", (double)frames);

	run->unlost_frames = (uint64_t)llround(sent->mean * sent->count);
	return g_strdup_printf("none of %" PRIu64 " frames was lost, which rules out a loss rate "
	                       "above %.2e with %d%% confidence",
	                       run->unlost_frames, loss_rate_ruled_out(run->unlost_frames),
	                       CONFIDENCE_PERCENT);
}

double loss_trial_us(const struct tester *tester, double duration_us, double lines, uint32_t trials)
{
	if (tester->settings.loss_rate == 0)
		return duration_us;
	return fmax(duration_us, LENGTH_MARGIN * frames_to_rule_out(tester->settings.loss_rate) *
	                                 tester_frame_us(tester, tester->frame_bytes) / lines /
	                                 trials);
}

void test_check_loss_bound(struct test_run *run)
{
	double asked = run->tester->settings.loss_rate;

	if (asked > 0 && (double)run->unlost_frames < frames_to_rule_out(asked))
		test_untried(run,
		             "only %" PRIu64 " frames were sent, and it takes %.0f to rule out the "
		             "profile's loss_rate of %g: lengthen the test",
		             run->unlost_frames, frames_to_rule_out(asked), asked);
}
