/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdint.h>

#include "tools/vary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(json_t) document =
		json_pack("{s[{si}{}] s{s[]}}", "list", "a", 1, "object", "empty");
	struct vary vary;

	if (vary_parse(text ?: "", &vary, NULL) && vary.steps)
		for (size_t i = 0; i < json_array_size(vary.values); i++)
			vary_set(&vary, document, json_array_get(vary.values, i), NULL);
	vary_clear(&vary);
	return 0;
}
