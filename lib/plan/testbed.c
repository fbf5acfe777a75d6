/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/testbed.h"

#include "roce/pacer.h"

#define TESTBED_FORMAT 1
#define DEFAULT_CC "dcqcn:nvidia"
#define DEFAULT_MRC_CC "nscc"
#define DEFAULT_BARRIER_NS 500

const char *const transport_names[] = {"rc", "mrc", NULL};

struct top_level {
	uint32_t format;
	json_t *fabric, *nic, *ports, *cores, *dpdk;
};

static const struct json_field top_level_fields[] = {
	{"format", FIELD_U32, .offset = offsetof(struct top_level, format), .required = true},
	{"fabric", FIELD_JSON, .offset = offsetof(struct top_level, fabric)},
	{"nic", FIELD_JSON, .offset = offsetof(struct top_level, nic)},
	{"ports", FIELD_JSON, .offset = offsetof(struct top_level, ports)},
	{"cores", FIELD_JSON, .offset = offsetof(struct top_level, cores)},
	{"dpdk", FIELD_JSON, .offset = offsetof(struct top_level, dpdk)},
	{0},
};

struct nic_object {
	enum transport_kind transport;
	const char *cc;
	enum icrc_check icrc_check;
	uint32_t cm_port, turn_frames, catch_up_frames;
	double barrier_ns;
	json_t *mrc, *cc_params, *payload, *dscp_to_priority, *slow_receivers;
};

static const struct json_field nic_fields[] = {
	{"transport", FIELD_CHOICE, .offset = offsetof(struct nic_object, transport),
         .choices = transport_names},
	{"mrc", FIELD_JSON, .offset = offsetof(struct nic_object, mrc)},
	{"cc", FIELD_TEXT, .offset = offsetof(struct nic_object, cc)},
	{"cc_params", FIELD_JSON, .offset = offsetof(struct nic_object, cc_params)},
	{"icrc_check", FIELD_CHOICE, .offset = offsetof(struct nic_object, icrc_check),
         .choices = (const char *const[]){"header", "full", NULL}},
	{"payload", FIELD_JSON, .offset = offsetof(struct nic_object, payload)},
	{"cm_port", FIELD_U32, .offset = offsetof(struct nic_object, cm_port), 1, UINT16_MAX},
	{"barrier_ns", FIELD_REAL, .offset = offsetof(struct nic_object, barrier_ns), 1, 1e9},
	{"turn_frames", FIELD_U32, .offset = offsetof(struct nic_object, turn_frames), 1,
         TURN_FRAMES},
	{"catch_up_frames", FIELD_U32, .offset = offsetof(struct nic_object, catch_up_frames), 0,
         TURN_FRAMES},
	{"dscp_to_priority", FIELD_JSON, .offset = offsetof(struct nic_object, dscp_to_priority)},
	{"slow_receivers", FIELD_JSON, .offset = offsetof(struct nic_object, slow_receivers)},
	{0},
};

#define RECEIVER(member) .offset = offsetof(struct testbed_slow_receiver, member)

static const struct json_field slow_receiver_fields[] = {
	{"location", FIELD_TEXT, RECEIVER(location), .required = true},
	{"drain_gbps", FIELD_REAL, RECEIVER(settings.drain_bps), 0.001, 1e4, .required = true},
	{"xoff_bytes", FIELD_U64, RECEIVER(settings.xoff_bytes), 1, 0x1p36},
	{"xon_bytes", FIELD_U64, RECEIVER(settings.xon_bytes), 1, 0x1p36},
	{"buffer_bytes", FIELD_U64, RECEIVER(settings.buffer_bytes), 16384, 0x1p36},
	{0},
};

static bool read_slow_receiver(struct testbed *testbed, json_t *object, GError **error)
{
	uint32_t index = testbed->slow_receiver_count++;
	struct testbed_slow_receiver *receiver = &testbed->slow_receivers[index];
	struct slow_receiver *settings = &receiver->settings;
	g_autofree char *path = g_strdup_printf("nic.slow_receivers[%u]", index);

	settings->buffer_bytes = 1 << 20;
	if (!json_read_fields(object, path, slow_receiver_fields, receiver, error))
		return false;
	settings->drain_bps *= 1e9;
	if (!settings->xoff_bytes)
		settings->xoff_bytes = settings->buffer_bytes / 2;
	if (!settings->xon_bytes)
		settings->xon_bytes = settings->xoff_bytes / 2;
	if (settings->xon_bytes >= settings->xoff_bytes ||
	    settings->xoff_bytes > settings->buffer_bytes)
		return input_error(error, "%s: needs xon_bytes < xoff_bytes <= buffer_bytes", path);
	return true;
}

static bool read_slow_receivers(struct testbed *testbed, json_t *list, GError **error)
{
	g_autoptr(GHashTable) locations = g_hash_table_new(g_str_hash, g_str_equal);

	if (list && !json_is_array(list))
		return json_mismatch(list, "nic.slow_receivers", "a list", error);
	testbed->slow_receivers = g_new0(struct testbed_slow_receiver, json_array_size(list));
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (!read_slow_receiver(testbed, json_array_get(list, i), error))
			return false;

		const char *location = testbed->slow_receivers[i].location;

		if (!g_hash_table_add(locations, (char *)location))
			return input_error(
				error, "nic.slow_receivers[%zu].location: \"%s\" is listed twice",
				i, location);
	}
	return true;
}

static bool read_cc_params(struct testbed *testbed, json_t *object, GError **error)
{
	const char *name;
	json_t *value;

	if (object && !json_is_object(object))
		return json_mismatch(object, "nic.cc_params", "an object", error);
	testbed->cc_params = g_new(struct testbed_cc_param, json_object_size(object));
	json_object_foreach (object, name, value) {
		g_autofree char *path = g_strconcat("nic.cc_params.", name, NULL);
		struct testbed_cc_param *param = &testbed->cc_params[testbed->cc_param_count++];

		*param = (struct testbed_cc_param){name, json_is_true(value)};
		if (!json_is_boolean(value) && !json_to_real(value, &param->value))
			return json_mismatch(value, path, "a number", error);
	}
	return true;
}

static bool read_payload(struct payload_settings *payload, const json_t *value, GError **error)
{
	const char *name = json_string_value(value);
	uint64_t word;

	if (!value || g_strcmp0(name, "zeros") == 0)
		*payload = (struct payload_settings){.kind = PAYLOAD_ZEROS};
	else if (g_strcmp0(name, "random") == 0)
		*payload = (struct payload_settings){.kind = PAYLOAD_RANDOM};
	else if (json_to_u64(value, &word) && word <= UINT32_MAX)
		*payload = (struct payload_settings){PAYLOAD_WORD, (uint32_t)word};
	else
		return json_mismatch(
			value, "nic.payload",
			"\"zeros\", \"random\" or a 32-bit word such as \"0x55aa55aa\"", error);
	return true;
}

static bool read_nic(struct testbed *testbed, json_t *object, GError **error)
{
	struct nic_object nic = {.icrc_check = ICRC_CHECK_DEFAULT,
	                         .catch_up_frames = TURN_FRAMES,
	                         .barrier_ns = DEFAULT_BARRIER_NS};

	if (object && !json_read_fields(object, "nic", nic_fields, &nic, error))
		return false;
	testbed->transport = nic.transport;
	testbed->cc = nic.cc ?: nic.transport == TRANSPORT_MRC ? DEFAULT_MRC_CC : DEFAULT_CC;
	testbed->cm_port = (uint16_t)nic.cm_port;
	testbed->barrier_time = time_from_ns(nic.barrier_ns);
	testbed->turn_frames = (uint8_t)nic.turn_frames;
	testbed->catch_up_frames = (uint8_t)nic.catch_up_frames;
	testbed->icrc_check = nic.icrc_check;
	return testbed_mrc_read(nic.mrc, testbed->fabric, &testbed->mrc, error) &&
	       read_cc_params(testbed, nic.cc_params, error) &&
	       read_payload(&testbed->payload, nic.payload, error) &&
	       dscp_map_read(nic.dscp_to_priority, "nic.dscp_to_priority",
	                     testbed->dscp_to_priority, error) &&
	       read_slow_receivers(testbed, nic.slow_receivers, error);
}

static bool read_document(struct testbed *testbed, GError **error)
{
	struct top_level top = {.format = TESTBED_FORMAT};
	json_t *document = testbed->document;

	if (document && !json_read_fields(document, "", top_level_fields, &top, error))
		return false;
	if (top.format != TESTBED_FORMAT)
		return input_error(error, "format: this release reads format %d, not %u",
		                   TESTBED_FORMAT, top.format);
	if (!top.ports && (top.cores || top.dpdk))
		return input_error(error, "%s: applies only to a testbed that has \"ports\"",
		                   top.cores ? "cores" : "dpdk");
	if (top.ports) {
		testbed->devices = device_settings_read(top.ports, top.cores, top.dpdk, error);
		if (!testbed->devices)
			return false;
	}
	if (top.fabric || !top.ports) {
		testbed->fabric = fabric_settings_read(top.fabric, error);
		if (!testbed->fabric)
			return false;
	}
	return read_nic(testbed, top.nic, error);
}

struct testbed *testbed_from_json(json_t *document, GError **error)
{
	struct testbed *testbed = g_new0(struct testbed, 1);

	testbed->document = json_incref(document);
	if (read_document(testbed, error))
		return testbed;
	testbed_free(testbed);
	return NULL;
}

json_t *testbed_read_document(const char *path, GError **error)
{
	g_autoptr(json_t) document = json_read_file(path, error);

	return document && topology_anchor_path(document, path, error) ? g_steal_pointer(&document)
	                                                               : NULL;
}

struct testbed *testbed_load(const char *path, GError **error)
{
	if (!path)
		return testbed_from_json(NULL, error);

	g_autoptr(json_t) document = testbed_read_document(path, error);

	if (!document)
		return NULL;

	struct testbed *testbed = testbed_from_json(document, error);

	if (!testbed)
		g_prefix_error(error, "%s: ", path);
	return testbed;
}

void testbed_free(struct testbed *testbed)
{
	if (!testbed)
		return;
	if (testbed->devices)
		device_settings_free(testbed->devices);
	if (testbed->fabric)
		fabric_settings_free(testbed->fabric);
	g_free(testbed->cc_params);
	g_free(testbed->slow_receivers);
	json_decref(testbed->document);
	g_free(testbed);
}

bool testbed_choose_cc(const struct testbed *testbed, const char *spec, struct cc_choice *choice,
                       GError **error)
{
	if (!cc_choose(spec ? spec : testbed->cc, choice, error)) {
		g_prefix_error(error, "%s: ", spec ? "--cc" : "nic.cc");
		return false;
	}
	for (uint32_t i = 0; i < testbed->cc_param_count; i++) {
		const struct testbed_cc_param *param = &testbed->cc_params[i];

		if (!cc_set_param(choice, param->name, param->value, error)) {
			g_prefix_error(error, "nic.cc_params: ");
			return false;
		}
	}
	return true;
}
