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
	size_t i;
	json_t *item;

	g_strv_builder_add_many(builder, "rocemu", main_core, "--no-telemetry",
	                        "--log-level=*:error", NULL);
	*pci = add_pci_devices(builder, settings, cores);
	if (*pci)
		g_strv_builder_add(builder, "--in-memory");
	else
		g_strv_builder_add_many(builder, "--no-pci", "--no-huge", "--no-shconf",
		                        "--iova-mode=va", "-m", mib, NULL);
	json_array_foreach (settings->eal_arguments, i, item)
		g_strv_builder_add(builder, json_string_value(item));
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

bool eal_start(const struct device_settings *settings, const struct core_plan *cores,
               size_t memory_bytes, GError **error)
{
	bool pci;
	g_auto(GStrv) arguments = build_arguments(settings, cores, memory_bytes, &pci);
	guint count = g_strv_length(arguments);
	/* DPDK reorders and overwrites the pointers. */
	g_autofree char **scratch = g_memdup2(arguments, (count + 1) * sizeof(char *));
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	rte_openlog_stream(stderr);

	int status = rte_eal_init((int)count, scratch);

	leave_poll_cores(&allowed, cores);
	if (status < 0)
		return run_error(error, "DPDK did not start: %s%s", rte_strerror(rte_errno),
		                 pci ? "; `rocemu check` looks at hugepages and drivers" : "");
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

void eal_stop(void)
{
	eal_hold_events(false);
	/* This waits for the thread to leave the alarm. */
	rte_eal_alarm_cancel(park, NULL);
	rte_eal_cleanup();
}
