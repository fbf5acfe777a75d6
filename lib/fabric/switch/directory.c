/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/directory.h"

#include <glib.h>

const struct mac_addr fabric_mac = {{0x02, 0x72, 0x6f, 0x63, 0x65, 0x00}};

struct directory *directory_new(uint32_t capacity, bool learns)
{
	struct directory *directory = g_new(struct directory, 1);
	uint32_t bits = g_bit_storage(capacity) + 1, slots = UINT32_C(1) << bits;

	*directory = (struct directory){g_new(struct directory_entry, slots), slots - 1, 64 - bits,
	                                capacity, learns};
	for (uint32_t i = 0; i < slots; i++)
		directory->entries[i] = (struct directory_entry){.host = NO_INDEX};
	return directory;
}

void directory_free(struct directory *directory)
{
	if (!directory)
		return;
	g_free(directory->entries);
	g_free(directory);
}

static void add(struct directory *directory, const struct directory_entry *entry)
{
	struct directory_entry *slot = directory_find(directory, entry->key);

	if (slot->host == DIRECTORY_GATEWAY || (slot->host == NO_INDEX && !directory->room))
		return;
	directory->room -= slot->host == NO_INDEX;
	*slot = *entry;
}

void directory_add_mac(struct directory *directory, const struct mac_addr *mac, uint32_t host)
{
	add(directory, &(struct directory_entry){.key = directory_mac_key(mac), .host = host});
}

void directory_add_ip(struct directory *directory, const struct ip_addr *ip,
                      const struct mac_addr *mac, struct vlan_tag vlan, uint32_t host)
{
	add(directory, &(struct directory_entry){directory_ip_key(ip), host, *mac, vlan});
}

void directory_add_gateway(struct directory *directory, const struct ip_addr *ip)
{
	if (directory_find(directory, directory_ip_key(ip))->host == NO_INDEX)
		directory_add_ip(directory, ip, &fabric_mac, (struct vlan_tag){0},
		                 DIRECTORY_GATEWAY);
}
