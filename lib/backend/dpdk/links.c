/* SPDX-License-Identifier: BSD-3-Clause */
/* The links of the process's devices: waiting for them, watching them, and setting them. */

#include "backend/dpdk/backend.h"

/* Some drivers ask their firmware, so checks are spaced to take little of the control thread. */
#define SHORTEST_CHECK_INTERVAL (10 * PS_PER_MS)
#define LONGEST_CHECK_INTERVAL (200 * PS_PER_MS)
#define INTERVAL_PER_CHECK_TIME 20

bool dpdk_check_speed(struct device *device, const struct plan_port *port, GError **error)
{
	double link_gbps = device_link(device).mbps / 1e3,
	       gbps = port->settings.line_rate_bps / 1e9;

	return link_gbps == 0 || gbps <= link_gbps ||
	       input_error(error,
	                   "port \"%s\": the config says %g Gb/s, but the link of %s runs at "
	                   "%g Gb/s; give `--speed %g` or change the config's layer1.speed, or "
	                   "check the cable and the speed of the switch's port",
	                   port->name, gbps, device->settings->device, link_gbps, link_gbps);
}

static bool await_link(struct dpdk_port *port, gint64 began_us, GError **error)
{
	struct device *device = port->device;
	double wait_s = device->settings->link_wait_s;

	while (!(port->link = device_link(device)).up) {
		if ((double)(g_get_monotonic_time() - began_us) > wait_s * G_USEC_PER_SEC)
			return device_error(
				device, error, "no link after %g s; %s", wait_s,
				port_is_memif(device->settings)
					? "is the other process running, with the same `queues`?"
					: "check the cable, the speed and FEC, or raise "
					  "`link_wait_s`");
		if (!device_keep_waiting(device, error))
			return false;
	}
	return true;
}

bool dpdk_await_links(struct dpdk_backend *dpdk, GError **error)
{
	gint64 began_us = g_get_monotonic_time();

	for (uint32_t i = 0; i < dpdk->plan->port_count; i++) {
		struct dpdk_port *port = &dpdk->ports[i];
		const struct plan_port *planned = &dpdk->plan->ports[i];

		if (!port->device)
			continue;
		/* A memif can connect only while it is waited for. */
		if (dpdk->request.is_restart && !port_is_memif(port->device->settings)) {
			/* If the link is down, the first check reports that. */
			port->link = (struct link_status){true, device_link(port->device).mbps};
		} else if (!await_link(port, began_us, error) ||
		           !dpdk_check_speed(port->device, planned, error)) {
			return false;
		}
		if (port->rate && port->link.mbps * 1e6 > planned->settings.line_rate_bps)
			device_warn(port->device,
			            "the link runs at %g Gb/s and is paced to the config's %g "
			            "Gb/s, so frames leave in bursts at the link's speed",
			            port->link.mbps / 1e3, planned->settings.line_rate_bps / 1e9);
	}
	return true;
}

static void follow_link(struct worker *worker, void *argument)
{
	const struct dpdk_port *port = argument;
	struct port_share *share = port->shares[worker->index];

	if (!share)
		return;
	share->down = port->down;
	share_set_carrier(share, port->link.up);
}

static struct record change_link(struct dpdk_backend *dpdk, struct dpdk_port *port,
                                 struct link_status link)
{
	struct record record = {RECORD_LINK_CHANGED, tsc_now(&dpdk->scale),
	                        .link = {port->index, link.up, link.mbps, g_get_real_time()}};

	port->link = link;
	port->link_losses += !link.up && !port->down;
	dpdk_visit(dpdk, follow_link, port);
	return record;
}

static bool has_failure(const GArray *records)
{
	for (guint i = 0; i < records->len; i++)
		if (g_array_index(records, struct record, i).kind == RECORD_QP_FAILED)
			return true;
	return false;
}

void dpdk_watch_links(struct dpdk_backend *dpdk)
{
	time_ps began = tsc_now(&dpdk->scale);
	guint changes = 0;

	if (!dpdk->running || (began < dpdk->next_link_check && !has_failure(dpdk->records)))
		return;
	for (struct dpdk_port *port = dpdk->ports; port < dpdk->ports + dpdk->plan->port_count;
	     port++) {
		struct link_status link = port->device ? device_link(port->device) : port->link;

		if (link.up == port->link.up)
			continue;

		struct record record = change_link(dpdk, port, link);

		g_array_insert_vals(dpdk->records, changes++, &record, 1);
	}

	time_ps spaced = INTERVAL_PER_CHECK_TIME * (tsc_now(&dpdk->scale) - began);

	dpdk->next_link_check =
		began + CLAMP(spaced, SHORTEST_CHECK_INTERVAL, LONGEST_CHECK_INTERVAL);
}

void dpdk_set_link(struct backend *backend, uint32_t index, bool up)
{
	struct dpdk_backend *dpdk = (struct dpdk_backend *)backend;
	struct dpdk_port *port = &dpdk->ports[index];

	if (!port->device || port->down != up)
		return;
	port->down = !up;
	dpdk_visit(dpdk, follow_link, port);
	device_set_link(port->device, up);
}
