/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/placement.h"

#include <sched.h>

#include "port/sysfs.h"

struct placer {
	const struct core_request *request;
	struct core_plan *plan;
	GArray *free_cpus;     /* of uint32_t */
	GArray *open_ports;    /* of uint32_t: this process's ports that list no cores */
	uint32_t first_shared; /* workers from here on serve the open ports */
	uint32_t load[MAX_WORKERS];
};

static int node_of_cpu(hwloc_topology_t topology, uint32_t cpu)
{
	return hwloc_bitmap_first(hwloc_get_pu_obj_by_os_index(topology, cpu)->nodeset);
}

static bool check_cpus(hwloc_topology_t topology, const struct cpu_list *list, const char *path,
                       GError **error)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (!hwloc_get_pu_obj_by_os_index(topology, list->cpus[i]))
			return input_error(error,
			                   "%s[%u]: this machine has no CPU %u that rocemu may use",
			                   path, i, list->cpus[i]);
	return true;
}

static void assign(struct placer *placer, uint32_t port, uint32_t worker)
{
	struct port_workers *workers = &placer->plan->ports[port];

	workers->workers[workers->count++] = worker;
	placer->load[worker]++;
}

static bool assign_cpu(struct placer *placer, uint32_t port, uint32_t cpu, GError **error)
{
	struct core_plan *plan = placer->plan;
	uint32_t worker = 0;

	while (worker < plan->worker_count && plan->workers[worker].cpu != (int)cpu)
		worker++;
	if (worker == MAX_WORKERS)
		return input_error(error, "cores: a process has at most %d poll cores",
		                   MAX_WORKERS);
	if (worker == plan->worker_count)
		plan->workers[plan->worker_count++] =
			(struct poll_core){(int)cpu, node_of_cpu(placer->request->topology, cpu)};
	assign(placer, port, worker);
	return true;
}

static bool place_listed(struct placer *placer, GError **error)
{
	const struct device_settings *settings = placer->request->settings;

	for (uint32_t port = 0; port < settings->port_count; port++) {
		const struct cpu_list *list = &settings->ports[port].cores;
		g_autofree char *path = g_strdup_printf("ports[%u].cores", port);

		if (settings->ports[port].process != placer->request->process)
			continue;
		if (!check_cpus(placer->request->topology, list, path, error))
			return false;
		if (!list->count)
			g_array_append_val(placer->open_ports, port);
		for (uint32_t i = 0; i < list->count; i++)
			if (!assign_cpu(placer, port, list->cpus[i], error))
				return false;
	}
	return true;
}

static bool core_is_taken(const struct core_plan *plan, hwloc_const_cpuset_t core)
{
	for (uint32_t i = 0; i < plan->worker_count; i++)
		if (hwloc_bitmap_isset(core, (unsigned)plan->workers[i].cpu))
			return true;
	return false;
}

/* One thread of each free physical core, since siblings would slow one another. */
static void find_free_cpus(struct placer *placer)
{
	hwloc_topology_t topology = placer->request->topology;
	int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
	hwloc_bitmap_t threads = hwloc_bitmap_alloc();
	hwloc_obj_t core = NULL;

	while ((core = hwloc_get_next_obj_by_depth(topology, depth, core))) {
		hwloc_bitmap_and(threads, core->cpuset, placer->request->usable);
		if (hwloc_bitmap_iszero(threads) || core_is_taken(placer->plan, core->cpuset))
			continue;

		uint32_t cpu = (uint32_t)hwloc_bitmap_first(threads);

		g_array_append_val(placer->free_cpus, cpu);
	}
	hwloc_bitmap_free(threads);
	/* The first is left to the control thread and the kernel, unless it is needed. */
	if (placer->free_cpus->len > MAX(placer->request->settings->core_count, 1))
		g_array_remove_index(placer->free_cpus, 0);
}

static uint32_t workers_on_node(const struct core_plan *plan, int node)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < plan->worker_count; i++)
		count += plan->workers[i].node == node;
	return count;
}

/* The port with the fewest workers, and of those the one whose node has the fewest. */
static uint32_t neediest_port(const struct placer *placer)
{
	uint32_t best = NO_INDEX, best_score = UINT32_MAX;

	for (guint i = 0; i < placer->open_ports->len; i++) {
		uint32_t port = g_array_index(placer->open_ports, uint32_t, i);
		uint32_t score = placer->plan->ports[port].count * (MAX_WORKERS + 1) +
		                 workers_on_node(placer->plan, placer->request->node_of_port[port]);

		if (score < best_score) {
			best = port;
			best_score = score;
		}
	}
	return best;
}

static uint32_t take_cpu_near(struct placer *placer, int node)
{
	const uint32_t *cpus = &g_array_index(placer->free_cpus, uint32_t, 0);
	guint index = 0;

	while (index < placer->free_cpus->len &&
	       node_of_cpu(placer->request->topology, cpus[index]) != node)
		index++;
	index %= placer->free_cpus->len;

	uint32_t cpu = cpus[index];

	g_array_remove_index(placer->free_cpus, index);
	return cpu;
}

/* The least loaded worker, on the node if there is one there. */
static uint32_t worker_to_share(const struct placer *placer, int node)
{
	const struct core_plan *plan = placer->plan;
	uint32_t best = placer->first_shared < plan->worker_count ? placer->first_shared : 0;

	for (uint32_t i = best + 1; i < plan->worker_count; i++) {
		int nearer = (plan->workers[i].node == node) - (plan->workers[best].node == node);

		if (nearer > 0 || (nearer == 0 && placer->load[i] < placer->load[best]))
			best = i;
	}
	return best;
}

static bool place_open(struct placer *placer, GError **error)
{
	const struct core_request *request = placer->request;
	const struct device_settings *settings = request->settings;
	uint32_t wanted = MAX(settings->cores.count, settings->core_count);

	if (!check_cpus(request->topology, &settings->cores, "cores", error))
		return false;
	if (settings->cores.count)
		g_array_append_vals(placer->free_cpus, settings->cores.cpus, settings->cores.count);
	else
		find_free_cpus(placer);
	if (wanted > placer->free_cpus->len)
		return input_error(
			error,
			"cores: asks for %u, but only %u physical core%s free for this process",
			wanted, placer->free_cpus->len,
			placer->free_cpus->len == 1 ? " is" : "s are");
	if (!wanted)
		wanted = MIN(MIN(placer->open_ports->len, placer->free_cpus->len),
		             request->default_limit);

	placer->first_shared = placer->plan->worker_count;
	for (uint32_t i = 0; i < wanted; i++) {
		uint32_t port = neediest_port(placer);

		if (!assign_cpu(placer, port, take_cpu_near(placer, request->node_of_port[port]),
		                error))
			return false;
	}
	for (guint i = 0; i < placer->open_ports->len; i++) {
		uint32_t port = g_array_index(placer->open_ports, uint32_t, i);

		if (!placer->plan->ports[port].count)
			assign(placer, port, worker_to_share(placer, request->node_of_port[port]));
	}
	return true;
}

/* With no hardware to be near, pinning would only pile several processes on one CPU. */
static bool should_pin(const struct core_request *request)
{
	const struct device_settings *settings = request->settings;
	bool pin = settings->cores.count || settings->core_count;

	for (uint32_t i = 0; i < settings->port_count; i++)
		if (settings->ports[i].process == request->process)
			pin |= settings->ports[i].cores.count ||
			       settings->ports[i].kind == DEVICE_PCI ||
			       request->node_of_port[i] >= 0;
	return pin;
}

struct core_plan *core_plan_new(const struct core_request *request, GError **error)
{
	g_autoptr(GArray) free_cpus = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) open_ports = g_array_new(false, false, sizeof(uint32_t));
	struct core_plan *plan = g_new0(struct core_plan, 1);
	struct placer placer = {
		.request = request, .plan = plan, .free_cpus = free_cpus, .open_ports = open_ports};

	plan->ports = g_new0(struct port_workers, request->settings->port_count);
	if (!place_listed(&placer, error) || (open_ports->len && !place_open(&placer, error))) {
		core_plan_free(plan);
		return NULL;
	}
	if (!should_pin(request))
		for (uint32_t i = 0; i < plan->worker_count; i++)
			plan->workers[i] = (struct poll_core){-1, -1};
	return plan;
}

struct core_plan *core_plan_here(const struct device_settings *settings, const char *sysfs,
                                 uint32_t process, uint32_t default_limit, GError **error)
{
	g_autofree int *nodes = g_new(int, settings->port_count);
	hwloc_bitmap_t usable = hwloc_bitmap_alloc();
	struct core_request request = {settings, nodes, process, default_limit, NULL, usable};
	struct core_plan *plan = NULL;

	for (uint32_t i = 0; i < settings->port_count; i++)
		nodes[i] = sysfs_port_node(sysfs, &settings->ports[i]);
	if (hwloc_topology_init(&request.topology) || hwloc_topology_load(request.topology) ||
	    hwloc_get_cpubind(request.topology, usable, HWLOC_CPUBIND_THREAD))
		run_error(error, "hwloc cannot read this machine's topology: %s",
		          g_strerror(errno));
	else
		plan = core_plan_new(&request, error);
	if (request.topology)
		hwloc_topology_destroy(request.topology);
	hwloc_bitmap_free(usable);
	return plan;
}

void core_plan_free(struct core_plan *plan)
{
	if (plan)
		g_free(plan->ports);
	g_free(plan);
}

char *core_plan_locations(const struct core_plan *plan, const struct device_settings *settings,
                          uint32_t worker)
{
	GString *text = g_string_new(NULL);

	for (uint32_t port = 0; port < settings->port_count; port++)
		for (uint32_t i = 0; i < plan->ports[port].count; i++)
			if (plan->ports[port].workers[i] == worker)
				g_string_append_printf(text, "%s%s", text->len ? ", " : "",
				                       settings->ports[port].location);
	return g_string_free(text, false);
}

void poll_core_enter(const struct poll_core *core)
{
	cpu_set_t set;

	if (core->cpu < 0)
		return;
	CPU_ZERO(&set);
	CPU_SET(core->cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}
