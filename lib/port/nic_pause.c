/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/nic_pause.h"

#include <rte_ethdev.h>

#include "port/ethtool.h"
#include "port/sysfs.h"
#include "wire/pause.h"

enum pause_statistic {
	FRAMES_RECEIVED,
	FRAMES_SENT,
	TRANSITIONS,
	MICROSECONDS_PAUSED,
};

/* A name has the priority's digit between its two parts, or only one part if it is of 802.3x. */
static const struct {
	const char *before, *after;
	enum pause_statistic statistic;
} names[] = {
	/* mlx5, through ethtool */
	{"rx_prio", "_pause", FRAMES_RECEIVED},
	{"tx_prio", "_pause", FRAMES_SENT},
	{"rx_prio", "_pause_transition", TRANSITIONS},
	{"rx_prio", "_pause_duration", MICROSECONDS_PAUSED},
	{"rx_global_pause", NULL, FRAMES_RECEIVED},
	{"tx_global_pause", NULL, FRAMES_SENT},
	{"rx_global_pause_transition", NULL, TRANSITIONS},
	{"rx_global_pause_duration", NULL, MICROSECONDS_PAUSED},
	/* bnxt */
	{"rx_pfc_ena_frames_pri", "", FRAMES_RECEIVED},
	{"tx_pfc_ena_frames_pri", "", FRAMES_SENT},
	{"pfc_pri", "_rx_duration_us", MICROSECONDS_PAUSED},
	{"rx_pause_frames", NULL, FRAMES_RECEIVED},
	{"tx_pause_frames", NULL, FRAMES_SENT},
	/* ice */
	{"priority_xoff_rx_tc", "", FRAMES_RECEIVED},
	{"priority_xon_rx_tc", "", FRAMES_RECEIVED},
	{"priority_xoff_tx_tc", "", FRAMES_SENT},
	{"priority_xon_tx_tc", "", FRAMES_SENT},
	{"rx_xoff_packets", NULL, FRAMES_RECEIVED},
	{"rx_xon_packets", NULL, FRAMES_RECEIVED},
	{"tx_xoff_packets", NULL, FRAMES_SENT},
	{"tx_xon_packets", NULL, FRAMES_SENT},
};

static void add(struct port_counters *port, struct priority_counters *priority,
                enum pause_statistic statistic, uint64_t value)
{
	switch (statistic) {
	case FRAMES_RECEIVED:
		priority->pause_frames_rx += value;
		port->pause_frames_rx += value;
		break;
	case FRAMES_SENT:
		priority->pause_frames_tx += value;
		port->pause_frames_tx += value;
		break;
	case TRANSITIONS:
		priority->pause_transitions_rx += value;
		break;
	case MICROSECONDS_PAUSED:
		priority->paused += value * PS_PER_US;
		break;
	}
}

/* An 802.3x frame names no priority, but pauses all. */
static void add_global(struct port_counters *port, enum pause_statistic statistic, uint64_t value)
{
	if (statistic == FRAMES_RECEIVED) {
		port->pause_frames_rx += value;
		port->global_pause_frames_rx += value;
	} else if (statistic == FRAMES_SENT) {
		port->pause_frames_tx += value;
	} else {
		for (unsigned priority = 0; priority < PRIORITIES; priority++)
			add(port, &port->priority[priority], statistic, value);
	}
}

void nic_pause_add_statistic(const char *name, uint64_t value, void *counters)
{
	struct port_counters *port = counters;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!g_str_has_prefix(name, names[i].before))
			continue;

		const char *rest = name + strlen(names[i].before);

		if (!names[i].after && !*rest)
			add_global(port, names[i].statistic, value);
		else if (*rest >= '0' && *rest < '0' + PRIORITIES &&
		         g_strcmp0(rest + 1, names[i].after) == 0)
			add(port, &port->priority[*rest - '0'], names[i].statistic, value);
	}
}

static void each_extended_statistic(uint16_t id, statistic_fn *fn, void *context)
{
	int count = rte_eth_xstats_get_names(id, NULL, 0);

	if (count <= 0)
		return;

	g_autofree struct rte_eth_xstat_name *labels = g_new0(struct rte_eth_xstat_name, count);
	g_autofree struct rte_eth_xstat *values = g_new0(struct rte_eth_xstat, count);

	if (rte_eth_xstats_get_names(id, labels, (unsigned)count) != count ||
	    rte_eth_xstats_get(id, values, (unsigned)count) != count)
		return;
	for (int i = 0; i < count; i++)
		fn(labels[values[i].id].name, values[i].value, context);
}

static void count_name(const char *name, uint64_t value G_GNUC_UNUSED, void *counters)
{
	nic_pause_add_statistic(name, 1, counters);
}

bool nic_pause_counts_priorities(uint16_t port_id)
{
	struct port_counters names_seen = {0};

	each_extended_statistic(port_id, count_name, &names_seen);
	return names_seen.priority[0].pause_frames_rx;
}

void nic_pause_add_counters(uint16_t port_id, const struct port_settings *settings,
                            struct port_counters *counters)
{
	g_autofree char *interface = sysfs_interface(SYSFS_ROOT, settings);

	if (interface)
		ethtool_each_statistic(interface, nic_pause_add_statistic, counters);
	else
		each_extended_statistic(port_id, nic_pause_add_statistic, counters);
}
