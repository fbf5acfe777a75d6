/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which test port has each MAC and IP address. It is read for every frame. */

#include "base/index.h"
#include "wire/packet.h"

#define ADDRESS_GATEWAY (NO_INDEX - 1)

struct address_key {
	uint64_t high, low;
};

struct address_entry {
	struct address_key key;
	uint32_t host; /* ADDRESS_GATEWAY: the fabric's own; NO_INDEX: the slot is free */
	struct mac_addr mac;
	struct vlan_tag vlan;
};

struct address_table {
	struct address_entry *entries;
	uint32_t mask, shift, count;
	bool learns;
};

/* One that learns from frames stops at 65,535 addresses. */
struct address_table *address_table_new(bool learns);
void address_table_free(struct address_table *table);

void address_table_add_mac(struct address_table *table, const struct mac_addr *mac, uint32_t host);
void address_table_add_ip(struct address_table *table, const struct ip_addr *ip,
                          const struct mac_addr *mac, struct vlan_tag vlan, uint32_t host);

/* Does nothing if a test port has the address. */
void address_table_add_gateway(struct address_table *table, const struct ip_addr *ip);

/* The source of the fabric's own frames, and the address of all its gateways. */
extern const struct mac_addr fabric_mac;

static inline struct address_key address_ip_key(const struct ip_addr *ip)
{
	return (struct address_key){load_be64(ip->bytes), load_be64(ip->bytes + 8)};
}

/* No interface has an IP address that starts with all ones. */
static inline struct address_key address_mac_key(const void *mac)
{
	const uint8_t *bytes = mac;

	return (struct address_key){UINT64_MAX,
	                            (uint64_t)load_be16(bytes) << 32 | load_be32(bytes + 2)};
}

static inline uint64_t address_table_first_slot(const struct address_table *table,
                                                struct address_key key)
{
	return (key.high * UINT64_C(0xbf58476d1ce4e5b9) + key.low) * UINT64_C(0x9e3779b97f4a7c15) >>
	       table->shift;
}

/* The key's entry, or the free slot where it would go. */
static inline struct address_entry *address_table_find(const struct address_table *table,
                                                       struct address_key key)
{
	for (uint64_t slot = address_table_first_slot(table, key);; slot++) {
		struct address_entry *entry = &table->entries[slot & table->mask];

		if ((entry->key.low == key.low && entry->key.high == key.high) ||
		    entry->host == NO_INDEX)
			return entry;
	}
}
