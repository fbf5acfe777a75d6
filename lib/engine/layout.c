/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/layout.h"

#include "base/sets.h"
#include "roce/qp.h"

#define FIRST_QP_NUMBER 0x100
#define BUFFER_ADDRESS UINT64_C(0x7f0000000000)

/* Streams of the seed, apart from those that the fabric's nodes use. */
#define STREAM_UDP_PORTS (UINT64_C(1) << 62)
#define STREAM_FIRST_QP (STREAM_UDP_PORTS + 1)

static const struct connection *connection_of(const struct layout *layout, uint32_t qp)
{
	return qp < layout_plan_qp(layout, 0) ? &layout->connections.list[qp / 2] : NULL;
}

const struct plan_qp *layout_configured_qp(const struct layout *layout, uint32_t qp)
{
	return connection_of(layout, qp) ? NULL
	                                 : &layout->plan->qps[qp - layout_plan_qp(layout, 0)];
}

uint32_t layout_qp_nic(const struct layout *layout, uint32_t qp)
{
	const struct connection *connection = connection_of(layout, qp);

	return connection ? connection->nic[qp % 2] : layout_configured_qp(layout, qp)->nic;
}

uint32_t layout_qp_peer(const struct layout *layout, uint32_t qp)
{
	const struct plan_qp *configured = layout_configured_qp(layout, qp);

	if (!configured)
		return qp ^ 1;
	return configured->remote == NO_INDEX ? NO_INDEX
	                                      : layout_plan_qp(layout, configured->remote);
}

static bool renews(const struct layout *layout, const struct connection *connection)
{
	return !connection->is_control &&
	       !layout->plan->workload.jobs[connection->job].transport.reuse_qps;
}

static struct qp_identity identity_of(const struct layout *layout, uint32_t qp)
{
	struct random random = random_stream(layout->seed, STREAM_FIRST_QP + qp);
	uint64_t bits = random_next(&random);

	return (struct qp_identity){.number = layout->qp_numbers[qp],
	                            .first_psn = bits & PSN_MASK,
	                            .key = (uint32_t)(bits >> 32),
	                            .address = BUFFER_ADDRESS};
}

/* A permutation of the 16,384 ephemeral ports, so that as many QPs in a row all differ. */
static uint16_t udp_port_of(const struct layout *layout, uint32_t qp)
{
	struct random random = random_stream(layout->seed, STREAM_UDP_PORTS);
	uint64_t bits = random_next(&random);

	return (uint16_t)(EPHEMERAL_PORTS | (bits + qp * (bits >> 32 | 1)));
}

struct qp_settings layout_qp_settings(const struct layout *layout, uint32_t qp)
{
	const struct connection *connection = connection_of(layout, qp);

	if (!connection) {
		const struct plan_qp *configured = layout_configured_qp(layout, qp);
		struct qp_settings settings = configured->settings;

		if (configured->draws_udp_port)
			settings.udp_source_port = udp_port_of(layout, qp);
		return settings;
	}

	const struct plan_nic *own = &layout->plan->nics[connection->nic[qp % 2]];
	const struct plan_nic *peer = &layout->plan->nics[connection->nic[1 - qp % 2]];

	return (struct qp_settings){
		.local = identity_of(layout, qp),
		.remote = identity_of(layout, qp ^ 1),
		.remote_ip = peer->settings.ip,
		.mtu = MIN(own->ib_mtu, peer->ib_mtu),
		.udp_source_port = own->udp_source_port < 0 ? udp_port_of(layout, qp)
	                                                    : (uint16_t)own->udp_source_port,
		.data_class = own->data_class,
		.renew = renews(layout, connection),
		.renew_udp_port = own->udp_source_port < 0,
	};
}

static bool number_qps(struct layout *layout, GError **error)
{
	const struct plan *plan = layout->plan;
	g_autofree uint32_t *used = g_new0(uint32_t, plan->nic_count);

	for (uint32_t i = 0; i < plan->qp_count; i++) {
		uint32_t number = plan->qps[i].settings.local.number;

		layout->qp_numbers[layout_plan_qp(layout, i)] = number;
		if (number < QP_SLOT_MASK / 2)
			used[plan->qps[i].nic] = MAX(used[plan->qps[i].nic], number);
	}
	for (uint32_t qp = 0; qp < layout_plan_qp(layout, 0); qp++) {
		uint32_t nic = layout_qp_nic(layout, qp);

		layout->qp_numbers[qp] = used[nic] = MAX(used[nic] + 1, FIRST_QP_NUMBER);
		if (used[nic] > QP_SLOT_MASK && renews(layout, connection_of(layout, qp)))
			return input_error(error,
			                   "%s: with reuse_qps false, a NIC has room for %u QPs",
			                   plan->nics[nic].name, QP_SLOT_MASK - FIRST_QP_NUMBER);
	}
	return true;
}

static bool find_impaired_qp(struct layout *layout, uint32_t index, GError **error)
{
	const struct plan *plan = layout->plan;
	const struct plan_impairment *impairment = &plan->impairments[index];
	uint32_t flows = 0;

	for (uint32_t qp = 0; qp < layout_plan_qp(layout, 0); qp++) {
		const struct connection *connection = connection_of(layout, qp);

		if (!connection->is_control && connection->sends[qp % 2] &&
		    connection->nic[qp % 2] == impairment->source_nic &&
		    connection->nic[1 - qp % 2] == impairment->destination_nic &&
		    flows++ == impairment->flow_index) {
			layout->impaired_qps[index] = qp;
			return true;
		}
	}
	return input_error(error,
	                   "collective_communications.impairments: flow_index is %u, but %s sends "
	                   "%u flows to %s",
	                   impairment->flow_index, plan->nics[impairment->source_nic].ethernet_name,
	                   flows, plan->nics[impairment->destination_nic].ethernet_name);
}

static void widen(struct layout *layout, uint32_t port, uint32_t frame_bytes)
{
	layout->max_frames[port] = MAX(layout->max_frames[port], frame_bytes);
}

static uint32_t longest_frame(const struct nic_settings *nic, uint32_t mtu, enum opcode opcode)
{
	return ETHERNET_BYTES + (nic->vlan.tpid ? VLAN_BYTES : 0) +
	       (ip_is_v4(&nic->ip) ? IPV4_BYTES : IPV6_BYTES) + UDP_BYTES +
	       opcode_info[opcode].header_bytes + mtu + ICRC_BYTES;
}

static void measure_frames(struct layout *layout)
{
	const struct plan *plan = layout->plan;

	for (uint32_t port = 0; port < plan->port_count; port++)
		widen(layout, port, FRAME_CM_HEAD_BYTES);
	for (uint32_t qp = 0; qp < layout->qp_count; qp++) {
		const struct plan_qp *configured = layout_configured_qp(layout, qp);
		const struct plan_nic *nic = &plan->nics[layout_qp_nic(layout, qp)];

		widen(layout, nic->port,
		      configured ? longest_frame(&nic->settings, configured->settings.mtu,
		                                 OPCODE_WRITE_ONLY_IMMEDIATE)
		                 : longest_frame(&nic->settings, nic->ib_mtu, OPCODE_WRITE_FIRST));
	}
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		const struct raw_flow_settings *flow = &plan->raw_flows[i];

		widen(layout, flow->tx_port, flow->frame_bytes - FCS_BYTES);
		for (uint32_t k = 0; k < flow->rx_port_count; k++)
			widen(layout, flow->rx_ports[k], flow->frame_bytes - FCS_BYTES);
	}
}

static uint32_t *group_nics(const struct layout *layout)
{
	const struct plan *plan = layout->plan;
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

bool layout_build(const struct plan *plan, uint64_t seed, struct layout *layout, GError **error)
{
	*layout = (struct layout){.plan = plan, .seed = seed};
	if (!connections_plan(&plan->workload, PLAN_MAX_QPS - plan->qp_count, &layout->connections,
	                      error))
		return false;
	layout->qp_count = layout_plan_qp(layout, plan->qp_count);
	layout->qp_numbers = g_new(uint32_t, layout->qp_count);
	layout->impaired_qps = g_new(uint32_t, plan->impairment_count);
	layout->max_frames = g_new0(uint32_t, plan->port_count);
	layout->nic_groups = group_nics(layout);
	measure_frames(layout);

	bool ok = number_qps(layout, error);

	for (uint32_t i = 0; ok && i < plan->impairment_count; i++)
		ok = find_impaired_qp(layout, i, error);
	if (!ok)
		layout_clear(layout);
	return ok;
}

void layout_clear(struct layout *layout)
{
	connections_clear(&layout->connections);
	g_free(layout->qp_numbers);
	g_free(layout->impaired_qps);
	g_free(layout->max_frames);
	g_free(layout->nic_groups);
	*layout = (struct layout){0};
}

uint32_t layout_max_frame(const struct layout *layout, uint32_t port)
{
	return layout->max_frames[port];
}

bool layout_qp_uses_cm(const struct layout *layout, uint32_t qp)
{
	const struct connection *connection = connection_of(layout, qp);

	return connection ? layout->plan->workload.jobs[connection->job].transport.use_cm
	                  : layout_configured_qp(layout, qp)->use_cm;
}

char *layout_describe_qp(const struct layout *layout, uint32_t qp)
{
	const struct plan *plan = layout->plan;
	const struct connection *connection = connection_of(layout, qp);
	struct qp_settings settings = layout_qp_settings(layout, qp);

	if (!connection)
		return g_strdup_printf("QP %u (%s) to %s", settings.local.number,
		                       layout_configured_qp(layout, qp)->name,
		                       ip_text(&settings.remote_ip).text);
	return g_strdup_printf(
		"rank %u, QP %u to rank %u (%s)", plan->workload.ranks[connection->rank[qp % 2]].id,
		settings.local.number, plan->workload.ranks[connection->rank[1 - qp % 2]].id,
		ip_text(&settings.remote_ip).text);
}
