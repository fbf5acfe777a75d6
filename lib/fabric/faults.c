/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/faults.h"

#include "fabric/tables.h"

/* A link is up unless something holds it down. */
enum down_cause {
	DOWN_LINK = 1,
	DOWN_FIRST_SWITCH = 2,
	DOWN_SECOND_SWITCH = 4,
	DOWN_BY_TESTER = 8,
};

struct fault {
	const struct fault_settings *settings;
	char *target;
	uint32_t node; /* of a switch fault; else NO_INDEX */
	GArray *links;
	struct fault_losses losses;
	uint64_t routes_changed;
};

struct faults {
	struct fabric *fabric;
	struct fault *list; /* in time order */
	uint32_t count, applied, repaired;
	uint8_t *down,
		*known_down;     /* enum down_cause bits of each link: in fact, and to the routes */
	struct fault **cause;    /* of each link's losses */
	struct fault *last_down; /* the cause of frames with no route */
};

static bool find_switch(const struct topology *topology, const char *name, size_t place,
                        uint32_t *node, GError **error)
{
	*node = topology_find_switch(topology, name);
	return *node != NO_INDEX ||
	       input_error(error,
	                   "fabric.faults[%zu]: there is no switch \"%s\"; rocemu topo lists them",
	                   place, name);
}

static bool target_link(const struct topology *topology, struct fault *fault, size_t place,
                        GError **error)
{
	const struct fault_settings *settings = fault->settings;
	uint32_t from, to, seen = 0;

	if (!find_switch(topology, settings->link[0], place, &from, error) ||
	    !find_switch(topology, settings->link[1], place, &to, error))
		return false;
	for (uint32_t i = 0; i < topology->nodes[from].port_count; i++) {
		const struct topology_port *port = &topology->nodes[from].ports[i];

		if (port->peer == to && (seen++ == settings->index || settings->index == NO_INDEX))
			g_array_append_val(fault->links, port->link);
	}
	if (!fault->links->len)
		return input_error(
			error, "fabric.faults[%zu]: no such link: %s and %s have %u between them",
			place, settings->link[0], settings->link[1], seen);
	fault->target = settings->index == NO_INDEX
	                        ? g_strdup_printf("%s - %s", settings->link[0], settings->link[1])
	                        : g_strdup_printf("%s - %s, link %u", settings->link[0],
	                                          settings->link[1], settings->index);
	return true;
}

static bool target_switch(const struct topology *topology, struct fault *fault, size_t place,
                          GError **error)
{
	if (!find_switch(topology, fault->settings->switch_name, place, &fault->node, error))
		return false;

	const struct topology_node *node = &topology->nodes[fault->node];

	for (uint32_t i = 0; i < node->port_count; i++)
		g_array_append_val(fault->links, node->ports[i].link);
	fault->target = g_strdup(node->name);
	return true;
}

static bool target_port(const struct topology *topology, struct fault *fault, size_t place,
                        GError **error)
{
	uint32_t host = topology_find_host(topology, fault->settings->port_name);

	if (host == NO_INDEX)
		return input_error(error, "fabric.faults[%zu]: the config has no port \"%s\"",
		                   place, fault->settings->port_name);
	g_array_append_val(fault->links, topology->nodes[host].ports[0].link);
	fault->target = g_strdup(topology->nodes[host].name);
	return true;
}

static int compare_times(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
	const struct fault *a = first, *b = second;

	return (a->settings->at > b->settings->at) - (a->settings->at < b->settings->at);
}

struct faults *faults_new(struct fabric *fabric, GError **error)
{
	const struct topology *topology = fabric->common.topology;
	const GArray *listed = fabric->common.settings->faults;
	struct faults *faults = g_new(struct faults, 1);

	*faults = (struct faults){
		.fabric = fabric,
		.list = g_new0(struct fault, listed->len),
		.down = g_new0(uint8_t, topology->link_count),
		.known_down = g_new0(uint8_t, topology->link_count),
		.cause = g_new0(struct fault *, topology->link_count),
	};
	for (uint32_t i = 0; i < listed->len; i++) {
		const struct fault_settings *settings =
			&g_array_index(listed, struct fault_settings, i);
		struct fault *fault = &faults->list[faults->count++];

		fault->settings = settings;
		fault->node = NO_INDEX;
		fault->links = g_array_new(false, false, sizeof(uint32_t));
		if (settings->port_name     ? !target_port(topology, fault, i, error)
		    : settings->switch_name ? !target_switch(topology, fault, i, error)
		                            : !target_link(topology, fault, i, error)) {
			faults_free(faults);
			return NULL;
		}
	}
	g_qsort_with_data(faults->list, (int)faults->count, sizeof(struct fault), compare_times,
	                  NULL);
	return faults;
}

void faults_free(struct faults *faults)
{
	if (!faults)
		return;
	for (uint32_t i = 0; i < faults->count; i++) {
		g_free(faults->list[i].target);
		g_array_unref(faults->list[i].links);
	}
	g_free(faults->list);
	g_free(faults->down);
	g_free(faults->known_down);
	g_free(faults->cause);
	g_free(faults);
}

static time_ps next_fault_time(const struct faults *faults)
{
	return faults->applied < faults->count ? faults->list[faults->applied].settings->at
	                                       : TIME_NEVER;
}

static time_ps repair_time(const struct faults *faults, const struct fault *fault)
{
	return fault->settings->at + faults->fabric->common.settings->convergence;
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
	enum fault_action action = fault->settings->action;
	enum down_cause cause = fault->node == link->node[0]   ? DOWN_FIRST_SWITCH
	                        : fault->node == link->node[1] ? DOWN_SECOND_SWITCH
	                                                       : DOWN_LINK;

	if (action == FAULT_DOWN || action == FAULT_UP)
		set_cause(&causes[index], cause, action == FAULT_DOWN);
}

/* `settings` is NULL if only the link's state has changed. */
static void update_link(struct faults *faults, uint32_t index,
                        const struct fault_settings *settings)
{
	struct fabric *fabric = faults->fabric;
	const struct topology *topology = fabric->common.topology;
	const struct topology_link *link = &topology->links[index];
	bool between_switches = topology_is_switch(topology, link->node[0]);

	FOR_EACH_SWITCH_END (end, topology, link) {
		struct fabric_switch *sw = fabric_switch_at(fabric, link->node[end]);
		uint32_t port = link->port[end];

		switch_set_down(sw, port, faults->down[index], fabric->now);
		fabric_wake_slot(fabric->switch_slots[sw->index], fabric->now);
		if (!settings)
			continue;
		if (settings->action == FAULT_LOSS || settings->action == FAULT_UP)
			switch_set_loss(sw, port, settings->loss);
		if (settings->action == FAULT_SLOW && between_switches)
			switch_set_speed(sw, port, settings->speed_gbps * 1e9);
		if (settings->action == FAULT_UP)
			switch_set_speed(sw, port, link->speed_bps);
	}
}

static void apply(struct faults *faults, struct fault *fault)
{
	enum fault_action action = fault->settings->action;

	if (action == FAULT_DOWN) {
		collect_unroutable(faults);
		faults->last_down = fault;
	}
	for (uint32_t i = 0; i < fault->links->len; i++) {
		uint32_t link = g_array_index(fault->links, uint32_t, i);

		if (action == FAULT_DOWN || action == FAULT_LOSS) {
			collect_link_losses(faults, link);
			faults->cause[link] = fault;
		}
		note_state(faults, fault, link, faults->down);
		update_link(faults, link, fault->settings);
	}
}

static void repair(struct faults *faults, struct fault *fault)
{
	for (uint32_t i = 0; i < fault->links->len; i++) {
		uint32_t link = g_array_index(fault->links, uint32_t, i);

		note_state(faults, fault, link, faults->known_down);
		fault->routes_changed += routes_set_link(faults->fabric->common.routes, link,
		                                         !faults->known_down[link]);
	}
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
	uint32_t link = faults->fabric->common.topology->nodes[host].ports[0].link;

	set_cause(&faults->down[link], DOWN_BY_TESTER, !up);
	update_link(faults, link, NULL);
}

void faults_report(struct faults *faults, struct row_sink *rows)
{
	for (uint32_t link = 0; link < faults->fabric->common.topology->link_count; link++)
		collect_link_losses(faults, link);
	collect_unroutable(faults);
	for (uint32_t i = 0; i < faults->applied; i++) {
		const struct fault *fault = &faults->list[i];
		const struct fault_settings *settings = fault->settings;
		struct faults_row row = faults_row_absent();

		row.time_ns = (int64_t)(settings->at / PS_PER_NS);
		row.target = fault->target;
		row.action = fault_action_names[settings->action];
		row.frames_lost = (int64_t)fault->losses.frames;
		row.recovery_ns =
			(double)(time_max(fault->losses.last, settings->at) - settings->at) /
			PS_PER_NS;
		if (i < faults->repaired &&
		    (settings->action == FAULT_DOWN || settings->action == FAULT_UP)) {
			row.repaired_ns = (int64_t)(repair_time(faults, fault) / PS_PER_NS);
			row.routes_changed = (int64_t)fault->routes_changed;
		}
		rows->put(rows, faults_table(), &row);
	}
}
