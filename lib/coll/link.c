/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/link.h"

#include "coll/protocols.h"

/* As NCCL's entry in the sender's queue of posted receives. */
#define CLEAR_TO_SEND_BYTES 64

struct batch {
	uint64_t first, bytes;
	uint32_t stripes, slot;
};

static uint32_t credit_window(const struct link *link)
{
	return link->owner->job->credits.window;
}

static uint32_t slot_count(const struct link *link)
{
	return MAX(credit_window(link), 1);
}

/* The most lanes that a batch uses; with credits, also its messages. */
static uint32_t batch_width(const struct link *link)
{
	bool single = credit_window(link) && link->owner->job->credits.per_stream;

	return single ? 1 : link->pairing->lanes;
}

static void begin_transfer(const struct link *link, struct progress *progress, uint64_t bytes)
{
	progress->first_lane =
		(uint32_t)((progress->first_lane + progress->messages) % link->pairing->lanes);
	progress->bytes = bytes;
	progress->messages = message_count(bytes, link->owner->job->transport.message_bytes);
	progress->posted = 0;
	progress->active = true;
}

static struct batch take_batch(const struct link *link, struct progress *progress)
{
	uint64_t message_bytes = link->owner->job->transport.message_bytes;
	uint64_t left = progress->messages - progress->posted;
	uint64_t messages = credit_window(link) ? MIN(left, batch_width(link)) : left;
	struct batch batch = {
		.first = progress->posted,
		.bytes = messages < left ? messages * message_bytes
	                                 : progress->bytes - progress->posted * message_bytes,
		.stripes = (uint32_t)MIN(messages, link->pairing->lanes),
		.slot = progress->slot,
	};

	progress->posted += messages;
	progress->slot = (progress->slot + 1) % slot_count(link);
	return batch;
}

static uint32_t qp_of_stripe(const struct link *link, const struct progress *progress,
                             uint32_t stripe)
{
	return pairing_qp(link->pairing, (progress->first_lane + stripe) % link->pairing->lanes);
}

/* Fill in the request for the batch's message i and those that follow it on its lane. */
static uint32_t prepare(const struct link *link, const struct progress *progress,
                        struct batch batch, uint32_t i, struct request *request)
{
	uint32_t lanes = link->pairing->lanes;

	request->work.bytes = stripe_bytes(batch.bytes, request->work.message_bytes, lanes, i);
	request->slot = batch.slot;
	request->stripe = (uint32_t)((batch.first + i) % lanes);
	request->ends_flow =
		batch.first + i + work_messages(&request->work) * lanes >= progress->messages;
	return qp_of_stripe(link, progress, request->stripe);
}

static void put_record(const struct link *link, enum record_kind kind,
                       const struct transfer_record *transfer, time_ps now)
{
	struct record_sink *sink = link->owner->context->records;

	sink->put(sink, &(struct record){.kind = kind, .time = now, .transfer = *transfer});
}

/* The record of `bytes` of the transfer, as sent on the lane of this stripe. */
static struct transfer_record describe(const struct link *link, uint32_t stripe, uint64_t bytes)
{
	const struct link_context *context = link->owner->context;
	uint32_t qp = qp_of_stripe(link, &link->out.progress, stripe);
	const struct connection *connection = &context->connections->list[qp / 2];
	uint64_t longest = MIN(bytes, link->owner->job->transport.message_bytes);
	bool segmented = longest > context->qps->mtu(context->qps, qp);
	struct transfer_record record = link->out.record;

	record.source_nic = connection->nic[qp % 2];
	record.destination_nic = connection->nic[1 - qp % 2];
	record.qp = qp;
	record.bytes = bytes;
	record.protocols |= 1 << (segmented ? PROTOCOL_SEGMENTED : PROTOCOL_SINGLE_PACKET);
	return record;
}

static bool take_credit(struct link *link)
{
	struct outbound *out = &link->out;
	struct qp_access *qps = link->owner->context->qps;

	if (!out->has_credit && !out->awaits_credit)
		out->awaits_credit =
			!qps->expect(qps, pairing_control_qp(link->pairing), &out->credit->work);
	out->has_credit = false;
	return !out->awaits_credit;
}

static void post_batches(struct link *link, time_ps now)
{
	struct outbound *out = &link->out;
	struct progress *progress = &out->progress;
	struct qp_access *qps = link->owner->context->qps;

	while (progress->posted < progress->messages && !out->pending_of_slot[progress->slot] &&
	       (!credit_window(link) || take_credit(link))) {
		struct batch batch = take_batch(link, progress);
		struct request *requests = &out->requests[(size_t)batch.slot * batch_width(link)];

		out->pending_of_slot[batch.slot] = batch.stripes;
		progress->pending_requests += batch.stripes;
		for (uint32_t i = 0; i < batch.stripes; i++) {
			uint32_t qp = prepare(link, progress, batch, i, &requests[i]);

			qps->post(qps, qp, &requests[i].work, now);
		}
	}
}

static void credit_arrived(struct work *work, time_ps now)
{
	struct link *link = CONTAINER_OF(work, struct request, work)->link;

	if (link->owner->context->stopped)
		return;
	link->out.awaits_credit = false;
	link->out.has_credit = true;
	post_batches(link, now);
}

static void data_acknowledged(struct work *work, time_ps now)
{
	struct request *request = CONTAINER_OF(work, struct request, work);
	struct link *link = request->link;
	struct progress *progress = &link->out.progress;

	if (link->owner->context->stopped)
		return;
	if (request->ends_flow) {
		struct transfer_record flow =
			describe(link, request->stripe,
		                 stripe_bytes(progress->bytes, work->message_bytes,
		                              link->pairing->lanes, request->stripe));

		put_record(link, RECORD_FLOW, &flow, now);
	}
	link->out.pending_of_slot[request->slot]--;
	progress->pending_requests--;
	post_batches(link, now);
	if (progress->posted == progress->messages && !progress->pending_requests) {
		struct transfer_record transfer = describe(link, 0, progress->bytes);

		transfer.qp = NO_INDEX;
		progress->active = false;
		put_record(link, RECORD_TRANSFER, &transfer, now);
		link->owner->transfer_done(link->owner, now);
	}
}

static void grant_credits(struct link *link, time_ps now)
{
	struct inbound *in = &link->in;
	struct link_context *context = link->owner->context;

	while (in->granted < in->progress.messages) {
		struct slot *slot = &in->slots[in->next_grant];

		if (slot->unacknowledged || slot->free_at == TIME_NEVER)
			return;
		if (slot->free_at > now) {
			timer_set(&context->timers, &in->slot_freed, slot->free_at);
			return;
		}
		slot->free_at = TIME_NEVER;
		slot->unacknowledged = true;
		in->unacknowledged++;
		in->granted += batch_width(link);
		in->next_grant = (in->next_grant + 1) % slot_count(link);
		context->qps->post(context->qps, pairing_control_qp(link->pairing),
		                   &slot->clear_to_send.work, now);
	}
}

static void expect_batch(struct link *link)
{
	struct inbound *in = &link->in;
	struct qp_access *qps = link->owner->context->qps;
	struct batch batch = take_batch(link, &in->progress);

	in->batch_bytes = batch.bytes;
	in->in_batch = true;
	for (uint32_t i = 0; i < batch.stripes; i++) {
		uint32_t qp = prepare(link, &in->progress, batch, i, &in->requests[i]);

		in->progress.pending_requests += !qps->expect(qps, qp, &in->requests[i].work);
	}
}

static time_ps compute_delay(const struct credits *credits, uint64_t bytes)
{
	if (!credits->compute_bytes_per_second)
		return credits->compute_delay;
	return credits->compute_delay +
	       (time_ps)((double)bytes * PS_PER_S / credits->compute_bytes_per_second);
}

/* Returns whether the transfer has ended. */
static bool receive_batches(struct link *link, time_ps now)
{
	struct inbound *in = &link->in;
	struct progress *progress = &in->progress;

	while (!progress->pending_requests) {
		if (in->in_batch && credit_window(link))
			in->slots[in->requests[0].slot].free_at =
				now + compute_delay(&link->owner->job->credits, in->batch_bytes);
		in->in_batch = false;
		if (progress->posted == progress->messages)
			break;
		expect_batch(link);
	}
	if (credit_window(link))
		grant_credits(link, now);
	progress->active = in->in_batch || in->unacknowledged;
	return !progress->active;
}

static void resume_receiving(struct link *link, time_ps now)
{
	if (!link->owner->context->stopped && link->in.progress.active &&
	    receive_batches(link, now))
		link->owner->transfer_done(link->owner, now);
}

static void data_arrived(struct work *work, time_ps now)
{
	struct link *link = CONTAINER_OF(work, struct request, work)->link;

	link->in.progress.pending_requests--;
	resume_receiving(link, now);
}

static void credit_acknowledged(struct work *work, time_ps now)
{
	struct slot *slot = CONTAINER_OF(work, struct slot, clear_to_send.work);
	struct link *link = slot->clear_to_send.link;

	slot->unacknowledged = false;
	link->in.unacknowledged--;
	resume_receiving(link, now);
}

static void slot_freed(struct timer *timer, time_ps now)
{
	struct link *link = CONTAINER_OF(timer, struct link, in.slot_freed);

	resume_receiving(link, now);
}

/* A copy takes its turn at both XPUs, and ends when it has had both. */
static void start_copy(struct link *link, time_ps now)
{
	struct link_context *context = link->owner->context;
	struct xpu *from = link->owner->xpu, *to = link->twin->owner->xpu;
	time_ps duration = time_for_bytes(context->interconnect_rate, link->out.record.bytes);

	from->egress_free = time_max(from->egress_free, now) + duration;
	to->ingress_free = time_max(to->ingress_free, now) + duration;
	timer_set(&context->timers, &link->out.copied,
	          time_max(from->egress_free, to->ingress_free));
}

static void copied(struct timer *timer, time_ps now)
{
	struct link *link = CONTAINER_OF(timer, struct link, out.copied), *twin = link->twin;

	put_record(link, RECORD_FLOW, &link->out.record, now);
	put_record(link, RECORD_TRANSFER, &link->out.record, now);
	if (twin->in.progress.active) {
		twin->in.progress.active = false;
		twin->owner->transfer_done(twin->owner, now);
	} else {
		twin->in.early_copies++;
	}
	link->owner->transfer_done(link->owner, now);
}

void link_send(struct link *link, time_ps now)
{
	struct transfer_record *record = &link->out.record;

	record->start = now;
	record->qp = record->source_nic = record->destination_nic = NO_INDEX;
	record->interconnect = !link->pairing->lanes;
	if (record->interconnect) {
		record->protocols |= 1 << PROTOCOL_INTERCONNECT;
		start_copy(link, now);
		return;
	}
	begin_transfer(link, &link->out.progress, record->bytes);
	if (link->pairing->lanes > 1 && link->out.progress.messages > 1)
		record->protocols |= 1 << PROTOCOL_STRIPED;
	if (credit_window(link))
		record->protocols |= 1 << PROTOCOL_CREDIT_GATED;
	post_batches(link, now);
}

bool link_receive(struct link *link, time_ps now)
{
	struct inbound *in = &link->in;

	if (!link->pairing->lanes) {
		in->progress.active = !in->early_copies;
		in->early_copies -= !in->progress.active;
		return !in->progress.active;
	}
	begin_transfer(link, &in->progress, in->progress.bytes);
	in->granted = 0;
	return receive_batches(link, now);
}

static struct request *new_data_requests(struct link *link, size_t count,
                                         void (*done)(struct work *work, time_ps now))
{
	const struct transport *transport = &link->owner->job->transport;
	struct request *requests = g_new(struct request, count);

	for (size_t i = 0; i < count; i++)
		requests[i] = (struct request){
			{.message_bytes = transport->message_bytes,
		         .verb = transport->verb,
		         .done = done},
			.link = link,
		};
	return requests;
}

static struct request control_request(struct link *link,
                                      void (*done)(struct work *work, time_ps now))
{
	return (struct request){
		{CLEAR_TO_SEND_BYTES, CLEAR_TO_SEND_BYTES, .verb = VERB_WRITE, .done = done},
		.link = link,
	};
}

void link_init(struct link *link, struct link_owner *owner, const struct pairing *pairing)
{
	*link = (struct link){.owner = owner, .pairing = pairing};
	if (!pairing->lanes)
		timer_init(&owner->context->timers, &link->out.copied, copied);
	else if (credit_window(link))
		timer_init(&owner->context->timers, &link->in.slot_freed, slot_freed);
	if (pairing->lanes && pairing->sends) {
		link->out.requests = new_data_requests(
			link, (size_t)slot_count(link) * batch_width(link), data_acknowledged);
		link->out.pending_of_slot = g_new0(uint32_t, slot_count(link));
		if (credit_window(link)) {
			link->out.credit = g_new(struct request, 1);
			*link->out.credit = control_request(link, credit_arrived);
		}
	}
	if (pairing->lanes && pairing->receives) {
		link->in.requests = new_data_requests(link, batch_width(link), data_arrived);
		link->in.slots = g_new0(struct slot, credit_window(link));
		for (uint32_t s = 0; s < credit_window(link); s++)
			link->in.slots[s].clear_to_send =
				control_request(link, credit_acknowledged);
	}
}

void link_clear(struct link *link)
{
	g_free(link->out.requests);
	g_free(link->out.pending_of_slot);
	g_free(link->out.credit);
	g_free(link->in.requests);
	g_free(link->in.slots);
}
