/* SPDX-License-Identifier: BSD-3-Clause */
/* A device may add or remove VLAN tags, so a tag is looked for at a distance from the last. */

#include "nic/raw/tag.h"

#include <glib.h>

static unsigned network_offset(const struct raw_flow_settings *flow)
{
	return network_header_offset(flow->header, flow->header_bytes);
}

struct raw_tag_places raw_tag_places_of(const struct raw_flow_settings *flows, uint32_t count)
{
	struct raw_tag_places places = {0};
	bool is_used[G_N_ELEMENTS(places.distances)] = {0};

	for (const struct raw_flow_settings *flow = flows; count--; flow++)
		if (!raw_flow_sends_pauses(flow))
			is_used[(raw_tag_offset(flow) - network_offset(flow)) / 2] = true;
	for (size_t i = 0; i < G_N_ELEMENTS(is_used); i++)
		if (is_used[i])
			places.distances[places.count++] = (uint16_t)(2 * i);
	return places;
}

/* The header fields of one flow may by chance look like the tag of a flow with fewer headers. */
static bool could_have_sent(const struct raw_flow_settings *flow, const uint8_t *network,
                            unsigned distance)
{
	int own = (int)network_offset(flow);

	if (own + distance != raw_tag_offset(flow))
		return false;
	for (unsigned i = 0; i < RAW_MAX_TYPES && flow->types[i]; i++)
		if (flow->types[i] >= own - 1 &&
		    flow->header[flow->types[i]] != network[flow->types[i] - own])
			return false;
	return true;
}

unsigned raw_tag_find(const struct raw_tag_places *places, const struct raw_flow_settings *flows,
                      uint32_t flow_count, const struct frame *frame, const struct packet *packet)
{
	unsigned network =
		packet->l4 ? packet->l3 : network_header_offset(frame->data, frame->stored);
	struct raw_tag tag;

	for (uint32_t i = 0; i < places->count; i++) {
		unsigned distance = places->distances[i];

		if (raw_tag_read_at(frame, network + distance, &tag) && tag.flow < flow_count &&
		    (places->count == 1 ||
		     could_have_sent(&flows[tag.flow], frame->data + network, distance)))
			return network + distance;
	}
	return 0;
}
