/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Makes a flow list the workload of a plan that has ranks and no workload yet. */

#include "fabric/topology/file.h"
#include "plan/plan.h"

/* A new array. Ranks that share a port share its rate. */
double *rank_line_rates(const struct plan *plan);

/* What all the ranks' lines could send in that time. */
double ranks_capacity_bytes(const struct plan *plan, time_ps time);

/* For a list whose flows arrive until then. With TIME_NEVER, the load is not known. */
void set_offered_load(const struct plan *plan, struct flow_list *list, time_ps until);

/*
 * A new array of what each rank is called: the node of its port in the topology file, if there is
 * one and ranks share no port, or else the rank's own id.
 */
uint32_t *rank_nodes(const struct plan *plan, const struct topology_file *topology);

/*
 * The plan takes the list, even if this fails. With `reuse_qps`, the flows of each two ranks are
 * given their pair's QPs in turn.
 */
bool plan_add_flow_list(struct plan *plan, struct flow_list *list, GError **error);
