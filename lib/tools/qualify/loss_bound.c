/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/loss_bound.h"

#include <inttypes.h>
#include <math.h>

#define CONFIDENCE_PERCENT 95

uint64_t test_record_sent(struct test_run *run, const char *case_name, uint64_t frames)
{
	const struct figure *sent = test_record(run, case_name, "sent_frames", (double)frames);

	return (uint64_t)llround(sent->mean * sent->count);
}

char *loss_bound_text(uint64_t frames)
{
	/* The p at which (1 - p)^frames, the chance of losing none, is 5%. About 3 / frames. */
	double bound = -expm1(log(1 - CONFIDENCE_PERCENT / 100.0) / (double)frames);

	return g_strdup_printf("none of %" PRIu64 " frames was lost, which rules out a loss rate "
	                       "above %.2e with %d%% confidence",
	                       frames, bound, CONFIDENCE_PERCENT);
}
