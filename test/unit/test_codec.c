/* SPDX-License-Identifier: BSD-3-Clause */
#include <math.h>

#include "configs.h"
#include "otg/codec/codec.h"
#include "otg/proto/config.pb-c.h"

static void *unpack(const ProtobufCMessageDescriptor *type, const char *bytes, GError **error)
{
	return otg_unpack(type, bytes, strlen(bytes), error);
}

/* The bytes follow from the protobuf encoding: a key of number << 3 | wire type, then the value. */
static void json_becomes_the_bytes_of_the_wire(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) json = parse(
		"{'ports': [{'name': 'a'}], 'layer1': [{'mtu': 300, 'speed': 'speed_400_gbps'}]}");
	const char expected[] = "\x0a\x03\x12\x01\x61\x1a\x05\x10\x0c\x28\xac\x02";
	Otg__Config *config = otg_from_json(&otg__config__descriptor, json, NULL);
	g_autoptr(GBytes) bytes = otg_pack(config);

	assert_int_equal(g_bytes_get_size(bytes), strlen(expected));
	assert_memory_equal(g_bytes_get_data(bytes, NULL), expected, strlen(expected));
	otg_free(config);

	config = unpack(&otg__config__descriptor, expected, NULL);
	g_autoptr(json_t) back = otg_into_json(config);

	assert_true(json_equal(json, back));
}

static void wide_numbers_keep_every_digit(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) json =
		parse("{'size_bytes': ['18446744073709551615', 9007199254740993, 1e3]}");
	g_autoptr(json_t) expected =
		parse("{'size_bytes': ['18446744073709551615', '9007199254740993', '1000']}");
	Otg__DatasizeList *list = otg_from_json(&otg__datasize_list__descriptor, json, NULL);
	g_autoptr(json_t) back = otg_into_json(list);

	assert_true(json_equal(back, expected));
}

static void the_wire_is_checked_like_json(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{"\x0a\x02\x48\x01", "ports[0]: protobuf field number 9 is not supported"},
		{"\x2a\x04\x2a\x02\x08\x01", "devices[0].bgp: is not supported"},
		{"\x1a\x02\x10\x63", "layer1[0].speed: is a value that rocemu does not support"},
		{"\x0a\x03\x12\x01\xff", "ports[0].name: is not UTF-8"},
		{"\x0a\x7f", "not a valid protobuf message"},
	};
	GError *error = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_null(unpack(&otg__config__descriptor, cases[i][0], &error));
		assert_says(&error, cases[i][1]);
	}
}

static void small_bytes_cannot_take_much_memory(void **state G_GNUC_UNUSED)
{
	size_t size = 2 * (OTG_MAX_UNPACKED_BYTES / sizeof(Otg__Device));
	g_autofree uint8_t *empty_devices = g_malloc0(size);
	GError *error = NULL;

	for (size_t i = 0; i < size; i += 2)
		empty_devices[i] = 0x2a;
	assert_null(otg_unpack(&otg__config__descriptor, empty_devices, size, &error));
	assert_says(&error, "more than the limit of 256 MiB");
}

static void floats_read_as_written_and_nan_is_left_out(void **state G_GNUC_UNUSED)
{
	Otg__FlowDelay delay = OTG__FLOW_DELAY__INIT;

	delay.has_bytes = delay.has_nanoseconds = true;
	delay.bytes = 0.002F;
	delay.nanoseconds = NAN;

	g_autofree char *text = otg_json_text(&delay);

	assert_string_equal(text, "{\"bytes\": 0.002}");
}

/* Takes `json`, which is what a message of the type holds. */
static void assert_written(const ProtobufCMessageDescriptor *type, json_t *json,
                           const char *expected)
{
	g_autoptr(json_t) given = json;
	void *message = otg_from_json(type, given, NULL);
	g_autofree char *text = otg_json_text(message);

	assert_string_equal(text, expected);
	otg_free(message);
}

static void text_is_also_yaml(void **state G_GNUC_UNUSED)
{
	assert_written(&otg__flow_delay__descriptor,
	               parse("{'bytes': 1e-5, 'nanoseconds': 1e22, 'microseconds': 2}"),
	               "{\"bytes\": 1.0e-05, \"nanoseconds\": 1.0e+22, \"microseconds\": 2.0}");
	assert_written(&otg__layer1__descriptor,
	               parse("{'port_names': ['a', '\\t\\u0085\\u00e9\\ud83d\\ude00\\\\']}"),
	               "{\"port_names\": [\"a\", \"\\u0009\\u0085\\u00e9\xf0\x9f\x98\x80\\\\\"]}");
}

static void an_unspecified_enum_has_its_default(void **state G_GNUC_UNUSED)
{
	const uint8_t speed_zero[] = {2 << 3, 0};
	Otg__Layer1 *layer1 =
		otg_unpack(&otg__layer1__descriptor, speed_zero, sizeof(speed_zero), NULL);

	assert_false(layer1->has_speed);
	assert_int_equal(layer1->speed, OTG__LAYER1__SPEED__ENUM__speed_400_gbps);
	otg_free(layer1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_becomes_the_bytes_of_the_wire),
		cmocka_unit_test(wide_numbers_keep_every_digit),
		cmocka_unit_test(the_wire_is_checked_like_json),
		cmocka_unit_test(small_bytes_cannot_take_much_memory),
		cmocka_unit_test(floats_read_as_written_and_nan_is_left_out),
		cmocka_unit_test(text_is_also_yaml),
		cmocka_unit_test(an_unspecified_enum_has_its_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
