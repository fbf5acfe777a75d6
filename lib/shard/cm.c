/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/cm.h"

static void cm_connected(struct cm_observer *observer, uint32_t qp,
                         const struct qp_identity *remote, uint32_t first_psn, time_ps now)
{
	nic_qp_connect(CONTAINER_OF(observer, struct shard, cm_observer)->set->qps[qp], remote,
	               first_psn, now);
}

static void cm_ended(struct cm_observer *observer, uint32_t qp, enum qp_failure reason, time_ps now)
{
	nic_qp_halt(CONTAINER_OF(observer, struct shard, cm_observer)->set->qps[qp], reason, now);
}

void shard_add_cm_endpoint(struct shard *shard, const struct nic_qp_setup *setup)
{
	const struct plan *plan = shard->set->plan;
	const struct plan_nic *nic = &plan->nics[setup->nic];
	const struct plan_qp *configured =
		qp_map_configured_qp(shard->set->setup.qp_map, setup->index);
	struct shard_port *port = shard_find_port(shard, nic->port);

	shard->cm_observer = (struct cm_observer){.connected = cm_connected, .ended = cm_ended};
	if (!port->cm)
		port->cm = cm_agent_new(port->port, &plan->ports[nic->port].settings,
		                        &shard->cm_observer);

	struct cm_endpoint endpoint = {.qp = setup->index,
	                               .nic = setup->nic,
	                               .nic_settings = &nic->settings,
	                               .settings = setup->settings,
	                               .listens = setup->index % 2};

	/* The peer of such a QP is not rocemu, so its number is not known. */
	if (configured) {
		endpoint.settings.remote.number = 0;
		endpoint.listens = configured->cm_listens;
		endpoint.port = configured->cm_port;
	}
	cm_agent_add(port->cm, &endpoint);
}

void shard_cm_connect(struct shard *shard, bool connect, time_ps now)
{
	for (guint i = 0; i < shard->ports->len; i++) {
		struct cm_agent *agent = shard_port_at(shard, i)->cm;

		if (agent && connect)
			cm_agent_connect(agent, now);
		else if (agent)
			cm_agent_disconnect(agent, now);
	}
}
