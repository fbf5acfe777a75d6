/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/session_state.h"
#include "roce/icrc.h"

struct engine *engine_open(const struct testbed *testbed, GError **error)
{
	struct engine engine = {.testbed = testbed};

	if (testbed->devices && !(engine.host = wall_host_open(testbed, error)))
		return NULL;
	return g_memdup2(&engine, sizeof(engine));
}

void engine_close(struct engine *engine)
{
	if (engine && engine->host)
		wall_host_close(engine->host);
	g_free(engine);
}

uint32_t engine_max_frame(const struct engine *engine)
{
	return engine->host ? wall_host_max_frame(engine->host) : ICRC_MAX_PACKET_BYTES;
}

struct clock *engine_new_clock(struct engine *engine, const struct clock_request *request,
                               GError **error)
{
	if (engine->host && request->threads > 1) {
		input_error(error, "--threads is for the built-in fabric; the testbed's `cores` "
		                   "lists the cores that poll devices");
		return NULL;
	}
	if (!engine->host && request->unshaped) {
		input_error(error, "--unshaped needs a testbed with `ports`: virtual time has no "
		                   "limit but the line rate");
		return NULL;
	}
	return engine->host ? wall_clock_new(engine->host, request, error)
	                    : virtual_clock_new(engine->testbed, request, error);
}

bool engine_accepts(const struct engine *engine, const struct plan *plan, GError **error)
{
	struct layout layout;

	if (!layout_build(plan, 0, &layout, error))
		return false;

	bool ok = !engine->host || wall_host_accepts(engine->host, &layout, error);

	layout_clear(&layout);
	return ok;
}

bool engine_check(struct engine *engine, const struct plan *plan, GError **error)
{
	struct layout layout;

	if (!layout_build(plan, 0, &layout, error))
		return false;

	struct clock_request request = {.layout = &layout};
	struct clock *clock = engine_new_clock(engine, &request, error);
	bool ok = clock;

	if (clock)
		clock->ops->free(clock);
	layout_clear(&layout);
	return ok;
}
