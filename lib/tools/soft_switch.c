/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/soft_switch.h"

#include <sys/prctl.h>

#include "base/log.h"
#include "fabric/switch.h"
#include "fabric/trim_checks.h"
#include "port/host.h"

/*
 * A peer may fill its ring before it hears a pause, and again while this process is off its CPU.
 * The default headroom is this many rings, and no port may have more frames than that queued.
 */
#define QUEUED_RINGS 4

#define FULL_DEVICE_HOLD (10 * PS_PER_US)
#define IDLE_BEFORE_NAP (200 * PS_PER_US)
#define NAP_US 20
#define LONG_NAP_US 500
/* How often links are looked at, and memif peers may come and go. */
#define LINK_PERIOD_BUSY (200 * PS_PER_MS)
#define IDLE_BEFORE_LINKS (20 * PS_PER_MS)

struct soft_port {
	struct device *device;
	bool up;
	uint32_t queued; /* of its own receive buffers, in the switch */
	struct port_counters counters;
};

struct soft_switch {
	struct port_host *host;
	struct fabric_settings settings;
	struct fabric_host_port *edge;
	struct frame_hooks hooks;
	struct fabric_switch *model;
	struct soft_port *ports;
	uint32_t port_count;
	struct time_scale scale;
	time_ps now;
	bool warned_of_trim;
};

/* A frame's `trailer` is how far its bytes are from their mbuf, whose `usr` is the ingress port. */
static void adopt(struct frame *frame, struct rte_mbuf *buffer, uint32_t port)
{
	frame->data = rte_pktmbuf_mtod(buffer, uint8_t *);
	frame->trailer = (uint32_t)(frame->data - (uint8_t *)buffer);
	buffer->hash.usr = port;
}

static struct rte_mbuf *buffer_of(const struct frame *frame)
{
	return (struct rte_mbuf *)(frame->data - frame->trailer);
}

static void unqueue(struct soft_switch *soft, uint32_t ingress)
{
	if (ingress != NO_INDEX)
		soft->ports[ingress].queued--;
}

static bool allocate(void *context, struct frame *frame)
{
	const struct soft_switch *soft = context;
	struct rte_mbuf *buffer = rte_pktmbuf_alloc(soft->host->send_pools[0]);

	if (!buffer)
		return false;
	adopt(frame, buffer, NO_INDEX);
	memset(frame->data, 0, FRAME_HEAD_BYTES);
	return true;
}

static void release(void *context, const struct frame *frame)
{
	unqueue(context, buffer_of(frame)->hash.usr);
	rte_pktmbuf_free(buffer_of(frame));
}

static unsigned receive(struct soft_switch *soft, uint32_t index, uint16_t queue)
{
	struct soft_port *port = &soft->ports[index];
	struct rte_mbuf *buffers[BURST];
	struct frame frames[BURST];

	if (port->queued >= QUEUED_RINGS * port->device->settings->descriptors - BURST)
		return 0;

	unsigned arrived = rte_eth_rx_burst(port->device->id, queue, buffers, BURST);
	unsigned count = device_join_chains(buffers, arrived);

	port->counters.drops[DROP_TOO_LONG] += arrived - count;
	for (unsigned i = 0; i < count; i++) {
		frames[i] = (struct frame){0};
		buffer_view(buffers[i], soft->now, &frames[i]);
		adopt(&frames[i], buffers[i], index);
	}
	port->queued += count;
	if (count)
		switch_receive(soft->model, index, frames, count);
	return count;
}

static void discard(struct soft_switch *soft, uint32_t index, const struct frame *frame,
                    enum drop_reason reason)
{
	soft->ports[index].counters.drops[reason]++;
	release(soft, frame);
	switch_sent(soft->model, index, 1);
}

static unsigned transmit(struct soft_switch *soft, uint32_t index)
{
	struct soft_port *port = &soft->ports[index];
	struct rte_mbuf *buffers[BURST];
	uint32_t ingress[BURST];
	const struct frame *frames;
	unsigned ready = switch_output(soft->model, index, &frames), count = 0;

	if (!ready)
		return 0;
	for (; port->up && count < MIN(ready, BURST) &&
	       frames[count].length <= port->device->max_frame + RTE_VLAN_HLEN;
	     count++) {
		buffers[count] = buffer_of(&frames[count]);
		buffers[count]->pkt_len = buffers[count]->data_len =
			MAX(frames[count].length, MIN_FRAME_BYTES);
		buffers[count]->ol_flags = 0;
		ingress[count] = buffers[count]->hash.usr;
	}
	if (!count) {
		discard(soft, index, frames, port->up ? DROP_MALFORMED : DROP_LINK_DOWN);
		return 1;
	}

	unsigned taken = rte_eth_tx_burst(port->device->id, 0, buffers, (uint16_t)count);

	for (unsigned i = 0; i < taken; i++)
		unqueue(soft, ingress[i]);
	switch_sent(soft->model, index, taken);
	if (taken < count)
		switch_hold(soft->model, index, soft->now + FULL_DEVICE_HOLD);
	return taken;
}

static unsigned run_round(struct soft_switch *soft)
{
	unsigned moved = 0;

	for (uint32_t i = 0; i < soft->port_count; i++)
		for (uint16_t queue = 0; queue < soft->ports[i].device->rx_queues; queue++)
			moved += receive(soft, i, queue);
	switch_run(soft->model, soft->now + 1);
	for (uint32_t i = 0; i < soft->port_count; i++)
		moved += transmit(soft, i);
	return moved;
}

static void look_at_links(struct soft_switch *soft)
{
	port_host_set_polling(soft->host, false);
	port_host_set_polling(soft->host, true);
	for (uint32_t i = 0; i < soft->port_count; i++) {
		struct soft_port *port = &soft->ports[i];
		const struct port_settings *settings = port->device->settings;
		struct link_status link = device_link(port->device);

		if (link.up && !port->up && link.mbps && link.mbps / 1e3 < settings->speed_gbps)
			log_warning("port \"%s\": its link runs at %g Gb/s, and cannot carry the "
			            "%g of `speed_gbps`",
			            settings->location, link.mbps / 1e3, settings->speed_gbps);
		port->up = link.up;
	}
}

static void warn_of_futile_trim(struct soft_switch *soft)
{
	g_autofree char *why = soft->warned_of_trim ? NULL : trim_futile_setting(&soft->model, 1);

	if (!why)
		return;
	log_warning("%s", why);
	soft->warned_of_trim = true;
}

void soft_switch_run(struct soft_switch *soft, time_ps duration, bool (*must_stop)(void))
{
	const struct poll_core *core = &soft->host->cores->workers[0];
	time_ps active_at = 0, looked_at = 0;

	warn_of_futile_trim(soft);
	poll_core_enter(core);
	prctl(PR_SET_TIMERSLACK, 1);
	look_at_links(soft);
	soft->scale = tsc_calibrate(&soft->host->opened);
	while (!must_stop() && (soft->now = tsc_now(&soft->scale)) < duration) {
		if (run_round(soft))
			active_at = soft->now;
		if (soft->now - looked_at >
		    (soft->now - active_at > IDLE_BEFORE_LINKS ? PS_PER_MS : LINK_PERIOD_BUSY)) {
			look_at_links(soft);
			looked_at = soft->now;
		} else if (core->cpu < 0 && soft->now - active_at > IDLE_BEFORE_NAP) {
			g_usleep(soft->now - active_at > IDLE_BEFORE_LINKS ? LONG_NAP_US : NAP_US);
		}
	}
	port_host_set_polling(soft->host, false);
	warn_of_futile_trim(soft);
}

uint64_t soft_switch_report(struct soft_switch *soft, struct row_sink *rows)
{
	uint64_t lost = 0;

	switch_report(soft->model, soft->now, rows);
	switches_report_depths(&soft->model, 1, rows);
	for (uint32_t i = 0; i < soft->port_count; i++) {
		struct port_counters counters = soft->ports[i].counters;
		g_autofree char *place = g_strconcat("device of ", soft->edge[i].name, NULL);

		device_add_counters(soft->ports[i].device, &counters);
		for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++) {
			struct drops_row row = drops_row_of(place, reason, counters.drops[reason]);

			if (!row.frames)
				continue;
			rows->put(rows, drops_table(), &row);
			lost += drop_is_testers(reason) ? counters.drops[reason] : 0;
		}
	}
	return lost;
}

static bool check_port(const struct testbed *testbed, uint32_t index, GError **error)
{
	static const char *const foreign_keys[] = {"process", "pfc", "catch_up_us", "timestamps",
	                                           "link_wait_s"};
	const struct port_settings *port = &testbed->devices->ports[index];
	const json_t *object = json_array_get(json_object_get(testbed->document, "ports"), index);

	if (port->speed_gbps == 0)
		return input_error(error,
		                   "ports[%u].speed_gbps: a switch needs the speed of each port",
		                   index);
	if (port->kind == DEVICE_RING)
		return input_error(error,
		                   "ports[%u].device: a ring would cable the switch to itself; use "
		                   "a memif-server: device",
		                   index);
	for (size_t i = 0; i < G_N_ELEMENTS(foreign_keys); i++)
		if (json_object_get(object, foreign_keys[i]))
			return input_error(
				error,
				"ports[%u].%s: this key does not apply to a switch; remove it",
				index, foreign_keys[i]);
	return true;
}

static bool check_testbed(const struct testbed *testbed, GError **error)
{
	if (!testbed->devices || !testbed->fabric)
		return input_error(error, "a switch's testbed needs both \"ports\" and \"fabric\"");
	if (json_object_size(json_object_get(testbed->document, "nic")))
		return input_error(error,
		                   "nic: this section does not apply to a switch; remove it");
	for (uint32_t i = 0; i < testbed->devices->port_count; i++)
		if (!check_port(testbed, i, error))
			return false;
	return true;
}

static bool open_host(struct soft_switch *soft, const struct device_settings *devices,
                      GError **error)
{
	soft->host = port_host_new(&(struct host_request){devices, SYSFS_ROOT, .default_workers = 1,
	                                                  .queued_rings = QUEUED_RINGS},
	                           error);
	if (soft->host && soft->host->cores->worker_count > 1)
		return input_error(error, "cores: a switch runs on one core, so list only one");
	return soft->host && port_host_open(soft->host, error);
}

static bool build_model(struct soft_switch *soft, uint64_t seed, GError **error)
{
	uint64_t headroom = 0;

	soft->port_count = soft->host->settings->port_count;
	soft->ports = g_new0(struct soft_port, soft->port_count);
	soft->edge = g_new0(struct fabric_host_port, soft->port_count);
	for (uint32_t i = 0; i < soft->port_count; i++) {
		struct device *device = soft->ports[i].device = &soft->host->devices[i];

		for (guint j = 0; j < device->warnings->len; j++)
			log_warning("port \"%s\": %s", device->settings->location,
			            (const char *)device->warnings->pdata[j]);
		soft->edge[i] =
			(struct fabric_host_port){.name = device->settings->location,
		                                  .speed_bps = device->settings->speed_gbps * 1e9,
		                                  .pfc = true,
		                                  .telemetry = true};
		headroom = MAX(headroom, (uint64_t)QUEUED_RINGS * device->settings->descriptors *
		                                 device->max_frame);
	}
	if (soft->settings.pfc.headroom_bytes == BYTES_BY_SPEED)
		soft->settings.pfc.headroom_bytes = headroom;
	/* No device here shares a received buffer with its sender, so frames change in place. */
	soft->hooks =
		(struct frame_hooks){.allocate = allocate, .release = release, .context = soft};
	soft->model = switch_new(&soft->settings, soft->edge, soft->port_count,
	                         soft->host->longest_frame, &soft->hooks, seed, error);
	return soft->model;
}

struct soft_switch *soft_switch_open(const struct testbed *testbed, uint64_t seed, GError **error)
{
	if (!check_testbed(testbed, error))
		return NULL;

	struct soft_switch *soft = g_new0(struct soft_switch, 1);

	soft->settings = *testbed->fabric;
	if (open_host(soft, testbed->devices, error) && build_model(soft, seed, error))
		return soft;
	soft_switch_close(soft);
	return NULL;
}

void soft_switch_close(struct soft_switch *soft)
{
	if (!soft)
		return;
	if (soft->model)
		switch_free(soft->model);
	port_host_free(soft->host);
	g_free(soft->ports);
	g_free(soft->edge);
	g_free(soft);
}
