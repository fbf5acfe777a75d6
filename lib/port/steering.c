/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/steering.h"

#include <glib.h>

#include "wire/neighbour.h"

struct slot {
	struct ip_addr ip;
	uint32_t worker;
	bool used;
};

struct steering {
	uint32_t mask, fallback;
	struct slot slots[];
};

struct steering *steering_new(uint32_t address_count, uint32_t fallback)
{
	uint32_t size = 2U << g_bit_storage(address_count);
	struct steering *steering = g_malloc0(sizeof(*steering) + size * sizeof(struct slot));

	steering->mask = size - 1;
	steering->fallback = fallback;
	return steering;
}

void steering_free(struct steering *steering)
{
	g_free(steering);
}

static uint32_t find(const struct steering *steering, const struct ip_addr *ip)
{
	uint32_t index = (uint32_t)ip_hash(ip) & steering->mask;

	while (steering->slots[index].used && !ip_equal(&steering->slots[index].ip, ip))
		index = (index + 1) & steering->mask;
	return index;
}

void steering_add(struct steering *steering, const struct ip_addr *ip, uint32_t worker)
{
	steering->slots[find(steering, ip)] = (struct slot){*ip, worker, true};
}

uint32_t steering_owner(const struct steering *steering, const struct frame *frame)
{
	struct packet packet;
	struct neighbour_message message;
	struct ip_addr ip;

	if (!packet_parse(frame, &packet) && !packet_end_trimmed_roce(frame, &packet))
		return steering->fallback;
	if (packet_is_roce(frame, &packet))
		ip = packet_destination(frame, &packet);
	else if (neighbour_parse(frame, &packet, &message))
		ip = message.target_ip;
	else
		return steering->fallback;

	const struct slot *slot = &steering->slots[find(steering, &ip)];

	return slot->used ? slot->worker : steering->fallback;
}
