/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whole frames into a lone switch, once for each way of trimming. Each frame is two bytes, port and
 * length, and then its own bytes.
 */

#include "fabric/switch.h"
#include "fabric/tables.h"
#include "wire/packet.h"

#define PORTS 3
#define BUFFER_BYTES 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool allocate(G_GNUC_UNUSED void *context, struct frame *frame)
{
	frame->data = g_malloc0(BUFFER_BYTES);
	return true;
}

static void release(G_GNUC_UNUSED void *context, const struct frame *frame)
{
	g_free(frame->data);
}

static void check_row(G_GNUC_UNUSED struct row_sink *sink, const struct table *table,
                      const void *row)
{
	const struct switch_ports_row *port = row;

	if (table == switch_ports_table() &&
	    (port->trimmed_sent < 0 || port->trimmed_sent > port->frames_tx ||
	     port->trimmed_dropped > port->drops))
		abort();
}

static void run(const uint8_t *data, size_t size, const char *trim)
{
	g_autoptr(json_t) json = json_pack(
		"{si, s[ss], s{si, si}, s{si, s{si, si}}}", "buffer_bytes", 2000, "gateways",
		"10.0.0.1", "fe80::1", "ecn", "kmin_bytes", 0, "kmax_bytes", 500, "pfc",
		"headroom_bytes", 300, "watchdog", "detect_ns", 1000, "restore_ns", 1000);

	json_object_set_new(json, "trim", json_loads(trim, JSON_DECODE_ANY, NULL));

	struct fabric_settings *settings = fabric_settings_read(json, NULL);
	struct frame_hooks hooks = {.allocate = allocate, .release = release};
	struct fabric_host_port ports[PORTS];
	time_ps now = 0;

	for (unsigned i = 0; i < PORTS; i++)
		ports[i] = (struct fabric_host_port){
			.name = "host", .speed_bps = 10e9, .pfc = i, .telemetry = true};

	struct fabric_switch *sw =
		switch_new(settings, ports, PORTS, BUFFER_BYTES, &hooks, 1, NULL);

	for (size_t at = 0; at + 2 < size && at + 2 + data[at + 1] <= size;
	     at += 2 + data[at + 1]) {
		uint16_t length = data[at + 1];
		struct frame frame = {.data = g_memdup2(data + at + 2, length),
		                      .time = now,
		                      .length = length,
		                      .stored = length};

		switch_receive(sw, data[at] % PORTS, &frame, 1);
		now += data[at] * PS_PER_NS;
		if (data[at] & 0x40)
			switch_run(sw, now);
	}
	if (switch_run(sw, now + PS_PER_S) != TIME_NEVER)
		abort();
	switch_report(sw, now + PS_PER_S, &(struct row_sink){check_row});
	switch_free(sw);
	fabric_settings_free(settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	run(data, size, "false");
	run(data, size, "{\"at_bytes\": 100, \"size_bytes\": 64}");
	run(data, size, "{\"size_bytes\": 90, \"priority\": 0, \"rewrite_length\": false}");
	return 0;
}
