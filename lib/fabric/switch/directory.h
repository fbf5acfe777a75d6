/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which test port has each MAC and IP address. It is read for every frame. */

#include "base/index.h"
#include "wire/packet.h"

#define DIRECTORY_GATEWAY (NO_INDEX - 1)

struct directory_key {
	uint64_t high, low;
};

struct directory_entry {
	struct directory_key key;
	uint32_t host; /* DIRECTORY_GATEWAY: the fabric's own; NO_INDEX: the slot is free */
	struct mac_addr mac;
	struct vlan_tag vlan;
};

struct directory {
	struct directory_entry *entries;
	uint32_t mask, shift, count;
	bool learns;
};

/* One that learns from frames stops at 65,535 addresses. */
struct directory *directory_new(bool learns);
void directory_free(struct directory *directory);

void directory_add_mac(struct directory *directory, const struct mac_addr *mac, uint32_t host);
void directory_add_ip(struct directory *directory, const struct ip_addr *ip,
                      const struct mac_addr *mac, struct vlan_tag vlan, uint32_t host);

/* Does nothing if a test port has the address. */
void directory_add_gateway(struct directory *directory, const struct ip_addr *ip);

/* The source of the fabric's own frames, and the address of all its gateways. */
extern const struct mac_addr fabric_mac;

static inline struct directory_key directory_ip_key(const struct ip_addr *ip)
{
	return (struct directory_key){load_be64(ip->bytes), load_be64(ip->bytes + 8)};
}

/* No interface has an IP address that starts with all ones. */
static inline struct directory_key directory_mac_key(const void *mac)
{
	const uint8_t *bytes = mac;

	return (struct directory_key){UINT64_MAX,
	                              (uint64_t)load_be16(bytes) << 32 | load_be32(bytes + 2)};
}

static inline uint64_t directory_first_slot(const struct directory *directory,
                                            struct directory_key key)
{
	return (key.high * UINT64_C(0xbf58476d1ce4e5b9) + key.low) * UINT64_C(0x9e3779b97f4a7c15) >>
	       directory->shift;
}

/* The key's entry, or the free slot where it would go. */
static inline struct directory_entry *directory_find(const struct directory *directory,
                                                     struct directory_key key)
{
	for (uint64_t slot = directory_first_slot(directory, key);; slot++) {
		struct directory_entry *entry = &directory->entries[slot & directory->mask];

		if ((entry->key.low == key.low && entry->key.high == key.high) ||
		    entry->host == NO_INDEX)
			return entry;
	}
}
