/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/faults.h"

#include "fabric/fault_list.h"
#include "fabric/tables.h"

struct fault {
	const struct placed_fault *placed;
	struct fault_losses losses;
	uint64_t routes_changed;
};

struct faults {
	struct fabric *fabric;
	GArray *placed;
	struct fault *list; /* in time order */
	uint32_t count, applied, repaired;
	time_ps origin; /* when traffic began; TIME_NEVER until then */
	uint8_t *down,
		*known_down;     /* enum down_cause bits of each link: in fact, and to the routes */
	struct fault **cause;    /* of each link's losses */
	struct fault *last_down; /* the cause of frames with no route */
};

static time_ps fault_time(const struct faults *faults, const struct fault *fault)
{
	return faults->origin + fault->placed->settings->at;
}

static time_ps next_fault_time(const struct faults *faults)
{
	return faults->applied < faults->count && faults->origin != TIME_NEVER
	               ? fault_time(faults, &faults->list[faults->applied])
	               : TIME_NEVER;
}

static time_ps repair_time(const struct faults *faults, const struct fault *fault)
{
	return fault_time(faults, fault) + faults->fabric->common.settings->convergence;
}

time_ps faults_next_time(const struct faults *faults)
{
	if (faults->repaired == faults->applied)
		return next_fault_time(faults);
	return time_min(next_fault_time(faults),
	                repair_time(faults, &faults->list[faults->repaired]));
}

static void attribute(struct fault *fault, struct fault_losses *losses)
{
	if (fault)
		fault_losses_add(&fault->losses, losses->frames, losses->last);
	*losses = (struct fault_losses){0};
}

/* The first end is no switch's if it is a test port's. */
#define FOR_EACH_SWITCH_END(end, topology, link) \
	for (unsigned end = !topology_is_switch(topology, (link)->node[0]); (end) < 2; (end)++)

static void collect_link_losses(struct faults *faults, uint32_t index)
{
	const struct topology *topology = faults->fabric->common.topology;
	const struct topology_link *link = &topology->links[index];

	if (topology_is_direct(topology)) {
		for (unsigned end = 0; end < 2; end++)
			attribute(faults->cause[index],
			          &faults->fabric->hosts[link->node[end]].direct.losses);
		return;
	}
	FOR_EACH_SWITCH_END (end, topology, link)
		attribute(faults->cause[index], &fabric_switch_at(faults->fabric, link->node[end])
		                                         ->ports[link->port[end]]
		                                         .losses);
}

static void collect_unroutable(struct faults *faults)
{
	for (unsigned i = 0; i < faults->fabric->worker_count; i++)
		attribute(faults->last_down, &faults->fabric->workers[i].unroutable);
}

static void set_cause(uint8_t *causes, enum down_cause cause, bool down)
{
	*causes = down ? *causes | cause : *causes & ~cause;
}

static void note_state(const struct faults *faults, const struct fault *fault, uint32_t index,
                       uint8_t *causes)
{
	const struct topology_link *link = &faults->fabric->common.topology->links[index];
	enum fault_action action = fault->placed->settings->action;

	if (action == FAULT_DOWN || action == FAULT_UP)
		set_cause(&causes[index], fault_down_cause(fault->placed, link),
		          action == FAULT_DOWN);
}

static void update_direct_link(struct host *host, bool down, const struct fault_settings *settings)
{
	host->direct.down = down;
	if (settings && settings->action != FAULT_DOWN)
		host->direct.loss = settings->action == FAULT_LOSS ? settings->loss : 0;
	host->impaired = down || host->direct.loss;
}

/* `settings` is NULL if only the link's state has changed. */
static void update_link(struct faults *faults, uint32_t index,
                        const struct fault_settings *settings)
{
	struct fabric *fabric = faults->fabric;
	const struct topology *topology = fabric->common.topology;
	const struct topology_link *link = &topology->links[index];
	bool between_switches = topology_is_switch(topology, link->node[0]);

	if (topology_is_direct(topology)) {
		for (unsigned end = 0; end < 2; end++)
			update_direct_link(&fabric->hosts[link->node[end]], faults->down[index],
			                   settings);
		return;
	}
	FOR_EACH_SWITCH_END (end, topology, link) {
		struct fabric_switch *sw = fabric_switch_at(fabric, link->node[end]);
		uint32_t port = link->port[end];

		switch_set_down(sw, port, faults->down[index], fabric->now);
		fabric_wake_slot(fabric->switch_slots[sw->index], fabric->now);
		if (!settings)
			continue;
		if (settings->action == FAULT_LOSS || settings->action == FAULT_UP)
			switch_set_loss(sw, port,
			                settings->action == FAULT_UP ? link->loss : settings->loss);
		if (settings->action == FAULT_SLOW && between_switches)
			switch_set_speed(sw, port, settings->speed_gbps * 1e9);
		if (settings->action == FAULT_UP)
			switch_set_speed(sw, port, link->speed_bps);
	}
}

static void apply(struct faults *faults, struct fault *fault)
{
	enum fault_action action = fault->placed->settings->action;

	if (action == FAULT_DOWN) {
		collect_unroutable(faults);
		faults->last_down = fault;
	}
	for (uint32_t i = 0; i < fault->placed->links->len; i++) {
		uint32_t link = g_array_index(fault->placed->links, uint32_t, i);

		note_state(faults, fault, link, faults->down);
		/* What a repaired link loses by its own error rate is no fault's doing. */
		if (action != FAULT_SLOW && (action != FAULT_UP || !faults->down[link])) {
			collect_link_losses(faults, link);
			faults->cause[link] = action == FAULT_UP ? NULL : fault;
		}
		update_link(faults, link, fault->placed->settings);
	}
}

static void repair(struct faults *faults, struct fault *fault)
{
	for (uint32_t i = 0; i < fault->placed->links->len; i++) {
		uint32_t link = g_array_index(fault->placed->links, uint32_t, i);

		note_state(faults, fault, link, faults->known_down);
		fault->routes_changed += routes_set_link(faults->fabric->common.routes, link,
		                                         !faults->known_down[link]);
	}
}

struct faults *faults_new(struct fabric *fabric, GError **error)
{
	const struct topology *topology = fabric->common.topology;
	GArray *placed = fault_list_new(topology, fabric->common.settings->faults, error);

	if (!placed)
		return NULL;

	struct faults *faults = g_new(struct faults, 1);

	*faults = (struct faults){
		.fabric = fabric,
		.placed = placed,
		.list = g_new0(struct fault, placed->len),
		.count = placed->len,
		.origin = TIME_NEVER,
		.down = g_new0(uint8_t, topology->link_count),
		.known_down = g_new0(uint8_t, topology->link_count),
		.cause = g_new0(struct fault *, topology->link_count),
	};
	for (uint32_t i = 0; i < faults->count; i++) {
		faults->list[i].placed = &g_array_index(placed, struct placed_fault, i);
		if (faults->list[i].placed->settings->standing) {
			apply(faults, &faults->list[faults->applied++]);
			repair(faults, &faults->list[faults->repaired++]);
		}
	}
	return faults;
}

void faults_free(struct faults *faults)
{
	if (!faults)
		return;
	g_array_unref(faults->placed);
	g_free(faults->list);
	g_free(faults->down);
	g_free(faults->known_down);
	g_free(faults->cause);
	g_free(faults);
}

void faults_begin(struct faults *faults)
{
	faults->origin = faults->fabric->now;
}

char *faults_first_futile(const struct faults *faults)
{
	for (uint32_t i = 0; i < faults->count; i++) {
		const struct placed_fault *fault = faults->list[i].placed;

		if (fault->futility)
			return g_strdup_printf("fabric.faults[%u] has no effect on %s: %s",
			                       fault->place, fault->target, fault->futility);
		if (i >= faults->applied)
			return g_strdup_printf("fabric.faults[%u] never happened: the traffic "
			                       "ended before its at_ns",
			                       fault->place);
	}
	return NULL;
}

void faults_apply_next(struct faults *faults)
{
	if (next_fault_time(faults) == faults_next_time(faults))
		apply(faults, &faults->list[faults->applied++]);
	else
		repair(faults, &faults->list[faults->repaired++]);
}

void faults_set_test_port(struct faults *faults, uint32_t host, bool up)
{
	const struct topology *topology = faults->fabric->common.topology;
	uint32_t link = topology->nodes[host].ports[0].link;

	set_cause(&faults->down[link],
	          topology->links[link].node[0] == host ? DOWN_BY_TESTER : DOWN_BY_SECOND_TESTER,
	          !up);
	update_link(faults, link, NULL);
}

static void put_times(const struct faults *faults, const struct fault *fault, bool changes_routes,
                      struct faults_row *row)
{
	time_ps at = fault_time(faults, fault);

	row->time_ns = (int64_t)((at - faults->origin) / PS_PER_NS);
	row->recovery_ns = (double)(time_max(fault->losses.last, at) - at) / PS_PER_NS;
	if (changes_routes)
		row->repaired_ns =
			(int64_t)((repair_time(faults, fault) - faults->origin) / PS_PER_NS);
}

void faults_report(struct faults *faults, struct row_sink *rows)
{
	for (uint32_t link = 0; link < faults->fabric->common.topology->link_count; link++)
		collect_link_losses(faults, link);
	collect_unroutable(faults);
	for (uint32_t i = 0; i < faults->applied; i++) {
		const struct fault *fault = &faults->list[i];
		const struct fault_settings *settings = fault->placed->settings;
		struct faults_row row = faults_row_absent();
		bool changes_routes = i < faults->repaired && (settings->action == FAULT_DOWN ||
		                                               settings->action == FAULT_UP);

		row.target = fault->placed->target;
		row.action = fault_action_names[settings->action];
		row.frames_lost = (int64_t)fault->losses.frames;
		if (changes_routes)
			row.routes_changed = (int64_t)fault->routes_changed;
		if (!settings->standing)
			put_times(faults, fault, changes_routes, &row);
		rows->put(rows, faults_table(), &row);
	}
}
