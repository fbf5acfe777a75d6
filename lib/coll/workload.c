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

double operation_rounds_per_size(const struct workload *workload, uint32_t j)
{
	const struct operation *operation = &workload->operations[j];
	const struct tenant *tenant = &workload->tenants[operation->tenant];
	const struct stage *stage = tenant->stages;

	while (j - stage->first_operation >= stage->operation_count)
		stage++;
	return (double)tenant->repeats * stage->repeats *
	       (operation->fill_time ? 1 : operation->iterations);
}

double workload_network_bytes(const struct workload *workload)
{
	double total = 0;

	for (uint32_t j = 0; j < workload->operation_count; j++) {
		const struct operation *operation = &workload->operations[j];
		struct byte_count count = {.bytes = 0};

		if (operation->fill_time)
			return 0;
		group_init(&count.group, workload, operation);
		for (uint32_t s = 0; s < operation->size_count; s++)
			group_traffic(&count.group, operation->sizes[s], count_network_bytes,
			              &count);
		group_clear(&count.group);
		total += count.bytes * operation_rounds_per_size(workload, j);
	}
	return total;
}
