/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A testbed's faults, each with the links that it affects in one topology. */

#include "fabric/settings.h"
#include "fabric/topology/cabling.h"

/* A link is up unless something holds it down. */
enum down_cause {
	DOWN_LINK = 1,
	DOWN_FIRST_SWITCH = 2,
	DOWN_SECOND_SWITCH = 4,
	DOWN_BY_TESTER = 8,
	DOWN_BY_SECOND_TESTER = 16, /* on a cable between two test ports */
};

struct placed_fault {
	const struct fault_settings *settings;
	uint32_t place; /* in the testbed's list */
	uint32_t node;  /* of a switch fault; else NO_INDEX */
	char *target;
	GArray *links;
	const char *futility; /* why it changes nothing, or NULL */
};

/*
 * An array of struct placed_fault, in the order in which they happen. Refuses a fault whose target
 * does not exist, and a "slow" that would speed a link up.
 */
GArray *fault_list_new(const struct topology *topology, const GArray *settings, GError **error);

/* What the fault sets or clears for one of its links, if its action is down or up. */
enum down_cause fault_down_cause(const struct placed_fault *fault,
                                 const struct topology_link *link);
