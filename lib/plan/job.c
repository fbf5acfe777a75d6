/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/job.h"

#include "coll/default_algorithm.h"

/* A group has an operation for each collective that it runs, each way, and one for its sends. */
#define OPERATIONS_OF_GROUP (2 * COLLECTIVE_COUNT)

/* An operation, while its calls are being gathered. */
struct draft {
	uint32_t number;
	GArray *sizes, *pairs;
	GHashTable *size_indexes; /* by the bytes in a job_call */
};

struct binder {
	struct plan *plan;
	const struct job *job;
	GArray *operations;
	struct draft *(*drafts)[OPERATIONS_OF_GROUP]; /* by group */
	struct buckets places_of_rank;                /* in `places` */
	struct place {
		uint32_t rank, group, member;
	} * places;
};

static uint32_t rank_key(const void *places, uint32_t place)
{
	return ((const struct place *)places)[place].rank;
}

static void add_communicators(struct binder *binder, const struct transport_settings *transport)
{
	const struct job *job = binder->job;
	struct workload *workload = &binder->plan->workload;
	uint32_t *all = plan_alloc(binder->plan, job->rank_count, sizeof(*all));
	GArray *places = g_array_new(false, false, sizeof(struct place));

	for (uint32_t rank = 0; rank < job->rank_count; rank++)
		all[rank] = rank;
	workload->communicator_count = 1 + job->groups->len;
	workload->communicators =
		plan_alloc(binder->plan, workload->communicator_count, sizeof(struct communicator));
	workload->communicators[0] =
		(struct communicator){NULL, all, job->rank_count, .transport = *transport};
	for (uint32_t g = 0; g < job->groups->len; g++) {
		const struct job_group *group = job_group_at(job, g);

		workload->communicators[1 + g] = (struct communicator){
			group->name, group->members, group->member_count, .transport = *transport};
		for (uint32_t member = 0; member < group->member_count; member++)
			g_array_append_vals(places,
			                    &(struct place){group->members[member], g, member}, 1);
	}
	binder->places_of_rank = buckets_fill(job->rank_count, places->len, rank_key, places->data);
	binder->places = (struct place *)(void *)g_array_free(places, false);
}

static struct draft *draft_for(struct binder *binder, uint32_t group, const struct job_call *call)
{
	const struct workload *workload = &binder->plan->workload;
	bool is_collective = call->kind == JOB_COLLECTIVE;
	const double *shares = call->collective == COLLECTIVE_ALL_TO_ALL
	                               ? job_group_at(binder->job, group)->shares
	                               : NULL;
	bool returns = shares && call->returns;
	struct draft **draft = &binder->drafts[group][2 * call->collective + returns];

	if (*draft)
		return *draft;

	struct operation operation = {
		.communicator = 1 + group,
		.algorithm = is_collective ? default_algorithm(workload,
	                                                       &workload->communicators[1 + group],
	                                                       call->collective)
	                                   : POINT_TO_POINT,
		.shares = shares,
		.returns = returns,
	};

	*draft = g_new(struct draft, 1);
	**draft =
		(struct draft){binder->operations->len, g_array_new(false, false, sizeof(uint64_t)),
	                       g_array_new(false, false, sizeof(struct rank_pair)),
	                       g_hash_table_new(g_int64_hash, g_int64_equal)};
	g_array_append_val(binder->operations, operation);
	return *draft;
}

static uint32_t size_index(struct draft *draft, const uint64_t *bytes)
{
	void *index;

	if (g_hash_table_lookup_extended(draft->size_indexes, bytes, NULL, &index))
		return GPOINTER_TO_UINT(index);
	g_hash_table_insert(draft->size_indexes, (void *)bytes,
	                    GUINT_TO_POINTER(draft->sizes->len));
	return g_array_append_vals(draft->sizes, bytes, 1)->len - 1;
}

/* `member_in` is scratch space, with room for each group. */
static struct bound_call *bind_rank(struct binder *binder, uint32_t rank, uint32_t *member_in)
{
	const struct job_graph *graph = job_graph_of(binder->job, rank);
	struct bound_call *bound = plan_alloc(binder->plan, graph->call_count, sizeof(*bound));
	g_autofree bool *has_pair = g_new0(bool, graph->queue_count);

	for (uint32_t i = 0; i < bucket_size(&binder->places_of_rank, rank); i++) {
		const struct place *place =
			&binder->places[bucket_items(&binder->places_of_rank, rank)[i]];

		member_in[place->group] = place->member;
	}
	for (uint32_t i = 0; i < graph->call_count; i++) {
		const struct job_call *call = &graph->calls[i];
		uint32_t group = binder->job->ranks[rank].groups[call->slot];
		struct draft *draft = draft_for(binder, group, call);

		bound[i] = (struct bound_call){draft->number, size_index(draft, &call->bytes),
		                               member_in[group]};
		if (call->kind == JOB_SEND && !has_pair[call->queue])
			g_array_append_vals(draft->pairs,
			                    &(struct rank_pair){member_in[group], call->peer}, 1);
		has_pair[call->queue] = true;
	}
	return bound;
}

/* It frees the draft. */
static void finish_draft(struct binder *binder, struct draft *draft)
{
	struct operation *operation =
		&g_array_index(binder->operations, struct operation, draft->number);

	operation->size_count = draft->sizes->len;
	operation->pair_count = draft->pairs->len;
	operation->sizes = plan_keep(binder->plan, g_array_free(draft->sizes, false));
	operation->pairs =
		plan_keep(binder->plan, g_array_free(draft->pairs, !operation->pair_count));
	g_hash_table_unref(draft->size_indexes);
	g_free(draft);
}

static void add_steps(struct binder *binder, uint32_t steps)
{
	struct workload *workload = &binder->plan->workload;
	struct stage *stage = plan_alloc(binder->plan, 1, sizeof(*stage));
	struct operation step = {.algorithm = POINT_TO_POINT,
	                         .sizes = plan_alloc(binder->plan, 1, sizeof(uint64_t)),
	                         .size_count = 1,
	                         .iterations = steps};

	*stage = (struct stage){JOB_STEP, .operation_count = 1, .repeats = 1};
	workload->tenants = plan_alloc(binder->plan, 1, sizeof(struct tenant));
	workload->tenants[0] = (struct tenant){.stages = stage, .stage_count = 1, .repeats = 1};
	workload->tenant_count = 1;
	g_array_append_val(binder->operations, step);
}

void plan_add_job(struct plan *plan, struct job *job, const struct job_settings *settings)
{
	struct workload *workload = &plan->workload;
	struct binder binder = {plan, job, g_array_new(false, false, sizeof(struct operation)),
	                        .drafts = g_malloc0_n(job->groups->len, sizeof(*binder.drafts))};
	g_autofree uint32_t *member_in = g_new(uint32_t, job->groups->len);

	workload->job = plan_alloc(plan, 1, sizeof(*workload->job));
	workload->job->job = job_ref(job);
	workload->job->calls = plan_alloc(plan, job->rank_count, sizeof(struct bound_call *));
	add_communicators(&binder, &settings->transport);
	add_steps(&binder, settings->steps);
	for (uint32_t rank = 0; rank < job->rank_count; rank++)
		workload->job->calls[rank] = bind_rank(&binder, rank, member_in);
	for (uint32_t group = 0; group < job->groups->len; group++)
		for (uint32_t i = 0; i < OPERATIONS_OF_GROUP; i++)
			if (binder.drafts[group][i])
				finish_draft(&binder, binder.drafts[group][i]);
	workload->operation_count = binder.operations->len;
	workload->operations = plan_keep(plan, g_array_free(binder.operations, false));
	for (guint i = 0; i < job->warnings->len; i++)
		g_ptr_array_add(plan->warnings, g_strdup(job->warnings->pdata[i]));
	g_free(binder.drafts);
	g_free(binder.places);
	buckets_clear(&binder.places_of_rank);
}
