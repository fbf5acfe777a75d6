/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins a station's QPs to the connection managers of its ports. */

#include "base/compiler.h"
#include "engine/station_state.h"

static void cm_connected(struct cm_observer *observer, uint32_t qp,
                         const struct qp_identity *remote, uint32_t first_psn, time_ps now)
{
	nic_qp_connect(CONTAINER_OF(observer, struct station, cm_observer)->crew->qps[qp], remote,
	               first_psn, now);
}

static void cm_failed(struct cm_observer *observer, uint32_t index, time_ps now)
{
	struct nic_qp *qp = CONTAINER_OF(observer, struct station, cm_observer)->crew->qps[index];

	qp_halt(&qp->qp, QP_NOT_CONNECTED);
	nic_qp_update(qp, now);
}

void station_add_cm_endpoint(struct station *station, const struct nic_qp_setup *setup)
{
	const struct plan *plan = station->crew->layout->plan;
	const struct plan_nic *nic = &plan->nics[setup->nic];
	const struct plan_qp *configured =
		layout_configured_qp(station->crew->layout, setup->index);
	struct station_port *port = station_find_port(station, nic->port);

	station->cm_observer = (struct cm_observer){.connected = cm_connected, .failed = cm_failed};
	if (!port->cm)
		port->cm = cm_agent_new(port->port, &plan->ports[nic->port].settings,
		                        &station->cm_observer);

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

void station_order_connections(struct station *station, enum order_kind kind, time_ps now)
{
	for (guint i = 0; i < station->ports->len; i++) {
		struct cm_agent *agent = g_array_index(station->ports, struct station_port, i).cm;

		if (agent && kind == ORDER_CONNECT)
			cm_agent_connect(agent, now);
		else if (agent)
			cm_agent_disconnect(agent, now);
	}
}
