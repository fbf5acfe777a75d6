/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/qp_map.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/sets.h"
#include "roce/opcode.h"

#define FIRST_QP_NUMBER 0x100
#define BUFFER_ADDRESS UINT64_C(0x7f0000000000)
/* At most a connection, in an array that doubles, half a channel and two indexes. */
#define MAP_BYTES_PER_QP \
	(2 * sizeof(struct connection) + sizeof(struct channel) / 2 + 2 * sizeof(uint32_t))

/* Streams of the seed, apart from those that the fabric's nodes use. */
#define STREAM_UDP_PORTS (UINT64_C(1) << 62)
#define STREAM_FIRST_QP (STREAM_UDP_PORTS + 1)

static const struct channel *channel_of(const struct qp_map *qp_map, uint32_t qp)
{
	return qp < qp_map_plan_qp(qp_map, 0) ? &qp_map->channel_map.channels[qp / 2] : NULL;
}

static const struct listed_flow *flow_of(const struct qp_map *qp_map, uint32_t qp)
{
	return qp_map_is_flow_qp(qp_map, qp)
	               ? &qp_map->plan->flow_list->flows[qp_map_flow(qp_map, qp)]
	               : NULL;
}

const struct plan_qp *qp_map_configured_qp(const struct qp_map *qp_map, uint32_t qp)
{
	return channel_of(qp_map, qp) || qp_map_is_flow_qp(qp_map, qp)
	               ? NULL
	               : &qp_map->plan->qps[qp - qp_map_plan_qp(qp_map, 0)];
}

uint32_t qp_map_nic(const struct qp_map *qp_map, uint32_t qp)
{
	const struct channel *channel = channel_of(qp_map, qp);

	if (qp_map_is_flow_qp(qp_map, qp))
		return flow_nic(qp_map->plan->workload.ranks, flow_of(qp_map, qp),
		                qp_map_flow_end(qp));
	return channel ? channel->nic[qp % 2] : qp_map_configured_qp(qp_map, qp)->nic;
}

/* Both ends of a flow have one number, from which a receiver finds the flow. */
uint32_t qp_map_number(const struct qp_map *qp_map, uint32_t qp)
{
	return qp_map_is_flow_qp(qp_map, qp) ? qp_map->first_flow_number + qp_map_flow(qp_map, qp)
	                                     : qp_map->qp_numbers[qp];
}

uint32_t qp_map_rank_id(const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan *plan = qp_map->plan;
	const struct listed_flow *flow = flow_of(qp_map, qp);

	return flow ? plan->flow_list->node_of_rank[flow->rank[qp_map_flow_end(qp)]]
	            : plan->workload.ranks[channel_of(qp_map, qp)->rank[qp % 2]].id;
}

uint8_t qp_map_flow_priority(const struct qp_map *qp_map, uint32_t flow)
{
	const struct plan *plan = qp_map->plan;
	const struct listed_flow *own = &plan->flow_list->flows[flow];
	const struct plan_nic *nic = &plan->nics[flow_nic(plan->workload.ranks, own, FLOW_SENDER)];

	return own->priority == USUAL_PRIORITY
	               ? plan->ports[nic->port].settings.dscp_to_priority[nic->data_class >> 2]
	               : own->priority;
}

uint32_t qp_map_peer(const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan_qp *configured = qp_map_configured_qp(qp_map, qp);

	if (!configured)
		return qp ^ 1;
	return configured->remote == NO_INDEX ? NO_INDEX
	                                      : qp_map_plan_qp(qp_map, configured->remote);
}

static bool renews(const struct qp_map *qp_map, const struct channel *channel)
{
	return channel && !channel->is_control &&
	       !qp_map->plan->workload.communicators[channel->communicator].transport.reuse_qps;
}

static struct qp_identity identity_of(const struct qp_map *qp_map, uint32_t qp)
{
	struct random random = random_stream(qp_map->seed, STREAM_FIRST_QP + qp);
	uint64_t bits = random_next(&random);

	return (struct qp_identity){.number = qp_map_number(qp_map, qp),
	                            .first_psn = bits & PSN_MASK,
	                            .key = (uint32_t)(bits >> 32),
	                            .address = BUFFER_ADDRESS};
}

/* A permutation of the 16,384 ephemeral ports, so that as many QPs in a row all differ. */
static uint16_t udp_port_of(const struct qp_map *qp_map, uint32_t qp)
{
	struct random random = random_stream(qp_map->seed, STREAM_UDP_PORTS);
	uint64_t bits = random_next(&random);

	return (uint16_t)(EPHEMERAL_PORTS | (bits + qp * (bits >> 32 | 1)));
}

struct qp_settings qp_map_settings(const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan_qp *configured = qp_map_configured_qp(qp_map, qp);

	if (configured) {
		struct qp_settings settings = configured->settings;

		if (configured->draws_udp_port)
			settings.udp_source_port = udp_port_of(qp_map, qp);
		return settings;
	}

	const struct plan_nic *own = &qp_map->plan->nics[qp_map_nic(qp_map, qp)];
	const struct plan_nic *peer = &qp_map->plan->nics[qp_map_nic(qp_map, qp ^ 1)];
	const struct listed_flow *flow = flow_of(qp_map, qp);

	return (struct qp_settings){
		.local = identity_of(qp_map, qp),
		.remote = identity_of(qp_map, qp ^ 1),
		.remote_ip = peer->settings.ip,
		.mtu = MIN(own->ib_mtu, peer->ib_mtu),
		.udp_source_port = own->udp_source_port < 0 ? udp_port_of(qp_map, qp)
	                                                    : (uint16_t)own->udp_source_port,
		.data_class = (uint8_t)plan_data_class(qp_map->plan, own,
	                                               flow ? flow->priority : USUAL_PRIORITY),
		.renew = renews(qp_map, channel_of(qp_map, qp)),
		.renew_udp_port = own->udp_source_port < 0,
	};
}

const struct ip_addr *qp_map_remote_ip(const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan_qp *configured = qp_map_configured_qp(qp_map, qp);

	return configured ? &configured->settings.remote_ip
	                  : &qp_map->plan->nics[qp_map_nic(qp_map, qp ^ 1)].settings.ip;
}

bool qp_map_visit_pairs(const struct qp_map *qp_map,
                        bool (*visit)(const void *context, uint32_t qp, GError **error),
                        const void *context, GError **error)
{
	for (uint32_t qp = 0; qp < qp_map->qp_count; qp++)
		if (qp_map_peer(qp_map, qp) != NO_INDEX && !visit(context, qp, error))
			return false;
	for (uint32_t i = 0; i < qp_map->flow_pair_count; i++)
		if (!visit(context, qp_map->flow_pairs[i], error))
			return false;
	return true;
}

/* A NIC's QPs of the workload come first among its QPs, and their numbers are consecutive. */
static uint32_t find_number(const struct qp_map *qp_map, uint32_t nic, uint32_t number)
{
	const uint32_t *qps = bucket_items(&qp_map->qps_of_nic, nic);
	uint32_t count = bucket_size(&qp_map->qps_of_nic, nic);
	uint32_t place = count ? number - qp_map->qp_numbers[qps[0]] : 0;

	return place < count && channel_of(qp_map, qps[place]) ? qps[place] : NO_INDEX;
}

static uint32_t find_flow_qp(const struct qp_map *qp_map, uint32_t nic, uint32_t number)
{
	const struct flow_list *list = qp_map->plan->flow_list;
	uint32_t flow = number - qp_map->first_flow_number;

	if (flow >= list->flow_count || list->flows[flow].connection != flow)
		return NO_INDEX;
	for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++)
		if (qp_map_nic(qp_map, qp_map_flow_qp(qp_map, flow, end)) == nic)
			return qp_map_flow_qp(qp_map, flow, end);
	return NO_INDEX;
}

uint32_t qp_map_find(const struct qp_map *qp_map, uint32_t nic, uint32_t number)
{
	if (qp_map->plan->flow_list)
		return find_flow_qp(qp_map, nic, number);

	uint32_t qp = find_number(qp_map, nic, number & QP_SLOT_MASK);

	return qp != NO_INDEX && renews(qp_map, channel_of(qp_map, qp))
	               ? qp
	               : find_number(qp_map, nic, number);
}

static uint32_t nic_key(const void *qp_map, uint32_t qp)
{
	return qp_map_nic(qp_map, qp);
}

static bool number_qps(struct qp_map *qp_map, GError **error)
{
	const struct plan *plan = qp_map->plan;
	g_autofree uint32_t *used = g_new0(uint32_t, plan->nic_count);

	for (uint32_t i = 0; i < plan->qp_count; i++) {
		uint32_t number = plan->qps[i].settings.local.number;

		qp_map->qp_numbers[qp_map_plan_qp(qp_map, i)] = number;
		if (number < QP_SLOT_MASK / 2)
			used[plan->qps[i].nic] = MAX(used[plan->qps[i].nic], number);
	}
	for (uint32_t qp = 0; qp < qp_map_plan_qp(qp_map, 0); qp++) {
		uint32_t nic = qp_map_nic(qp_map, qp);

		qp_map->qp_numbers[qp] = used[nic] = MAX(used[nic] + 1, FIRST_QP_NUMBER);
		if (used[nic] > QP_SLOT_MASK && renews(qp_map, channel_of(qp_map, qp)))
			return input_error(error,
			                   "%s: with reuse_qps false, a NIC has room for %u QPs",
			                   plan->nics[nic].name, QP_SLOT_MASK - FIRST_QP_NUMBER);
	}
	return true;
}

static bool number_flow_qps(struct qp_map *qp_map, GError **error)
{
	const struct plan *plan = qp_map->plan;

	qp_map->first_flow_number = FIRST_QP_NUMBER;
	for (uint32_t i = 0; i < plan->qp_count; i++) {
		uint32_t number = plan->qps[i].settings.local.number;

		if (number + plan->flow_list->flow_count >= QP_NUMBER_MASK)
			return input_error(
				error,
				"QP %u (%s): the %u flows need as many QP numbers above the "
				"config's own",
				number, plan->qps[i].name, plan->flow_list->flow_count);
		qp_map->first_flow_number = MAX(qp_map->first_flow_number, number + 1);
	}
	return true;
}

static uint32_t sending_nic_key(const void *context, uint32_t flow)
{
	const struct plan *plan = context;

	return flow_nic(plan->workload.ranks, &plan->flow_list->flows[flow], FLOW_SENDER);
}

static void find_flow_pairs(struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	struct buckets flows =
		buckets_fill(plan->nic_count, plan->flow_list->flow_count, sending_nic_key, plan);
	g_autofree uint32_t *last_sender = g_new0(uint32_t, plan->nic_count); /* and one */
	GArray *pairs = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		for (uint32_t i = 0; i < bucket_size(&flows, nic); i++) {
			uint32_t qp =
				qp_map_flow_qp(qp_map, bucket_items(&flows, nic)[i], FLOW_SENDER);
			uint32_t *seen = &last_sender[qp_map_nic(qp_map, qp ^ 1)];

			if (*seen != nic + 1)
				g_array_append_val(pairs, qp);
			*seen = nic + 1;
		}
	}
	buckets_clear(&flows);
	qp_map->flow_pair_count = pairs->len;
	qp_map->flow_pairs = (void *)g_array_free(pairs, false);
}

static bool find_impaired_qp(struct qp_map *qp_map, uint32_t index, GError **error)
{
	const struct plan *plan = qp_map->plan;
	const struct plan_impairment *impairment = &plan->impairments[index];
	uint32_t flows = 0;

	for (uint32_t i = 0; i < bucket_size(&qp_map->qps_of_nic, impairment->source_nic); i++) {
		uint32_t qp = bucket_items(&qp_map->qps_of_nic, impairment->source_nic)[i];
		const struct channel *channel = channel_of(qp_map, qp);

		if (channel && !channel->is_control && channel->sends[qp % 2] &&
		    channel->nic[1 - qp % 2] == impairment->destination_nic &&
		    flows++ == impairment->flow_index) {
			qp_map->impaired_qps[index] = qp;
			return true;
		}
	}
	return input_error(error,
	                   "collective_communications.impairments: flow_index is %u, but %s sends "
	                   "%u flow%s to %s, and flow_index counts from 0",
	                   impairment->flow_index, plan->nics[impairment->source_nic].ethernet_name,
	                   flows, flows == 1 ? "" : "s",
	                   plan->nics[impairment->destination_nic].ethernet_name);
}

static void widen(struct qp_map *qp_map, uint32_t port, uint32_t frame_bytes)
{
	qp_map->max_frames[port] = MAX(qp_map->max_frames[port], frame_bytes);
}

static uint32_t longest_frame(const struct nic_settings *nic, uint32_t mtu, enum verb verb)
{
	struct overhead overhead = nic_overhead(nic);

	return overhead_longest_frame(&overhead, verb, mtu);
}

static void measure_qp(struct qp_map *qp_map, uint32_t qp)
{
	const struct plan_qp *configured = qp_map_configured_qp(qp_map, qp);
	const struct plan_nic *nic = &qp_map->plan->nics[qp_map_nic(qp_map, qp)];

	widen(qp_map, nic->port,
	      configured ? longest_frame(&nic->settings, configured->settings.mtu,
	                                 VERB_WRITE_IMMEDIATE)
	                 : longest_frame(&nic->settings, nic->ib_mtu, VERB_WRITE));
}

static void measure_frames(struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;

	for (uint32_t port = 0; port < plan->port_count; port++)
		widen(qp_map, port, FRAME_CM_HEAD_BYTES);
	for (uint32_t qp = 0; qp < qp_map->qp_count; qp++)
		measure_qp(qp_map, qp);
	for (uint32_t i = 0; i < qp_map->flow_pair_count; i++) {
		measure_qp(qp_map, qp_map->flow_pairs[i]);
		measure_qp(qp_map, qp_map->flow_pairs[i] ^ 1);
	}
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		const struct raw_flow_settings *flow = &plan->raw_flows[i];

		widen(qp_map, flow->tx_port, flow->load.frame_bytes - FCS_BYTES);
		for (uint32_t k = 0; k < flow->rx_port_count; k++)
			widen(qp_map, flow->rx_ports[k], flow->load.frame_bytes - FCS_BYTES);
	}
}

static uint32_t *group_nics(const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	const struct workload *workload = &plan->workload;
	uint32_t *groups = sets_new(plan->nic_count);
	g_autofree uint32_t *nic_of_host = g_new(uint32_t, workload->host_count);

	for (uint32_t r = 0; r < workload->rank_count; r++)
		nic_of_host[workload->ranks[r].host] = workload->ranks[r].nics[0];
	for (uint32_t r = 0; r < workload->rank_count; r++) {
		const struct rank *rank = &workload->ranks[r];

		for (uint32_t i = 0; i < rank->nic_count; i++)
			sets_join(groups, rank->nics[i],
			          workload->interconnect_bps > 0 ? nic_of_host[rank->host]
			                                         : rank->nics[0]);
	}
	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		groups[nic] = sets_lowest(groups, nic);
	return groups;
}

/* Only the map tells how much memory a run needs, so it must not itself use up what there is. */
static bool map_channels(const struct plan *plan, struct channel_map *map, GError **error)
{
	struct memory_room room = memory_room();
	uint32_t most = PLAN_MAX_QPS - plan->qp_count;
	uint64_t affordable = room.bytes / MAP_BYTES_PER_QP;

	if (channel_map_plan(&plan->workload, (uint32_t)MIN(most, affordable), map, error))
		return true;
	if (affordable < most)
		g_prefix_error(error, "with %" PRIu64 " MiB of memory left %s: ", room.bytes >> 20,
		               room.limit);
	return false;
}

bool qp_map_build(const struct plan *plan, uint64_t seed, struct qp_map *qp_map, GError **error)
{
	*qp_map = (struct qp_map){.plan = plan, .seed = seed};
	if (!map_channels(plan, &qp_map->channel_map, error))
		return false;
	qp_map->qp_count = qp_map_plan_qp(qp_map, plan->qp_count);
	qp_map->first_flow_qp = qp_map->qp_count + qp_map->qp_count % 2;
	qp_map->qp_numbers = g_new(uint32_t, qp_map->qp_count);
	qp_map->qps_of_nic = buckets_fill(plan->nic_count, qp_map->qp_count, nic_key, qp_map);
	qp_map->impaired_qps = g_new(uint32_t, plan->impairment_count);
	qp_map->max_frames = g_new0(uint32_t, plan->port_count);
	qp_map->nic_groups = group_nics(qp_map);
	if (plan->flow_list)
		find_flow_pairs(qp_map);
	measure_frames(qp_map);

	bool ok = number_qps(qp_map, error) && (!plan->flow_list || number_flow_qps(qp_map, error));

	for (uint32_t i = 0; ok && i < plan->impairment_count; i++)
		ok = find_impaired_qp(qp_map, i, error);
	if (!ok)
		qp_map_clear(qp_map);
	return ok;
}

void qp_map_clear(struct qp_map *qp_map)
{
	channel_map_clear(&qp_map->channel_map);
	g_free(qp_map->qp_numbers);
	buckets_clear(&qp_map->qps_of_nic);
	g_free(qp_map->impaired_qps);
	g_free(qp_map->flow_pairs);
	g_free(qp_map->max_frames);
	g_free(qp_map->nic_groups);
	*qp_map = (struct qp_map){0};
}

uint32_t qp_map_max_frame(const struct qp_map *qp_map, uint32_t port)
{
	return qp_map->max_frames[port];
}

bool qp_map_uses_cm(const struct qp_map *qp_map, uint32_t qp)
{
	const struct channel *channel = channel_of(qp_map, qp);

	return channel ? qp_map->plan->workload.communicators[channel->communicator]
	                         .transport.use_cm
	               : qp_map_configured_qp(qp_map, qp)->use_cm;
}

char *qp_map_describe(const struct qp_map *qp_map, uint32_t qp)
{
	const struct channel *channel = channel_of(qp_map, qp);
	struct qp_settings settings = qp_map_settings(qp_map, qp);

	if (qp_map_is_flow_qp(qp_map, qp))
		return flow_describe(qp_map->plan->flow_list, qp_map_flow(qp_map, qp));
	if (!channel)
		return g_strdup_printf("QP %u (%s) to %s", settings.local.number,
		                       qp_map_configured_qp(qp_map, qp)->name,
		                       ip_text(&settings.remote_ip).text);
	return g_strdup_printf("rank %u, QP %u to rank %u (%s)", qp_map_rank_id(qp_map, qp),
	                       settings.local.number, qp_map_rank_id(qp_map, qp ^ 1),
	                       ip_text(&settings.remote_ip).text);
}
