/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/appliance.h"

#include <malloc.h>
#include <pthread.h>

#include "base/log.h"
#include "otg/codec/codec.h"
#include "otg/plan/plan.h"
#include "otg/server/rates.h"

struct appliance {
	struct appliance_settings settings;
	/* Shallow copies of the caller's, so that the API can change the switches. */
	struct testbed testbed;
	struct fabric_settings fabric;
	struct engine *engine;
	struct loaded *loaded;
	bool closing;
	pthread_t poller;

	/* A ticket lock: the poller would win a plain mutex back before any caller woke up. */
	pthread_mutex_t mutex;
	pthread_cond_t turn_ended;
	uint64_t tickets, turn;
};

void appliance_lock(struct appliance *appliance)
{
	pthread_mutex_lock(&appliance->mutex);

	uint64_t ticket = appliance->tickets++;

	while (appliance->turn != ticket)
		pthread_cond_wait(&appliance->turn_ended, &appliance->mutex);
	pthread_mutex_unlock(&appliance->mutex);
}

void appliance_unlock(struct appliance *appliance)
{
	pthread_mutex_lock(&appliance->mutex);
	appliance->turn++;
	pthread_cond_broadcast(&appliance->turn_ended);
	pthread_mutex_unlock(&appliance->mutex);
}

/* Call it in place of appliance_unlock() to sleep until another thread has had the lock. */
static void unlock_until_used(struct appliance *appliance)
{
	pthread_mutex_lock(&appliance->mutex);

	uint64_t next = ++appliance->turn;

	pthread_cond_broadcast(&appliance->turn_ended);
	while (appliance->turn == next)
		pthread_cond_wait(&appliance->turn_ended, &appliance->mutex);
	pthread_mutex_unlock(&appliance->mutex);
}

/* Clients cannot be relied on to show why a run failed: the extension's own sample crashes. */
static void log_new_errors(struct loaded *loaded)
{
	const GPtrArray *errors = session_errors(loaded->session);

	while (loaded->errors_logged < errors->len)
		log_note("%s", (const char *)errors->pdata[loaded->errors_logged++]);
}

static void *poll_session(void *argument)
{
	struct appliance *appliance = argument;

	for (appliance_lock(appliance); !appliance->closing; appliance_lock(appliance)) {
		struct loaded *loaded = appliance->loaded;

		if (!loaded->session) {
			unlock_until_used(appliance);
			continue;
		}
		session_poll_until(loaded->session, rates_due(loaded->rates, loaded->session));
		rates_tick(loaded->rates, loaded->session);
		if (appliance_is_virtual(appliance))
			lag_tick(&loaded->lag, loaded->session);
		log_new_errors(loaded);
		appliance_unlock(appliance);
	}
	appliance_unlock(appliance);
	return NULL;
}

static void close_session(struct loaded *loaded)
{
	g_clear_pointer(&loaded->rates, rates_free);
	g_clear_pointer(&loaded->session, session_close);
}

static void unload(struct loaded *loaded)
{
	if (!loaded)
		return;
	close_session(loaded);
	name_index_free(loaded->ports);
	name_index_free(loaded->flows);
	plan_free(loaded->plan);
	g_bytes_unref(loaded->config);
	g_free(loaded);
}

static bool open_session(struct appliance *appliance, struct loaded *loaded, GError **error)
{
	struct plan *plan = loaded->plan;
	const struct run_options options = {.seed = appliance->settings.seed,
	                                    .threads = appliance->settings.threads,
	                                    .fast_forward = appliance->settings.fast_forward,
	                                    .keep_transfers = true,
	                                    .is_served = true,
	                                    .real_time = true,
	                                    .monitor = appliance->settings.monitor};

	if (!plan->port_count)
		return true;
	loaded->session = session_open(appliance->engine, plan, &options, error);
	if (!loaded->session)
		return false;
	loaded->errors_logged = loaded->errors_returned = 0;
	loaded->rates = rates_new(loaded->session);
	loaded->capturing = plan_alloc(plan, plan->port_count, sizeof(bool));
	loaded->paused = plan_alloc(plan, plan_flow_count(plan), sizeof(bool));
	return true;
}

/* Devices serve one session at a time, and have the last word on what they can carry. */
static bool open_session_on_devices(struct appliance *appliance, struct loaded *loaded,
                                    GError **error)
{
	struct loaded *previous = appliance->loaded;

	if (!engine_accepts(appliance->engine, loaded->plan, error))
		return false;
	close_session(previous);
	if (open_session(appliance, loaded, error))
		return true;
	if (open_session(appliance, previous, NULL)) {
		g_prefix_error(error, "the previous config is back, with its traffic stopped: ");
	} else {
		g_prefix_error(error, "no config is loaded now: ");
		appliance_clear(appliance);
	}
	return false;
}

static struct loaded *loaded_new(const struct appliance_settings *settings, Otg__Config *config,
                                 GError **error)
{
	g_autoptr(GBytes) given = otg_pack(config);
	struct plan *plan = otg_plan_message(config, settings->testbed, settings->cc, error);

	if (!plan)
		return NULL;

	struct loaded *loaded = g_new(struct loaded, 1);

	*loaded = (struct loaded){
		.config = g_steal_pointer(&given),
		.plan = plan,
		.ports = name_index_of_ports(plan),
		.flows = name_index_of_flows(plan),
		.has_capture = plan_alloc(plan, plan->port_count, sizeof(bool)),
	};
	for (uint32_t i = 0; i < plan->capture_count; i++)
		loaded->has_capture[plan->captures[i].port] = true;
	return loaded;
}

bool appliance_load(struct appliance *appliance, Otg__Config *config, GError **error)
{
	struct loaded *loaded = loaded_new(&appliance->settings, config, error);
	bool devices_in_use = appliance->settings.testbed->devices && appliance->loaded &&
	                      appliance->loaded->session;

	if (!loaded)
		return false;
	if (!(devices_in_use ? open_session_on_devices : open_session)(appliance, loaded, error)) {
		unload(loaded);
		return false;
	}
	unload(appliance->loaded);
	appliance->loaded = loaded;
	/* So that the next config is not refused for memory that nothing uses. */
	malloc_trim(0);
	return true;
}

struct plan *appliance_plan(const struct appliance *appliance, Otg__Config *config, GError **error)
{
	struct plan *plan = otg_plan_message(config, appliance->settings.testbed,
	                                     appliance->settings.cc, error);

	if (plan && !engine_accepts(appliance->engine, plan, error))
		g_clear_pointer(&plan, plan_free);
	return plan;
}

void appliance_clear(struct appliance *appliance)
{
	appliance_load(appliance, &(Otg__Config)OTG__CONFIG__INIT, NULL);
}

struct loaded *appliance_loaded(struct appliance *appliance)
{
	return appliance->loaded;
}

bool appliance_is_virtual(const struct appliance *appliance)
{
	return !appliance->testbed.devices;
}

struct fabric_settings *appliance_switch_settings(struct appliance *appliance, GError **error)
{
	if (appliance_is_virtual(appliance) && appliance->fabric.topology.kind != TOPOLOGY_CABLE)
		return &appliance->fabric;
	input_error(error, "this call needs the built-in switch, but the testbed's %s",
	            appliance_is_virtual(appliance) ? "topology is \"cable\""
	                                            : "ports are devices");
	return NULL;
}

char *appliance_lag_warning(struct appliance *appliance)
{
	struct loaded *loaded = appliance->loaded;

	return loaded->session && appliance_is_virtual(appliance)
	               ? lag_take_warning(&loaded->lag, loaded->session)
	               : NULL;
}

static void appliance_free(struct appliance *appliance)
{
	unload(appliance->loaded);
	g_clear_pointer(&appliance->engine, engine_close);
	g_free(appliance);
}

struct appliance *appliance_open(const struct appliance_settings *settings, GError **error)
{
	struct appliance *appliance = g_new(struct appliance, 1);
	Otg__Config empty = OTG__CONFIG__INIT;

	*appliance = (struct appliance){.settings = *settings,
	                                .testbed = *settings->testbed,
	                                .mutex = PTHREAD_MUTEX_INITIALIZER,
	                                .turn_ended = PTHREAD_COND_INITIALIZER};
	if (settings->testbed->fabric) {
		appliance->fabric = *settings->testbed->fabric;
		appliance->testbed.fabric = &appliance->fabric;
	}
	appliance->settings.testbed = &appliance->testbed;
	appliance->engine = engine_open(&appliance->testbed, error);
	if (!appliance->engine || !appliance_load(appliance, &empty, error)) {
		appliance_free(appliance);
		return NULL;
	}
	pthread_create(&appliance->poller, NULL, poll_session, appliance);
	return appliance;
}

void appliance_close(struct appliance *appliance)
{
	if (!appliance)
		return;
	appliance_lock(appliance);
	appliance->closing = true;
	appliance_unlock(appliance);
	pthread_join(appliance->poller, NULL);
	appliance_free(appliance);
}
