/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Pieces of an OTG config, for the code that writes one. Each function returns a new object. */

#include "base/json.h"

struct addressing {
	bool ipv6;
	bool routed; /* a subnet and a gateway for each NIC */
	int vlan;    /* -1: untagged */
	uint32_t ethernet_mtu;
};

/* A device with the interface NAME-eth and the address NAME-ip. `index` is below 32768. */
json_t *build_device(const char *name, const char *port, uint32_t index,
                     const struct addressing *addressing);

json_t *build_ref(const char *host, uint32_t host_index, const char *component, uint32_t index);

/* The list under `key`, which is made if it is absent. Borrowed. */
json_t *list_in(json_t *object, const char *key);
