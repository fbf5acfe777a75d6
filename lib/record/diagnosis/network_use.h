/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What a whole run did to the network: the loads of the built-in fabric's links, and the drops. On
 * real ports there are no links, and only the tester's own drops. Times are picoseconds.
 */

#include "metrics/counters.h"
#include "plan/plan.h"

/* Loads or speeds that differ by less than this are alike. */
#define EVEN_LOAD 0.02

/* One direction of a link, as it leaves a switch. */
struct link_load {
	const char *switch_name, *peer;
	int64_t number;     /* of the switch's port */
	uint32_t test_port; /* that it leads to, or NO_INDEX */
	uint32_t tier, peer_tier;
	bool is_up;
	double configured_gbps;
	double gbps; /* at which it really sent, on average */
	double bytes, peak_queue_bytes;
	double busy, paused;
	uint64_t marks, trims, pause_frames_rx;
};

/* The links among which a link's traffic could have been spread, itself included. */
struct link_group {
	const char *switch_name; /* at their lower end, or else the one that they leave */
	bool are_uplinks;
	uint32_t count, down_count;         /* those that are up, and the others */
	const struct link_load *first_down; /* or NULL */
	double gbps, fastest_gbps;          /* as configured */
	double bytes;
	double gbps_below; /* of that switch's links towards the test ports, if they were used */
};

static inline bool link_was_slowed(const struct link_load *link)
{
	return link->gbps < (1 - EVEN_LOAD) * link->configured_gbps;
}

/* The speed at which it would be no slower than the others in its group. */
static inline double link_due_gbps(const struct link_load *link, const struct link_group *group)
{
	return fmax(link->configured_gbps, group->fastest_gbps);
}

struct drop_site {
	const char *place;
	uint32_t port; /* or NO_INDEX, in a switch */
	enum drop_reason reason;
	uint64_t frames;
};

enum drop_side {
	DROPS_IN_NETWORK, /* or by an impairment */
	DROPS_AT_SLOW_RECEIVER,
	DROPS_IN_TESTER,
	DROP_SIDES,
};

enum drop_side drop_side_of(enum drop_reason reason);

struct network_use {
	struct row_sink sink; /* takes the rows of `switch_ports` and `drops`, and ignores others */
	GStringChunk *names;
	GHashTable *port_by_name;
	GArray *links;
	uint32_t *link_to_port;

	struct drop_site site; /* whose rows are coming in */
	struct drop_site worst_drops[DROP_SIDES];
	uint64_t drops[DROP_SIDES];
	uint64_t inner_trims; /* on links between switches */

	/* Found by network_use_survey(). */
	double congested_bytes;     /* a link whose queue grew this deep held senders back */
	double deepest_inner_queue; /* of those between switches */
	const struct link_load *busiest_inner, *busiest_edge;
	struct link_group busiest_group;
};

void network_use_init(struct network_use *network, const struct plan *plan);
void network_use_clear(struct network_use *network);

/* Once all the rows are in. It takes the drops of the test ports from their counters. */
void network_use_survey(struct network_use *network, const struct plan *plan,
                        const struct port_counters *ports);

static inline char *test_port_place(const struct plan *plan, uint32_t port)
{
	return g_strdup_printf("test port %s", plan->ports[port].name);
}

/* The link that leaves the site's switch port, or NULL if it is not at one. */
const struct link_load *network_use_link_at(const struct network_use *network,
                                            const struct drop_site *site);

/* The busiest congested link to one of `ports`, or NULL. */
const struct link_load *network_use_busiest_edge(const struct network_use *network,
                                                 const GArray *ports);

/* The link that one of `ports` paused for longest, unless that port is a slow receiver; or NULL. */
const struct link_load *network_use_paused_link(const struct network_use *network,
                                                const struct plan *plan, const GArray *ports);
