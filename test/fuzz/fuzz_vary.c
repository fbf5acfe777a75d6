/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdint.h>

#include "tools/bench.h"
#include "tools/vary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(json_t) document =
		json_pack("{s[{si}{}] s{s[]}}", "list", "a", 1, "object", "empty");
	struct run_request request = {0};
	struct bench_options bench = {0};
	void *subjects[] = {[VARY_CONFIG] = document,
	                    [VARY_TESTBED] = document,
	                    [VARY_RUN_FLAG] = &request,
	                    [VARY_SOURCE_FLAG] = &bench};
	struct vary vary;

	if (vary_parse(text ?: "", bench_flags, &vary, NULL))
		for (guint i = 0; i < vary.values->len; i++)
			vary_set(&vary, &g_array_index(vary.values, struct vary_value, i),
			         subjects[vary.target], NULL);
	vary_clear(&vary);
	return 0;
}
