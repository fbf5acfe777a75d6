/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/profile.h"

/* conf/qualify.json, embedded by the build. */
extern const unsigned char qualify_json[];

/* A test's place gives it its seeds, so new ones go last. */
const struct qualify_test *const qualify_tests[TEST_COUNT] = {
	&throughput_test, &latency_test,  &burst_test,    &lossless_test, &isolation_test,
	&ecn_test,        &incast_test,   &dcqcn_test,    &balance_test,  &collectives_test,
	&watchdog_test,   &victim_test,   &headroom_test, &failover_test, &reordering_test,
	&trimming_test,   &training_test, &soak_test,
};

struct top_level {
	struct common_settings common; /* first, so that its offsets hold */
	uint32_t format;
	json_t *tests;
};

static const struct json_field top_level_fields[] = {
	SETTING(top_level, format, U32, 1, 1),
	SETTING(common_settings, repetitions, U32, 1, 1000),
	SETTING(common_settings, lossless_dscp, U32, 0, 63),
	SETTING(common_settings, lossy_dscp, U32, 0, 63),
	SETTING(common_settings, settle_us, REAL, 10, MAX_DURATION_US),
	SETTING(common_settings, loss_rate, REAL, 0, 0.1),
	SETTING(common_settings, noise_percent, REAL, 0, 100),
	SETTING(top_level, tests, JSON, 0, 0),
	{0},
};

int test_named(const char *name, const char *place, GError **error)
{
	const char *names[TEST_COUNT + 1] = {0};

	for (int i = 0; i < TEST_COUNT; i++) {
		names[i] = qualify_tests[i]->name;
		if (g_str_equal(names[i], name))
			return i;
	}
	json_unknown(place, "test", name, names, error);
	return -1;
}

static bool read_test(struct profile *profile, const char *name, json_t *object, GError **error)
{
	int index = test_named(name, "profile.tests", error);

	if (index < 0)
		return false;

	const struct qualify_test *test = qualify_tests[index];
	g_autofree char *path = g_strconcat("profile.tests.", name, NULL);
	void *settings = g_malloc0(test->settings_size);

	g_free(profile->settings[index]);
	profile->settings[index] = settings;
	return json_read_fields(object, path, test->fields, settings, error) &&
	       (!test->check || test->check(settings, path, error));
}

static bool read_document(struct profile *profile, GError **error)
{
	struct top_level top = {0};
	const char *name;
	json_t *object;

	if (!json_read_fields(profile->document, "profile", top_level_fields, &top, error))
		return false;
	if (!json_is_object(top.tests))
		return json_mismatch(top.tests, "profile.tests", "an object", error);
	profile->common = top.common;
	json_object_foreach (top.tests, name, object)
		if (!read_test(profile, name, object, error))
			return false;
	return true;
}

bool profile_load(struct profile *profile, const char *path, GError **error)
{
	*profile = (struct profile){.document = json_loads((const char *)qualify_json, 0, NULL)};
	if (!path)
		return read_document(profile, error);

	json_t *changes = profile->written = json_read_file(path, error);

	if (!changes)
		return false;
	if (json_object_update_recursive(profile->document, changes) != 0)
		return json_mismatch(changes, path, "an object", error);
	if (read_document(profile, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}

static json_t *object_of(const json_t *document, int test)
{
	return json_object_get(json_object_get(document, "tests"), qualify_tests[test]->name);
}

static double number_in(const json_t *document, const char *test, const char *key)
{
	double number = 0;

	json_to_real(json_object_get(object_of(document, test_named(test, "tests", NULL)), key),
	             &number);
	return number;
}

double profile_changed_number(const struct profile *profile, const char *test, const char *key)
{
	g_autoptr(json_t) built_in = json_loads((const char *)qualify_json, 0, NULL);
	double number = number_in(profile->document, test, key);

	return number == number_in(built_in, test, key) ? NAN : number;
}

bool profile_set(struct profile *profile, int test, const char *key, double value, GError **error)
{
	json_t *object = object_of(profile->document, test);

	json_object_set_new(object, key,
	                    value == floor(value) ? json_integer((json_int_t)value)
	                                          : json_real(value));
	return read_test(profile, qualify_tests[test]->name, object, error);
}

bool profile_fit(struct profile *profile, int test, const struct tester *tester, GError **error)
{
	const char *key = qualify_tests[test]->fitted_key;

	if (!key || json_object_get(object_of(profile->written, test), key))
		return true;
	return profile_set(profile, test, key,
	                   qualify_tests[test]->fit(tester, profile->settings[test]), error);
}

void profile_clear(struct profile *profile)
{
	json_decref(profile->written);
	json_decref(profile->document);
	for (int i = 0; i < TEST_COUNT; i++)
		g_free(profile->settings[i]);
}
