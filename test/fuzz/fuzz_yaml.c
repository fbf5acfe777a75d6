/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* YAML is refused with a reason, or gives a tree that survives being stored as JSON. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) document = json_read_yaml((const char *)data, size, &error);

	g_assert(!document != !error);
	if (!document)
		return 0;

	g_autofree char *text = json_dumps(document, JSON_ENCODE_ANY | JSON_COMPACT);
	g_autoptr(json_t) stored = json_loads(text, JSON_DECODE_ANY, NULL);

	g_assert(json_equal(document, stored));
	return 0;
}
