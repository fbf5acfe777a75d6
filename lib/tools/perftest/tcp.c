/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/perftest/handshake.h"

/* LID, reads, QP number, PSN, key, address, the GID's bytes and an SRQ number, in hexadecimal. */
enum {
	KEY_READS = 1,
	KEY_QP,
	KEY_PSN,
	KEY_KEY,
	KEY_ADDRESS,
	KEY_GID,
	KEY_SRQ = KEY_GID + 16,
	KEY_FIELDS,
};

struct tcp_handshake {
	struct handshake handshake;
	const struct perftest_settings *settings;
	struct waiter *waiter;
	int socket;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union socket_address address_of(const struct perftest_settings *settings)
{
	union socket_address address = {
		.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(settings->port)}};

	if (ip_is_v4(&settings->address)) {
		address.v4.sin_family = AF_INET;
		memcpy(&address.v4.sin_addr, settings->address.bytes + 12, 4);
	} else {
		memcpy(&address.v6.sin6_addr, &settings->address, sizeof(settings->address));
	}
	return address;
}

static bool socket_error(const struct tcp_handshake *tcp, const char *action, int number,
                         GError **error)
{
	return run_error(error, "cannot %s %s port %u: %s", action,
	                 ip_text(&tcp->settings->address).text, tcp->settings->port,
	                 g_strerror(number));
}

static bool wait_until_ready(struct tcp_handshake *tcp, short events, GError **error)
{
	while (poll(&(struct pollfd){.fd = tcp->socket, .events = events}, 1, 0) < 1)
		if (!tcp->waiter->wait(tcp->waiter, error))
			return false;
	return true;
}

static bool connect_to_server(struct tcp_handshake *tcp, const union socket_address *address,
                              GError **error)
{
	int result = 0;

	if (connect(tcp->socket, &address->any, sizeof(*address)) != 0 && errno != EINPROGRESS)
		return socket_error(tcp, "connect to", errno, error);
	if (!wait_until_ready(tcp, POLLOUT, error))
		return false;
	getsockopt(tcp->socket, SOL_SOCKET, SO_ERROR, &result, &(socklen_t){sizeof(result)});
	return !result || socket_error(tcp, "connect to", result, error);
}

static bool accept_client(struct tcp_handshake *tcp, const union socket_address *address,
                          GError **error)
{
	int listener = tcp->socket;

	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
	    bind(listener, &address->any, sizeof(*address)) != 0 || listen(listener, 1) != 0)
		return socket_error(tcp, "listen on", errno, error);
	if (!wait_until_ready(tcp, POLLIN, error))
		return false;
	tcp->socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	int number = errno;

	close(listener);
	return tcp->socket >= 0 || socket_error(tcp, "accept on", number, error);
}

static bool tcp_connect(struct handshake *handshake, GError **error)
{
	struct tcp_handshake *tcp = (struct tcp_handshake *)handshake;
	union socket_address address = address_of(tcp->settings);

	tcp->socket = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (tcp->socket < 0)
		return socket_error(tcp, "open a socket for", errno, error);
	return tcp->settings->is_client ? connect_to_server(tcp, &address, error)
	                                : accept_client(tcp, &address, error);
}

static bool peer_has_gone(GError **error)
{
	return run_error(error, "the peer closed the TCP connection before the test's end; its own "
	                        "output may say why");
}

/* In one piece, since perftest takes a short read for an error. */
static bool tcp_send(struct handshake *handshake, const void *message, size_t bytes, GError **error)
{
	struct tcp_handshake *tcp = (struct tcp_handshake *)handshake;

	return send(tcp->socket, message, bytes, MSG_NOSIGNAL) == (ssize_t)bytes ||
	       peer_has_gone(error);
}

static bool tcp_receive(struct handshake *handshake, void *message, size_t bytes, GError **error)
{
	struct tcp_handshake *tcp = (struct tcp_handshake *)handshake;

	for (size_t done = 0; done < bytes;) {
		if (!wait_until_ready(tcp, POLLIN, error))
			return false;

		ssize_t got = recv(tcp->socket, (char *)message + done, bytes - done, 0);

		if (got <= 0)
			return peer_has_gone(error);
		done += (size_t)got;
	}
	return true;
}

static bool tcp_poll(struct handshake *handshake, GError **error)
{
	struct tcp_handshake *tcp = (struct tcp_handshake *)handshake;

	return poll(&(struct pollfd){.fd = tcp->socket, .events = POLLRDHUP}, 1, 0) < 1 ||
	       peer_has_gone(error);
}

static void write_keys(const struct perftest_keys *keys, uint8_t *message)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "0000:%04x:%06x:%06x:%08x:%016" PRIx64 ":", keys->reads,
	                keys->qp.number, keys->qp.first_psn, keys->qp.key, keys->qp.address);
	for (size_t i = 0; i < sizeof(keys->gid); i++)
		g_string_append_printf(text, "%02x:", keys->gid.bytes[i]);
	g_string_append(text, "00000000:");
	memcpy(message, text->str, HANDSHAKE_MAX_MESSAGE);
}

static bool read_keys(const uint8_t *message, struct perftest_keys *keys)
{
	g_autofree char *text = g_strndup((const char *)message, HANDSHAKE_MAX_MESSAGE);
	g_auto(GStrv) fields = g_strsplit(text, ":", 0);
	guint64 values[KEY_FIELDS];

	/* A second address stands before the GID. */
	if (g_strv_length(fields) > KEY_GID && strlen(fields[KEY_GID]) == 16) {
		keys->lacking_mode = "--data_validation";
		return true;
	}
	for (size_t i = 0; i < KEY_FIELDS; i++)
		if (!fields[i] ||
		    !g_ascii_string_to_unsigned(fields[i], 16, 0, UINT64_MAX, &values[i], NULL))
			return false;
	keys->lacking_mode = values[KEY_SRQ] ? "-c XRC or DC" : NULL;
	keys->reads = (uint32_t)values[KEY_READS];
	keys->qp = (struct qp_identity){.number = (uint32_t)values[KEY_QP],
	                                .first_psn = (uint32_t)values[KEY_PSN],
	                                .address = values[KEY_ADDRESS],
	                                .key = (uint32_t)values[KEY_KEY]};
	for (size_t i = 0; i < sizeof(keys->gid); i++)
		keys->gid.bytes[i] = (uint8_t)values[KEY_GID + i];
	return true;
}

/* A peer fails if the connection is reset before its own "done". Later versions send none. */
static bool tcp_disconnect(struct handshake *handshake)
{
	char done[] = "done", answer[sizeof(done)];

	return !tcp_send(handshake, done, sizeof(done), NULL) ||
	       !tcp_receive(handshake, answer, sizeof(answer), NULL) ||
	       memcmp(answer, done, sizeof(done)) == 0;
}

static void tcp_free(struct handshake *handshake)
{
	struct tcp_handshake *tcp = (struct tcp_handshake *)handshake;

	if (tcp->socket >= 0)
		close(tcp->socket);
	g_free(tcp);
}

struct handshake *tcp_handshake_new(const struct perftest_settings *settings, struct waiter *waiter)
{
	struct tcp_handshake *tcp = g_new(struct tcp_handshake, 1);

	*tcp = (struct tcp_handshake){
		.handshake = {.connect = tcp_connect,
	                      .send = tcp_send,
	                      .receive = tcp_receive,
	                      .keys_bytes = HANDSHAKE_MAX_MESSAGE,
	                      .write_keys = write_keys,
	                      .read_keys = read_keys,
	                      .poll = tcp_poll,
	                      .disconnect = tcp_disconnect,
	                      .free = tcp_free},
		.settings = settings,
		.waiter = waiter,
		.socket = -1,
	};
	return &tcp->handshake;
}
