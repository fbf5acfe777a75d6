/* SPDX-License-Identifier: BSD-3-Clause */
/* Each pass over the ports asks for what the next will read. */

#include "fabric/switch/prefetch.h"

#define MOST_ARRIVALS 64 /* that are prefetched, for each port */
#define MOST_DEPARTURES 14

static inline void prefetch_frames(const struct frame_queue *queue, size_t most)
{
	prefetch_bytes(queue->head, MIN(frame_queue_length(queue), most) * sizeof(struct frame));
}

static inline void prefetch_egress(const struct switch_port *port)
{
	prefetch(&port->out);
	prefetch(&port->backlog);
}

static void prefetch_ports(const struct fabric_switch *sw)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving) {
		prefetch(&sw->ports[index].in);
		prefetch(sw->ports[index].shared_used);
		prefetch_egress(&sw->ports[index]); /* a port that receives usually sends too */
	}
	FOR_EACH_INDEX (index, &sw->active)
		prefetch_egress(&sw->ports[index]);
}

static void prefetch_queues(const struct fabric_switch *sw)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving)
		prefetch_frames(&sw->ports[index].in, MOST_ARRIVALS);
	prefetch(&sw->common->routes->switches[sw->index]);
	FOR_EACH_INDEX (index, &sw->active) {
		const struct switch_port *port = &sw->ports[index];

		prefetch(port->out);
		FOR_EACH_PRIORITY (priority, port->backlog)
			prefetch(&port->queues[priority]);
	}
}

static void prefetch_contents(const struct fabric_switch *sw)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving) {
		const struct switch_port *port = &sw->ports[index];

		if (port->faces_host)
			for (const struct frame *frame = port->in.head; frame < port->in.tail;
			     frame++)
				prefetch(frame->data);
	}
	FOR_EACH_INDEX (index, &sw->active) {
		const struct switch_port *port = &sw->ports[index];

		FOR_EACH_PRIORITY (priority, port->backlog) {
			prefetch_frames(&port->queues[priority].frames, MOST_DEPARTURES);
			prefetch(port->queues[priority].frames.tail);
		}
	}
}

static inline void prefetch_address(const struct fabric_switch *sw, const struct frame *frame)
{
	const struct address_table *table = sw->common->addresses;

	prefetch(&table->entries[address_table_first_slot(table, address_mac_key(frame->data))]);
}

static inline void prefetch_route(const struct fabric_switch *sw, const struct frame *frame)
{
	const struct routes *routes = sw->common->routes;

	prefetch(&routes->switches[sw->index].to_edge[routes->hosts[frame->hash >> 16].edge]);
}

/* The ends of a window's frames usually show all its destinations. */
static void prefetch_destinations(const struct fabric_switch *sw)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving) {
		const struct frame_queue *in = &sw->ports[index].in;

		if (frame_queue_is_empty(in))
			continue;
		if (sw->ports[index].faces_host) {
			prefetch_address(sw, in->head);
			prefetch_address(sw, in->tail - 1);
		} else {
			prefetch_route(sw, in->head);
			prefetch_route(sw, in->tail - 1);
		}
	}
}

void switch_prefetch(const struct fabric_switch *sw)
{
	prefetch_ports(sw);
	prefetch_queues(sw);
	prefetch_contents(sw);
	prefetch_destinations(sw);
}

void switch_prefetch_links(const struct fabric_switch *sw)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->active)
		prefetch(sw->ports[index].out);
	FOR_EACH_INDEX (index, &sw->active)
		prefetch(sw->ports[index].out->head);
}
