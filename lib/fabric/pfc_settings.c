/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/pfc_settings.h"

#include "fabric/setting_limits.h"
#include "wire/frame.h"

struct watchdog_object {
	double detect_ns, restore_ns;
};

#define WATCHDOG(member) .offset = offsetof(struct watchdog_object, member)

static const struct json_field watchdog_keys[] = {
	{"detect_ns", FIELD_REAL, WATCHDOG(detect_ns), 1, FABRIC_MAX_TIME_NS,
         .initial = G_STRINGIFY(DEFAULT_WATCHDOG_NS),
         .help = "The watchdog fires when a queue has been paused for this long without a break."},
	{"restore_ns", FIELD_REAL, WATCHDOG(restore_ns), 1, FABRIC_MAX_TIME_NS,
         .initial = G_STRINGIFY(DEFAULT_WATCHDOG_NS),
         .help = "The watchdog discards the queue's frames until no pause has arrived for this "
                 "long."},
	{0},
};

static bool read_watchdog(json_t *value, struct pfc_settings *pfc, GError **error)
{
	struct watchdog_object object = {0};

	if (!value || json_is_false(value))
		return true;
	if (!json_read_feature(value, "fabric.pfc.watchdog", watchdog_keys, &object, error))
		return false;
	pfc->watchdog_detect = time_from_ns(object.detect_ns);
	pfc->watchdog_restore = time_from_ns(object.restore_ns);
	return true;
}

struct pfc_object {
	struct pfc_settings pfc;
	uint64_t priorities;
	json_t *watchdog;
};

#define PFC(member) .offset = offsetof(struct pfc_object, member)

const struct json_field pfc_keys[] = {
	{"priorities", FIELD_SET, PFC(priorities), 0, PRIORITIES - 1,
         .takes = "a list of priorities from 0 to 7", .initial = "[3]",
         .help = "These priorities are lossless."},
	{"alpha", FIELD_REAL, PFC(pfc.alpha), FABRIC_MIN_ALPHA, FABRIC_MAX_ALPHA,
         .initial = "0.125",
         .help = "The switch pauses a sender when the frames of one ingress port and priority "
                 "would exceed this multiple of the unused buffer."},
	{"headroom_bytes", FIELD_U64, PFC(pfc.headroom_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "a round trip of the link plus four of the longest frames, or in `rocemu "
                      "switch` four receive rings of the longest frame",
         .help = "Each port has this much room, for each lossless priority, for frames that arrive "
                 "after it has sent a pause."},
	{"xon_offset_bytes", FIELD_U64, PFC(pfc.xon_offset_bytes), 0, FABRIC_MAX_BYTES,
         .automatic = "two of the longest frames",
         .help = "A port resumes its sender when it holds this much less than the pause "
                 "threshold."},
	{"global_pause", FIELD_BOOL, PFC(pfc.global_pause), .initial = "true",
         .help = "If this is true, the switch obeys 802.3x pause frames as well as PFC frames."},
	{"watchdog", FIELD_JSON, PFC(watchdog), .members = watchdog_keys, .takes = FEATURE_VALUES,
         .automatic = "`false`",
         .help = "The PFC watchdog discards the frames of a queue that stays paused for too long."},
	{0},
};

bool pfc_settings_read(json_t *value, struct pfc_settings *pfc, GError **error)
{
	struct pfc_object object = {
		.pfc = {.headroom_bytes = BYTES_BY_SPEED, .xon_offset_bytes = BYTES_BY_SPEED},
	};
	bool on = !json_is_false(value);

	if (!json_read_feature(value, "fabric.pfc", pfc_keys, &object, error))
		return false;
	*pfc = object.pfc;
	pfc->priorities = on ? (uint8_t)object.priorities : 0;
	pfc->global_pause &= on;
	return read_watchdog(object.watchdog, pfc, error);
}
