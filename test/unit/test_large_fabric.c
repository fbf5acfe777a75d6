/* SPDX-License-Identifier: BSD-3-Clause */
/* Thousands of test ports, of which one at a time sends a frame to the port that is furthest away.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "fabric/fabric.h"

#define HOSTS 8192
#define TURN (10 * PS_PER_US)
#define FRAME_PS ((time_ps)84 * 20) /* the shortest frame, at 400 Gb/s */
#define LINK_PS (500 * PS_PER_NS)

struct hosts {
	struct fabric *fabric;
	unsigned links; /* on each frame's path */
	uint32_t sent, received, runs;
};

static struct mac_addr mac_of(uint32_t host)
{
	return (struct mac_addr){{2, 0, 0, 0, (uint8_t)(host >> 8), (uint8_t)host}};
}

static uint32_t opposite(uint32_t host)
{
	return (host + HOSTS / 2) % HOSTS;
}

static void send_frame(struct hosts *hosts, uint32_t host)
{
	struct mac_addr destination = mac_of(opposite(host));
	uint8_t *const *buffers;
	struct frame *frame;

	fabric_reserve(hosts->fabric, host, &buffers, &frame);
	*frame = (struct frame){.data = buffers[0],
	                        .time = host * TURN + FRAME_PS,
	                        .length = MIN_FRAME_BYTES,
	                        .stored = MIN_FRAME_BYTES};
	memset(frame->data, 0, frame->stored);
	memcpy(frame->data, &destination, sizeof(destination));
	fabric_send(hosts->fabric, host, 1);
	hosts->sent++;
}

static time_ps run_shard(void *context, uint32_t host, time_ps now, time_ps until)
{
	struct hosts *hosts = context;
	const struct frame *frames;
	unsigned count = fabric_arrivals(hosts->fabric, host, until, &frames);

	hosts->runs++;
	if (count) {
		assert_int_equal(frames->time,
		                 opposite(host) * TURN + hosts->links * (FRAME_PS + LINK_PS));
		assert_in_range(frames->time, now, until - 1);
	}
	hosts->received += count;
	fabric_consume(hosts->fabric, host, count);
	if (now <= host * TURN && host * TURN < until)
		send_frame(hosts, host);
	return until <= host * TURN ? host * TURN : TIME_NEVER;
}

static void check(const char *topology, unsigned links)
{
	g_autofree char *text =
		g_strdelimit(g_strdup_printf("{'topology': %s}", topology), "'", '"');
	g_autoptr(json_t) json = json_loads(text, 0, NULL);
	struct fabric_settings *settings = fabric_settings_read(json, NULL);
	g_autofree struct fabric_host_port *ports = g_new(struct fabric_host_port, HOSTS);
	g_autofree struct fabric_address *addresses = g_new(struct fabric_address, HOSTS);
	struct hosts hosts = {.links = links};
	struct fabric_edge edge = {
		.ports = ports,
		.port_count = HOSTS,
		.addresses = addresses,
		.address_count = HOSTS,
		.shard_count = HOSTS,
		.run_shard = run_shard,
		.context = &hosts,
	};
	unsigned steps = 0;

	for (uint32_t i = 0; i < HOSTS; i++) {
		ports[i] =
			(struct fabric_host_port){.name = "host", .speed_bps = 400e9, .shard = i};
		addresses[i] = (struct fabric_address){.port = i, .mac = mac_of(i)};
	}
	hosts.fabric = fabric_new(settings, &edge, 1, 1, NULL);
	assert_int_equal(fabric_next_event(hosts.fabric), TIME_NEVER);
	for (uint32_t i = HOSTS; i--;) {
		fabric_wake(hosts.fabric, i, i * TURN);
		assert_int_equal(fabric_next_event(hosts.fabric), i * TURN);
	}
	while (fabric_step(hosts.fabric, TIME_NEVER))
		steps++;
	assert_int_equal(hosts.sent, HOSTS);
	assert_int_equal(hosts.received, HOSTS);
	/* A node runs only when it has work. So does a step, which lasts for four link delays. */
	assert_int_equal(hosts.runs, 2 * HOSTS);
	assert_int_equal(steps, (links / 4 + 1) * HOSTS);
	assert_true(fabric_is_empty(hosts.fabric));
	fabric_free(hosts.fabric);
	fabric_settings_free(settings);
}

static void every_frame_is_on_time_and_idle_nodes_never_run(G_GNUC_UNUSED void **state)
{
	check("{'kind': 'single'}", 2);
	check("{'kind': 'leaf_spine', 'leaves': 256, 'spines': 32}", 4);
	check("{'kind': 'fat_tree', 'k': 32}", 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_frame_is_on_time_and_idle_nodes_never_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
