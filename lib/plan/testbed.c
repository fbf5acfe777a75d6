/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/testbed.h"

#include <inttypes.h>

#include "roce/pacer.h"

#define TESTBED_FORMAT 1
#define DEFAULT_CC "dcqcn:nvidia"
#define DEFAULT_MRC_CC "nscc"

const char *const transport_names[] = {"rc", "mrc", NULL};

#define RECEIVER(member) .offset = offsetof(struct testbed_slow_receiver, member)

static const struct json_field slow_receiver_keys[] = {
	{"location", FIELD_TEXT, RECEIVER(location), .required = true,
         .help = "The slow port has this `location` in the config."},
	{"drain_gbps", FIELD_REAL, RECEIVER(settings.drain_bps), 0.001, 1e4, .required = true,
         .help = "The port's receive buffer empties at this rate."},
	{"buffer_bytes", FIELD_U64, RECEIVER(settings.buffer_bytes), 16384, 0x1p36,
         .initial = "1048576",
         .help = "The receive buffer has this size, and the port drops frames that do not fit."},
	{"xoff_bytes", FIELD_U64, RECEIVER(settings.xoff_bytes), 1, 0x1p36,
         .automatic = "half of `buffer_bytes`",
         .help = "The port pauses its link partner when the buffer holds more than this, if the "
                 "config enables flow control on the port."},
	{"xon_bytes", FIELD_U64, RECEIVER(settings.xon_bytes), 1, 0x1p36,
         .automatic = "half of `xoff_bytes`",
         .help = "The port resumes its link partner when the buffer holds less than this."},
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

#define NIC(member) .offset = offsetof(struct nic_object, member)

static const struct json_field nic_keys[] = {
	{"transport", FIELD_CHOICE, NIC(transport), .choices = transport_names, .initial = "rc",
         .help = "Every QP uses this transport: Reliable Connection, or Multipath Reliable "
                 "Connection."},
	{"mrc", FIELD_JSON, NIC(mrc), .members = mrc_keys, .takes = "an object",
         .help = "These are the settings of the transport `mrc`. An entropy value (EV) is a UDP "
                 "source port, which the switches hash to a path."},
	{"cc", FIELD_TEXT, NIC(cc),
         .automatic = "`" DEFAULT_CC "`, or `" DEFAULT_MRC_CC "` with MRC",
         .takes = "`NAME`, `NAME:PRESET`, or the path of a plug-in",
         .help = "QPs use this congestion control, unless `--cc` or a port's `dcqcn_settings` in "
                 "the config says otherwise."},
	{"cc_params", FIELD_JSON, NIC(cc_params),
         .takes = "an object of numbers, such as `{\"cnp_interval_us\": 10}`",
         .help = "These values override single parameters of the algorithm that `cc` or `--cc` "
                 "names. They do not apply to a port's `dcqcn_settings`."},
	{"icrc_check", FIELD_CHOICE, NIC(icrc_check), FIELD_CHOICES("header", "full"),
         .automatic = "`full` on ports that have a QP to a peer outside the config, and `header` "
                      "on the others",
         .help = "With `full`, a receiver reads every byte to check the ICRC. With `header` it "
                 "skips the payload, which is right only for frames that rocemu sent with the same "
                 "`payload`."},
	{"payload", FIELD_JSON, NIC(payload),
         .takes = "`zeros`, `random`, or a 32-bit word to repeat, such as `\"0x55aa55aa\"`",
         .automatic = "`zeros`", .help = "Every payload is filled with this pattern."},
	{"cm_port", FIELD_U32, NIC(cm_port), 1, UINT16_MAX,
         .automatic = "not to use the connection manager",
         .help = "QPs connect to peers outside the config through the RDMA connection manager, at "
                 "this port."},
	{"barrier_ns", FIELD_REAL, NIC(barrier_ns), 1, 1e9, .initial = "500",
         .help = "In virtual time, a barrier opens this long after the last rank has arrived at "
                 "it."},
	{"turn_frames", FIELD_U32, NIC(turn_frames), 1, TURN_FRAMES,
         .initial = G_STRINGIFY(TURN_FRAMES),
         .help = "A sender may send this many frames in a row while others wait for the line."},
	{"catch_up_frames", FIELD_U32, NIC(catch_up_frames), 0, TURN_FRAMES,
         .initial = G_STRINGIFY(TURN_FRAMES),
         .help = "A QP that is below line rate may make up this many frames after it has waited "
                 "for the line."},
	{"dscp_to_priority", FIELD_JSON, NIC(dscp_to_priority), DSCP_MAP_VALUES,
         .help = "The NICs give each IP frame a priority by this map."},
	{"slow_receivers", FIELD_JSON, NIC(slow_receivers), .members = slow_receiver_keys,
         .takes = "a list of objects", .automatic = "none",
         .help = "Each entry makes one test port drain its received frames at less than line "
                 "rate."},
	{0},
};

struct top_level {
	uint32_t format;
	json_t *fabric, *nic, *ports, *cores, *dpdk;
};

#define TOP(member) .offset = offsetof(struct top_level, member)

const struct json_field top_level_keys[] = {
	{"format", FIELD_U32, TOP(format), .required = true,
         .takes = "`" G_STRINGIFY(TESTBED_FORMAT) "`",
         .help = "This is the version of the testbed's format."},
	{"nic", FIELD_JSON, TOP(nic), .members = nic_keys, .takes = "an object",
         .help = "This says how the emulated NICs behave, both in virtual time and on devices."},
	{"fabric", FIELD_JSON, TOP(fabric), .members = fabric_keys, .takes = "an object",
         .help = "This describes the built-in fabric: its switches, their cabling and their "
                 "faults. A run uses the fabric if the testbed has no `ports`, and `rocemu switch` "
                 "uses both keys together."},
	{"ports", FIELD_JSON, TOP(ports), .members = port_keys,
         .takes = "a list of 1 to " G_STRINGIFY(TESTBED_MAX_PORTS) " objects",
         .automatic = "to use the built-in fabric, in virtual time",
         .help = "Each entry gives the DPDK device at one of the config's `location` labels. With "
                 "this key, rocemu runs on the wall clock."},
	{"cores", FIELD_JSON, TOP(cores),
         .takes = "a count from 1 to " G_STRINGIFY(
		 MAX_WORKERS) ", or a list of at most " G_STRINGIFY(MAX_WORKERS) " CPU numbers",
         .automatic = "one core for each port, as far as the machine has them",
         .help = "These cores poll the ports, so the key needs `ports`."},
	{"dpdk", FIELD_JSON, TOP(dpdk), .members = dpdk_keys, .takes = "an object",
         .help = "These are settings of DPDK itself, so the key needs `ports`."},
	{0},
};

static bool read_slow_receiver(struct testbed *testbed, json_t *object, GError **error)
{
	uint32_t index = testbed->slow_receiver_count++;
	struct testbed_slow_receiver *receiver = &testbed->slow_receivers[index];
	struct slow_receiver *settings = &receiver->settings;
	g_autofree char *path = g_strdup_printf("nic.slow_receivers[%u]", index);

	if (!json_read_fields(object, path, slow_receiver_keys, receiver, error))
		return false;
	settings->drain_bps *= 1e9;
	if (!settings->xoff_bytes)
		settings->xoff_bytes = settings->buffer_bytes / 2;
	if (!settings->xon_bytes)
		settings->xon_bytes = settings->xoff_bytes / 2;
	if (settings->xon_bytes >= settings->xoff_bytes ||
	    settings->xoff_bytes > settings->buffer_bytes)
		return input_error(
			error,
			"%s: needs xon_bytes < xoff_bytes <= buffer_bytes, but they are %" PRIu64
			", %" PRIu64 " and %" PRIu64,
			path, settings->xon_bytes, settings->xoff_bytes, settings->buffer_bytes);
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
	struct nic_object nic = {.icrc_check = ICRC_CHECK_DEFAULT};

	if (!json_read_optional(object, "nic", nic_keys, &nic, error))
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

	if (!json_read_optional(document, "", top_level_keys, &top, error))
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
