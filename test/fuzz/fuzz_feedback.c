/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes after a RoCEv2 packet, whole or folded, as a switch and then a NIC treat them. */

#include <glib.h>

#include "wire/feedback.h"

#define HEADER_BYTES (ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES + 12)
#define ICRC_BYTES 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_and_stamp(struct frame *frame, unsigned offset, uint64_t queue_bytes)
{
	uint8_t *trailer = frame->data + offset;

	if (feedback_room(trailer))
		feedback_add_hop(trailer, &(struct feedback_hop){.queue_bytes = queue_bytes}, 1);
	g_assert(feedback_is_sound(frame, offset));
	for (unsigned i = 0; i < feedback_hop_count(trailer); i++)
		g_assert(feedback_hop_at(trailer, i).speed_bps > 0);
}

/* The first byte is the payload's length. Each buffer is just long enough, so ASan sees overruns.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 || size > UINT8_MAX)
		return 0;

	unsigned end = HEADER_BYTES + data[0] + ICRC_BYTES, bytes = (unsigned)size - 1;
	uint8_t built[HEADER_BYTES + ICRC_BYTES + 2 * UINT8_MAX] = {0};
	struct frame frame = {.data = built, .length = (uint16_t)end, .stored = HEADER_BYTES};
	struct ip_addr address = ip_from_v4((uint8_t[]){192, 0, 2, 1});
	struct ip_header ip = {address, address, PROTOCOL_UDP,
	                       0,       1,       (uint16_t)(end - ETHERNET_BYTES - IPV4_BYTES)};
	struct frame_tail tail;
	struct packet packet;

	store_be16(built + ip_packet_write(built, &(struct link_header){0}, &ip) + 2,
	           ROCE_UDP_PORT);
	memcpy(feedback_append(&frame, end, bytes, NULL), data + 1, bytes);

	g_autofree uint8_t *exact = frame.data = g_memdup2(built, frame.stored);
	unsigned offset = packet_parse(&frame, &packet) ? feedback_offset(&frame, &packet) : 0;

	g_assert(!offset || memcmp(exact + offset, data + 1, bytes) == 0);
	if (offset && feedback_is_sound(&frame, offset))
		read_and_stamp(&frame, offset, (uint64_t)data[size - 1] << size % 64);
	if (feedback_unfold(&frame, &tail))
		g_assert(frame.stored == HEADER_BYTES && tail.length == ICRC_BYTES + bytes);
	return 0;
}
