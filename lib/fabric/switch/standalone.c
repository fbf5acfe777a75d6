/* SPDX-License-Identifier: BSD-3-Clause */
/* A switch that is no part of a fabric: its caller moves the frames. */

#include "fabric/switch/state.h"

static const char *needs_fabric(const struct switch_common *common)
{
	if (topology_switch_count(common->topology) != 1)
		return "topology";
	if (common->settings->balance != BALANCE_ECMP)
		return "balance";
	if (common->settings->fast_forward)
		return "fast_forward";
	return common->settings->faults->len ? "faults" : NULL;
}

struct fabric_switch *switch_new(const struct fabric_settings *settings,
                                 const struct fabric_host_port *ports, uint32_t port_count,
                                 uint32_t max_frame_bytes, const struct frame_hooks *hooks,
                                 uint64_t seed, GError **error)
{
	g_autofree struct switch_common *common = g_new(struct switch_common, 1);

	if (!switch_common_init(common, settings, ports, port_count, max_frame_bytes, seed, error))
		return NULL;
	if (needs_fabric(common)) {
		input_error(error,
		            "fabric.%s: applies only in virtual time, not to `rocemu switch`, "
		            "which is one switch on real ports",
		            needs_fabric(common));
		switch_common_clear(common);
		return NULL;
	}
	switch_common_set_addresses(common, address_table_new(true));

	struct queue_store *store = g_new(struct queue_store, 1);

	queue_store_init(store, false);

	struct fabric_switch *sw = switch_new_at(common, port_count, hooks, store);

	sw->own_common = g_steal_pointer(&common);
	return sw;
}

void switch_receive(struct fabric_switch *sw, uint32_t port, const struct frame *frames,
                    unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct frame *frame = frame_queue_push(&sw->ports[port].in, sw->store);

		*frame = frames[i];
		frame->time = time_max(frame->time, sw->now);
		index_set_add(&sw->arriving, port);
	}
}

unsigned switch_output(struct fabric_switch *sw, uint32_t port, const struct frame **frames)
{
	*frames = sw->ports[port].out->head;
	return (unsigned)frame_queue_length(sw->ports[port].out);
}

void switch_sent(struct fabric_switch *sw, uint32_t port, unsigned count)
{
	if (count)
		frame_queue_pop(sw->ports[port].out, count);
}
