/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/cm_agent.h"

#include "base/compiler.h"
#include "nic/sender.h"
#include "roce/cm/cm.h"

#define DEFAULT_PORT 18515
#define MAX_STRAY_ANSWERS 16 /* the senders of any more will ask again */

struct end {
	struct cm_connection connection;
	struct cm_endpoint endpoint;
	GList link;
	GQueue *queue; /* that it is in, or NULL */
};

struct stray_answer {
	struct link_header link;
	struct cm_message message;
};

struct cm_agent {
	struct sender sender;
	struct listener listener;
	struct nic_port *port;
	struct cm_observer *observer;
	uint8_t traffic_class;
	uint32_t psn;

	GPtrArray *ends;           /* each at its connection's ID - 1 */
	GHashTable *listeners;     /* a set of ends, by their addresses and the remote QP */
	GPtrArray *open_listeners; /* those that take any remote QP */
	GHashTable *addresses;     /* of its NICs */
	GQueue owing;
	GQueue waiting; /* in the order of their timers, since all wait equally long */
	struct stray_answer strays[MAX_STRAY_ANSWERS];
	uint32_t stray_count;
};

static guint hash_listener(gconstpointer key)
{
	const struct end *end = key;

	return (guint)hash_mix(ip_hash(&end->connection.ip) * 3 +
	                       ip_hash(&end->connection.remote_ip) +
	                       end->endpoint.settings.remote.number);
}

static gboolean same_listener(gconstpointer key, gconstpointer other_key)
{
	const struct end *end = key, *other = other_key;

	return end->endpoint.settings.remote.number == other->endpoint.settings.remote.number &&
	       ip_equal(&end->connection.ip, &other->connection.ip) &&
	       ip_equal(&end->connection.remote_ip, &other->connection.remote_ip);
}

static void open_end(struct end *end, uint32_t id)
{
	const struct qp_settings *settings = &end->endpoint.settings;

	end->connection = (struct cm_connection){
		.id = id,
		.ip = end->endpoint.nic_settings->ip,
		.remote_ip = settings->remote_ip,
		.port = end->endpoint.port ?: DEFAULT_PORT,
		.qp_number = settings->local.number,
		.receive_psn = settings->remote.first_psn,
		.mtu_code = cm_mtu_code(settings->mtu),
		.traffic_class = settings->data_class,
		.reads = MAX_READS,
		.state = end->endpoint.listens ? CM_LISTENING : CM_IDLE,
		.timer = TIME_NEVER,
		.remote_qp_number = settings->remote.number,
	};
}

static void notify(struct cm_agent *agent, const struct end *end, enum cm_state before, time_ps now)
{
	const struct cm_connection *connection = &end->connection;
	struct cm_observer *observer = agent->observer;
	enum cm_state state = connection->state;

	if (state == before)
		return;
	if (state == CM_REP_SENT || (state == CM_ESTABLISHED && before == CM_REQ_SENT)) {
		struct qp_identity remote = end->endpoint.settings.remote;

		remote.number = connection->remote_qp_number;
		remote.terms = connection->peers_terms;
		observer->connected(observer, end->endpoint.qp, &remote, connection->send_psn, now);
	}
	/* The end that asked for a connection is the one to close it. */
	if (state == CM_FAILED)
		observer->ended(observer, end->endpoint.qp, QP_NOT_CONNECTED, now);
	else if (state == CM_CLOSED && before == CM_ESTABLISHED && !end->endpoint.listens)
		observer->ended(observer, end->endpoint.qp, QP_DISCONNECTED, now);
	else if (state == CM_CLOSED || state == CM_DREQ_SENT)
		observer->ended(observer, end->endpoint.qp, QP_HEALTHY, now);
}

/* Put the end in the queue that its connection now calls for. */
static void requeue(struct cm_agent *agent, struct end *end)
{
	GQueue *queue = NULL;

	if (end->connection.owed != CM_NOTHING)
		queue = &agent->owing;
	else if (end->connection.timer != TIME_NEVER)
		queue = &agent->waiting;
	if (queue == end->queue)
		return;
	if (end->queue)
		g_queue_unlink(end->queue, &end->link);
	if (queue)
		g_queue_push_tail_link(queue, &end->link);
	end->queue = queue;
}

static struct end *first(const GQueue *queue)
{
	return queue->head ? queue->head->data : NULL;
}

static time_ps next_due(const struct cm_agent *agent, time_ps now)
{
	if (agent->owing.length || agent->stray_count)
		return now;
	return agent->waiting.length ? first(&agent->waiting)->connection.timer : TIME_NEVER;
}

static void wake(struct cm_agent *agent, time_ps now)
{
	agent->sender.due = next_due(agent, now);
	nic_port_wake(agent->port, &agent->sender);
}

static void fire_timers(struct cm_agent *agent, time_ps now)
{
	struct end *end;

	while ((end = first(&agent->waiting)) && end->connection.timer <= now) {
		enum cm_state before = end->connection.state;

		cm_time_out(&end->connection);
		requeue(agent, end);
		notify(agent, end, before, now);
	}
}

/* False if the message is lost for want of a next hop; it will be repeated. */
static bool write_next(struct cm_agent *agent, time_ps now, struct frame *frame)
{
	if (agent->stray_count) {
		const struct stray_answer *stray = &agent->strays[--agent->stray_count];

		cm_message_write(frame, &stray->link, agent->traffic_class, agent->psn++,
		                 &stray->message);
		return true;
	}

	struct end *end = first(&agent->owing);
	const struct nic_settings *nic = end->endpoint.nic_settings;
	const struct mac_addr *next_hop =
		nic_port_next_hop(agent->port, end->endpoint.nic, &end->connection.remote_ip);
	struct cm_message message;

	cm_next_message(&end->connection, now, &message);
	requeue(agent, end);
	if (next_hop)
		cm_message_write(frame, &(struct link_header){*next_hop, nic->mac, nic->vlan},
		                 agent->traffic_class, agent->psn++, &message);
	return next_hop != NULL;
}

/* One frame at a time, as a timer may come due between two. */
static unsigned emit(struct sender *sender, time_ps start, time_ps until G_GNUC_UNUSED,
                     byte_time line, uint8_t *const *buffers, struct frame *frames,
                     unsigned room G_GNUC_UNUSED)
{
	struct cm_agent *agent = CONTAINER_OF(sender, struct cm_agent, sender);

	fire_timers(agent, start);
	*frames = (struct frame){.data = buffers[0]};

	bool written =
		(agent->owing.length || agent->stray_count) && write_next(agent, start, frames);

	sender->due = next_due(agent, start);
	return written ? one_frame(frames, start, line) : 0;
}

static struct end *find_end(const struct cm_agent *agent, const struct cm_message *message)
{
	if (message->kind != CM_REQ)
		return message->receiver_id - 1 < agent->ends->len
		               ? agent->ends->pdata[message->receiver_id - 1]
		               : NULL;

	struct end key = {.connection = {.ip = message->destination, .remote_ip = message->source},
	                  .endpoint.settings.remote.number = message->qp_number};
	struct end *end = g_hash_table_lookup(agent->listeners, &key);

	/* These are taken in order, so a repeated request finds its own before one that listens. */
	for (guint i = 0; !end && i < agent->open_listeners->len; i++) {
		struct end *listener = agent->open_listeners->pdata[i];

		if (cm_matches(&listener->connection, message))
			end = listener;
	}
	return end;
}

static void answer_stray(struct cm_agent *agent, const struct frame *frame,
                         const struct packet *packet, const struct cm_message *message)
{
	if (agent->stray_count == MAX_STRAY_ANSWERS)
		return;

	struct stray_answer *stray = &agent->strays[agent->stray_count];

	memcpy(&stray->link.source, frame->data, sizeof(struct mac_addr));
	memcpy(&stray->link.destination, frame->data + 6, sizeof(struct mac_addr));
	stray->link.vlan = packet->vlan;
	agent->stray_count += cm_answer_stray(message, &stray->message);
}

static bool receive(struct listener *listener, const struct frame *frame,
                    const struct packet *packet)
{
	struct cm_agent *agent = CONTAINER_OF(listener, struct cm_agent, listener);
	struct cm_message message;

	if (!cm_message_parse(frame, packet, &message) ||
	    !g_hash_table_contains(agent->addresses, &message.destination))
		return false;

	struct end *end = find_end(agent, &message);

	if (end && cm_matches(&end->connection, &message)) {
		enum cm_state before = end->connection.state;

		cm_receive(&end->connection, &message);
		notify(agent, end, before, frame->time);
	} else {
		answer_stray(agent, frame, packet, &message);
	}
	if (end)
		requeue(agent, end);
	wake(agent, frame->time);
	return true;
}

struct cm_agent *cm_agent_new(struct nic_port *port, const struct nic_port_settings *settings,
                              struct cm_observer *observer)
{
	struct cm_agent *agent = g_new0(struct cm_agent, 1);
	uint8_t dscp = settings->roce.ack_class >> 2;

	agent->sender = (struct sender){
		.emit = emit, .due = TIME_NEVER, .priority = settings->dscp_to_priority[dscp]};
	agent->listener.receive = receive;
	agent->port = port;
	agent->observer = observer;
	agent->traffic_class = (uint8_t)(dscp << 2);
	agent->ends = g_ptr_array_new_with_free_func(g_free);
	agent->listeners = g_hash_table_new(hash_listener, same_listener);
	agent->open_listeners = g_ptr_array_new();
	agent->addresses = g_hash_table_new(ip_key_hash, ip_key_equal);
	nic_port_add_sender(port, &agent->sender);
	nic_port_add_listener(port, &agent->listener);
	return agent;
}

void cm_agent_add(struct cm_agent *agent, const struct cm_endpoint *endpoint)
{
	struct end *end = g_new0(struct end, 1);

	end->endpoint = *endpoint;
	end->link.data = end;
	g_ptr_array_add(agent->ends, end);
	open_end(end, agent->ends->len);
	g_hash_table_add(agent->addresses, &end->connection.ip);
	if (endpoint->listens && endpoint->settings.remote.number)
		g_hash_table_add(agent->listeners, end);
	else if (endpoint->listens)
		g_ptr_array_add(agent->open_listeners, end);
	nic_port_want_next_hop(agent->port, endpoint->nic, &endpoint->settings.remote_ip);
}

void cm_agent_free(struct cm_agent *agent)
{
	if (!agent)
		return;
	g_hash_table_unref(agent->listeners);
	g_ptr_array_unref(agent->open_listeners);
	g_hash_table_unref(agent->addresses);
	g_ptr_array_unref(agent->ends);
	g_free(agent);
}

void cm_agent_connect(struct cm_agent *agent, time_ps now)
{
	for (guint i = 0; i < agent->ends->len; i++) {
		struct end *end = agent->ends->pdata[i];

		cm_connect(&end->connection);
		requeue(agent, end);
	}
	wake(agent, now);
}

void cm_agent_disconnect(struct cm_agent *agent, time_ps now)
{
	for (guint i = 0; i < agent->ends->len; i++) {
		struct end *end = agent->ends->pdata[i];
		enum cm_state before = end->connection.state;

		if (!end->endpoint.listens)
			cm_disconnect(&end->connection);
		requeue(agent, end);
		notify(agent, end, before, now);
	}
	wake(agent, now);
}

bool cm_agent_is_busy(const struct cm_agent *agent)
{
	return agent->sender.due != TIME_NEVER;
}
