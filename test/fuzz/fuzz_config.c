/* SPDX-License-Identifier: BSD-3-Clause */

/* A config as JSON or as protobuf. It must be planned or refused, and survive a round trip. */

#include "mutate.h"
#include "otg/codec/codec.h"
#include "otg/plan/plan.h"
#include "otg/proto/config.pb-c.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Otg__Config *decode(const uint8_t *data, size_t size)
{
	g_autoptr(json_t) json = json_read_text((const char *)data, size, NULL);

	return json ? otg_from_json(&otg__config__descriptor, json, NULL)
	            : otg_unpack(&otg__config__descriptor, data, size, NULL);
}

/* Now and then a config becomes protobuf, of which a changed byte often leaves a valid one. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	Otg__Config *config = seed % 13 ? NULL : decode(data, size);

	if (config && protobuf_c_message_get_packed_size(&config->base) <= max_size)
		size = protobuf_c_message_pack(&config->base, data);
	otg_free(config);
	return mutate_json(data, size, max_size, seed, &otg__config__descriptor);
}

static void check_round_trip(const Otg__Config *config)
{
	g_autofree char *text = otg_json_text(config);
	Otg__Config *again = decode((const uint8_t *)text, strlen(text));

	g_assert(again);

	g_autofree char *back = otg_json_text(again);

	g_assert(g_str_equal(text, back));
	otg_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Otg__Config *config = decode(data, size);

	if (!config)
		return 0;

	check_round_trip(config);

	g_autoptr(GError) error = NULL;
	struct testbed *testbed = testbed_load(NULL, NULL);
	struct plan *plan = otg_plan_message(config, testbed, NULL, &error);

	g_assert(plan ? !error : error && g_utf8_validate(error->message, -1, NULL));
	plan_free(plan);
	testbed_free(testbed);
	otg_free(config);
	return 0;
}
