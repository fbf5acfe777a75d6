/* SPDX-License-Identifier: BSD-3-Clause */
/* Any request to a server with a config loaded. The first byte picks the call and the encoding. */

#include "mutate.h"
#include "otg/codec/codec.h"
#include "otg/server/api.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char config_text[] =
	"{\"ports\": [{\"name\": \"a\", \"location\": \"1\"}, {\"name\": \"b\", \"location\": "
	"\"2\"}],"
	" \"captures\": [{\"name\": \"c\", \"port_names\": [\"b\"]}],"
	" \"flows\": [{\"name\": \"f\", \"tx_rx\": {\"port\": {\"tx_name\": \"a\"}},"
	"  \"packet\": [{\"ethernet\": {\"src\": {\"metric_tags\": [{\"name\": \"t\"}]}}}],"
	"  \"duration\": {\"choice\": \"fixed_packets\"}}]}";

static struct testbed *testbed;
static struct appliance *appliance;

static const struct api_call *call_of(uint8_t first_byte)
{
	size_t count = 0;

	while (api_calls[count].name)
		count++;
	return &api_calls[((first_byte & 0x0f) + (first_byte & 0x80 ? 16 : 0)) % count];
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (size < 2 || seed % 7 == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	return 1 + mutate_json(data + 1, size - 1, max_size - 1, seed, call_of(data[0])->request);
}

static void restore_config(void)
{
	g_autoptr(json_t) document = json_loads(config_text, 0, NULL);
	Otg__Config *config = otg_from_json(&otg__config__descriptor, document, NULL);

	appliance_lock(appliance);
	if (!appliance_load(appliance, config, NULL))
		abort();
	otg_free(config);
	appliance_unlock(appliance);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!testbed) {
		testbed = testbed_load(NULL, NULL);
		appliance = appliance_open(
			&(struct appliance_settings){.testbed = testbed, .seed = 1, .threads = 1},
			NULL);
		restore_config();
	}
	if (!size)
		return 0;

	const struct api_call *call = call_of(data[0]);
	enum api_encoding encoding = data[0] & 0x40 ? API_PROTOBUF : API_JSON;
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) reply = api_serve(appliance, call, encoding, data + 1, size - 1, &error);

	if (!reply == !error)
		abort();
	if (error)
		g_free(api_error_text(error, encoding, &(int){0}));
	else if (call->request && g_str_has_prefix(call->http_path, "/config"))
		restore_config();
	return 0;
}
