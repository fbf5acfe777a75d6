/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/port_state.h"

bool nic_qp_is_open(struct qp_handle handle)
{
	return handle.slot;
}

void nic_qp_connect(struct qp_handle handle, const struct qp_identity *remote, uint32_t first_psn,
                    time_ps now)
{
	qp_connect(&handle.slot->qp, remote, first_psn);
	handle.slot->connected = true;
	nic_qp_update(handle.slot, now);
}

void nic_qp_post(struct qp_handle handle, struct work *work, time_ps now)
{
	qp_post(&handle.slot->qp, work, now);
	nic_qp_update(handle.slot, now);
}

bool nic_qp_expect(struct qp_handle handle, struct work *work)
{
	return qp_expect(&handle.slot->qp, work);
}

void nic_qp_finish_early(struct qp_handle handle, time_ps now)
{
	qp_finish_early(&handle.slot->qp, now);
	nic_qp_update(handle.slot, now);
}

void nic_qp_halt(struct qp_handle handle, enum qp_failure reason, time_ps now)
{
	qp_halt(&handle.slot->qp, reason);
	nic_qp_update(handle.slot, now);
}

void nic_qp_limit(struct qp_handle handle, double bps, time_ps not_before)
{
	handle.slot->qp.requester.not_before = not_before;
	pacer_limit(&handle.slot->qp.pacer, bps);
}

uint32_t nic_qp_mtu(struct qp_handle handle)
{
	return handle.slot->qp.headers.mtu;
}

struct qp_status nic_qp_status(struct qp_handle handle)
{
	const struct qp *qp = &handle.slot->qp;
	const struct requester *requester = &qp->requester;

	return (struct qp_status){.failure = qp->failure,
	                          .ready = nic_qp_is_ready(handle.slot),
	                          .halted = qp->halted,
	                          .busy = requester->head,
	                          .waits_untimed = requester->head &&
	                                           requester->asked > requester->unacked &&
	                                           requester->timer == TIME_NEVER};
}

struct qp_rates nic_qp_sample(struct qp_handle handle, time_ps now)
{
	struct pacer *pacer = &handle.slot->qp.pacer;
	double rate = pacer_sample(pacer, now);

	return (struct qp_rates){rate, pacer->cc.target_bps, pacer->cc.alpha};
}

const char *qp_failure_text(enum qp_failure reason)
{
	static const char *const texts[] = {
		[QP_HEALTHY] = "no failure",
		[QP_RETRIES_EXCEEDED] = "retry limit exceeded: its frames were not acknowledged",
		[QP_RNR_RETRIES_EXCEEDED] = "RNR retry limit exceeded: the peer posted no receive",
		[QP_INVALID_REQUEST] =
			"the peer sent an invalid request (do the MTUs and keys agree?)",
		[QP_REMOTE_INVALID_REQUEST] =
			"the peer found a request invalid (do the MTUs agree?)",
		[QP_REMOTE_ACCESS_ERROR] = "the peer refused the remote key or address",
		[QP_REMOTE_OPERATION_ERROR] = "the peer could not carry out a request",
		[QP_NO_NEIGHBOUR] = "its next hop did not answer ARP or neighbour discovery",
		[QP_NOT_CONNECTED] = "the connection manager was refused or not answered",
	};

	return texts[reason];
}
