/* SPDX-License-Identifier: BSD-3-Clause */
#include "mutate.h"
#include "tools/predict/predict.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return mutate_json(data, size, max_size, seed, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(json_t) document = json_read_text((const char *)data, size, NULL);
	const struct penalties penalties = {1, 1, 1};
	const struct predict_model model = {"fuzzed", size % 2 ? &penalties : NULL};
	struct rows *flows = document ? predict_flows(document, &model, NULL) : NULL;

	if (flows)
		rows_free(flows);
	return 0;
}
