/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/qp.h"

void qp_init(struct qp *qp, const struct qp_setup *setup)
{
	const struct qp_settings *settings = setup->settings;

	memset(qp, 0, setup->transport->qp_bytes);
	qp->transport = setup->transport;
	qp->port = setup->port;
	qp->counters = setup->counters;
	qp->local_number = settings->local.number;
	qp->data_class = settings->data_class;
	qp->renew = settings->renew;
	qp->probe = setup->probe;
	header_template_init(&qp->headers, &setup->link, &setup->ip, settings,
	                     setup->port->payload);
	pacer_init(&qp->pacer, setup->pacer_profile, setup->rate_control);
	qp->transport->init(qp, setup);
	qp->transport->connect(qp, &settings->remote, settings->local.first_psn);
}

void qp_clear(struct qp *qp)
{
	if (qp->transport->clear)
		qp->transport->clear(qp);
	pacer_clear(&qp->pacer);
}

void qp_halt(struct qp *qp, enum qp_failure reason)
{
	if (qp->halted)
		return;
	qp->halted = true;
	qp->failure = reason;
	qp->transport->halt(qp);
}

/* Flattened, to take in rc_emit(). */
__attribute__((flatten)) void qp_emit(struct qp *qp, struct burst *burst)
{
	bool is_rc = qp->transport == &rc_transport;

	if (G_UNLIKELY(!is_rc) && qp->transport->emit_probe && qp->transport->emit_probe(qp, burst))
		return;

	struct pacer *pacer = &qp->pacer;
	unsigned first = burst->count;
	uint64_t bytes = burst->bytes;
	time_ps start = burst->at;
	unsigned allowed = pacer_allowance(pacer, start);

	if (!allowed)
		return;
	burst->room = MIN(burst->room, first + allowed);
	/* The algorithm's timer may change the rate or the window. */
	burst->until = time_min(burst->until, pacer_deadline(pacer));

	bool has_more = G_LIKELY(is_rc) ? rc_emit(qp, burst) : qp->transport->emit(qp, burst);
	unsigned frames = burst->count - first;

	if (!frames)
		return;
	bytes = burst->bytes - bytes;
	qp->counters->source.frames_tx += frames;
	qp->counters->source.bytes_tx += bytes;
	pacer_on_send(pacer, frames > 1 ? burst->frames[burst->count - 2].time : start, frames,
	              (uint32_t)bytes + frames * PREAMBLE_GAP_BYTES, has_more);
}
