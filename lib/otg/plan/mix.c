/* SPDX-License-Identifier: BSD-3-Clause */

/* mix_of_collectives: tenants, their process groups, their operations and background traffic. */

#include "otg/plan/planner.h"

struct process_group {
	const char *name;
	uint32_t *members;
	uint32_t count;
};

struct mixer {
	struct planner *planner;
	size_t members_in_all;
	/* Of the tenant at hand. */
	struct names *group_names;
	struct process_group *groups;
	struct process_group everyone;
	/* Of the group at hand: its members so far, and each rank's place among them. */
	uint32_t *members, *places;
	uint32_t member_count;
};

static bool count_members(struct mixer *mixer, const void *where, size_t count)
{
	mixer->members_in_all += count;
	return mixer->members_in_all <= OTG_MAX_MIX_MEMBERS ||
	       REFUSE(mixer->planner, where,
	              "the groups and operations of a mix may have at most %d ranks in all",
	              OTG_MAX_MIX_MEMBERS);
}

static int compare_id_with_rank(const void *id, const void *rank)
{
	uint64_t left = *(const uint64_t *)id, right = ((const struct rank *)rank)->id;

	return (left > right) - (left < right);
}

/* Make the rank a member of the group at hand, unless it is one. */
static bool add_member(struct mixer *mixer, const void *where, const char *group, uint64_t id,
                       uint32_t *place)
{
	const struct workload *workload = &mixer->planner->plan->workload;
	const struct rank *found = bsearch(&id, workload->ranks, workload->rank_count,
	                                   sizeof(*found), compare_id_with_rank);

	if (!found)
		return REFUSE(mixer->planner, where,
		              "rank %" G_GUINT64_FORMAT
		              " of \"%s\" is in none of the rank_bindings",
		              id, group);

	uint32_t rank = (uint32_t)(found - workload->ranks);

	if (mixer->places[rank] >= mixer->member_count ||
	    mixer->members[mixer->places[rank]] != rank) {
		mixer->places[rank] = mixer->member_count;
		mixer->members[mixer->member_count++] = rank;
	}
	*place = mixer->places[rank];
	return true;
}

static bool add_new_member(struct mixer *mixer, const void *where, const char *group, uint64_t id)
{
	uint32_t next = mixer->member_count, place = 0;

	return add_member(mixer, where, group, id, &place) &&
	       (place == next ||
	        REFUSE(mixer->planner, where, "rank %" G_GUINT64_FORMAT " is in group \"%s\" twice",
	               id, group));
}

static struct process_group close_group(struct mixer *mixer, const char *name)
{
	struct process_group group = {plan_text(mixer->planner->plan, name),
	                              PLAN_NEW(mixer->planner, uint32_t, mixer->member_count),
	                              mixer->member_count};

	memcpy(group.members, mixer->members, group.count * sizeof(*group.members));
	mixer->member_count = 0;
	return group;
}

static uint64_t ranks_below(const Otg__RankRange *range, uint64_t end)
{
	return end > range->start ? (end - range->start - 1) / range->step + 1 : 0;
}

static bool add_range(struct mixer *mixer, const Otg__RankRange *range, const char *group)
{
	uint64_t inclusive = ranks_below(range, (uint64_t)range->end + 1);
	uint64_t exclusive = ranks_below(range, range->end_exclusive);
	uint64_t length = range->has_length ? range->length
	                  : range->has_end  ? inclusive
	                                    : exclusive;

	if ((range->has_end && inclusive != length) ||
	    (range->has_end_exclusive && exclusive != length))
		return REFUSE(mixer->planner, range,
		              "length, end and end_exclusive disagree on the size of group \"%s\"",
		              group);
	if (!length)
		return REFUSE(
			mixer->planner, range,
			"holds no rank of group \"%s\": give a length, or an end beyond start",
			group);
	for (uint64_t i = 0; i < length; i++) {
		if (!add_new_member(mixer, range, group, range->start + i * range->step))
			return false;
	}
	return true;
}

static bool read_group(struct mixer *mixer, const Otg__ProcessGroup *group,
                       struct process_group *out)
{
	const Otg__RankSet *ranks = group->ranks;

	for (size_t i = 0; i < ranks->n_list; i++) {
		if (!add_new_member(mixer, &ranks->list[i], group->name, ranks->list[i]))
			return false;
	}
	for (size_t i = 0; i < ranks->n_ranges; i++) {
		if (!add_range(mixer, ranks->ranges[i], group->name))
			return false;
	}
	if (!mixer->member_count)
		return REFUSE(mixer->planner, ranks, "group \"%s\" has no ranks", group->name);
	*out = close_group(mixer, group->name);
	return count_members(mixer, group, out->count);
}

/* An absent name stands for all ranks. */
static const struct process_group *optional_group(struct mixer *mixer, char *const *name)
{
	uint32_t index;

	if (!*name)
		return &mixer->everyone;
	return names_find(mixer->group_names, name, &index) ? &mixer->groups[index] : NULL;
}

/* Each operation has a communicator of its own. */
static struct communicator *communicator_at_hand(const struct mixer *mixer)
{
	const struct workload *workload = &mixer->planner->plan->workload;

	return &workload->communicators[workload->communicator_count - 1];
}

static void assign_group(const struct mixer *mixer, const struct process_group *group)
{
	struct communicator *communicator = communicator_at_hand(mixer);

	communicator->name = group->name;
	communicator->members = group->members;
	communicator->member_count = group->count;
}

static void read_repeats(struct planner *planner, uint64_t bytes, const Otg__RepeatCount *given,
                         uint32_t delay_us, struct operation *operation)
{
	const Otg__RepeatCount *repeats = OR_DEFAULT(given, REPEAT_COUNT);

	operation->sizes = PLAN_NEW(planner, uint64_t, 1);
	operation->sizes[operation->size_count++] = bytes;
	operation->iterations = repeats->exact_count;
	operation->fill_time = (time_ps)(repeats->fill_time * PS_PER_S + 0.5);
	operation->gap = delay_us * PS_PER_US;
}

static bool read_collective(struct mixer *mixer, const Otg__CollectiveOperation *spec,
                            struct operation *operation)
{
	uint32_t group;

	if (!names_find(mixer->group_names, &spec->process_group, &group))
		return false;
	assign_group(mixer, &mixer->groups[group]);
	read_repeats(mixer->planner, spec->data_size, spec->repeat_count, spec->repeat_delay,
	             operation);
	return read_algorithm(mixer->planner, spec->collective_algorithm, operation,
	                      communicator_at_hand(mixer));
}

static bool pair_neighbours(struct mixer *mixer, const Otg__PointToPointAutoFill *fill,
                            struct operation *operation)
{
	const struct process_group *group = optional_group(mixer, &fill->process_group);

	if (!group)
		return false;
	if (group->count % 2)
		return REFUSE(
			mixer->planner, fill,
			"needs an even number of ranks to form pairs, but group \"%s\" has %u",
			group->name, group->count);
	assign_group(mixer, group);
	operation->pairs = PLAN_NEW(mixer->planner, struct rank_pair, group->count);
	for (uint32_t m = 0; m < group->count; m++)
		operation->pairs[operation->pair_count++] = (struct rank_pair){m, m ^ 1};
	return true;
}

static bool pair_endpoints(struct mixer *mixer, const Otg__PointToPointFlows *flows,
                           struct operation *operation)
{
	static const char name[] = "point_to_point";
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	if (!flows->n_endpoints)
		return REFUSE(mixer->planner, &flows->endpoints, "must not be empty");
	operation->pairs = PLAN_NEW(mixer->planner, struct rank_pair, flows->n_endpoints);
	for (size_t i = 0; i < flows->n_endpoints; i++) {
		const Otg__PointToPointFlow *flow = flows->endpoints[i];
		struct rank_pair *pair = &operation->pairs[operation->pair_count++];

		if (flow->sender == flow->receiver)
			return REFUSE(mixer->planner, flow, "rank %u cannot send to itself",
			              flow->sender);
		if (!add_member(mixer, &flow->sender, name, flow->sender, &pair->sender) ||
		    !add_member(mixer, &flow->receiver, name, flow->receiver, &pair->receiver))
			return false;
		if (!g_hash_table_add(
			    seen, GUINT_TO_POINTER(pair->sender * OTG_MAX_RANKS + pair->receiver)))
			return REFUSE(mixer->planner, flow,
			              "the flow from rank %u to %u is listed twice", flow->sender,
			              flow->receiver);
	}

	struct process_group group = close_group(mixer, name);

	assign_group(mixer, &group);
	return true;
}

static bool read_point_to_point(struct mixer *mixer, const Otg__PointToPointOperation *spec,
                                struct operation *operation)
{
	operation->algorithm = POINT_TO_POINT;
	read_repeats(mixer->planner, spec->data_size, spec->repeat_count, spec->repeat_delay,
	             operation);
	if (spec->flows->auto_fill)
		return pair_neighbours(mixer, spec->flows->auto_fill, operation);
	return pair_endpoints(mixer, spec->flows, operation);
}

static bool read_stage(struct mixer *mixer, const Otg__MixWorkload *given, struct stage *stage)
{
	struct workload *workload = &mixer->planner->plan->workload;

	*stage = (struct stage){
		.first_operation = workload->operation_count,
		.operation_count = (uint32_t)given->n_operations,
		.parallel = given->execution_mode == OTG__MIX_WORKLOAD__MODE__ENUM__parallel,
		.repeats = given->repeat_count,
		.gap = given->repeat_delay * PS_PER_US,
	};
	for (size_t i = 0; i < given->n_operations; i++) {
		const Otg__MixOperation *spec = given->operations[i];
		const Otg__Transport *transport = spec->collective
		                                          ? spec->collective->transport
		                                          : spec->point_to_point->transport;
		struct operation *operation = &workload->operations[workload->operation_count++];

		operation->communicator = workload->communicator_count++;
		operation->tenant = workload->tenant_count;
		operation->stage = (uint32_t)(stage - workload->tenants[operation->tenant].stages);
		if (!(spec->collective
		              ? read_collective(mixer, spec->collective, operation)
		              : read_point_to_point(mixer, spec->point_to_point, operation)) ||
		    !read_transport(mixer->planner, transport ? transport : given->transport,
		                    communicator_at_hand(mixer)) ||
		    !count_members(mixer, spec, communicator_at_hand(mixer)->member_count))
			return false;
	}
	return true;
}

/* Each member sends to the next, so that every link carries the load once each way. */
static bool add_background_load(struct mixer *mixer, const Otg__BackgroundLoad *load,
                                struct tenant *tenant)
{
	struct planner *planner = mixer->planner;
	const struct rank *ranks = planner->plan->workload.ranks;
	const struct process_group *group = optional_group(mixer, &load->process_group);

	if (!group || !check_room_for_flows(planner, load, group->count))
		return false;
	tenant->background_flows = PLAN_NEW(planner, uint32_t, group->count);
	for (uint32_t m = 0; m < group->count; m++) {
		const struct rank *from = &ranks[group->members[m]];
		const struct rank *to = &ranks[group->members[(m + 1) % group->count]];
		g_autofree char *name = g_strdup_printf("%s background %u", tenant->name, from->id);

		if (from->nics[0] != to->nics[0])
			tenant->background_flows[tenant->background_flow_count++] =
				add_background_flow(planner, name, from->nics[0], to->nics[0],
			                            load->line_rate_percent / 100.0);
	}
	return tenant->background_flow_count ||
	       REFUSE(planner, load, "group \"%s\" has only one NIC, and so no traffic",
	              group->name);
}

/* The pairs and directions of a flow are neighbours of one name. */
static bool read_background(struct mixer *mixer, const Otg__BackgroundTraffic *traffic,
                            struct names *claimed, struct tenant *tenant)
{
	const GArray *flows = mixer->planner->raw_flows;

	if (traffic->line_rate_percentage)
		return add_background_load(mixer, traffic->line_rate_percentage, tenant);

	g_autoptr(GArray) named = g_array_new(false, false, sizeof(uint32_t));

	for (size_t i = 0; i < traffic->n_flows; i++) {
		uint32_t flow;

		if (!names_find(mixer->planner->flows, &traffic->flows[i], &flow) ||
		    !names_add(claimed, &traffic->flows[i], flow))
			return false;
		do
			g_array_append_val(named, flow);
		while (++flow < flows->len &&
		       g_str_equal(g_array_index(flows, struct raw_flow_settings, flow).name,
		                   traffic->flows[i]));
	}
	tenant->background_flow_count = named->len;
	tenant->background_flows = plan_keep(mixer->planner->plan, g_array_steal(named, NULL));
	return true;
}

static bool read_tenant(struct mixer *mixer, const Otg__WorkloadSet *set,
                        struct names *claimed_flows)
{
	struct planner *planner = mixer->planner;
	struct tenant *tenant =
		&planner->plan->workload.tenants[planner->plan->workload.tenant_count];
	g_autoptr(Names) group_names = names_new(&planner->reading, "process group of this set");
	g_autofree struct process_group *groups =
		g_new0(struct process_group, set->n_process_groups);

	mixer->group_names = group_names;
	mixer->groups = groups;
	*tenant = (struct tenant){
		.name = plan_text(planner->plan, set->name),
		.stages = PLAN_NEW(planner, struct stage, set->n_workloads),
		.stage_count = (uint32_t)set->n_workloads,
		.repeats = set->repeat_count,
		.gap = set->repeat_delay * PS_PER_US,
	};
	for (uint32_t g = 0; g < set->n_process_groups; g++) {
		if (!names_add(group_names, &set->process_groups[g]->name, g) ||
		    !read_group(mixer, set->process_groups[g], &groups[g]))
			return false;
	}
	for (size_t s = 0; s < set->n_workloads; s++) {
		if (!read_stage(mixer, set->workloads[s], &tenant->stages[s]))
			return false;
	}
	return !set->background_traffic ||
	       read_background(mixer, set->background_traffic, claimed_flows, tenant);
}

static size_t count_operations(const Otg__MixOfCollectives *mix)
{
	size_t count = 0;

	for (size_t t = 0; t < mix->n_workload_sets; t++) {
		for (size_t s = 0; s < mix->workload_sets[t]->n_workloads; s++)
			count += mix->workload_sets[t]->workloads[s]->n_operations;
	}
	return count;
}

bool plan_mix(struct planner *planner, const Otg__MixOfCollectives *mix)
{
	struct workload *workload = &planner->plan->workload;
	g_autoptr(Names) tenants = names_new(&planner->reading, "workload set");
	g_autoptr(Names) claimed_flows = names_new(&planner->reading, "flow");
	g_autofree uint32_t *members = g_new(uint32_t, workload->rank_count);
	g_autofree uint32_t *places = g_new0(uint32_t, workload->rank_count);
	struct mixer mixer = {.planner = planner, .members = members, .places = places};
	size_t operations = count_operations(mix);

	if (operations > OTG_MAX_MIX_OPERATIONS)
		return REFUSE(planner, mix, "has %zu operations, and the limit is %d", operations,
		              OTG_MAX_MIX_OPERATIONS);
	for (uint32_t r = 0; r < workload->rank_count; r++)
		members[mixer.member_count++] = r;
	mixer.everyone = close_group(&mixer, "all");
	workload->is_mix = true;
	workload->communicators = PLAN_NEW(planner, struct communicator, operations);
	workload->operations = PLAN_NEW(planner, struct operation, operations);
	workload->tenants = PLAN_NEW(planner, struct tenant, mix->n_workload_sets);
	for (size_t t = 0; t < mix->n_workload_sets; t++, workload->tenant_count++) {
		if (!names_add(tenants, &mix->workload_sets[t]->name, 0) ||
		    !read_tenant(&mixer, mix->workload_sets[t], claimed_flows))
			return false;
	}
	return true;
}
