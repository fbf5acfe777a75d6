/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/workload.h"

#include "coll/program.h"

struct byte_count {
	struct group group;
	double bytes;
};

static void count_network_bytes(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
	struct byte_count *count = context;

	if (!group_shares_host(&count->group, from, to))
		count->bytes += (double)bytes;
}

double job_rounds_per_size(const struct workload *workload, uint32_t j)
{
	const struct job *job = &workload->jobs[j];
	const struct tenant *tenant = &workload->tenants[job->tenant];
	const struct stage *stage = tenant->stages;

	while (j - stage->first_job >= stage->job_count)
		stage++;
	return (double)tenant->repeats * stage->repeats * (job->fill_time ? 1 : job->iterations);
}

double workload_network_bytes(const struct workload *workload)
{
	double total = 0;

	for (uint32_t j = 0; j < workload->job_count; j++) {
		const struct job *job = &workload->jobs[j];
		struct byte_count count = {.bytes = 0};

		if (job->fill_time)
			return 0;
		group_init(&count.group, workload, job);
		for (uint32_t s = 0; s < job->size_count; s++)
			group_traffic(&count.group, job->sizes[s], count_network_bytes, &count);
		group_clear(&count.group);
		total += count.bytes * job_rounds_per_size(workload, j);
	}
	return total;
}
