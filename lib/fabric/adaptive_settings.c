/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/adaptive_settings.h"

/* The product of two such times in picoseconds fits in 63 bits. */
#define LEAST_SPAN_NS 100
#define MOST_SPAN_NS 1e6

#define MOST_IDLE_NS 1e15
#define MOST_EXPONENT 10
#define MOST_WEIGHT 255
#define MOST_BANDS 256

struct adaptive_object {
	struct adaptive_settings adaptive;
	double idle_ns, sample_ns, full_queue_ns;
};

#define ADAPTIVE(member) .offset = offsetof(struct adaptive_object, member)

static const struct json_field fields[] = {
	{"per", FIELD_CHOICE, ADAPTIVE(adaptive.per),
         .choices = (const char *const[]){"frame", "flowlet", NULL}},
	{"idle_ns", FIELD_REAL, ADAPTIVE(idle_ns), 0, MOST_IDLE_NS},
	{"sample_ns", FIELD_REAL, ADAPTIVE(sample_ns), LEAST_SPAN_NS, MOST_SPAN_NS},
	{"exponent", FIELD_U32, ADAPTIVE(adaptive.exponent), 0, MOST_EXPONENT},
	{"past_weight", FIELD_U32, ADAPTIVE(adaptive.past_weight), 0, MOST_WEIGHT},
	{"future_weight", FIELD_U32, ADAPTIVE(adaptive.future_weight), 0, MOST_WEIGHT},
	{"future_load", FIELD_CHOICE, ADAPTIVE(adaptive.future_load),
         .choices = (const char *const[]){"current", "averaged", NULL}},
	{"full_queue_ns", FIELD_REAL, ADAPTIVE(full_queue_ns), LEAST_SPAN_NS, MOST_SPAN_NS},
	{"bands", FIELD_U32, ADAPTIVE(adaptive.bands), 1, MOST_BANDS},
	{0},
};

static bool check_needs(json_t *object, const struct adaptive_settings *adaptive, GError **error)
{
	static const char an_average[] = "a past_weight above 0, or \"future_load\": \"averaged\"";
	static const char a_queue[] = "a future_weight above 0";
	bool averages = adaptive->past_weight || adaptive->future_load == FUTURE_LOAD_AVERAGED;
	const struct {
		const char *key, *needs;
		bool is_met;
	} rules[] = {
		{"idle_ns", "\"per\": \"flowlet\"", adaptive->per == ADAPTIVE_PER_FLOWLET},
		{"past_weight", "to be above 0 if future_weight is 0",
	         adaptive->past_weight || adaptive->future_weight},
		{"sample_ns", an_average, averages},
		{"exponent", an_average, averages},
		{"future_load", a_queue, adaptive->future_weight},
		{"full_queue_ns", a_queue, adaptive->future_weight},
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if (!rules[i].is_met && json_object_get(object, rules[i].key))
			return input_error(error, "fabric.adaptive.%s: needs %s", rules[i].key,
			                   rules[i].needs);
	return true;
}

bool adaptive_settings_read(json_t *object, struct adaptive_settings *adaptive, GError **error)
{
	struct adaptive_object read = {
		.adaptive = {.enabled = true,
	                     .exponent = 2,
	                     .past_weight = 16,
	                     .future_weight = 16,
	                     .bands = 8},
		.idle_ns = 256000,
		.sample_ns = 16000,
		.full_queue_ns = 2000,
	};

	if (object && !json_read_fields(object, "fabric.adaptive", fields, &read, error))
		return false;
	*adaptive = read.adaptive;
	adaptive->idle = time_from_ns(read.idle_ns);
	adaptive->sample_interval = time_from_ns(read.sample_ns);
	adaptive->full_queue = time_from_ns(read.full_queue_ns);
	return check_needs(object, adaptive, error);
}
