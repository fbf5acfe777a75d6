/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/device.h"

#include <inttypes.h>

#define MAX_IDENTITY_KEYS 16
#define MAX_IDENTITY_CHARS 200
#define MAX_KEY_CHARS 100
#define MAX_COUNTERS 256

/* Two counts agree within this share of the larger. */
#define AGREEMENT_PERCENT 1

struct reading {
	json_t *identity, *configuration, *counters;
};

static const struct json_field reading_fields[] = {
	{"identity", FIELD_JSON, .offset = offsetof(struct reading, identity)},
	{"configuration", FIELD_JSON, .offset = offsetof(struct reading, configuration)},
	{"counters", FIELD_JSON, .offset = offsetof(struct reading, counters)},
	{0},
};

static bool check_fact(json_t *value, const char *path, GError **error)
{
	if (json_is_string(value) &&
	    g_utf8_strlen(json_string_value(value), -1) > MAX_IDENTITY_CHARS)
		return input_error(error, "%s: the text has more than %d characters", path,
		                   MAX_IDENTITY_CHARS);
	return !(json_is_object(value) || json_is_array(value)) ||
	       json_mismatch(value, path, "a text or a number", error);
}

static bool check_count(json_t *value, const char *path, GError **error)
{
	uint64_t count;

	return json_to_u64(value, &count) ||
	       json_mismatch(value, path, "a whole number that is not negative", error);
}

static bool check_members(json_t *object, const char *path, size_t most,
                          bool (*check)(json_t *, const char *, GError **), GError **error)
{
	const char *key;
	json_t *value;

	if (object && !json_is_object(object))
		return json_mismatch(object, path, "an object", error);
	if (json_object_size(object) > most)
		return input_error(error, "%s: the object has %zu keys, and the limit is %zu", path,
		                   json_object_size(object), most);
	json_object_foreach (object, key, value) {
		g_autofree char *shown = excerpt(key, QUOTED_CHARS);
		g_autofree char *place = g_strconcat(path, ".", shown, NULL);

		if (g_utf8_strlen(key, -1) > MAX_KEY_CHARS)
			return input_error(error, "%s: the name has more than %d characters", place,
			                   MAX_KEY_CHARS);
		if (!check(value, place, error))
			return false;
	}
	return true;
}

json_t *device_parse(const char *text, size_t length, GError **error)
{
	g_autoptr(json_t) document = json_read_text(text, length, error);
	struct reading reading = {0};

	if (document && json_read_fields(document, "output", reading_fields, &reading, error) &&
	    check_members(reading.identity, "output.identity", MAX_IDENTITY_KEYS, check_fact,
	                  error) &&
	    check_members(reading.counters, "output.counters", MAX_COUNTERS, check_count, error))
		return g_steal_pointer(&document);
	return NULL;
}

json_t *device_read(const struct hook *command, const struct hook_call *call, GError **error)
{
	g_autoptr(GString) output = hook_run(command, call, error);

	if (!output)
		return NULL;

	json_t *reading = device_parse(output->str, output->len, error);

	if (!reading)
		g_prefix_error(error, "%s printed output that rocemu cannot use: ", command->flag);
	return reading;
}

json_t *device_of_reading(json_t *reading)
{
	return json_pack("{sO* sO*}", "identity", json_object_get(reading, "identity"),
	                 "configuration", json_object_get(reading, "configuration"));
}

json_t *device_of_fabric(const struct testbed *testbed)
{
	json_t *fabric = json_object_get(testbed->document, "fabric");
	const char *kind =
		json_string_value(json_object_get(json_object_get(fabric, "topology"), "kind"));

	return json_pack("{s{ss ss ss} sO*}", "identity", "model",
	                 "rocemu's built-in fabric, which is a simulation", "version",
	                 ROCEMU_VERSION, "topology", kind ?: "single", "configuration", fabric);
}

static const char *likely_cause(enum tally_counter counter, bool switch_has_more)
{
	static const char *const causes[TALLY_COUNTERS][2] = {
		[TALLY_DROPS] = {"frames were lost on a cable, in another switch, or without being "
	                         "counted",
	                         "the switch dropped other traffic too, or counts a drop twice"},
		[TALLY_ECN_MARKS] =
			{"another switch marks too, or this one does not count its marks",
	                 "marked frames were dropped, or other traffic was marked"},
		[TALLY_PAUSES_TX] = {"the count leaves out some ports or priorities",
	                             "the tester's NICs consume pause frames, or other ports are "
	                             "counted"},
		[TALLY_PAUSES_RX] =
			{"the tester's NICs do not send pause frames, or the count leaves "
	                 "out some ports",
	                 "other ports are counted"},
	};

	return causes[counter][switch_has_more];
}

static void compare(struct test_result *test, enum tally_counter counter, uint64_t on_switch,
                    uint64_t on_tester)
{
	uint64_t larger = MAX(on_switch, on_tester), smaller = MIN(on_switch, on_tester);
	bool agrees = (double)(larger - smaller) <= (double)larger * AGREEMENT_PERCENT / 100;

	rows_add(test->counters,
	         ROW(text_cell("counter", tally_names[counter]), whole_cell("switch", on_switch),
	             whole_cell("tester", on_tester), bool_cell("agrees", agrees)));
	if (!agrees)
		g_ptr_array_add(test->remarks,
		                g_strdup_printf("%s disagree: the switch counts %" PRIu64
		                                " and the tester %" PRIu64 "; perhaps %s",
		                                tally_names[counter], on_switch, on_tester,
		                                likely_cause(counter, on_switch > on_tester)));
}

static void compare_counter(struct test_result *test, const struct tally *tester, const char *name,
                            const json_t *before, const json_t *after)
{
	g_autofree char *shown = excerpt(name, QUOTED_CHARS);
	uint64_t first, last;

	if (!before || !after || !json_to_u64(before, &first) || !json_to_u64(after, &last)) {
		g_ptr_array_add(
			test->remarks,
			g_strdup_printf(
				"the counter %s was not given both before and after the test",
				shown));
		return;
	}
	if (last < first) {
		g_ptr_array_add(
			test->remarks,
			g_strdup_printf("%s fell from %" PRIu64 " to %" PRIu64
		                        ", so the counter was cleared or the switch restarted",
		                        shown, first, last));
		return;
	}
	for (int counter = 0; counter < TALLY_COUNTERS; counter++)
		if (g_str_equal(name, tally_names[counter])) {
			compare(test, counter, last - first, tester->counts[counter]);
			return;
		}
	rows_add(test->counters,
	         ROW(text_cell("counter", name), whole_cell("switch", last - first)));
}

void device_compare_readings(struct test_result *test, const struct tally *tester, json_t *before,
                             json_t *after)
{
	json_t *first = json_object_get(before, "counters");
	json_t *last = json_object_get(after, "counters"), *value;
	const char *name;

	json_object_foreach (first, name, value)
		compare_counter(test, tester, name, value, json_object_get(last, name));
	json_object_foreach (last, name, value)
		if (!json_object_get(first, name))
			compare_counter(test, tester, name, NULL, value);
}

void device_compare_fabric(struct test_result *test, const struct tally *tester,
                           const struct tally *fabric)
{
	for (int counter = 0; counter < TALLY_COUNTERS; counter++)
		compare(test, counter, fabric->counts[counter], tester->counts[counter]);
}
