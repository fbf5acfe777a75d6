/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/directory.h"

#include <glib.h>

const struct mac_addr fabric_mac = {{0x02, 0x72, 0x6f, 0x63, 0x65, 0x00}};

#define FIRST_BITS 4
#define MOST_LEARNT 65535

static void make_slots(struct directory *directory, uint32_t bits)
{
	directory->entries = g_new(struct directory_entry, 1U << bits);
	directory->mask = (1U << bits) - 1;
	directory->shift = 64 - bits;
	for (uint32_t i = 0; i <= directory->mask; i++)
		directory->entries[i] = (struct directory_entry){.host = NO_INDEX};
}

struct directory *directory_new(bool learns)
{
	struct directory *directory = g_new0(struct directory, 1);

	directory->learns = learns;
	make_slots(directory, FIRST_BITS);
	return directory;
}

void directory_free(struct directory *directory)
{
	if (!directory)
		return;
	g_free(directory->entries);
	g_free(directory);
}

static void grow(struct directory *directory)
{
	g_autofree struct directory_entry *old = directory->entries;
	uint32_t slots = directory->mask + 1;

	make_slots(directory, g_bit_storage(slots));
	for (uint32_t i = 0; i < slots; i++)
		if (old[i].host != NO_INDEX)
			*directory_find(directory, old[i].key) = old[i];
}

static void add(struct directory *directory, const struct directory_entry *entry)
{
	struct directory_entry *slot = directory_find(directory, entry->key);
	bool is_new = slot->host == NO_INDEX;

	if (slot->host == DIRECTORY_GATEWAY ||
	    (is_new && directory->learns && directory->count >= MOST_LEARNT))
		return;
	*slot = *entry;
	directory->count += is_new;
	/* With three slots in four free, most searches end at the first. */
	if (directory->count > directory->mask / 4)
		grow(directory);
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
