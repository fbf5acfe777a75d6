/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is a testbed file. No device is opened, and no plug-in loaded. */

#include "engine/testbed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) document = json_read_text((const char *)data, size, &error);
	struct testbed *testbed = document ? testbed_from_json(document, &error) : NULL;
	struct cc_choice choice;

	g_assert(!testbed != !error);
	if (testbed && !strchr(testbed->cc, '/'))
		testbed_choose_cc(testbed, NULL, &choice, &error);
	g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	testbed_free(testbed);
	return 0;
}
