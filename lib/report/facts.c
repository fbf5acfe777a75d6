/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/facts.h"

#include "report/database.h"

void facts_init(struct facts *facts, struct database *database)
{
	*facts = (struct facts){database, .label = g_strdup(database->name)};
	outcome_init(&facts->outcome);
}

void facts_clear(struct facts *facts)
{
	g_free(facts->version);
	g_free(facts->label);
	outcome_clear(&facts->outcome);
}

static void store_text(struct facts *facts, const char *key, const char *json)
{
	database_execute(facts->database, "REPLACE INTO run VALUES (%Q, %Q)", key, json);
}

static void store(struct facts *facts, const char *key, const json_t *value)
{
	char *text = json_dumps(value ?: json_null(), JSON_ENCODE_ANY | JSON_COMPACT);

	store_text(facts, key, text);
	free(text);
}

static void store_new(struct facts *facts, const char *key, json_t *value)
{
	store(facts, key, value);
	json_decref(value);
}

static void replace_text(char **text, const char *value)
{
	g_free(*text);
	*text = g_strdup(value);
}

void facts_set_run(struct facts *facts, uint64_t seed, const char *clock)
{
	replace_text(&facts->version, ROCEMU_VERSION);
	facts->seed = (int64_t)seed;
	facts->outcome.clock = g_intern_string(clock);
	store_new(facts, "version", json_string(facts->version));
	store_new(facts, "seed", json_integer(facts->seed));
	store_new(facts, "clock", json_string(clock));
}

void facts_set_label(struct facts *facts, const char *label)
{
	replace_text(&facts->label, label);
	store_new(facts, "label", json_string(label));
}

void facts_set_mix(struct facts *facts, bool is_mix)
{
	facts->is_mix = is_mix;
	store_new(facts, "mix", json_boolean(is_mix));
}

void facts_set_origin(struct facts *facts, double origin_ns)
{
	store_new(facts, "origin_ns", json_real(origin_ns));
}

static void set_messages(struct facts *facts, const char *key, GPtrArray *kept,
                         const GPtrArray *messages)
{
	g_ptr_array_set_size(kept, 0);
	messages_append(kept, messages);
	store_new(facts, key, json_texts(kept));
}

void facts_set_status(struct facts *facts, enum outcome_status status, const GPtrArray *errors)
{
	facts->outcome.status = status;
	store_new(facts, "status", json_string(outcome_status_name(status)));
	if (errors)
		set_messages(facts, "errors", facts->outcome.errors, errors);
}

void facts_set_error(struct facts *facts, enum outcome_status status, const char *message)
{
	g_autoptr(GPtrArray) errors = g_ptr_array_new();

	g_ptr_array_add(errors, (void *)message);
	facts_set_status(facts, status, errors);
}

void facts_set_warnings(struct facts *facts, const GPtrArray *warnings)
{
	set_messages(facts, "warnings", facts->outcome.warnings, warnings);
}

void facts_set_verdict(struct facts *facts, struct tester_verdict verdict)
{
	struct cell cells[VERDICT_CELLS];

	facts->outcome.verdict = verdict;
	store_new(facts, "verdict", row_to_json(verdict_row(&verdict, cells)));
}

void facts_set_config(struct facts *facts, const char *json)
{
	store_text(facts, "config", json ?: "null");
}

void facts_set_testbed(struct facts *facts, const json_t *testbed)
{
	store(facts, "testbed", testbed);
}

void facts_set_point(struct facts *facts, const json_t *point)
{
	store(facts, "point", point);
}

static json_t *load(const struct facts *facts, const char *key)
{
	g_autoptr(sqlite3_stmt) row =
		database_query(facts->database, "SELECT value FROM run WHERE key = %Q", key);

	return database_step(facts->database, row)
	               ? json_loads(database_text(row, 0), JSON_DECODE_ANY, NULL)
	               : NULL;
}

json_t *facts_config(const struct facts *facts)
{
	return load(facts, "config");
}

json_t *facts_testbed(const struct facts *facts)
{
	return load(facts, "testbed");
}

static char *load_text(const struct facts *facts, const char *key)
{
	g_autoptr(json_t) value = load(facts, key);

	return g_strdup(json_string_value(value));
}

/* Earlier releases kept a point only as its label: PATH=VALUE, with spaces between. */
static json_t *point_from_label(const char *label)
{
	g_auto(GStrv) settings = g_regex_split_simple(" (?=[^ =]+=)", label, 0, 0);
	json_t *point = json_object();

	for (char **setting = settings; *setting; setting++) {
		g_auto(GStrv) halves = g_strsplit(*setting, "=", 2);

		if (halves[0] && halves[1])
			json_object_set_new(point, halves[0],
			                    json_loads(halves[1], JSON_DECODE_ANY, NULL)
			                            ?: json_string(halves[1]));
	}
	return point;
}

json_t *facts_point(const struct facts *facts)
{
	g_autofree char *label = load_text(facts, "label");

	return load(facts, "point") ?: label ? point_from_label(label) : NULL;
}

static void load_messages(const struct facts *facts, const char *key, GPtrArray *messages)
{
	g_autoptr(json_t) list = load(facts, key);

	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_is_string(json_array_get(list, i)))
			g_ptr_array_add(messages,
			                g_strdup(json_string_value(json_array_get(list, i))));
}

static struct tester_verdict load_verdict(const struct facts *facts)
{
	g_autoptr(json_t) verdict = load(facts, "verdict");
	json_t *limited = json_object_get(verdict, "generator_limited");
	json_t *drops = json_object_get(verdict, "tester_drops");
	json_t *fast_forward = json_object_get(verdict, "fast_forward");
	enum verdict_scope without_generator = drops ? VERDICT_SWITCH : VERDICT_NONE;

	return (struct tester_verdict){
		limited ? VERDICT_RUN : without_generator,
		json_is_true(limited),
		(uint64_t)json_integer_value(drops),
		(uint64_t)json_integer_value(json_object_get(verdict, "records_lost")),
		fast_forward != NULL,
		json_is_true(fast_forward),
		(uint64_t)json_integer_value(json_object_get(verdict, "frames_skipped"))};
}

static void load_outcome(const struct facts *facts, struct outcome *outcome)
{
	g_autofree char *status = load_text(facts, "status");
	g_autofree char *clock = load_text(facts, "clock");

	for (enum outcome_status known = 0; known < OUTCOME_STATUS_COUNT; known++)
		if (g_strcmp0(status, outcome_status_name(known)) == 0)
			outcome->status = known;
	outcome->clock = g_intern_string(clock);
	load_messages(facts, "warnings", outcome->warnings);
	load_messages(facts, "errors", outcome->errors);
	outcome->verdict = load_verdict(facts);
}

void facts_load(struct facts *facts)
{
	g_autoptr(json_t) seed = load(facts, "seed");
	g_autoptr(json_t) mix = load(facts, "mix");
	g_autofree char *label = load_text(facts, "label");

	facts->version = load_text(facts, "version");
	facts->seed = json_integer_value(seed);
	facts->is_mix = json_is_true(mix);
	if (label)
		replace_text(&facts->label, label);
	load_outcome(facts, &facts->outcome);
}
