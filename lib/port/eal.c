/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/eal.h"

#include <sched.h>
#include <semaphore.h>

#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#define EAL_OWN_MIB 64

static sem_t parked, resumed;
static bool events_held;

/* Returns whether there were any. */
static bool add_pci_devices(GStrvBuilder *builder, const struct device_settings *settings,
                            const struct core_plan *cores)
{
	bool any = false;

	for (uint32_t i = 0; i < settings->port_count; i++) {
		const struct port_settings *port = &settings->ports[i];

		if (port->kind != DEVICE_PCI || !cores->ports[i].count)
			continue;

		g_autofree char *allow = g_strconcat("--allow=", port->name, port->arguments, NULL);

		g_strv_builder_add(builder, allow);
		any = true;
	}
	return any;
}

static GStrv build_arguments(const struct device_settings *settings, const struct core_plan *cores,
                             size_t memory_bytes, bool *pci)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *main_core = g_strdup_printf("--lcores=0@%d", sched_getcpu());
	g_autofree char *mib = g_strdup_printf("%zu", (memory_bytes >> 20) + EAL_OWN_MIB);

	g_strv_builder_add_many(builder, "rocemu", main_core, "--no-telemetry",
	                        "--log-level=*:error", NULL);
	*pci = add_pci_devices(builder, settings, cores);
	if (*pci)
		g_strv_builder_add(builder, "--in-memory");
	else
		g_strv_builder_add_many(builder, "--no-pci", "--no-huge", "--no-shconf",
		                        "--iova-mode=va", "-m", mib, NULL);
	for (uint32_t i = 0; i < settings->eal_argument_count; i++)
		g_strv_builder_add(builder, settings->eal_arguments[i]);
	return g_strv_builder_end(builder);
}

static void leave_poll_cores(const cpu_set_t *allowed, const struct core_plan *cores)
{
	cpu_set_t rest = *allowed;

	for (uint32_t i = 0; i < cores->worker_count; i++)
		if (cores->workers[i].cpu >= 0)
			CPU_CLR(cores->workers[i].cpu, &rest);
	sched_setaffinity(0, sizeof(rest), CPU_COUNT(&rest) ? &rest : allowed);
}

/* On success, `stray` is the first argument that was no option, or NULL. */
static bool initialise(GStrv arguments, const char **stray)
{
	guint count = g_strv_length(arguments);
	/* DPDK reorders and overwrites the pointers. */
	g_autofree char **scratch = g_memdup2(arguments, (count + 1) * sizeof(char *));
	FILE *results = stdout;

	rte_openlog_stream(stderr);
	/* It prints its usage there. */
	stdout = stderr;

	int options = rte_eal_init((int)count, scratch);

	stdout = results;
	*stray = options < 0 ? NULL : scratch[options + 1];
	return options >= 0;
}

bool eal_start(const struct device_settings *settings, const struct core_plan *cores,
               size_t memory_bytes, GError **error)
{
	bool pci;
	g_auto(GStrv) arguments = build_arguments(settings, cores, memory_bytes, &pci);
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);

	const char *stray;
	bool started = initialise(arguments, &stray);

	leave_poll_cores(&allowed, cores);
	if (!started && rte_errno == EINVAL && settings->eal_argument_count)
		return input_error(
			error,
			"dpdk.eal_arguments: DPDK refused them; its own message, above, says why");
	if (!started)
		return run_error(error, "DPDK did not start: %s%s", rte_strerror(rte_errno),
		                 pci ? "; run `rocemu check` to check the hugepages and the drivers"
		                     : "");
	if (stray)
		return input_error(error,
		                   "dpdk.eal_arguments: \"%s\" is neither an option of DPDK's nor "
		                   "an option's value",
		                   stray);
	sem_init(&parked, 0, 0);
	sem_init(&resumed, 0, 0);
	return true;
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		continue;
}

static void park(void *unused G_GNUC_UNUSED)
{
	sem_post(&parked);
	wait_for(&resumed);
}

void eal_hold_events(bool hold)
{
	/* Long enough for the thread to leave the last alarm and look at its sockets. */
	const uint64_t delay_us = 100;

	if (hold == events_held)
		return;
	if (!hold)
		sem_post(&resumed);
	else if (rte_eal_alarm_set(delay_us, park, NULL) == 0)
		wait_for(&parked);
	else
		return;
	events_held = hold;
}

bool eal_events_are_held(void)
{
	return events_held;
}

void eal_stop(void)
{
	/*
	 * A closed memif server leaves its listener with the interrupt thread, which would read
	 * memory that is freed or unmapped. So a parked thread stays parked, and the clean-up,
	 * which would wait for it and has no files to remove, is left to the kernel.
	 */
	if (!events_held)
		rte_eal_cleanup();
}
