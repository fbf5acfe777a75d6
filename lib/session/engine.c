/* SPDX-License-Identifier: BSD-3-Clause */
#include "session/engine.h"

#include "backend/devices.h"
#include "backend/virtual/backend.h"
#include "roce/icrc.h"
#include "session/memory.h"
#include "session/options.h"
#include "session/paths.h"

struct engine *engine_open(const struct testbed *testbed, GError **error)
{
	struct engine engine = {.testbed = testbed};

	if (testbed->devices && !(engine.host = devices_open(testbed, error)))
		return NULL;
	return g_memdup2(&engine, sizeof(engine));
}

void engine_close(struct engine *engine)
{
	if (engine && engine->host)
		devices_close(engine->host);
	g_free(engine);
}

uint32_t engine_max_frame(const struct engine *engine)
{
	return engine && engine->host ? devices_max_frame(engine->host) : ICRC_MAX_PACKET_BYTES;
}

struct backend *engine_new_backend(struct engine *engine, const struct backend_request *request,
                                   GError **error)
{
	if (engine->host && request->threads > 1) {
		input_error(error, "--threads is for the built-in fabric; the testbed's `cores` "
		                   "lists the cores that poll devices");
		return NULL;
	}
	if (engine->host && request->fast_forward) {
		input_error(error, FAST_FORWARD_ON_DEVICES);
		return NULL;
	}
	if (!engine->host && request->unshaped) {
		input_error(error, "--unshaped needs a testbed with `ports`: virtual time has no "
		                   "limit but the line rate");
		return NULL;
	}
	if (engine->host)
		return devices_backend_new(engine->host, request, error);

	struct backend *backend = virtual_backend_new(engine->testbed, request, error);

	if (!backend || paths_check(backend, request->qp_map, error))
		return backend;
	backend->ops->free(backend);
	return NULL;
}

bool engine_accepts(const struct engine *engine, const struct plan *plan, GError **error)
{
	struct qp_map qp_map;

	if (!qp_map_build(plan, 0, &qp_map, error))
		return false;

	bool ok = !engine->host || devices_accept(engine->host, &qp_map, error);

	qp_map_clear(&qp_map);
	return ok;
}

bool engine_check(struct engine *engine, const struct plan *plan, GPtrArray *warnings,
                  GError **error)
{
	struct qp_map qp_map;

	if (!qp_map_build(plan, 0, &qp_map, error))
		return false;

	struct backend_request request = {.qp_map = &qp_map};
	struct backend *backend = engine_new_backend(engine, &request, error);
	bool ok = backend && shards_fit_memory(&qp_map, false, error);

	if (backend && backend->ops->add_warnings)
		backend->ops->add_warnings(backend, warnings);
	if (backend)
		backend->ops->free(backend);
	qp_map_clear(&qp_map);
	return ok;
}
