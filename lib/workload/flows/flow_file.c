/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/flow_file.h"

#include <inttypes.h>
#include <math.h>

struct flow_file *flow_file_new(void)
{
	struct flow_file *file = g_new(struct flow_file, 1);

	*file = (struct flow_file){
		.flows = g_array_new(false, false, sizeof(struct listed_flow)),
		.triggers_of_flow = g_array_new(false, false, sizeof(struct flow_triggers)),
		.triggers = g_array_new(false, false, sizeof(struct trigger)),
		.skipped_s = NO_INDEX,
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};
	return file;
}

void flow_file_free(struct flow_file *file)
{
	if (!file)
		return;
	g_array_unref(file->flows);
	g_array_unref(file->triggers_of_flow);
	g_array_unref(file->triggers);
	g_ptr_array_unref(file->warnings);
	g_free(file);
}

bool word_to_flow_bytes(const struct word_lines *lines, unsigned index, uint64_t *bytes,
                        GError **error)
{
	double number;

	if (!word_to_real(lines, index, "", FLOW_MAX_BYTES, &number, NULL) || number < 1 ||
	    number != floor(number))
		return word_mismatch(lines, index, error,
		                     "the size must be a whole number of bytes from 1 to %" PRIu64,
		                     FLOW_MAX_BYTES);
	*bytes = (uint64_t)number;
	return true;
}

bool flow_file_add(struct flow_file *file, const struct word_lines *lines, struct listed_flow flow,
                   GError **error)
{
	if (flow.rank[FLOW_SENDER] == flow.rank[FLOW_RECEIVER])
		return line_error(lines, error, "node %u sends to itself", flow.rank[FLOW_SENDER]);
	flow.line = lines->number;
	if (!flow.id)
		flow.id = file->flows->len + 1;
	g_array_append_val(file->flows, flow);
	return true;
}

static void *copy_of(GArray *array)
{
	return g_memdup2(array->data, (size_t)array->len * g_array_get_element_size(array));
}

struct flow_list *flow_file_list(const struct flow_file *file)
{
	struct flow_list *list = g_new(struct flow_list, 1);

	*list = (struct flow_list){
		.flows = copy_of(file->flows),
		.flow_count = file->flows->len,
		.trigger_count = file->triggers->len,
		.triggers_of_flow = file->triggers->len ? copy_of(file->triggers_of_flow) : NULL,
		.triggers = copy_of(file->triggers),
	};
	return list;
}
