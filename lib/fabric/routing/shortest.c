/* SPDX-License-Identifier: BSD-3-Clause */
/* Every shortest path is as good as another. In a sound Clos network, that is up and then down. */

#include "fabric/routing/routing.h"

static unsigned choose_all(G_GNUC_UNUSED const struct topology *topology,
                           G_GNUC_UNUSED uint32_t node, G_GNUC_UNUSED uint16_t *ports,
                           unsigned count)
{
	return count;
}

const struct routing_algorithm shortest_routing = {.choose = choose_all};
