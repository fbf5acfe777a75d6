/* SPDX-License-Identifier: BSD-3-Clause */
/* The views of what the workload sends. */

#include <math.h>

#include "base/compiler.h"
#include "coll/conductor.h"
#include "coll/pairing.h"
#include "tools/topo/topo.h"

#define MAX_PAIR_ROWS 100000

struct byte_count {
	struct program program;
	const struct channel_index *index;
	const struct membership *membership;
	double rounds;
	double *bytes; /* of each pairing */
};

struct pair {
	uint32_t from, to;
	double bytes;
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
		             membership_find(count->index, count->membership, program->index,
		                             piece->peer)] +=
			count->rounds * (double)program_piece_bytes(program, piece);
}

static double *bytes_of_connections(const struct network *network)
{
	const struct channel_index *index = network->qp_map.channel_map.index;
	struct byte_count count = {
		.program.emit = count_piece,
		.index = index,
		.bytes = g_new0(double, index->connection_count),
	};
	struct program *program = &count.program;

	for (uint32_t r = 0; r < index->membership_count; r++) {
		count.membership = &index->memberships[r];
		count.rounds = operation_rounds_per_size(&network->plan->workload,
		                                         count.membership->operation);
		program->group = &index->groups[count.membership->operation];
		program->member = count.membership->member;
		for (uint32_t s = 0; s < program->group->operation->size_count; s++) {
			program_size(program, program->group->operation->sizes[s]);
			for (program->index = 0;
			     program->index < program->group->algorithm->program_count;
			     program->index++)
				program_outline(program);
		}
	}
	return count.bytes;
}

json_t *topo_bytes(double bytes)
{
	return bytes < 0x1p63 ? json_integer(llround(bytes)) : json_real(bytes);
}

static int compare_pairs(const void *a, const void *b)
{
	const struct pair *left = a, *right = b;

	if (left->from != right->from)
		return left->from < right->from ? -1 : 1;
	return (left->to > right->to) - (left->to < right->to);
}

/* In order. Two ranks appear once for each operation and channel that joins them. */
static GArray *list_pairs(const struct network *network)
{
	const struct channel_index *index = network->qp_map.channel_map.index;
	g_autofree double *bytes = bytes_of_connections(network);
	GArray *pairs = g_array_new(false, false, sizeof(struct pair));

	for (const struct membership *membership = index->memberships;
	     membership < index->memberships + index->membership_count; membership++) {
		const uint32_t *members = index->groups[membership->operation].operation->members;

		for (uint32_t p = membership->first_connection;
		     p < membership->first_connection + membership->connection_count; p++) {
			struct pair pair = {members[membership->member],
			                    members[index->connections[p].peer], bytes[p]};

			if (index->connections[p].sends)
				g_array_append_val(pairs, pair);
		}
	}
	g_array_sort(pairs, compare_pairs);
	return pairs;
}

static json_t *pair_row(const struct network *network, struct pair pair)
{
	const struct workload *workload = &network->plan->workload;
	const struct rank *from = &workload->ranks[pair.from], *to = &workload->ranks[pair.to];
	bool local = workload->interconnect_bps && from->host == to->host;

	return json_pack("{sI sI so ss si}", "source_rank", (json_int_t)from->id,
	                 "destination_rank", (json_int_t)to->id, "bytes", topo_bytes(pair.bytes),
	                 "transmit_type", local ? "interconnect" : "network", "hop_count",
	                 local ? 0 : network_hop_count(network, from->nics[0], to->nics[0]));
}

void topo_logical(struct network *network, json_t *tables)
{
	g_autoptr(GArray) pairs = list_pairs(network);
	json_t *rows = json_array();
	guint p = 0;

	while (p < pairs->len && json_array_size(rows) < MAX_PAIR_ROWS) {
		struct pair pair = g_array_index(pairs, struct pair, p++);

		while (p < pairs->len &&
		       !compare_pairs(&pair, &g_array_index(pairs, struct pair, p)))
			pair.bytes += g_array_index(pairs, struct pair, p++).bytes;
		json_array_append_new(rows, pair_row(network, pair));
	}
	if (p < pairs->len)
		network_warn(network,
		             "`pairs` has only its first " G_STRINGIFY(MAX_PAIR_ROWS) " rows");
	json_object_set_new(tables, "pairs", rows);
}

static bool add_loads(struct network *network, struct load *loads, GError **error)
{
	const struct channel_index *index = network->qp_map.channel_map.index;
	g_autofree double *bytes = bytes_of_connections(network);
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));

	for (uint32_t p = 0; p < index->connection_count; p++) {
		const struct connection *connection = &index->connections[p];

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

bool topo_load(struct network *network, json_t *tables, GError **error)
{
	uint32_t channels = 2 * network->topology->link_count;
	g_autofree struct load *loads = g_new0(struct load, channels);

	if (!add_loads(network, loads, error))
		return false;
	for (uint32_t c = 0; c < channels; c++) {
		loads[c].channel = c;
		loads[c].busy_s = 8 * loads[c].bytes / channel_link(network, c)->speed_bps;
	}
	qsort(loads, channels, sizeof(*loads), busiest_first);

	json_t *rows = json_array();

	for (const struct load *load = loads; load < loads + channels; load++) {
		json_t *row = channel_row(network, load->channel);

		json_object_update_new(row, json_pack("{si so sf}", "qps", load->qps, "bytes",
		                                      topo_bytes(load->bytes), "busy_ms",
		                                      1000 * load->busy_s));
		json_array_append_new(rows, row);
	}
	json_object_set_new(tables, "load", rows);
	return true;
}
