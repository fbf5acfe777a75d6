/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The same seeded frames give the same arrivals and tables however time is cut into windows, on any
 * number of threads, and whatever unused parts the fabric has. The senders ignore what they
 * receive.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "fabric/fabric.h"
#include "fabric/tables.h"
#include "metrics/drops.h"
#include "wire/pause.h"

#define SEEDS 60
#define MOST_HOSTS 64
#define BYTE_PS 20
#define LOSSLESS 3
#define SPARE "spare" /* starts the name of every unused part */

struct host {
	struct random random;
	time_ps next_start;
	uint32_t frames_left, run_left;
	uint32_t to, qp;
	uint16_t bytes;
	uint8_t priority;
	uint64_t arrivals; /* a digest of their times and bytes */
};

struct scenario {
	uint64_t seed;
	uint32_t host_count, frames;
	bool round_ring; /* every host sends lossless frames to the next but one */
	bool floods;
	uint32_t qps;
	const char *topology, *spare_topology, *settings; /* JSON with single quotes */
	time_ps end;
	unsigned early_reads; /* of the tables: at a half of that time, a quarter and so on */
};

/* What must change nothing. */
struct view {
	time_ps window, step;
	unsigned threads;
	bool spare_parts; /* among them a test port, which comes first */
};

struct run {
	struct row_sink sink;
	const struct scenario *scenario;
	struct fabric *fabric;
	uint32_t first_port;
	struct host hosts[MOST_HOSTS];
	GString *text;
	int64_t drops, drops_by_port, drop_rows;
	time_ps deadlock_at;
};

static uint32_t below(struct random *random, uint32_t limit)
{
	return (uint32_t)(random_next(random) % limit);
}

static struct mac_addr mac_of(uint32_t host)
{
	return (struct mac_addr){{2, 0, 0, 0, 0, (uint8_t)host}};
}

static struct ip_addr ip_of(uint32_t host)
{
	return ip_from_v4((uint8_t[]){10, 0, (uint8_t)host, 1});
}

/* Half of all runs go to host 0, so that queues build. */
static void begin_run(const struct scenario *scenario, struct host *host, uint32_t index)
{
	static const uint8_t priorities[] = {0, 1, LOSSLESS, LOSSLESS, 6};
	struct random *random = &host->random;

	host->run_left = 1 + below(random, 12);
	host->to = below(random, 2) ? 0 : below(random, scenario->host_count);
	host->bytes = below(random, 2) ? 4096 : (uint16_t)(64 + below(random, 2000));
	host->priority = priorities[below(random, G_N_ELEMENTS(priorities))];
	host->qp = below(random, scenario->qps);
	if (scenario->round_ring) {
		host->to = (index + 2) % scenario->host_count;
		host->priority = LOSSLESS;
	}
}

static void write_data(const struct host *host, uint32_t index, bool broadcast, struct frame *frame)
{
	struct link_header link = {.destination = mac_of(host->to), .source = mac_of(index)};
	struct ip_header ip = {
		.destination = ip_of(host->to),
		.source = ip_of(index),
		.protocol = PROTOCOL_UDP,
		.traffic_class = (uint8_t)(host->priority << 5 | ECN_ECT0),
		.hop_limit = DEFAULT_HOP_LIMIT,
		.payload_bytes = host->bytes - ETHERNET_BYTES - IPV4_BYTES,
	};

	if (broadcast)
		memset(&link.destination, 0xff, sizeof(link.destination));

	unsigned udp = ip_packet_write(frame->data, &link, &ip);

	memset(frame->data + udp, 0, UDP_BYTES + 12);
	store_be16(frame->data + udp, (uint16_t)host->qp);
	store_be16(frame->data + udp + 2, ROCE_UDP_PORT);
	store_be32(frame->data + udp + UDP_BYTES + 4, host->qp);
	store_be32(frame->data + udp + UDP_BYTES + 8, host->frames_left);
	frame->stored = (uint16_t)(udp + UDP_BYTES + 12);
	frame->length = host->bytes;
}

static void send_frame(struct run *run, uint32_t index)
{
	const struct scenario *scenario = run->scenario;
	struct host *host = &run->hosts[index];
	uint32_t dice = below(&host->random, 100);
	uint8_t *const *buffers;
	struct frame *frame;

	fabric_reserve(run->fabric, run->first_port + index, &buffers, &frame);
	*frame = (struct frame){.data = buffers[0]};
	if (!host->run_left)
		begin_run(scenario, host, index);
	host->run_left--;
	if (dice == 0 && !scenario->round_ring) {
		struct mac_addr source = mac_of(index);
		struct pause pause = {.priorities = 1U << LOSSLESS};

		pause.quanta[LOSSLESS] = (uint16_t)below(&host->random, 4000);
		pause_write(frame, &source, &pause);
	} else {
		write_data(host, index, dice < 4 && scenario->floods, frame);
	}
	frame->time = host->next_start + (time_ps)frame_wire_bytes(frame->length) * BYTE_PS;
	host->next_start = frame->time + (dice > 95 ? below(&host->random, 3000) * PS_PER_NS : 0);
	if (!--host->frames_left)
		host->next_start = TIME_NEVER;
	fabric_send(run->fabric, run->first_port + index, 1);
}

static time_ps run_shard(void *context, uint32_t port, G_GNUC_UNUSED time_ps now, time_ps until)
{
	struct run *run = context;
	struct host *host = &run->hosts[port - run->first_port];
	const struct frame *frames;
	unsigned count = fabric_arrivals(run->fabric, port, until, &frames);

	for (unsigned i = 0; i < count; i++) {
		host->arrivals = hash_mix(host->arrivals + frames[i].time);
		for (unsigned k = 0; k < frames[i].stored; k++)
			host->arrivals = host->arrivals * 31 + frames[i].data[k];
	}
	fabric_consume(run->fabric, port, count);
	while (host->next_start < until)
		send_frame(run, port - run->first_port);
	return host->next_start;
}

/* Spare links and test ports shift port numbers and tiers, and a spare switch has routes. */
static bool is_compared(const struct column *column)
{
	return !g_strv_contains(
		(const char *[]){"port", "place", "routes_changed", "tier", "peer_tier", NULL},
		column->name);
}

static void put_row(struct row_sink *sink, const struct table *table, const void *row)
{
	struct run *run = (struct run *)sink;
	g_autoptr(GString) line = g_string_new(table->name);

	for (const struct column *column = table->columns;
	     column < table->columns + table->column_count; column++) {
		const void *value = (const char *)row + column->offset;

		if (!is_compared(column))
			continue;
		if (column->type == COLUMN_INT)
			g_string_append_printf(line, " %" G_GINT64_FORMAT, *(const int64_t *)value);
		else if (column->type == COLUMN_REAL)
			g_string_append_printf(line, " %a", *(const double *)value);
		else if (*(const char *const *)value)
			g_string_append_printf(line, " %s", *(const char *const *)value);
	}
	if (!strstr(line->str, SPARE))
		g_string_append_printf(run->text, "%s\n", line->str);
}

static void add_up_drops(struct row_sink *sink, const struct table *table, const void *row)
{
	struct run *run = (struct run *)sink;

	if (table == switch_ports_table())
		run->drops_by_port += ((const struct switch_ports_row *)row)->drops;
	if (table == drops_table()) {
		run->drops += ((const struct drops_row *)row)->frames;
		run->drop_rows += ((const struct drops_row *)row)->destination_qp_id != ABSENT_INT;
	}
}

static void run_until(struct run *run, time_ps step, time_ps end)
{
	while (fabric_now(run->fabric) < end) {
		fabric_step(run->fabric,
		            time_min(end, (fabric_now(run->fabric) / step + 1) * step));
		if (fabric_deadlock(run->fabric) && !run->deadlock_at)
			run->deadlock_at = fabric_now(run->fabric);
	}
}

static void observe(struct run *run, const struct view *view)
{
	const struct scenario *scenario = run->scenario;

	fabric_limit_window(run->fabric, view->window);
	fabric_begin_traffic(run->fabric);
	for (uint32_t i = 0; i < scenario->host_count; i++) {
		run->hosts[i] = (struct host){.random = random_stream(scenario->seed, i),
		                              .frames_left = scenario->frames};
		fabric_wake(run->fabric, run->first_port + i, 0);
	}
	for (unsigned shift = scenario->early_reads + 1; shift--;) {
		run_until(run, view->step, scenario->end >> shift);
		fabric_sample(run->fabric, &run->sink);
		fabric_report(run->fabric, &run->sink);
		g_string_append_printf(run->text, "empty %d\n", fabric_is_empty(run->fabric));
	}
	for (uint32_t i = 0; i < scenario->host_count; i++)
		g_string_append_printf(run->text, "host %u %" G_GUINT64_FORMAT "\n", i,
		                       run->hosts[i].arrivals);
	g_string_append_printf(run->text, "deadlock %" G_GUINT64_FORMAT "\n", run->deadlock_at);
	run->sink.put = add_up_drops;
	fabric_report(run->fabric, &run->sink);
	assert_int_equal(run->drops, run->drops_by_port);
}

static struct run run_scenario(const struct scenario *scenario, struct view view)
{
	struct run run = {.sink = {put_row},
	                  .scenario = scenario,
	                  .first_port = view.spare_parts && !scenario->floods,
	                  .text = g_string_new(NULL)};
	g_autofree char *text =
		g_strdup_printf("{'topology': %s, %s}",
	                        view.spare_parts ? scenario->spare_topology : scenario->topology,
	                        scenario->settings);
	g_autoptr(json_t) json = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	struct fabric_host_port ports[MOST_HOSTS + 1] = {{SPARE, 400e9, true, 0, SPARE, false}};
	struct fabric_address addresses[MOST_HOSTS];
	struct fabric_edge edge = {
		.ports = ports,
		.port_count = run.first_port + scenario->host_count,
		.addresses = addresses,
		.address_count = scenario->host_count,
		.shard_count = run.first_port + scenario->host_count,
		.max_frame_bytes = 4096,
		.run_shard = run_shard,
		.context = &run,
	};

	for (uint32_t i = 0, port = run.first_port; i < scenario->host_count; i++, port++) {
		g_autofree char *label = g_strdup_printf("h%u", i);
		const char *name = g_string_chunk_insert(names, label);

		ports[port] = (struct fabric_host_port){name, 400e9, true, port, name, false};
		addresses[i] =
			(struct fabric_address){.port = port, .mac = mac_of(i), .ip = ip_of(i)};
	}
	assert_non_null(json);

	struct fabric_settings *settings = fabric_settings_read(json, NULL);

	assert_non_null(settings);
	run.fabric = fabric_new(settings, &edge, scenario->seed, MAX(view.threads, 1), NULL);
	assert_non_null(run.fabric);
	observe(&run, &view);
	fabric_free(run.fabric);
	fabric_settings_free(settings);
	return run;
}

static void assert_same_lines(const char *expected, const char *got)
{
	size_t line = 0, at = 0;

	for (; expected[at] && expected[at] == got[at]; at++)
		if (expected[at] == '\n')
			line = at + 1;
	if (expected[at] != got[at])
		fail_msg("%.*s\nbecame\n%.*s", (int)strcspn(expected + line, "\n"), expected + line,
		         (int)strcspn(got + line, "\n"), got + line);
}

/* Returns the plain run, without its text. */
static struct run check_views(const struct scenario *scenario)
{
	static const struct view views[] = {
		{.window = 37 * PS_PER_NS, .step = PS_PER_S},
		{.window = TIME_NEVER, .step = 1313 * PS_PER_NS + 7, .threads = 3},
		{.window = TIME_NEVER, .step = 10 * PS_PER_US, .spare_parts = true},
	};
	struct run plain = run_scenario(scenario, (struct view){TIME_NEVER, .step = PS_PER_S});

	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		if (views[i].spare_parts && !scenario->spare_topology)
			continue;

		g_autoptr(GString) text = run_scenario(scenario, views[i]).text;

		assert_same_lines(plain.text->str, text->str);
	}
	g_string_free(g_steal_pointer(&plain.text), true);
	return plain;
}

/* Two switches of three hosts each, under two others. One pair has two links. */
#define LINKS                                                                    \
	"{'from': 'a', 'to': 'x'}, {'from': 'b', 'to': 'x', 'delay_ns': 3000}, " \
	"{'from': 'a', 'to': 'y'}, {'from': 'a', 'to': 'y'}, {'from': 'b', 'to': 'y'}"
#define ATTACH "'h0': 'a', 'h1': 'a', 'h2': 'a', 'h3': 'b', 'h4': 'b', 'h5': 'b'"

static const char graph[] = "{'kind': 'graph', 'switches': ['a', 'b', 'x', 'y'], 'links': [" LINKS
			    "], 'attach': {" ATTACH "}}";
static const char spare_graph[] =
	"{'kind': 'graph', 'switches': ['spare1', 'a', 'b', 'spare2', 'x', 'y'], 'links': ["
	"{'from': 'spare1', 'to': 'a', 'delay_ns': 11}, {'from': 'x', 'to': 'spare2'}, " LINKS
	"], 'attach': {'spare': 'x', " ATTACH "}}";

#define PICK(random, ...)  \
	((const char *[]){ \
		__VA_ARGS__})[below(random, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

/* The first fault falls on a time at which the tables are read. */
static char *draw_settings(struct random *random, const char *link)
{
	const char *balance = PICK(
		random, "'ecmp'", "'spray'", "'flowlet', 'flowlet_gap_ns': 300", "'adaptive'",
		"'adaptive', 'adaptive': {'sample_ns': 170, 'future_load': 'averaged'}",
		"'adaptive', 'adaptive': {'per': 'flowlet', 'idle_ns': 300, 'sample_ns': 2500}");
	const char *delay = PICK(random, "200", "500", "5000");
	const char *buffer = PICK(random, "100000", "1000000", "64000000");
	const char *loss = PICK(random, "0", "0.01");
	const char *watchdog = PICK(random, "false", "{'detect_ns': 3000, 'restore_ns': 2000}");
	const char *target = PICK(random, link, link, "'port': 'h1'");
	const char *action = PICK(random, "'down'", "'loss', 'loss': 0.1",
	                          target == link ? "'slow', 'speed_gbps': 40" : "'down'");
	const char *trim =
		PICK(random, "false", "true", "{'at_bytes': 9000, 'priority': 0}",
	             "{'at_bytes': 30000, 'last_hop_at_bytes': 1, 'rewrite_length': false}");

	return g_strdup_printf(
		"'balance': %s, 'link_delay_ns': %s, 'buffer_bytes': %s, 'loss': %s, 'trim': %s, "
		"'ecn': {'kmin_bytes': 5000, 'kmax_bytes': 100000}, 'pfc': {'watchdog': %s}, "
		"'convergence_ns': 4321, 'faults': [{'at_ns': 10000, %s, 'action': %s}, "
		"{'at_ns': %u, %s, 'action': 'up'}]",
		balance, delay, buffer, loss, trim, watchdog, target, action,
		10000 + below(random, 30000), target);
}

static void seeded_traffic_is_the_same_in_every_view(G_GNUC_UNUSED void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = random_stream(seed, MOST_HOSTS);
		bool large = seed % 10 == 0; /* enough for the threads to share windows */
		/* Queues share their blocks on the second, unless threads divide it up. */
		const char *fat_tree =
			seed % 20 ? "{'kind': 'fat_tree', 'k': 4}" : "{'kind': 'fat_tree', 'k': 8}";
		g_autofree char *settings =
			draw_settings(&random, large ? "'switch': 'agg1'" : "'link': ['a', 'y']");

		check_views(&(struct scenario){
			.seed = seed,
			.host_count = large ? MOST_HOSTS : 6,
			.frames = large ? 100 : 600,
			.floods = seed % 3 == 0,
			.qps = 4,
			.topology = large ? fat_tree : graph,
			.spare_topology = large ? NULL : spare_graph,
			.settings = settings,
			.end = 160 * PS_PER_US,
			.early_reads = 5,
		});
	}
}

/* The ring locks within microseconds, and checks are 200 us apart. */
static void a_deadlock_is_found_at_the_first_check_after_it(G_GNUC_UNUSED void **state)
{
	struct run run = check_views(&(struct scenario){
		.host_count = 5,
		.frames = 2000,
		.round_ring = true,
		.qps = 1,
		.topology = "{'kind': 'graph', 'switches': ['a', 'b', 'c', 'd', 'e'], 'links': ["
			    "{'from': 'a', 'to': 'b'}, {'from': 'b', 'to': 'c'}, {'from': 'c', "
			    "'to': 'd'},"
			    "{'from': 'd', 'to': 'e'}, {'from': 'e', 'to': 'a'}]}",
		.settings = "'buffer_bytes': 400000",
		.end = 640 * PS_PER_US,
	});

	assert_int_equal(run.deadlock_at, 200 * PS_PER_US);
}

/* 8 hosts send about 9,000 runs each, nearly all to different QPs, and every frame is lost. */
static void the_same_qps_keep_their_rows_when_there_are_too_many(G_GNUC_UNUSED void **state)
{
	struct run run = check_views(&(struct scenario){
		.host_count = 8,
		.frames = 60000,
		.qps = 1 << 24,
		.topology = "{'kind': 'single'}",
		.settings = "'loss': 1",
		.end = 20 * PS_PER_MS,
	});

	assert_int_equal(run.drop_rows, 65536);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(seeded_traffic_is_the_same_in_every_view),
		cmocka_unit_test(a_deadlock_is_found_at_the_first_check_after_it),
		cmocka_unit_test(the_same_qps_keep_their_rows_when_there_are_too_many),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
