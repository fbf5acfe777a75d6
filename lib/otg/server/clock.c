/* SPDX-License-Identifier: BSD-3-Clause */
/* /rocemu/clock: reading the testbed's clock, and running virtual time ahead of the wall clock. */

#include "otg/codec/message.h"
#include "otg/proto/testbed.pb-c.h"
#include "otg/server/handlers.h"

#define MAX_ADVANCE_S 3600

void *answer_get_clock(struct appliance *appliance, void *request G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
	const struct session *session = appliance_loaded(appliance)->session;
	Rocemu__Clock *clock = otg_new(&rocemu__clock__descriptor);
	uint64_t skipped;

	OTG_SET(clock, is_virtual, appliance_is_virtual(appliance));
	OTG_SET(clock, advancing, session && session_is_advancing(session));
	if (session)
		OTG_SET(clock, time_ns, session_now(session) / PS_PER_NS);
	if (session && session_frames_skipped(session, &skipped))
		OTG_SET(clock, frames_skipped, skipped);
	return clock;
}

static bool check_advance(struct appliance *appliance, const Rocemu__ClockAdvance *advance,
                          GError **error)
{
	if (!appliance_is_virtual(appliance))
		return input_error(error, "only virtual time can be advanced, and this testbed's "
		                          "ports run on the wall clock");
	if (!advance->has_duration_ns)
		return input_error(error, "duration_ns: is required");
	if (advance->duration_ns > MAX_ADVANCE_S * (PS_PER_S / PS_PER_NS))
		return input_error(error, "duration_ns: must be at most %d seconds", MAX_ADVANCE_S);
	return appliance_loaded(appliance)->session ||
	       input_error(error, "there is no clock until a config with ports is loaded");
}

void *answer_advance_clock(struct appliance *appliance, void *request, GError **error)
{
	const Rocemu__ClockAdvance *advance = request;

	if (!check_advance(appliance, advance, error))
		return NULL;
	session_advance(appliance_loaded(appliance)->session, advance->duration_ns * PS_PER_NS);
	return answer_get_clock(appliance, NULL, error);
}
