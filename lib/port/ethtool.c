/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include <glib.h>

#include "port/ioctl.h"

static bool ask(const char *interface, void *question)
{
	return interface_ioctl(interface, SIOCETHTOOL, &(struct ifreq){.ifr_data = question});
}

void ethtool_each_statistic(const char *interface, statistic_fn *fn, void *context)
{
	struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};

	if (!ask(interface, &driver))
		return;

	/* The kernel writes as many as there are by then, so leave room for new queues. */
	size_t room = 2 * (size_t)driver.n_stats;
	g_autofree struct ethtool_gstrings *names =
		g_malloc0(sizeof(*names) + room * ETH_GSTRING_LEN);
	g_autofree struct ethtool_stats *values =
		g_malloc0(sizeof(*values) + room * sizeof(uint64_t));

	*names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
	values->cmd = ETHTOOL_GSTATS;
	if (!ask(interface, names) || !ask(interface, values))
		return;
	for (size_t i = 0; i < MIN(names->len, values->n_stats); i++) {
		char name[ETH_GSTRING_LEN + 1] = {0};

		memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		fn(name, values->data[i], context);
	}
}

bool ethtool_fec_is_off(const char *interface)
{
	struct ethtool_fecparam fec = {.cmd = ETHTOOL_GFECPARAM};

	return ask(interface, &fec) && fec.active_fec == ETHTOOL_FEC_OFF;
}

bool ethtool_read_carrier(const char *interface, bool *present)
{
	struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
	bool answered = ask(interface, &link);

	*present = link.data;
	return answered;
}
