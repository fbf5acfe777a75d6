/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What would spoil a run on a NIC that DPDK can drive, given the sysfs directory of its PCI
 * function. Each returns NULL if all is well.
 */

#include "port/remedy.h"

/* `card_bps` is the rate of all the card's ports, which share its link. */
struct remedy *nic_pcie_remedy(const char *directory, double card_bps);

struct remedy *nic_roce_engine_remedy(const char *directory);
