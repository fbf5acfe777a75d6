/* SPDX-License-Identifier: BSD-3-Clause */
#include "session/memory.h"

#include "base/memory.h"
#include "base/pages.h"
#include "coll/member.h"
#include "nic/qp.h"
#include "nic/qp_table.h"
#include "roce/mrc/scoreboard.h"
#include "roce/mrc/settings.h"
#include "roce/transports.h"
#include "shard/snapshot.h"

/* What is spread over many small tables is measured. test_memory.py compares the sum with a run. */
#define QP_INDEX_BYTES 96   /* a QP's entries in hash tables, heaps and lists */
#define NEIGHBOUR_BYTES 320 /* mostly the frames that resolve it */
#define PORT_BYTES 12288    /* with its shard, and its first frames */
#define FLOW_BYTES 1024
#define LISTED_FLOW_BYTES 80 /* its times, its QPs' places, and its rank among the slowdowns */
#define RUN_BYTES (8 << 20)  /* the results file's cache, and buffers */
#define MRC_REPLY_BYTES 160  /* the queue of a responder's SACKs and NACKs */
#define MRC_PSNS_PER_BYTE 2  /* of its bitmaps */
#define LARGE_RUN_BYTES (64 << 20)
#define CONFIG_COPIES 4 /* that SQLite makes of the text as it stores it */

/* A port's slots are one block. A large one begins at a huge page, which wastes addresses. */
static uint64_t bytes_of_slots(const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	g_autofree uint64_t *counts = g_new0(uint64_t, plan->port_count);
	uint64_t bytes = 0;

	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		counts[plan->nics[nic].port] += bucket_size(&qp_map->qps_of_nic, nic);
	for (uint32_t port = 0; port < plan->port_count; port++) {
		const struct cc_choice *cc = &plan->ports[port].settings.roce.cc;

		if (!counts[port])
			continue;

		const struct transport_ops *transport =
			transport_for_cc(plan->nics[0].settings.transport, cc);
		uint64_t block =
			counts[port] * (qp_table_cc_offset(transport) + pacer_control_bytes(cc));

		bytes += block + (block >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0);
	}
	return bytes;
}

static uint64_t bytes_of_member(const struct channel_map *map, const struct membership *membership)
{
	const struct credits *credits =
		&map->workload->communicators[membership->communicator].credits;
	uint64_t bytes = sizeof(struct member);

	for (uint32_t i = 0; i < membership->connection_count; i++)
		bytes += sizeof(struct connection_state) +
		         connection_extra_bytes(&map->connections[membership->first_connection + i],
		                                credits);
	return bytes;
}

/* A scoreboard has a power of two of entries, for the frames posted, up to the PSN range. */
static uint64_t bytes_of_scoreboard(const struct mrc_settings *mrc, uint64_t frames)
{
	return sizeof(struct sent_frame) << g_bit_storage(CLAMP(frames, 1, mrc->psn_range) - 1);
}

/* As if the largest size were shared evenly among the channels of one member. */
static uint64_t frames_posted(const struct qp_map *qp_map, const struct membership *membership)
{
	const struct channel_map *map = &qp_map->channel_map;
	const uint32_t *operations = bucket_items(&map->operations, membership->communicator);
	uint32_t nic = map->workload->ranks[membership->rank].nics[0];
	uint64_t largest = 0, channels = 0;

	if (map->workload->job)
		return UINT64_MAX;
	for (uint32_t i = 0; i < bucket_size(&map->operations, membership->communicator); i++) {
		const struct operation *operation = &map->workload->operations[operations[i]];

		for (uint32_t size = 0; size < operation->size_count; size++)
			largest = MAX(largest, operation->sizes[size]);
	}
	for (uint32_t i = 0; i < membership->connection_count; i++)
		channels += map->connections[membership->first_connection + i].channel_count;

	uint64_t message_bytes =
		map->workload->communicators[membership->communicator].transport.message_bytes;

	return largest / MAX(channels, 1) / MIN(qp_map->plan->nics[nic].ib_mtu, message_bytes);
}

/* What MRC's QPs allocate as they work. Those of a flow list come and go. */
static uint64_t bytes_of_mrc(const struct qp_map *qp_map)
{
	const struct mrc_settings *mrc = qp_map->plan->ports[0].settings.roce.mrc;
	const struct channel_map *map = &qp_map->channel_map;
	uint64_t responder = MRC_REPLY_BYTES + mrc->psn_range / MRC_PSNS_PER_BYTE;
	uint64_t bytes =
		qp_map->plan->qp_count * (bytes_of_scoreboard(mrc, UINT64_MAX) + responder);

	for (uint32_t i = 0; i < map->membership_count; i++) {
		const struct membership *membership = &map->memberships[i];
		uint64_t requester = bytes_of_scoreboard(mrc, frames_posted(qp_map, membership));

		for (uint32_t k = 0; k < membership->connection_count; k++) {
			const struct connection *connection =
				&map->connections[membership->first_connection + k];

			bytes += connection->channel_count *
			         (connection->sends * requester + connection->receives * responder);
		}
	}
	return bytes;
}

static uint64_t bytes_of_shards(const struct qp_map *qp_map, bool counts_paths)
{
	const struct plan *plan = qp_map->plan;
	const struct channel_map *map = &qp_map->channel_map;
	uint64_t neighbours = MIN((uint64_t)map->connection_count + plan->qp_count +
	                                  2ULL * qp_map->flow_pair_count,
	                          (uint64_t)plan->nic_count * plan->nic_count);
	uint64_t bytes =
		RUN_BYTES + CONFIG_COPIES * strlen(plan->config ?: "") + bytes_of_slots(qp_map) +
		qp_map->qp_count *
			(sizeof(struct qp_state) + sizeof(struct qp_handle) + QP_INDEX_BYTES) +
		neighbours * NEIGHBOUR_BYTES + (uint64_t)plan->port_count * PORT_BYTES +
		(uint64_t)plan_flow_count(plan) * FLOW_BYTES;

	if (plan->flow_list)
		bytes += (uint64_t)plan->flow_list->flow_count * LISTED_FLOW_BYTES;
	for (uint32_t i = 0; i < map->membership_count; i++)
		bytes += bytes_of_member(map, &map->memberships[i]);
	if (plan_uses_mrc(plan))
		bytes += bytes_of_mrc(qp_map);
	/* On devices, the shards and the snapshot each have a copy. */
	if (counts_paths)
		bytes += 2 * path_counts_bytes(qp_map);
	return bytes;
}

/* What QPs make once they meet loss or a CNP. It is too late then to refuse the run. */
static uint64_t bytes_made_on_demand(const struct qp_map *qp_map)
{
	const struct cc_choice *cc = &qp_map->plan->ports[0].settings.roce.cc;
	uint64_t control = sizeof(struct rate_control) + cc->qp_bytes - pacer_control_bytes(cc);

	return qp_map->qp_count * (sizeof(struct qp_counters) + control);
}

bool shards_fit_memory(const struct qp_map *qp_map, bool counts_paths, GError **error)
{
	const struct plan *plan = qp_map->plan;
	g_autofree char *subject =
		plan->flow_list ? g_strdup_printf("a run of %u flows", plan->flow_list->flow_count)
				: g_strdup_printf("the config, with %u ports and %u QPs,",
	                                          plan->port_count, qp_map->qp_count);

	return memory_check(subject,
	                    bytes_of_shards(qp_map, counts_paths) +
	                            (qp_map->qp_count ? bytes_made_on_demand(qp_map) : 0),
	                    error);
}

/* The addresses count against a resource limit, so they must leave room for all other mappings. */
void shards_prepare_memory(const struct qp_map *qp_map, bool counts_paths)
{
	uint64_t bytes = bytes_of_shards(qp_map, counts_paths);

	if (bytes >= LARGE_RUN_BYTES && 3 * bytes < memory_room().bytes)
		pages_prepare_heap(bytes);
}
