/* SPDX-License-Identifier: BSD-3-Clause */
/* The views of what the workload sends. */

#include "coll/traffic.h"
#include "base/compiler.h"
#include "tools/topo/views.h"

#define MAX_PAIR_ROWS 100000

struct byte_count {
	struct program program;
	const struct channel_map *map;
	const struct membership *membership;
	double rounds;
	double *bytes; /* of each connection */
};

struct load {
	uint32_t channel, qps;
	double bytes, busy_s;
};

static void count_piece(struct program *program, const struct piece *piece)
{
	struct byte_count *count = CONTAINER_OF(program, struct byte_count, program);

	if (piece->action == PIECE_SEND)
		count->bytes[count->membership->first_connection +
		             membership_find(count->map, count->membership,
		                             program_connection(program), piece->peer)] +=
			count->rounds * (double)program_piece_bytes(program, piece);
}

static void count_program(struct byte_count *count, const struct operation *operation)
{
	struct program *program = &count->program;

	for (uint32_t s = 0; s < operation->size_count; s++) {
		program_size(program, operation->sizes[s]);
		for (program->index = 0; program->index < program->group->program_count;
		     program->index++)
			program_outline(program);
	}
}

static double *bytes_of_connections(const struct network *network)
{
	const struct channel_map *map = &network->qp_map.channel_map;
	struct byte_count count = {
		.program.emit = count_piece,
		.map = map,
		.bytes = g_new0(double, map->connection_count),
	};

	for (uint32_t i = 0; i < map->workload->operation_count; i++) {
		const struct operation *operation = &map->workload->operations[i];

		count.rounds = operation_rounds_per_size(map->workload, operation);
		count.program.group = &map->groups[i];
		for (uint32_t member = 0; member < map->groups[i].size; member++) {
			count.membership = membership_of(map, operation->communicator, member);
			count.program.member = member;
			count_program(&count, operation);
		}
	}
	return count.bytes;
}

static int compare_pairs(const void *a, const void *b)
{
	const struct pair_load *left = a, *right = b;

	if (left->from != right->from)
		return left->from < right->from ? -1 : 1;
	return (left->to > right->to) - (left->to < right->to);
}

/* In order. Two ranks appear once for each communicator and program that joins them. */
static GArray *list_pairs(const struct network *network)
{
	const struct channel_map *map = &network->qp_map.channel_map;
	g_autofree double *bytes = bytes_of_connections(network);
	GArray *pairs = g_array_new(false, false, sizeof(struct pair_load));

	for (const struct membership *membership = map->memberships;
	     membership < map->memberships + map->membership_count; membership++) {
		const uint32_t *members =
			map->workload->communicators[membership->communicator].members;

		for (uint32_t p = membership->first_connection;
		     p < membership->first_connection + membership->connection_count; p++) {
			struct pair_load pair = {members[membership->member],
			                         members[map->connections[p].peer], bytes[p]};

			if (map->connections[p].sends)
				g_array_append_val(pairs, pair);
		}
	}
	g_array_sort(pairs, compare_pairs);
	return pairs;
}

static void add_pair(const struct network *network, struct pair_load pair, struct rows *rows)
{
	const struct workload *workload = &network->plan->workload;
	bool local = share_interconnect(workload, pair.from, pair.to);

	rows_add(rows, ROW(int_cell("source_rank", workload->ranks[pair.from].id),
	                   int_cell("destination_rank", workload->ranks[pair.to].id),
	                   whole_cell("bytes", pair.bytes),
	                   text_cell("transmit_type", local ? "interconnect" : "network"),
	                   int_cell("hop_count", rank_distance(network, pair.from, pair.to))));
}

void view_logical(struct views *views)
{
	g_autoptr(GArray) pairs = list_pairs(views->network);
	struct rows *rows = tables_add(views->tables, "pairs");
	guint p = 0;

	views->pairs = g_array_new(false, false, sizeof(struct pair_load));
	while (p < pairs->len && views->pairs->len < MAX_PAIR_ROWS) {
		struct pair_load pair = g_array_index(pairs, struct pair_load, p++);

		while (p < pairs->len &&
		       !compare_pairs(&pair, &g_array_index(pairs, struct pair_load, p)))
			pair.bytes += g_array_index(pairs, struct pair_load, p++).bytes;
		g_array_append_val(views->pairs, pair);
		add_pair(views->network, pair, rows);
	}
	if (p < pairs->len)
		network_warn(views->network, "the `pairs` table has only its first %d rows",
		             MAX_PAIR_ROWS);
}

static bool add_loads(struct network *network, struct load *loads, GError **error)
{
	const struct channel_map *map = &network->qp_map.channel_map;
	g_autofree double *bytes = bytes_of_connections(network);
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));

	for (uint32_t p = 0; p < map->connection_count; p++) {
		const struct connection *connection = &map->connections[p];

		for (uint32_t place = 0; connection->sends && place < connection->channel_count;
		     place++) {
			if (!network_trace_qp(network, connection_qp(connection, place), hops,
			                      error))
				return false;
			for (guint h = 0; h < hops->len; h++) {
				struct hop hop = g_array_index(hops, struct hop, h);

				loads[hop.channel].bytes +=
					hop.share * bytes[p] / connection->channel_count;
				loads[hop.channel].qps++;
			}
		}
	}
	return true;
}

static int busiest_first(const void *a, const void *b)
{
	const struct load *left = a, *right = b;

	if (left->busy_s != right->busy_s)
		return left->busy_s > right->busy_s ? -1 : 1;
	return left->channel < right->channel ? -1 : 1;
}

bool view_load(struct views *views, GError **error)
{
	struct network *network = views->network;
	uint32_t channels = 2 * network->topology->link_count;
	g_autofree struct load *loads = g_new0(struct load, channels);

	if (!add_loads(network, loads, error))
		return false;
	views->direction_bytes = g_new(double, channels);
	for (uint32_t c = 0; c < channels; c++) {
		views->direction_bytes[c] = loads[c].bytes;
		loads[c].channel = c;
		loads[c].busy_s = 8 * loads[c].bytes / channel_link(network, c)->speed_bps;
	}
	qsort(loads, channels, sizeof(*loads), busiest_first);

	struct rows *rows = tables_add(views->tables, "load");

	for (const struct load *load = loads; load < loads + channels; load++) {
		rows_add(rows, (struct row){0});
		channel_describe(network, load->channel, rows);
		rows_extend(rows, ROW(int_cell("qps", load->qps), whole_cell("bytes", load->bytes),
		                      real_cell("busy_ms", 1000 * load->busy_s)));
	}
	return true;
}
