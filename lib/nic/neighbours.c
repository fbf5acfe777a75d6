/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/neighbours.h"

#include "nic/arbiter.h"

#define ASK_ROUNDS 20
#define ASK_INTERVAL (250 * PS_PER_MS)
#define FIRST_ROOM 4
#define SPARE_ANSWERS 32
#define MAX_ANSWERS 4096

/* It moves when another is added. */
struct neighbour {
	const struct nic *nic;
	struct list_link *qps; /* that wait for it, or NULL */
	struct ip_addr ip;
	struct mac_addr mac;
	bool resolved : 1, given_up : 1;
	bool needed : 1; /* by traffic */
	uint8_t questions;
};

static const struct ip_addr *next_hop(const struct nic *nic, const struct ip_addr *ip)
{
	const struct nic_settings *settings = nic->settings;

	return ip_same_subnet(&settings->ip, ip, settings->prefix) ? ip : &settings->gateway;
}

/* The entry that has the neighbour's place, or else the empty one that would. */
static uint32_t *entry_for(const struct neighbours *neighbours, const struct nic *nic,
                           const struct ip_addr *ip)
{
	for (uint32_t i = (uint32_t)ip_hash(ip) + nic->index * 0x9e3779b1U;; i++) {
		uint32_t *entry = &neighbours->by_address[i & (2 * neighbours->room - 1)];

		if (!*entry || (neighbours->all[*entry - 1].nic == nic &&
		                ip_equal(&neighbours->all[*entry - 1].ip, ip)))
			return entry;
	}
}

static struct neighbour *find(const struct nic_port *port, const struct nic *nic,
                              const struct ip_addr *ip)
{
	uint32_t place = *entry_for(&port->neighbours, nic, ip);

	return place ? &port->neighbours.all[place - 1] : NULL;
}

static void set_room(struct neighbours *neighbours, uint32_t room)
{
	g_free(neighbours->by_address);
	neighbours->all = g_renew(struct neighbour, neighbours->all, room);
	neighbours->by_address = g_new0(uint32_t, 2 * (size_t)room);
	neighbours->room = room;
	for (uint32_t i = 0; i < neighbours->count; i++)
		*entry_for(neighbours, neighbours->all[i].nic, &neighbours->all[i].ip) = i + 1;
}

static void reschedule(struct nic_port *port)
{
	struct neighbours *neighbours = &port->neighbours;

	if (neighbours->answer_count || neighbours->cursor)
		neighbours->sender.due = 0;
	else
		neighbours->sender.due = neighbours->pending ? neighbours->round_at : TIME_NEVER;
}

static bool is_pending(const struct neighbour *neighbour)
{
	return !neighbour->resolved && !neighbour->given_up;
}

/* Call with -1 before a neighbour's state changes, and with 1 after. */
static void count_pending(struct neighbours *neighbours, const struct neighbour *neighbour,
                          int step)
{
	if (!is_pending(neighbour))
		return;
	neighbours->pending += step;
	neighbours->pending_needed += neighbour->needed ? step : 0;
}

static void widen_answers(struct neighbours *neighbours)
{
	uint32_t room = neighbours->answer_room;

	neighbours->answer_room *= 2;
	neighbours->answers = g_renew(struct neighbour_message, neighbours->answers, 2 * room);
	/* Answers that had wrapped round now lie straight on. */
	for (uint32_t i = room; i < neighbours->first_answer + neighbours->answer_count; i++)
		neighbours->answers[i] = neighbours->answers[i - room];
}

static struct neighbour *new_neighbour(struct nic_port *port, const struct nic *nic,
                                       const struct ip_addr *ip)
{
	struct neighbours *neighbours = &port->neighbours;

	if (neighbours->count == neighbours->room)
		set_room(neighbours, 2 * neighbours->room);

	struct neighbour *neighbour = &neighbours->all[neighbours->count];

	*neighbour = (struct neighbour){
		.nic = nic,
		.ip = *ip,
		.mac = nic->settings->gateway_mac,
		.resolved =
			nic->settings->gateway_mac_given && ip_equal(ip, &nic->settings->gateway),
	};
	count_pending(neighbours, neighbour, 1);
	/* One that comes between rounds is asked at once, in a round of its own. */
	if (!neighbour->resolved && !neighbours->cursor && neighbours->has_asked)
		neighbours->cursor = neighbours->count;
	*entry_for(neighbours, nic, ip) = ++neighbours->count;
	/* The neighbours that a port asks for are likely to ask for it too, all at once. */
	if (neighbours->answer_limit < MIN(neighbours->count + SPARE_ANSWERS, MAX_ANSWERS))
		neighbours->answer_limit *= 2;
	reschedule(port);
	nic_port_wake(port, &neighbours->sender);
	return neighbour;
}

static struct neighbour *add(struct nic_port *port, const struct nic *nic, const struct ip_addr *ip,
                             bool needed)
{
	struct neighbour *neighbour = find(port, nic, ip) ?: new_neighbour(port, nic, ip);

	count_pending(&port->neighbours, neighbour, -1);
	neighbour->needed |= needed;
	count_pending(&port->neighbours, neighbour, 1);
	return neighbour;
}

static void address_qp(struct nic_qp *qp, const struct neighbour *neighbour)
{
	memcpy(qp->qp.headers.bytes, &neighbour->mac, sizeof(neighbour->mac));
	qp->resolved = true;
}

static void add_waiting(struct neighbour *neighbour, struct nic_qp *qp)
{
	if (!neighbour->qps)
		list_init(neighbour->qps = g_new(struct list_link, 1));
	list_append(neighbour->qps, &qp->sender.link);
}

void neighbours_attach(struct nic_port *port, const struct nic *nic, struct nic_qp *qp,
                       const struct ip_addr *peer)
{
	struct neighbour *neighbour = add(port, nic, next_hop(nic, peer), true);

	if (neighbour->resolved)
		address_qp(qp, neighbour);
	else if (neighbour->given_up)
		qp_halt(&qp->qp, QP_NO_NEIGHBOUR);
	else
		add_waiting(neighbour, qp);
}

/* Tell the QPs that wait, the latest first. Their owner may open and end others meanwhile. */
static void release_qps(struct nic_port *port, struct neighbour *neighbour, time_ps now)
{
	g_autofree struct list_link *qps = g_steal_pointer(&neighbour->qps);
	const struct neighbour settled = *neighbour;

	while (qps && !list_is_empty(qps)) {
		struct nic_qp *qp = CONTAINER_OF(qps->previous, struct nic_qp, sender.link);

		list_remove(&qp->sender.link);
		if (settled.resolved)
			address_qp(qp, &settled);
		else
			qp_halt(&qp->qp, QP_NO_NEIGHBOUR);
		arbiter_update_qp(port, qp, now);
	}
}

void nic_port_want_next_hop(struct nic_port *port, uint32_t nic, const struct ip_addr *ip)
{
	const struct nic *own = port_nic(port, nic);

	add(port, own, next_hop(own, ip), true);
}

void neighbours_watch_gateway(struct nic_port *port, const struct nic *nic)
{
	add(port, nic, &nic->settings->gateway, false);
}

const struct mac_addr *nic_port_next_hop(struct nic_port *port, uint32_t nic,
                                         const struct ip_addr *ip)
{
	const struct nic *own = port_nic(port, nic);
	const struct neighbour *neighbour = find(port, own, next_hop(own, ip));

	return neighbour && neighbour->resolved ? &neighbour->mac : NULL;
}

void neighbours_ask_again(struct nic_port *port, time_ps now)
{
	struct neighbours *neighbours = &port->neighbours;

	for (uint32_t i = 0; i < neighbours->count; i++) {
		struct neighbour *neighbour = &neighbours->all[i];

		count_pending(neighbours, neighbour, -1);
		neighbour->given_up = false;
		neighbour->questions = 0;
		count_pending(neighbours, neighbour, 1);
	}
	neighbours->cursor = 0;
	neighbours->has_asked = false;
	neighbours->round_at = now;
	reschedule(port);
	nic_port_wake(port, &neighbours->sender);
}

static void give_up(struct nic_port *port, uint32_t place, time_ps now)
{
	struct neighbours *neighbours = &port->neighbours;

	if (!neighbours->has_given_up && port->events->next_hop_fails)
		port->events->next_hop_fails(port->events, now);
	neighbours->has_given_up = true;

	struct neighbour *neighbour = &neighbours->all[place];

	count_pending(neighbours, neighbour, -1);
	neighbour->given_up = true;
	release_qps(port, neighbour, now);
}

/* A neighbour that has not answered ASK_ROUNDS questions is given up in the next round. */
static bool next_question(struct nic_port *port, time_ps now, struct neighbour_message *out)
{
	struct neighbours *neighbours = &port->neighbours;

	while (neighbours->cursor < neighbours->count) {
		struct neighbour *neighbour = &neighbours->all[neighbours->cursor++];
		const struct nic_settings *own = neighbour->nic->settings;

		if (!is_pending(neighbour))
			continue;
		if (neighbour->questions++ == ASK_ROUNDS) {
			give_up(port, neighbours->cursor - 1, now);
			continue;
		}
		*out = (struct neighbour_message){.vlan = own->vlan,
		                                  .sender_mac = own->mac,
		                                  .sender_ip = own->ip,
		                                  .target_ip = neighbour->ip};
		return true;
	}
	neighbours->cursor = 0;
	neighbours->has_asked = true;
	if (neighbours->round_at <= now)
		neighbours->round_at = now + ASK_INTERVAL;
	return false;
}

static unsigned emit(struct sender *sender, time_ps start, time_ps until G_GNUC_UNUSED,
                     byte_time line, uint8_t *const *buffers, struct frame *frames,
                     unsigned room G_GNUC_UNUSED)
{
	struct nic_port *port = CONTAINER_OF(sender, struct nic_port, neighbours.sender);
	struct neighbours *neighbours = &port->neighbours;
	struct neighbour_message message;
	bool has_message = neighbours->answer_count;

	if (has_message) {
		message = neighbours->answers[neighbours->first_answer];
		neighbours->first_answer = (neighbours->first_answer + 1) % neighbours->answer_room;
		neighbours->answer_count--;
	} else {
		has_message = next_question(port, start, &message);
	}
	reschedule(port);
	if (!has_message)
		return 0;
	*frames = (struct frame){.data = buffers[0]};
	neighbour_write(frames, &message);
	port->counters.neighbour_frames_tx++;
	port->counters.neighbour_bytes_tx += frame_counted_bytes(frames->length);
	return one_frame(frames, start, line);
}

static void learn(struct nic_port *port, struct neighbour *neighbour, const struct mac_addr *mac,
                  time_ps now)
{
	if (neighbour->resolved)
		return;
	count_pending(&port->neighbours, neighbour, -1);
	neighbour->resolved = true;
	neighbour->mac = *mac;
	release_qps(port, neighbour, now);
}

void neighbours_receive(struct nic_port *port, const struct neighbour_message *message, time_ps now)
{
	struct neighbours *neighbours = &port->neighbours;
	const struct nic *nic = g_hash_table_lookup(port->nic_by_ip, &message->target_ip);

	if (!nic)
		return;

	struct neighbour *neighbour = find(port, nic, &message->sender_ip);

	if (neighbour)
		learn(port, neighbour, &message->sender_mac, now);
	/* One that finds no room is asked again. */
	if (!message->is_reply && neighbours->answer_count < neighbours->answer_limit) {
		if (neighbours->answer_count == neighbours->answer_room)
			widen_answers(neighbours);

		uint32_t last = neighbours->first_answer + neighbours->answer_count++;
		struct neighbour_message *answer =
			&neighbours->answers[last % neighbours->answer_room];

		*answer = neighbour_reply(message, &nic->settings->mac);
		answer->vlan = nic->settings->vlan;
	}
	reschedule(port);
	nic_port_wake(port, &neighbours->sender);
}

void neighbours_init(struct nic_port *port)
{
	port->neighbours = (struct neighbours){
		.sender = {.emit = emit, .due = TIME_NEVER, .priority = priority_of_class(port, 0)},
		.answers = g_new(struct neighbour_message, FIRST_ROOM),
		.answer_room = FIRST_ROOM,
		.answer_limit = SPARE_ANSWERS,
	};
	set_room(&port->neighbours, FIRST_ROOM);
	nic_port_add_sender(port, &port->neighbours.sender);
}

void neighbours_clear(struct nic_port *port)
{
	for (uint32_t i = 0; i < port->neighbours.count; i++)
		g_free(port->neighbours.all[i].qps);
	g_free(port->neighbours.by_address);
	g_free(port->neighbours.all);
	g_free(port->neighbours.answers);
}
