/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/adaptive_settings.h"

#include "fabric/setting_limits.h"

/* The product of two such times in picoseconds fits in 63 bits. */
#define LEAST_SPAN_NS 100
#define MOST_SPAN_NS 1e6

#define MOST_EXPONENT 10
#define MOST_WEIGHT 255
#define MOST_BANDS 256

struct adaptive_object {
	struct adaptive_settings adaptive;
	double idle_ns, sample_ns, full_queue_ns;
};

#define ADAPTIVE(member) .offset = offsetof(struct adaptive_object, member)

const struct json_field adaptive_keys[] = {
	{"per", FIELD_CHOICE, ADAPTIVE(adaptive.per), FIELD_CHOICES("frame", "flowlet"),
         .initial = "frame",
         .help = "A switch chooses a next hop for each frame, or for each flowlet."},
	{"idle_ns", FIELD_REAL, ADAPTIVE(idle_ns), 0, FABRIC_MAX_TIME_NS, .initial = "256000",
         .help = "A flow that is silent for longer than this begins a new flowlet."},
	{"sample_ns", FIELD_REAL, ADAPTIVE(sample_ns), LEAST_SPAN_NS, MOST_SPAN_NS,
         .initial = "16000", .help = "A switch samples the load of its ports at this interval."},
	{"exponent", FIELD_U32, ADAPTIVE(adaptive.exponent), 0, MOST_EXPONENT, .initial = "2",
         .help = "Each sample has the weight 1 / 2^exponent in the moving average of the load."},
	{"past_weight", FIELD_U32, ADAPTIVE(adaptive.past_weight), 0, MOST_WEIGHT, .initial = "16",
         .help = "The past load has this weight in a port's load. The past load is the share of "
                 "the time for which the port has been sending."},
	{"future_weight", FIELD_U32, ADAPTIVE(adaptive.future_weight), 0, MOST_WEIGHT,
         .initial = "16",
         .help = "The future load has this weight in a port's load. The future load is the time "
                 "that the port needs to empty its queues, as a share of `full_queue_ns`."},
	{"future_load", FIELD_CHOICE, ADAPTIVE(adaptive.future_load),
         FIELD_CHOICES("current", "averaged"), .initial = "current",
         .help = "The future load follows the queues as they are, or is averaged over samples as "
                 "the past load is."},
	{"full_queue_ns", FIELD_REAL, ADAPTIVE(full_queue_ns), LEAST_SPAN_NS, MOST_SPAN_NS,
         .initial = "2000",
         .help = "Queues that take this long to send are a future load of 100%."},
	{"bands", FIELD_U32, ADAPTIVE(adaptive.bands), 1, MOST_BANDS, .initial = "8",
         .help = "Loads from 0 to 100% fall into this many bands. Ports in the same band count as "
                 "equally loaded."},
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
	struct adaptive_object read = {.adaptive.enabled = true};

	if (!json_read_optional(object, "fabric.adaptive", adaptive_keys, &read, error))
		return false;
	*adaptive = read.adaptive;
	adaptive->idle = time_from_ns(read.idle_ns);
	adaptive->sample_interval = time_from_ns(read.sample_ns);
	adaptive->full_queue = time_from_ns(read.full_queue_ns);
	return check_needs(object, adaptive, error);
}
