/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tests/fan_in.h"

struct trial *fan_in_run_streams(struct test_run *run, uint32_t senders, uint32_t dscp,
                                 double percent, double duration_us)
{
	json_t *config = traffic_new(run);

	for (uint32_t port = 1; port <= senders; port++)
		traffic_add_stream(run, config,
		                   &(struct stream){.from = port,
		                                    .dscp = dscp,
		                                    .frame_bytes = run->tester->frame_bytes,
		                                    .percent = percent,
		                                    .duration_us = duration_us});
	return trial_run_streams(run, config);
}

json_t *fan_in_writes(struct test_run *run, uint32_t flows)
{
	json_t *config = traffic_new(run);

	for (uint32_t flow = 0; flow < flows; flow++)
		traffic_add_writes(run, config, 1 + flow % (run->tester->port_count - 1), 0);
	return config;
}

bool fan_in_measure(struct trial *trial, double until_us, uint32_t flows, double *percents,
                    double *sum)
{
	g_autofree double *before = g_new(double, flows);
	double start_us = trial_written(trial, flows, before);

	if (!trial_wait(trial, until_us))
		return false;

	double seconds = (trial_written(trial, flows, percents) - start_us) / 1e6;

	*sum = 0;
	for (uint32_t flow = 0; flow < flows; flow++) {
		double bps = seconds > 0 ? 8 * (percents[flow] - before[flow]) / seconds : 0;

		percents[flow] = 100 * bps / trial->run->tester->line_rate_bps;
		*sum += percents[flow];
	}
	return true;
}
