/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The first byte chooses HPCC's flow file, htsim's matrix or a distribution of sizes. The rest is
 * the file. What is accepted must be fit to run.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "workload/flows/readers.h"
#include "workload/flows/sizes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_flows(const struct flow_file *file)
{
	g_autoptr(flow_list_t) list = flow_file_list(file);

	flow_list_index_triggers(list);
	g_assert(list->flow_count);
	for (uint32_t i = 0; i < list->flow_count; i++) {
		const struct listed_flow *flow = &list->flows[i];

		g_assert(flow->bytes >= 1 && flow->bytes <= FLOW_MAX_BYTES);
		g_assert(MAX(flow->rank[0], flow->rank[1]) < file->node_count);
		g_assert(flow->connection <= i);
		g_assert(!memcmp(flow->rank, list->flows[flow->connection].rank,
		                 sizeof(flow->rank)));
		g_assert(flow->start <= FLOW_FILE_MAX_START ||
		         list->triggers_of_flow[i].start < list->trigger_count);
	}
}

static bool read_sizes(const char *path, GError **error)
{
	g_autoptr(GArray) sizes = sizes_load(path, error);
	uint64_t last = 1;

	for (unsigned tenths = 0; sizes && tenths <= 10; tenths++) {
		uint64_t bytes = sizes_quantile(sizes, tenths / 10.0);

		g_assert(bytes >= last && bytes <= FLOW_MAX_BYTES);
		last = bytes;
	}
	g_assert(!sizes || sizes_mean(sizes) <= (double)last + 1);
	return sizes;
}

static bool read_flows(const char *path, bool is_matrix, GError **error)
{
	g_autoptr(flow_file_t) file =
		is_matrix ? read_htsim_flows(path, PS_PER_US, error) : read_hpcc_flows(path, error);

	if (file)
		check_flows(file);
	return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	int descriptor = memfd_create("input", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
	g_autoptr(GError) error = NULL;

	g_assert(write(descriptor, data + 1, size - 1) == (ssize_t)size - 1);

	bool is_sound =
		*data % 3 == 2 ? read_sizes(path, &error) : read_flows(path, *data % 3, &error);

	g_assert(is_sound == !error);
	g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	close(descriptor);
	return 0;
}
