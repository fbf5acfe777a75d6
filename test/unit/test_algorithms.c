/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs every program on symbols. A cell of a buffer is the set of members whose contribution it
 * holds, so the end state proves the result, whatever the data.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

#include "base/random.h"
#include "coll/default_algorithm.h"
#include "coll/program.h"
#include "coll/traffic.h"
#include "one_operation.h"

#define RANKS ONE_OPERATION_MAX_RANKS
#define MAX_RINGS 4
#define MAX_CHUNKS (MAX_RINGS * RANKS)

struct parcel {
	struct piece piece;
	uint64_t cells[MAX_CHUNKS];
};

struct actor {
	struct program program;
	uint32_t step;
	bool begun, finished;
	GArray *receives;
	GQueue inbox[RANKS]; /* of parcels, by sender */
};

static struct world {
	struct one_operation one;
	struct group group;
	struct actor actors[RANKS][MAX_RINGS];
	uint64_t cells[RANKS][RANKS][MAX_CHUNKS]; /* by member, origin and chunk */
	uint64_t bytes[RANKS][RANKS];
	uint32_t chunks;
} world;

static uint64_t only(uint32_t member)
{
	return UINT64_C(1) << member;
}

static void emit(struct program *program, const struct piece *piece)
{
	assert_int_not_equal(piece->peer, program->member);
	assert_true(piece->peer < world.group.size);
	assert_in_range(piece->first_chunk + piece->chunk_count, 1, program->chunks);
	if (piece->action != PIECE_SEND) {
		g_array_append_vals(((struct actor *)program)->receives, piece, 1);
		return;
	}

	struct parcel *parcel = g_new(struct parcel, 1);

	parcel->piece = *piece;
	memcpy(parcel->cells, world.cells[program->member][piece->origin],
	       world.chunks * sizeof(*parcel->cells));
	g_queue_push_tail(&world.actors[piece->peer][program->index].inbox[program->member],
	                  parcel);
	world.bytes[program->member][piece->peer] += program_piece_bytes(program, piece);
}

static void receive(struct actor *actor, const struct piece *piece)
{
	g_autofree struct parcel *parcel = g_queue_pop_head(&actor->inbox[piece->peer]);
	uint64_t *cells = world.cells[actor->program.member][piece->origin];

	assert_int_equal(parcel->piece.origin, piece->origin);
	assert_int_equal(parcel->piece.first_chunk, piece->first_chunk);
	assert_int_equal(parcel->piece.chunk_count, piece->chunk_count);
	for (uint32_t c = piece->first_chunk; c < piece->first_chunk + piece->chunk_count; c++) {
		assert_int_not_equal(parcel->cells[c], 0);
		if (piece->action == PIECE_REDUCE)
			assert_int_equal(cells[c] & parcel->cells[c], 0);
		cells[c] = parcel->cells[c] | (piece->action == PIECE_REDUCE ? cells[c] : 0);
	}
}

/* A step's sends carry what the member had when the step began. */
static bool advance(struct actor *actor)
{
	if (actor->finished)
		return false;
	if (!actor->begun) {
		actor->begun = true;
		actor->finished = !program_step(&actor->program, actor->step++);
		return true;
	}
	while (actor->receives->len) {
		const struct piece *piece = &g_array_index(actor->receives, struct piece, 0);

		if (g_queue_is_empty(&actor->inbox[piece->peer]))
			return false;
		receive(actor, piece);
		g_array_remove_index(actor->receives, 0);
	}
	actor->begun = false;
	return true;
}

static void subtract(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
	((uint64_t(*)[RANKS])context)[from][to] -= bytes;
}

static void check_outline(void)
{
	static uint64_t left[RANKS][RANKS], none[RANKS][RANKS];

	memcpy(left, world.bytes, sizeof(left));
	group_traffic(&world.group, world.one.size, subtract, left);
	assert_memory_equal(left, none, sizeof(left));
}

static void run_programs(void)
{
	uint32_t channels = world.group.program_count, size = world.group.size;

	for (uint32_t i = 0; i < size * channels; i++) {
		struct actor *actor = &world.actors[i % size][i / size];

		actor->program = (struct program){&world.group, i % size, i / size, .emit = emit};
		actor->receives = g_array_new(false, false, sizeof(struct piece));
		program_size(&actor->program, world.one.size);
	}
	for (bool moved = true; moved;) {
		moved = false;
		for (uint32_t i = 0; i < size * channels; i++)
			while (advance(&world.actors[i % size][i / size]))
				moved = true;
	}
	for (uint32_t i = 0; i < size * channels; i++) {
		struct actor *actor = &world.actors[i % size][i / size];

		assert_true(actor->finished);
		for (uint32_t peer = 0; peer < size; peer++)
			assert_true(g_queue_is_empty(&actor->inbox[peer]));
		g_array_unref(actor->receives);
	}
}

static void count_chunks(void)
{
	group_init(&world.group, &world.one.workload, &world.one.operation, world.one.members);
	world.chunks = world.group.algorithm->chunks(&world.group, world.one.size);
	assert_in_range(world.chunks, 1, MAX_CHUNKS);
	assert_in_range(world.group.program_count, 1, MAX_RINGS);
	group_clear(&world.group);
}

static void set_up(enum algorithm_id algorithm, uint32_t ranks, uint32_t per_host, uint64_t size)
{
	memset(&world, 0, sizeof(world));
	one_operation_init(&world.one, algorithm, ranks, per_host, size);
	count_chunks();
}

/* Returns the bytes that all members sent. */
static uint64_t run(void)
{
	uint64_t total = 0;

	group_init(&world.group, &world.one.workload, &world.one.operation, world.one.members);
	run_programs();
	check_outline();
	group_clear(&world.group);
	for (uint32_t i = 0; i < RANKS * RANKS; i++)
		total += world.bytes[i / RANKS][i % RANKS];
	return total;
}

static void fill_buffers(uint32_t ranks, bool separate)
{
	for (uint32_t m = 0; m < ranks; m++)
		for (uint32_t c = 0; c < world.chunks; c++)
			world.cells[m][separate ? m : 0][c] = only(m);
}

static void check_all_reduce(enum algorithm_id algorithm, uint32_t n, uint64_t size)
{
	set_up(algorithm, n, 1, size);
	fill_buffers(n, false);
	assert_int_equal(run(), 2 * (n - 1) * size);
	for (uint32_t m = 0; m < n; m++)
		for (uint32_t c = 0; c < world.chunks; c++)
			assert_int_equal(world.cells[m][0][c], only(n) - 1);
}

static void check_reduce_scatter(uint32_t n, uint64_t size)
{
	set_up(REDUCE_SCATTER_RING, n, 1, size);
	fill_buffers(n, false);
	assert_int_equal(run(), (n - 1) * size);
	for (uint32_t m = 0; m < n; m++)
		assert_int_equal(world.cells[m][0][m], only(n) - 1);
}

static void check_gather(enum algorithm_id algorithm, uint32_t n, uint64_t size)
{
	bool all = algorithm == ALL_GATHER_RING;

	set_up(algorithm, n, 1, size);
	for (uint32_t m = 0; m < n; m++)
		world.cells[m][0][m] = only(m);
	assert_int_equal(run(), all ? (n - 1) * size : size - (size + n - 1) / n);
	for (uint32_t m = 0; m < (all ? n : 1); m++)
		for (uint32_t c = 0; c < n; c++)
			assert_int_equal(world.cells[m][0][c], only(c));
}

static void check_broadcast(uint32_t n, uint64_t size)
{
	set_up(BROADCAST_PARALLEL, n, 1, size);
	fill_buffers(1, false);
	assert_int_equal(run(), (n - 1) * size);
	for (uint32_t m = 0; m < n; m++)
		assert_int_equal(world.cells[m][0][0], only(0));
}

static uint64_t run_all_to_all(uint32_t n)
{
	fill_buffers(n, true);

	uint64_t total = run();

	for (uint32_t m = 0; m < n; m++)
		for (uint32_t origin = 0; origin < n; origin++)
			assert_int_equal(world.cells[m][origin][m], only(origin));
	return total;
}

static void every_algorithm_gives_its_result(void **state)
{
	static const uint64_t sizes[] = {1, 1000003, 5 << 20};

	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++)
		for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
			for (enum algorithm_id id = ALL_REDUCE_UNIDIRECTIONAL_RING;
			     id <= ALL_REDUCE_DOUBLE_BINARY_TREE; id++)
				check_all_reduce(id, n, sizes[s]);
			check_reduce_scatter(n, sizes[s]);
			check_gather(ALL_GATHER_RING, n, sizes[s]);
			check_gather(GATHER_PARALLEL, n, sizes[s]);
			check_broadcast(n, sizes[s]);
			for (enum algorithm_id id = ALL_TO_ALL_PARALLEL; id <= ALL_TO_ALL_PXN;
			     id++) {
				set_up(id, n, 1, sizes[s]);
				assert_int_equal(run_all_to_all(n), (n - 1) * sizes[s]);
			}
		}
}

static void pxn_crosses_the_network_once_and_on_one_rail(void **state)
{
	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++)
		for (uint32_t per_host = 2; per_host <= 8; per_host += 3) {
			uint32_t short_host = n % per_host;
			uint32_t local_pairs =
				(n - short_host) * per_host + short_host * short_host;

			set_up(ALL_TO_ALL_PXN, n, per_host, 1000 * n);
			for (uint32_t m = 0; m < n; m++)
				world.one.members[m] = n - 1 - m;
			run_all_to_all(n);
			assert_int_equal(workload_network_bytes(&world.one.workload),
			                 1000 * (n * n - local_pairs));
			for (uint32_t a = 0; a < n && !short_host; a++)
				for (uint32_t b = 0; b < n; b++)
					if (a / per_host != b / per_host)
						assert_int_equal(world.bytes[a][b],
						                 a % per_host == b % per_host
						                         ? 1000 * per_host
						                         : 0);
		}
}

static bool host_has_rail(uint32_t n, uint32_t host, uint32_t rail)
{
	for (uint32_t r = 0; r < n; r++)
		if (world.one.ranks[r].host == host && world.one.ranks[r].rail == rail)
			return true;
	return false;
}

static void pxn_stays_on_every_rail_that_both_hosts_have(void **state)
{
	struct random random = random_stream(1, 0);
	struct rank *ranks = world.one.ranks;

	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++) {
		set_up(ALL_TO_ALL_PXN, n, 2 + n % 5, 1000 * n);
		for (uint32_t r = 0; r < n; r++)
			ranks[r].rail = (uint32_t)(random_next(&random) % 5);
		run_all_to_all(n);
		for (uint32_t a = 0; a < n; a++)
			for (uint32_t b = 0; b < n; b++)
				if (world.bytes[a][b] && ranks[a].host != ranks[b].host &&
				    host_has_rail(n, ranks[a].host, ranks[b].rail))
					assert_int_equal(ranks[a].rail, ranks[b].rail);
	}
}

/* A member's shard is its chunk of each ring. */
static void check_on_hosts(uint32_t n)
{
	enum collective collective = algorithm_get(world.one.operation.algorithm)->collective;
	bool gathers = collective == COLLECTIVE_ALL_GATHER;
	uint64_t passes = collective == COLLECTIVE_ALL_REDUCE ? 2 : 1;

	count_chunks();
	if (gathers)
		for (uint32_t c = 0; c < world.chunks; c++)
			world.cells[c % n][0][c] = only(c % n);
	else
		fill_buffers(collective == COLLECTIVE_BROADCAST ? 1 : n, false);
	assert_int_equal(run(), passes * (n - 1) * world.one.size);
	for (uint32_t m = 0; m < (collective == COLLECTIVE_REDUCE ? 1 : n); m++)
		for (uint32_t c = 0; c < world.chunks; c++)
			if (gathers || collective == COLLECTIVE_BROADCAST)
				assert_int_equal(world.cells[m][0][c], only(gathers ? c % n : 0));
			else if (collective != COLLECTIVE_REDUCE_SCATTER || c % n == m)
				assert_int_equal(world.cells[m][0][c], only(n) - 1);
}

/* Hosts of 1 to 4 members on any of 4 rails, and the members in any order. */
static void scatter_members(uint32_t n, struct random *random)
{
	uint32_t least = 1 + (uint32_t)(random_next(random) % MAX_RINGS), host = 0, filled = 0;

	for (uint32_t r = 0; r < n; r++) {
		uint32_t other = (uint32_t)(random_next(random) % (r + 1));

		if (filled == MAX_RINGS ||
		    (filled >= least && n - r >= least && random_next(random) % 2)) {
			host++;
			filled = 0;
		}
		filled++;
		world.one.ranks[r].host = host;
		world.one.ranks[r].rail = (uint32_t)(random_next(random) % MAX_RINGS);
		world.one.members[r] = world.one.members[other];
		world.one.members[other] = r;
	}
}

static void rings_and_chains_give_their_results_on_any_hosts(void **state)
{
	struct random random = random_stream(2, 0);

	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++)
		for (enum algorithm_id id = ALL_REDUCE_RAIL_RINGS; id <= REDUCE_CHAIN; id++) {
			set_up(id, n, 1 + (n + id) % MAX_RINGS, n % 2 ? 7 : 5000003);
			check_on_hosts(n);
			set_up(id, n, 2, 5000003);
			scatter_members(n, &random);
			check_on_hosts(n);
		}
}

static void every_nic_sends_an_equal_part_along_its_rail(void **state)
{
	(void)state;
	for (uint32_t rails = 2; rails <= MAX_RINGS; rails++)
		for (uint32_t hosts = 2; hosts <= 7; hosts += rails == 2 ? 2 : 1) {
			uint32_t n = rails * hosts;

			for (int phased = 0; phased < 2; phased++) {
				set_up(phased ? ALL_REDUCE_HIERARCHICAL : ALL_REDUCE_RAIL_RINGS, n,
				       rails, rails * n);
				check_on_hosts(n);
				for (uint32_t a = 0; a < n; a++)
					assert_int_equal(world.bytes[a][(a + rails) % n],
					                 2 * (phased ? n - rails : n - 1));
				assert_int_equal(workload_network_bytes(&world.one.workload),
				                 n * 2 * (phased ? n - rails : n - 1));
			}
		}
}

static void rail_rings_keep_to_the_rails_that_a_short_host_has(void **state)
{
	(void)state;
	for (uint32_t n = 9; n < 12; n++) {
		set_up(ALL_REDUCE_RAIL_RINGS, n, 4, 1 << 20);
		check_on_hosts(n);
		for (uint32_t a = 0; a < n; a++)
			for (uint32_t b = 0; b < n; b++)
				if (world.bytes[a][b] && a / 4 != b / 4)
					assert_int_equal(a % 4, b % 4);
	}
}

static void scatter_and_sendrecv_give_their_results(void **state)
{
	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++) {
		set_up(SCATTER_PARALLEL, n, 1, 1000 * n + 1);
		fill_buffers(1, false);
		assert_int_equal(run(), 1000 * (n - 1));
		for (uint32_t m = 0; m < n; m++)
			assert_int_equal(world.cells[m][0][m], only(0));

		set_up(SENDRECV_RING, n, 1, 77);
		fill_buffers(n, true);
		assert_int_equal(run(), n > 1 ? 77 * n : 0);
		for (uint32_t m = 0; m < n; m++)
			assert_int_equal(world.cells[(m + 1) % n][m][0], only(m));
	}
}

static void uneven_shares_go_out_and_come_back(void **state)
{
	static const double shares[] = {0.5, 0, 0.3, 0.2};
	static const uint64_t bytes[] = {500, 0, 300, 200};

	(void)state;
	for (int returns = 0; returns < 2; returns++) {
		set_up(ALL_TO_ALL_PARALLEL, 4, 1, 1000);
		world.one.operation.shares = shares;
		world.one.operation.returns = returns;
		assert_int_equal(run_all_to_all(4), 3 * 1000);
		for (uint32_t a = 0; a < 4; a++)
			for (uint32_t b = 0; b < 4; b++)
				assert_int_equal(world.bytes[a][b],
				                 a == b ? 0 : bytes[returns ? a : b]);

		set_up(ALL_TO_ALL_PXN, 4, 2, 1000);
		world.one.operation.shares = shares;
		world.one.operation.returns = returns;
		run_all_to_all(4);
		for (uint32_t a = 0; a < 4; a++)
			assert_int_equal(world.bytes[a][a ^ 2],
			                 returns ? bytes[a] + bytes[a ^ 1] : 2 * bytes[a ^ 2]);
	}
}

static void uneven_shares_lose_no_byte_to_rounding(void **state)
{
	static const double shares[] = {1.0 / 7, 2.0 / 7, 4.0 / 7};

	(void)state;
	for (uint64_t size = 1; size < UINT64_C(1) << 40; size = 5 * size + 1) {
		set_up(ALL_TO_ALL_PARALLEL, 3, 1, size);
		world.one.operation.shares = shares;
		assert_int_equal(run_all_to_all(3), 2 * size);
	}
}

static enum algorithm_id default_for(uint32_t members, uint32_t stride, enum collective collective)
{
	world.one.communicator.member_count = members;
	for (uint32_t m = 0; m < members; m++)
		world.one.members[m] = m * stride;
	return default_algorithm(&world.one.workload, &world.one.communicator, collective);
}

static void rails_are_the_default_where_members_share_several_hosts(void **state)
{
	(void)state;
	set_up(ALL_GATHER_RING, 32, 8, 1);
	for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
		for (uint32_t members = 8; members <= 16; members += 8)
			assert_int_equal(
				algorithm_get(default_for(members, 1, collective))->collective,
				collective);
	assert_int_equal(default_for(8, 4, COLLECTIVE_ALL_REDUCE), ALL_REDUCE_RAIL_RINGS);
	assert_int_equal(default_for(32, 1, COLLECTIVE_ALL_TO_ALL), ALL_TO_ALL_PXN);
	assert_int_equal(default_for(8, 1, COLLECTIVE_ALL_REDUCE), ALL_REDUCE_UNIDIRECTIONAL_RING);
	assert_int_equal(default_for(4, 8, COLLECTIVE_ALL_TO_ALL), ALL_TO_ALL_PARALLEL);
	world.one.workload.interconnect_bps = 0;
	assert_int_equal(default_for(32, 1, COLLECTIVE_ALL_GATHER), ALL_GATHER_RING);
}

static void no_member_of_the_double_tree_sends_more_than_twice_its_buffer(void **state)
{
	(void)state;
	for (uint32_t n = 1; n <= RANKS; n++) {
		check_all_reduce(ALL_REDUCE_DOUBLE_BINARY_TREE, n, 4 << 20);
		for (uint32_t m = 0; m < n; m++) {
			uint64_t sent = 0;

			for (uint32_t peer = 0; peer < n; peer++)
				sent += world.bytes[m][peer];
			assert_true(sent <= 8 << 20);
		}
	}
}

static void point_to_point_sends_the_size_on_each_pair(void **state)
{
	struct rank_pair pairs[] = {{2, 0}, {0, 2}, {2, 1}};

	(void)state;
	set_up(POINT_TO_POINT, 4, 1, 77);
	world.one.operation.pairs = pairs;
	world.one.operation.pair_count = G_N_ELEMENTS(pairs);
	fill_buffers(4, true);
	assert_int_equal(run(), 3 * 77);
	for (size_t p = 0; p < G_N_ELEMENTS(pairs); p++)
		assert_int_equal(world.cells[pairs[p].receiver][pairs[p].sender][0],
		                 only(pairs[p].sender));

	g_autofree struct member_load *loads =
		operation_member_loads(&world.one.workload, &world.one.operation);

	for (uint32_t m = 0; m < 4; m++)
		assert_true(loads[m].sent == (m == 0 || m == 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_algorithm_gives_its_result),
		cmocka_unit_test(pxn_crosses_the_network_once_and_on_one_rail),
		cmocka_unit_test(pxn_stays_on_every_rail_that_both_hosts_have),
		cmocka_unit_test(rings_and_chains_give_their_results_on_any_hosts),
		cmocka_unit_test(every_nic_sends_an_equal_part_along_its_rail),
		cmocka_unit_test(rail_rings_keep_to_the_rails_that_a_short_host_has),
		cmocka_unit_test(scatter_and_sendrecv_give_their_results),
		cmocka_unit_test(uneven_shares_go_out_and_come_back),
		cmocka_unit_test(uneven_shares_lose_no_byte_to_rounding),
		cmocka_unit_test(rails_are_the_default_where_members_share_several_hosts),
		cmocka_unit_test(no_member_of_the_double_tree_sends_more_than_twice_its_buffer),
		cmocka_unit_test(point_to_point_sends_the_size_on_each_pair),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
