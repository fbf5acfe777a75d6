/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/address_table.h"

#include <glib.h>

const struct mac_addr fabric_mac = {{0x02, 0x72, 0x6f, 0x63, 0x65, 0x00}};

#define FIRST_BITS 4
#define MOST_LEARNT 65535

static void make_slots(struct address_table *table, uint32_t bits)
{
	table->entries = g_new(struct address_entry, 1U << bits);
	table->mask = (1U << bits) - 1;
	table->shift = 64 - bits;
	for (uint32_t i = 0; i <= table->mask; i++)
		table->entries[i] = (struct address_entry){.host = NO_INDEX};
}

struct address_table *address_table_new(bool learns)
{
	struct address_table *table = g_new0(struct address_table, 1);

	table->learns = learns;
	make_slots(table, FIRST_BITS);
	return table;
}

void address_table_free(struct address_table *table)
{
	if (!table)
		return;
	g_free(table->entries);
	g_free(table);
}

static void grow(struct address_table *table)
{
	g_autofree struct address_entry *old = table->entries;
	uint32_t slots = table->mask + 1;

	make_slots(table, g_bit_storage(slots));
	for (uint32_t i = 0; i < slots; i++)
		if (old[i].host != NO_INDEX)
			*address_table_find(table, old[i].key) = old[i];
}

static void add(struct address_table *table, const struct address_entry *entry)
{
	struct address_entry *slot = address_table_find(table, entry->key);
	bool is_new = slot->host == NO_INDEX;

	if (slot->host == ADDRESS_GATEWAY ||
	    (is_new && table->learns && table->count >= MOST_LEARNT))
		return;
	*slot = *entry;
	table->count += is_new;
	/* With three slots in four free, most searches end at the first. */
	if (table->count > table->mask / 4)
		grow(table);
}

void address_table_add_mac(struct address_table *table, const struct mac_addr *mac, uint32_t host)
{
	add(table, &(struct address_entry){.key = address_mac_key(mac), .host = host});
}

void address_table_add_ip(struct address_table *table, const struct ip_addr *ip,
                          const struct mac_addr *mac, struct vlan_tag vlan, uint32_t host)
{
	add(table, &(struct address_entry){address_ip_key(ip), host, *mac, vlan});
}

void address_table_add_gateway(struct address_table *table, const struct ip_addr *ip)
{
	if (address_table_find(table, address_ip_key(ip))->host == NO_INDEX)
		address_table_add_ip(table, ip, &fabric_mac, (struct vlan_tag){0}, ADDRESS_GATEWAY);
}
