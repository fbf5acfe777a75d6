/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/pairing.h"

/* A QP that is renewed after every message has only one in flight, so several take turns. */
#define LANES_PER_RENEWED_QP 4

struct planner {
	struct program program;
	const struct workload *workload;
	GArray *pairings;
	uint32_t *seen; /* by peer: its latest pairing, or NO_INDEX */
	uint32_t first_of_program;
	uint64_t qp_count;
};

static int compare_pairings(const void *a, const void *b)
{
	const struct pairing *left = a, *right = b;

	if (left->channel != right->channel)
		return left->channel - right->channel;
	return (left->peer > right->peer) - (left->peer < right->peer);
}

uint32_t role_find(const struct connection_index *index, const struct role *role, uint32_t channel,
                   uint32_t peer)
{
	const struct pairing *first = &index->pairings[role->first_pairing];
	const struct pairing key = {.peer = peer, .channel = (uint8_t)channel};
	const struct pairing *found =
		bsearch(&key, first, role->pairing_count, sizeof(key), compare_pairings);

	return (uint32_t)(found - first);
}

static uint64_t count_lanes(const struct workload *workload, const struct group *group, uint32_t a,
                            uint32_t b)
{
	const struct job *job = group->job;
	uint64_t nics = MAX(workload->ranks[job->members[a]].nic_count,
	                    workload->ranks[job->members[b]].nic_count);

	if (group_shares_host(group, a, b))
		return 0;
	return nics * job->transport.qps_per_pair *
	       (job->transport.reuse_qps ? 1 : LANES_PER_RENEWED_QP);
}

static void note_peer(struct program *program, const struct piece *piece)
{
	struct planner *planner = (struct planner *)program;
	uint32_t *seen = &planner->seen[piece->peer];

	if (*seen == NO_INDEX || *seen < planner->first_of_program) {
		uint64_t lanes = count_lanes(planner->workload, program->group, program->member,
		                             piece->peer);
		struct pairing pairing = {
			.peer = piece->peer,
			.lanes = (uint32_t)lanes,
			.channel = (uint8_t)program->channel,
			.side = program->member > piece->peer,
		};

		*seen = planner->pairings->len;
		g_array_append_val(planner->pairings, pairing);
		/* A path over the interconnect needs about as much memory as a QP. */
		planner->qp_count += lanes + (!lanes || program->group->job->credits.window);
	}

	struct pairing *pairing = &g_array_index(planner->pairings, struct pairing, *seen);

	pairing->sends |= piece->action == PIECE_SEND;
	pairing->receives |= piece->action != PIECE_SEND;
}

static void find_peers(struct planner *planner, struct role *role)
{
	struct program *program = &planner->program;

	role->first_pairing = planner->pairings->len;
	program->member = role->member;
	for (uint32_t channel = 0; channel < program->group->algorithm->channels; channel++) {
		program->channel = channel;
		planner->first_of_program = planner->pairings->len;
		program_outline(program);
	}
	role->pairing_count = planner->pairings->len - role->first_pairing;
	if (role->pairing_count > 1)
		qsort(&g_array_index(planner->pairings, struct pairing, role->first_pairing),
		      role->pairing_count, sizeof(struct pairing), compare_pairings);
}

static bool plan_job(struct planner *planner, struct connection_index *index, uint32_t j,
                     uint32_t max_qps, GError **error)
{
	const struct job *job = &planner->workload->jobs[j];

	group_init(&index->groups[j], planner->workload, job);
	planner->program.group = &index->groups[j];
	program_size(&planner->program, 0);
	index->first_role_of_job[j] = index->role_count;
	for (uint32_t m = 0; m < job->member_count; m++) {
		uint32_t *first_of_rank = &index->first_role_of_rank[job->members[m]];
		struct role *role = &index->roles[index->role_count];

		*role = (struct role){.job = j, .member = m, .next_of_rank = *first_of_rank};
		*first_of_rank = index->role_count++;
		find_peers(planner, role);
		if (planner->qp_count > max_qps)
			return input_error(
				error,
				"workload: with %s over %u ranks it needs more than the "
				"limit of %u QPs; use fewer ranks, or fewer QPs per pair",
				index->groups[j].algorithm->name, job->member_count, max_qps);
	}
	return true;
}

static uint32_t *new_indexes(uint32_t count)
{
	uint32_t *indexes = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		indexes[i] = NO_INDEX;
	return indexes;
}

static struct connection_index *index_new(const struct workload *workload)
{
	struct connection_index *index = g_new0(struct connection_index, 1);
	size_t roles = 0;

	for (uint32_t j = 0; j < workload->job_count; j++)
		roles += workload->jobs[j].member_count;
	index->job_count = workload->job_count;
	index->groups = g_new0(struct group, workload->job_count);
	index->first_role_of_job = g_new(uint32_t, workload->job_count);
	index->first_role_of_rank = new_indexes(workload->rank_count);
	index->roles = g_new(struct role, roles);
	return index;
}

static bool add_connection(const struct workload *workload, struct connection connection,
                           uint32_t lane, struct connections *out, GError **error)
{
	const struct rank *a = &workload->ranks[connection.rank[0]];
	const struct rank *b = &workload->ranks[connection.rank[1]];

	connection.nic[0] = a->nics[lane % a->nic_count];
	connection.nic[1] = b->nics[lane % b->nic_count];
	/* Ranks on one host may share NICs, and a NIC does not send to itself. */
	if (connection.nic[0] == connection.nic[1])
		connection.nic[1] = b->nics[(lane + 1) % b->nic_count];
	if (connection.nic[0] == connection.nic[1])
		connection.nic[0] = a->nics[(lane + 1) % a->nic_count];
	if (connection.nic[0] == connection.nic[1])
		return input_error(error,
		                   "bindings: ranks %u and %u exchange data but have only one NIC "
		                   "between them; give each its own, or their host an interconnect",
		                   a->id, b->id);
	out->list[out->count++] = connection;
	return true;
}

/* The lower member makes the connections, and the higher finds them. */
static bool connect_pairing(const struct workload *workload, const struct role *role,
                            struct pairing *pairing, struct connections *out, GError **error)
{
	const struct connection_index *index = out->index;
	const struct job *job = &workload->jobs[role->job];

	if (pairing->side == 1) {
		const struct role *peer = role_of(index, role->job, pairing->peer);
		uint32_t twin = role_find(index, peer, pairing->channel, role->member);

		pairing->first_connection =
			index->pairings[peer->first_pairing + twin].first_connection;
		return true;
	}

	struct connection data = {
		.job = role->job,
		.rank = {job->members[role->member], job->members[pairing->peer]},
		.sends = {pairing->sends, pairing->receives},
	};
	struct connection control = {
		.job = role->job,
		.rank = {data.rank[0], data.rank[1]},
		.sends = {pairing->receives, pairing->sends},
		.is_control = true,
	};

	pairing->first_connection = out->count;
	for (uint32_t lane = 0; lane < pairing->lanes; lane++)
		if (!add_connection(workload, data, lane, out, error))
			return false;
	return !job->credits.window || add_connection(workload, control, 0, out, error);
}

static bool connect_all(const struct workload *workload, struct connections *out, GError **error)
{
	for (uint32_t r = 0; r < out->index->role_count; r++) {
		const struct role *role = &out->index->roles[r];

		for (uint32_t p = 0; p < role->pairing_count; p++) {
			struct pairing *pairing = &out->index->pairings[role->first_pairing + p];

			if (pairing->lanes && !connect_pairing(workload, role, pairing, out, error))
				return false;
		}
	}
	return true;
}

bool connections_plan(const struct workload *workload, uint32_t max_qps, struct connections *out,
                      GError **error)
{
	g_autofree uint32_t *seen = new_indexes(workload->rank_count);
	struct planner planner = {
		.program.emit = note_peer,
		.workload = workload,
		.pairings = g_array_new(false, false, sizeof(struct pairing)),
		.seen = seen,
	};
	bool ok = true;

	*out = (struct connections){.index = index_new(workload)};
	for (uint32_t j = 0; ok && j < workload->job_count; j++)
		ok = plan_job(&planner, out->index, j, max_qps, error);
	out->index->pairing_count = planner.pairings->len;
	out->index->pairings = (void *)g_array_free(planner.pairings, false);
	if (ok) {
		out->list = g_new(struct connection, planner.qp_count / 2);
		ok = connect_all(workload, out, error);
	}
	if (!ok)
		connections_clear(out);
	return ok;
}

void connections_clear(struct connections *connections)
{
	struct connection_index *index = connections->index;

	if (index) {
		for (uint32_t j = 0; j < index->job_count; j++)
			group_clear(&index->groups[j]);
		g_free(index->groups);
		g_free(index->first_role_of_job);
		g_free(index->first_role_of_rank);
		g_free(index->roles);
		g_free(index->pairings);
		g_free(index);
	}
	g_free(connections->list);
	*connections = (struct connections){0};
}
