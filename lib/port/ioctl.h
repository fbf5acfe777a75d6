/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <net/if.h>
#include <stdbool.h>

/* One ioctl on an interface, whose name it fills in. False, with errno, if it fails. */
bool interface_ioctl(const char *name, unsigned long command, struct ifreq *request);
