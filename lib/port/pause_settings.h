/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which pauses a NIC obeys by itself: setting that, reading it back, and putting it back. */

#include <rte_ethdev.h>

enum pause_mode {
	PAUSES_AS_FOUND,
	PAUSES_IGNORED,
	PAUSES_PASSED_ON, /* to software */
	PAUSES_PFC,
	PAUSES_GLOBAL, /* 802.3x */
};

/* What a NIC says is in force. */
struct pause_state {
	bool knows_pfc, knows_global;
	uint8_t priorities; /* a bit for each that has PFC */
	bool global, passes_frames_on;
	const char *trust; /* "dscp", "pcp", or NULL if that cannot be read */
};

struct pause_settings {
	uint16_t port_id;
	const char *interface; /* the kernel's for the same port, or NULL */
	enum pause_mode mode;
	struct pause_state state; /* when it was last read */
	bool pfc_by_dpdk;         /* which cannot be read back */

	/* What has been changed, and how it was found. */
	bool global_changed;
	struct rte_eth_fc_conf global_found;
	uint8_t priorities_found; /* 0 unless they have been turned off */
};

/* Ask for a mode. Returns whether the NIC was changed, for which it may retrain its link. */
bool pause_settings_apply(struct pause_settings *settings, enum pause_mode mode);
const struct pause_state *pause_settings_read(struct pause_settings *settings);
void pause_settings_restore(struct pause_settings *settings);
