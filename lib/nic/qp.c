/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/qp.h"

#include "nic/activity.h"
#include "nic/impairment.h"
#include "nic/neighbours.h"
#include "nic/qp_call.h"

static const struct qp_profile *profile_for(struct nic_port *port, uint32_t mtu)
{
	const struct cc_choice *cc = &port->settings->roce.cc;
	struct qp_profile *profile;

	for (guint i = 0; i < port->profiles->len; i++) {
		profile = port->profiles->pdata[i];
		if (profile->pacer.port.mtu_bytes == mtu)
			return profile;
	}
	profile = g_malloc0(sizeof(*profile) +
	                    (cc->has_receiver ? cc->algorithm->port_state_size : 0));
	*profile = (struct qp_profile){
		.pacer = {{port->settings->line_rate_bps, mtu, cc->params, cc->base_rtt,
	                   cc->network_trims, cc->on_wall_clock},
	                  cc->algorithm,
	                  profile->receivers_state,
	                  port->settings->roce.catch_up_frames},
		.port = port,
	};
	g_ptr_array_add(port->profiles, profile);
	return profile;
}

struct qp_handle nic_qp_open(struct nic_port *port, const struct nic_qp_setup *setup, time_ps now)
{
	const struct roce_settings *roce = &port->settings->roce;
	const struct nic *nic = port_nic(port, setup->nic);
	const struct transport_ops *transport = transport_for_cc(setup->transport, &roce->cc);
	size_t cc_bytes = pacer_control_bytes(&roce->cc);
	struct nic_qp *qp = qp_table_take(&port->qps, transport, cc_bytes);
	void *cc_room = (uint8_t *)qp + qp_table_cc_offset(transport);
	struct qp_handle handle = {qp, qp->serial};

	*qp = (struct nic_qp){.place = qp->place,
	                      .serial = qp->serial,
	                      .index = setup->index,
	                      .connected = !setup->awaits_connection};
	qp_init(&qp->qp,
	        &(struct qp_setup){
			.transport = transport,
			.port = roce,
			.pacer_profile = &profile_for(port, setup->settings.mtu)->pacer,
			.rate_control = cc_bytes ? cc_room : NULL,
			.counters = setup->counters,
			.paths = setup->paths,
			.probe = setup->probe,
			.link = {.source = nic->settings->mac, .vlan = nic->settings->vlan},
			.ip = nic->settings->ip,
			.settings = &setup->settings,
			.serves_reads = setup->serves_reads,
		});
	arbiter_add_qp(port, qp);
	qp_table_insert(&port->qps, qp);
	neighbours_attach(port, nic, qp, &setup->settings.remote_ip);
	arbiter_update_qp(port, qp, now);
	return handle;
}

bool nic_qp_is_open(struct qp_handle handle)
{
	return handle.slot && handle.slot->serial == handle.serial;
}

static struct nic_qp *open_qp(struct qp_handle handle)
{
	g_assert(nic_qp_is_open(handle));
	return handle.slot;
}

void nic_qp_end(struct qp_handle handle)
{
	struct nic_qp *qp = open_qp(handle);
	struct nic_port *port = port_of(qp);

	qp->serial++;
	qp->ended = true;
	qp_halt(&qp->qp, QP_HEALTHY);
	arbiter_remove_qp(port, qp);
	qp_table_remove(&port->qps, qp);
	impairments_free(qp);
	if (port->stream_qp == qp)
		port->stream_qp = NULL;
	if (!qp->calls)
		qp_release(port, qp);
}

void nic_qp_connect(struct qp_handle handle, const struct qp_identity *remote, uint32_t first_psn,
                    time_ps now)
{
	struct nic_qp *qp = open_qp(handle);

	qp->qp.transport->connect(&qp->qp, remote, first_psn);
	qp->connected = true;
	arbiter_update_qp(port_of(qp), qp, now);
}

void nic_qp_post(struct qp_handle handle, struct work *work, time_ps now)
{
	struct nic_qp *qp = open_qp(handle);
	struct nic_port *port = port_of(qp);

	if (qp->qp.halted)
		return;
	qp->qp.transport->post(&qp->qp, work, now);
	if (G_UNLIKELY(port->watcher))
		port->watcher->sender_woke(port->watcher, qp, work->end - work->first, now);
	arbiter_update_qp(port, qp, now);
}

bool nic_qp_expect(struct qp_handle handle, struct work *work)
{
	struct qp *qp = &open_qp(handle)->qp;

	return qp->transport->expect(qp, work);
}

void nic_qp_finish_early(struct qp_handle handle, time_ps now)
{
	struct nic_qp *qp = open_qp(handle);

	qp_enter(qp);
	qp->qp.transport->finish_early(&qp->qp, now);
	qp_leave(port_of(qp), qp, now);
}

void nic_qp_halt(struct qp_handle handle, enum qp_failure reason, time_ps now)
{
	struct nic_qp *qp = open_qp(handle);

	qp_halt(&qp->qp, reason);
	arbiter_update_qp(port_of(qp), qp, now);
}

void nic_qp_limit(struct qp_handle handle, double bps, time_ps not_before)
{
	struct qp *qp = &open_qp(handle)->qp;

	qp->not_before = not_before;
	pacer_limit(&qp->pacer, bps);
}

void nic_qp_impair(struct qp_handle handle, const struct impairment *impairment, bool at_source,
                   struct impairment_counters *counters)
{
	struct nic_qp *qp = open_qp(handle);

	impairments_add(qp, impairment, at_source, counters);
	if (port_of(qp)->stream_qp == qp)
		port_of(qp)->stream_qp = NULL;
}

uint32_t nic_qp_mtu(struct qp_handle handle)
{
	return open_qp(handle)->qp.headers.mtu;
}

struct qp_status nic_qp_status(struct qp_handle handle)
{
	const struct qp *qp = &open_qp(handle)->qp;
	enum qp_backlog backlog = qp->transport->backlog(qp);

	return (struct qp_status){.failure = qp->failure,
	                          .ready = nic_qp_is_ready(handle.slot),
	                          .halted = qp->halted,
	                          .busy = backlog != BACKLOG_NONE,
	                          .waits_untimed = backlog == BACKLOG_UNTIMED,
	                          .owes_replies = qp_deadlines(qp).replies};
}

void nic_qp_count_time(struct qp_handle handle, time_ps now)
{
	struct nic_qp *qp = open_qp(handle);

	if (qp->activity != QP_AWAITS_WORK)
		activity_count(qp, now);
}

struct cc_sample nic_qp_sample(struct qp_handle handle, time_ps now)
{
	return pacer_sample(&open_qp(handle)->qp.pacer, now);
}

const char *qp_failure_text(enum qp_failure reason)
{
	static const char *const texts[] = {
		[QP_HEALTHY] = "no failure",
		[QP_RETRIES_EXCEEDED] =
			"retry limit exceeded: the peer did not acknowledge the QP's frames; look "
			"for a dead link, heavy loss, or a pause that outlasts the time-outs",
		[QP_RNR_RETRIES_EXCEEDED] =
			"RNR retry limit exceeded: the peer had no receive posted for the message",
		[QP_INVALID_REQUEST] = "the peer sent an invalid request; check that both ends use "
				       "the same MTU and remote key",
		[QP_REMOTE_INVALID_REQUEST] = "the peer refused a request as invalid; check that "
					      "both ends use the same MTU",
		[QP_REMOTE_ACCESS_ERROR] = "the peer refused a request's remote key or address",
		[QP_REMOTE_OPERATION_ERROR] =
			"the peer could not carry out a request (remote operational error)",
		[QP_NO_NEIGHBOUR] = "its next hop did not answer ARP or neighbour discovery; check "
				    "the link, the VLAN, the addresses and the gateway",
		[QP_NOT_CONNECTED] =
			"the peer's connection manager refused the connection, or did not answer",
		[QP_DISCONNECTED] = "the peer closed the connection (DREQ)",
		[QP_UNSUPPORTED_REQUEST] = "the peer sent an atomic, or another kind of request "
					   "that rocemu does not support",
		[QP_READS_NOT_GRANTED] = "the peer allows no READs (its responder resources are 0)",
		[QP_TOO_MANY_READS] =
			"the peer had more READs outstanding than the two ends had agreed",
		[QP_READS_NOT_SLOWED] = "the peer sent a CNP for READ responses, which this "
					"congestion control cannot slow down; use dcqcn",
		[QP_NACK_RETRIES_EXCEEDED] = "retry limit exceeded: the peer sent more NACKs for "
					     "one frame than nic.mrc.nack_retries allows",
	};

	return texts[reason];
}
