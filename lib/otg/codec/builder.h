/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Pieces of an OTG config, for the code that writes one. Each function returns a new message. */

#include "otg/codec/codec.h"
#include "otg/proto/config.pb-c.h"

struct addressing {
	bool ipv6;
	bool routed; /* a subnet and a gateway for each NIC */
	int vlan;    /* -1: untagged */
	uint32_t ethernet_mtu;
};

/* A device with the interface NAME-eth and the address NAME-ip. `index` is below 32768. */
Otg__Device *build_device(const char *name, const char *port, uint32_t index,
                          const struct addressing *addressing);

Otg__InfrastructureRef *build_ref(const char *host, uint32_t host_index, const char *component,
                                  uint32_t index);

/* The list under `key` in a config document, which is made if it is absent. Borrowed. */
json_t *list_in(json_t *object, const char *key);
