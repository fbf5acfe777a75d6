/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/flows/command.h"

#include "base/units.h"
#include "otg/proto/bounds.h"
#include "tools/run.h"
#include "workload/flows/bind.h"
#include "workload/flows/sizes.h"

#define USUAL_RANKS 8

#define OPTION(member) FLAG_AT(struct flows_options, member)

static bool parse_share(const struct flag *flag, const char *text, void *member)
{
	return flag_real.parse(flag, text, member) && *(double *)member > 0;
}

static const struct flag_kind flag_share = {"X", sizeof(double), parse_share,
                                            .allowed = "a number above 0 and up to 1"};

const struct flag flows_flags[] = {
	{"ranks", OPTION(ranks), &flag_number,
         "Send flows among this many ranks, each of which has its own emulated NIC",
         .automatic = "the number of hosts in the testbed's topology file, or else " G_STRINGIFY(
		 USUAL_RANKS),
         .min = 2, .max = OTG_MAX_RANKS},
	{"sizes", OPTION(arrivals.sizes), &flag_path,
         "Draw the flows' sizes from a built-in distribution (websearch, hadoop or storage) or "
         "from a distribution file in HPCC's format, or give all flows one size, such as 64K",
         .placeholder = "NAME|SIZE|FILE", .initial = "websearch", .find_choices = sizes_names},
	{"load", OPTION(arrivals.load), &flag_share,
         "Start flows often enough that their payload fills this share of the ranks' line rates, "
         "on average",
         .initial = "0.3", .max = 1},
	{"drain", OPTION(drain), &flag_duration,
         "Give up on the flows that are still unfinished this long after --duration has ended",
         .automatic = "no limit", .max = DURATION_MAX, .given = OPTION(has_drain)},
	{FLAG_GROUP(struct flows_options, list, flow_list_flags)},
	{.heading = "Destinations"},
	{"destinations", OPTION(arrivals.destinations.pattern), &flag_choice,
         "Choose where flows go: uniform sends to any other rank, permutation gives each sender "
         "one partner, and hotspot aims --hot-share of the flows at a few ranks",
         .initial = "uniform", FLAG_CHOICES("uniform", "permutation", "hotspot")},
	{"hot-ranks", OPTION(arrivals.destinations.hot_ranks), &flag_number,
         "With --destinations hotspot, make this many ranks the hot spot, starting from rank 0",
         .initial = "1", .min = 1, .max = OTG_MAX_RANKS, .given = OPTION(has_hot_ranks)},
	{"hot-share", OPTION(arrivals.destinations.hot_share), &flag_share,
         "With --destinations hotspot, aim this share of the flows at the hot spot",
         .initial = "0.2", .max = 1, .given = OPTION(has_hot_share)},
	{"incast", OPTION(arrivals.incast_senders), &flag_number,
         "Add incasts, in each of which this many ranks start to send to one rank at the same "
         "moment. With 0, there are none",
         .initial = "0", .max = OTG_MAX_RANKS},
	{"incast-size", OPTION(arrivals.incast_bytes), &flag_size,
         "Make each sender of an incast send this many bytes", .initial = "500000", .min = 1,
         .max = FLOW_MAX_BYTES, .given = OPTION(has_incast_bytes)},
	{"incast-load", OPTION(arrivals.incast_load), &flag_share,
         "Start incasts often enough to fill this share of the line rates, on top of --load",
         .initial = "0.02", .max = 1, .given = OPTION(has_incast_load)},
	{FLAG_GROUP(struct flows_options, endpoints, endpoint_flags)},
	{0},
};

static json_t *make_config(const void *data, const struct testbed *testbed, uint32_t max_frame,
                           GError **error)
{
	const struct flows_options *options = data;
	const struct topology_file *topology = testbed_speed_file(testbed);
	uint32_t ranks = options->ranks;

	if (!ranks && !options->endpoints.config)
		ranks = topology ? topology->hosts->len : USUAL_RANKS;
	return endpoints_config(&options->endpoints, testbed, ranks, max_frame, NULL, error);
}

static bool check_flags(const struct flows_options *options, time_ps duration, GError **error)
{
	if ((options->has_hot_ranks || options->has_hot_share) &&
	    options->arrivals.destinations.pattern != DESTINATIONS_HOTSPOT)
		return input_error(error, "%s: this option needs --destinations hotspot",
		                   options->has_hot_ranks ? "--hot-ranks" : "--hot-share");
	if ((options->has_incast_bytes || options->has_incast_load) &&
	    !options->arrivals.incast_senders)
		return input_error(
			error, "%s: this option needs --incast, which gives the number of senders",
			options->has_incast_bytes ? "--incast-size" : "--incast-load");
	return options->list.warmup < duration ||
	       input_error(
		       error,
		       "--warmup: the warm-up is a part of --duration, so it must be less than %s",
		       duration_text(duration).text);
}

static bool add_flows(const void *data, const struct testbed *testbed,
                      const struct run_options *run, struct plan *plan, GError **error)
{
	const struct flows_options *options = data;
	struct flow_settings settings;

	if (!check_flags(options, run->duration, error) ||
	    !flow_list_settings(&options->list, &options->endpoints, testbed, &settings, error))
		return false;
	if (options->has_drain)
		settings.deadline = run->duration + options->drain;

	struct flow_list *list =
		arrivals_draw(&options->arrivals, plan, &settings, run->duration, run->seed, error);

	if (!list)
		return false;
	list->node_of_rank = rank_nodes(plan, testbed_speed_file(testbed));
	return plan_add_flow_list(plan, list, error);
}

enum exit_status run_flows(const struct flows_options *options, const struct run_request *request,
                           GError **error)
{
	const struct config_source source = {.make = make_config,
	                                     .options = options,
	                                     .add_traffic = add_flows,
	                                     .flags = flows_flags,
	                                     .options_size = sizeof(*options)};
	struct run_request settled = *request;

	settled.output.tables = request->output.tables ?: flow_list_tables(request);
	return run_config(&source, &settled, error);
}
