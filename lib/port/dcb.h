/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* PFC on a kernel interface, as `dcb` shows it. DPDK cannot reach it on a ConnectX. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/dcbnl.h>
#include <linux/netlink.h>

struct dcb_state {
	struct ieee_pfc pfc;
	bool trusts_dscp; /* else a frame's priority is that of its VLAN tag */
};

/* False if the interface's driver has no PFC. */
bool dcb_read(const char *interface, struct dcb_state *state);

/* Only a later read tells whether the driver took it. */
void dcb_set_pfc(const char *interface, const struct ieee_pfc *pfc);

/* Of the kernel's netlink reply to DCB_CMD_IEEE_GET. */
bool dcb_parse(const struct nlmsghdr *reply, size_t length, struct dcb_state *state);
