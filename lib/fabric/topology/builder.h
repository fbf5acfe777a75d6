/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What each kind of topology uses to lay out its switches. */

#include "fabric/topology/cabling.h"

struct cable_plan {
	uint32_t node[2];
	uint32_t number[2]; /* 0: one more than the switch's highest so far */
	double speed_bps;
	time_ps delay; /* 0: the fabric's */
	double loss;
};

struct builder {
	struct topology *topology;
	const struct topology_settings *settings;
	const struct fabric_host_port *hosts;
	double host_bps; /* of the fastest test port */
	GArray *nodes;   /* of struct topology_node */
	GArray *cables;  /* of struct cable_plan: between switches, and then to test ports */
	uint32_t *switch_of_host;
	bool hosts_are_cabled; /* by the kind itself, which then leaves switch_of_host alone */
};

/* Takes the two strings, and returns the node. */
uint32_t builder_add_switch(struct builder *builder, uint32_t tier, char *name, char *coordinates);
void builder_connect(struct builder *builder, uint32_t a, uint32_t b, uint32_t count,
                     double speed_bps);

/* Which of `bins` gets item `index`, when `count` items fill them evenly and in order. */
uint32_t even_share(uint32_t index, uint32_t count, uint32_t bins);

/* Attach the test ports to that many switches, the first that were added. */
void builder_fill_edges(struct builder *builder, uint32_t edge_count);

/* Give each switch its coordinates in a hypercube. */
void builder_set_coordinates(struct builder *builder);

static inline double builder_speed(const struct builder *builder, double gbps)
{
	return gbps ? gbps * 1e9 : builder->host_bps;
}
