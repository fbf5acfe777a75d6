/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/trim_checks.h"

#include <inttypes.h>

#include "fabric/switch/state.h"

#define TURN_PFC_OFF "turn PFC off with `--set fabric.pfc=false`"

static bool check_trimmed_queue(const struct fabric_settings *settings, const char *key,
                                unsigned dscp, unsigned priority, GError **error)
{
	if (!(settings->pfc.priorities & 1U << priority))
		return true;
	return input_error(error,
	                   "fabric.trim.%s: trimmed frames would have priority %u, which is "
	                   "lossless; choose a priority that is not in fabric.pfc.priorities",
	                   settings->dscp_to_priority[dscp] == priority ? key : "priority",
	                   priority);
}

static bool has_lossy_dscp(const struct fabric_settings *settings)
{
	for (unsigned dscp = 0; dscp < DSCP_VALUES; dscp++)
		if (settings->trim.dscps >> dscp & 1 &&
		    !(settings->pfc.priorities & 1U << settings->dscp_to_priority[dscp]))
			return true;
	return false;
}

bool trim_check_priorities(const struct fabric_settings *settings,
                           const struct fabric_host_port *hosts, uint32_t host_count,
                           GError **error)
{
	const struct trim_settings *trim = &settings->trim;
	uint32_t with_pfc = 0;

	for (uint32_t i = 0; i < host_count; i++)
		with_pfc += hosts[i].pfc;
	if (!trim->enabled || !with_pfc)
		return true;
	if (with_pfc == host_count && !has_lossy_dscp(settings))
		return input_error(error,
		                   "fabric.trim.dscps: all of these DSCPs have lossless "
		                   "priorities, whose frames are never trimmed; " TURN_PFC_OFF);
	return check_trimmed_queue(settings, "trimmed_dscp", trim->trimmed_dscp, trim->priority,
	                           error) &&
	       check_trimmed_queue(settings, "last_hop_dscp", trim->last_hop_dscp,
	                           trim->last_hop_priority, error);
}

bool trim_check_size(const struct trim_settings *trim, const struct fabric_edge *edge,
                     GError **error)
{
	for (uint32_t i = 0; trim->enabled && i < edge->address_count; i++) {
		const struct fabric_address *address = &edge->addresses[i];
		unsigned needed = ETHERNET_BYTES + (address->vlan.tpid ? VLAN_BYTES : 0) +
		                  (ip_is_v4(&address->ip) ? IPV4_BYTES : IPV6_BYTES) +
		                  TRIM_KEPT_BYTES;

		if (trim->size_bytes < needed)
			return input_error(
				error,
				"fabric.trim.size_bytes: must be at least %u, to keep %d "
				"bytes after the IP header of port %s",
				needed, TRIM_KEPT_BYTES, edge->ports[address->port].name);
	}
	return true;
}

/* What a fabric's switches have between them. */
struct trim_survey {
	uint64_t trimmed, deepest_queue;
	uint8_t priorities_used;
};

static struct trim_survey survey(struct fabric_switch *const *switches, uint32_t count)
{
	struct trim_survey found = {0};

	for (uint32_t i = 0; i < count; i++) {
		const struct fabric_switch *sw = switches[i];
		double alpha = sw->settings->queue_alpha;
		double deepest = (double)sw->buffer_bytes * alpha / (1 + alpha);

		found.deepest_queue = MAX(found.deepest_queue, (uint64_t)deepest);
		for (const struct switch_port *port = sw->ports; port < sw->ports + sw->port_count;
		     port++) {
			found.trimmed += port->trimmed;
			found.priorities_used |= port->was_used;
		}
	}
	return found;
}

static char *futile_depth(const char *key, uint64_t depth, uint64_t deepest)
{
	if (depth == TRIM_WHEN_FULL || depth <= deepest)
		return NULL;
	return g_strdup_printf("fabric.trim.%s: has no effect, as buffer_bytes and queue_alpha let "
	                       "a queue hold only %" PRIu64 " bytes",
	                       key, deepest);
}

static char *futile_on_lone_switch(const struct trim_settings *trim)
{
	if (trim->at_bytes != TRIM_WHEN_FULL && trim->at_bytes != trim->last_hop_at_bytes)
		return g_strdup("fabric.trim.at_bytes: has no effect, as the fabric has one "
		                "switch, whose ports all follow last_hop_at_bytes");
	if (trim->only_trimmed_dscp_is_written && trim->trimmed_dscp != trim->last_hop_dscp)
		return g_strdup("fabric.trim.trimmed_dscp: has no effect, as the fabric has one "
		                "switch, whose ports all use last_hop_dscp");
	return NULL;
}

char *trim_futile_setting(struct fabric_switch *const *switches, uint32_t count)
{
	if (!count || !switches[0]->settings->trim.enabled)
		return NULL;

	const struct switch_common *common = switches[0]->common;
	const struct trim_settings *trim = &common->settings->trim;
	struct trim_survey found = survey(switches, count);
	unsigned lossless = found.priorities_used & common->settings->pfc.priorities;

	if (!found.trimmed && lossless && common->any_host_has_pfc)
		return g_strdup_printf("fabric.trim: trimmed nothing, and never trims frames of "
		                       "priority %d, which is lossless; " TURN_PFC_OFF,
		                       __builtin_ctz(lossless));
	if (!found.trimmed && trim->size_bytes >= common->max_frame_bytes)
		return g_strdup("fabric.trim.size_bytes: no frame is longer than this size, so "
		                "none is trimmed");

	/* Depths that follow the speed may be within the reach of slower ports. */
	if (trim->at_gbps && found.trimmed)
		found.deepest_queue = UINT64_MAX;

	char *why = futile_depth("at_bytes", trim->at_bytes, found.deepest_queue)
	                    ?: futile_depth("last_hop_at_bytes", trim->last_hop_at_bytes,
	                                    found.deepest_queue);

	return why || count > 1 ? why : futile_on_lone_switch(trim);
}
