/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * algorithm_type.custom: the name of an algorithm, or that of a collective, which leaves the choice
 * to the hosts. An all-to-all may go on with its members' weights, as in "all_to_all(4:1)".
 */

#include "coll/default_algorithm.h"
#include "otg/plan/planner.h"
#include "otg/plan/weights.h"

static bool find_custom(const struct workload *workload, const struct communicator *communicator,
                        const char *name, enum algorithm_id *id)
{
	for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
		if (g_str_equal(name, collective_name(collective))) {
			*id = collective == COLLECTIVE_SEND_RECEIVE
			              ? SENDRECV_RING
			              : default_algorithm(workload, communicator, collective);
			return true;
		}
	for (*id = 0; *id < POINT_TO_POINT; ++*id)
		if (g_str_equal(name, algorithm_get(*id)->name))
			return true;
	return false;
}

static bool refuse_name(struct planner *planner, char *const *text)
{
	g_autoptr(GString) names = g_string_new("");

	for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
		g_string_append_printf(names, "%s, ", collective_name(collective));
	for (enum algorithm_id id = FIRST_CUSTOM_ALGORITHM; id < POINT_TO_POINT; id++)
		g_string_append_printf(names, "%s, ", algorithm_get(id)->name);
	return REFUSE(planner, text,
	              "rocemu has no algorithm \"%s\": choose %sor a system algorithm", *text ?: "",
	              names->str);
}

/* `rest` follows the opening bracket. */
static bool read_shares(struct planner *planner, char *const *text, const char *rest,
                        uint32_t members, struct operation *operation)
{
	g_autofree char *list =
		g_str_has_suffix(rest, ")") ? g_strndup(rest, strlen(rest) - 1) : NULL;
	g_autoptr(GArray) weights = list ? weights_parse(list) : NULL;

	if (algorithm_get(operation->algorithm)->collective != COLLECTIVE_ALL_TO_ALL)
		return REFUSE(planner, text, "only an all-to-all takes weights");
	if (!weights)
		return REFUSE(planner, text, "the brackets must hold " WEIGHTS_ALLOWED);
	if (weights->len > members)
		return REFUSE(planner, text, "has %u weights, for only %u ranks", weights->len,
		              members);

	double *shares = PLAN_NEW(planner, double, members);

	weights_to_shares(weights, shares, members);
	operation->shares = shares;
	return true;
}

bool read_custom_algorithm(struct planner *planner, char *const *text,
                           const struct communicator *communicator, struct operation *operation)
{
	g_auto(GStrv) parts = g_strsplit(*text ?: "", "(", 2);

	if (!parts[0] ||
	    !find_custom(&planner->plan->workload, communicator, parts[0], &operation->algorithm))
		return refuse_name(planner, text);
	return !parts[1] ||
	       read_shares(planner, text, parts[1], communicator->member_count, operation);
}
