/* SPDX-License-Identifier: BSD-3-Clause */
/* Both ends of perftest's -R exchange, with a cable in place of their NICs. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "nic/qp_proxy.h"
#include "roce/cm/message.h"
#include "tools/perftest/handshake.h"

/* These stand in for nic/qp_proxy.c. */
struct qp_proxy {
	GQueue frames; /* of GBytes, that wait for it */
};

static struct qp_proxy client_proxy, server_proxy;

struct qp_proxy *qp_proxy_new(uint32_t qp_number G_GNUC_UNUSED, const struct ip_addr *peer,
                              uint8_t priority G_GNUC_UNUSED)
{
	return peer ? &client_proxy : &server_proxy;
}

void qp_proxy_free(struct qp_proxy *proxy)
{
	g_queue_clear_full(&proxy->frames, (GDestroyNotify)g_bytes_unref);
}

struct attachment *qp_proxy_attachment(struct qp_proxy *proxy G_GNUC_UNUSED)
{
	return NULL;
}

void qp_proxy_send(struct qp_proxy *proxy, const struct frame *frame)
{
	uint8_t bytes[FRAME_CM_HEAD_BYTES];

	frame_expand(frame, bytes);
	g_queue_push_tail(proxy == &client_proxy ? &server_proxy.frames : &client_proxy.frames,
	                  g_bytes_new(bytes, frame->length));
}

bool qp_proxy_receive(struct qp_proxy *proxy, struct frame *frame)
{
	g_autoptr(GBytes) bytes = g_queue_pop_head(&proxy->frames);

	if (!bytes)
		return false;
	frame->length = frame->stored = (uint16_t)g_bytes_get_size(bytes);
	memcpy(frame->data, g_bytes_get_data(bytes, NULL), frame->length);
	return true;
}

static struct handshake *client, *server;

static bool poll_server(struct waiter *waiter G_GNUC_UNUSED, GError **error)
{
	return server->poll(server, error);
}

static int connect_ends(void **state G_GNUC_UNUSED)
{
	static struct waiter waiter = {.wait = poll_server};
	static struct plan_port port;
	static struct plan_nic nics[2] = {{.ib_mtu = 1024}, {.ib_mtu = 1024}};
	static struct perftest_settings asks = {.is_client = true, .port = 7},
					listens = {.port = 7};

	ip_parse("192.0.2.1", &nics[0].settings.ip);
	ip_parse("192.0.2.2", &nics[1].settings.ip);
	asks.address = nics[1].settings.ip;
	client = cm_handshake_new(&asks, &waiter, &(struct plan){.ports = &port, .nics = &nics[0]},
	                          2);
	server = cm_handshake_new(&listens, &waiter,
	                          &(struct plan){.ports = &port, .nics = &nics[1]}, 3);
	return !client->connect(client, NULL);
}

static int free_ends(void **state G_GNUC_UNUSED)
{
	client->free(client);
	server->free(server);
	return 0;
}

static bool pass_keys(const uint8_t *sent, size_t bytes, struct perftest_keys *keys)
{
	uint8_t received[HANDSHAKE_MAX_MESSAGE];

	assert_true(client->send(client, sent, bytes, NULL));
	return server->receive(server, received, server->keys_bytes, NULL) &&
	       server->read_keys(received, keys);
}

/* perftest's struct pingpong_dest has 56 bytes up to version 6.28, and then 64. */
static void keys_of_either_length_are_read(void **state G_GNUC_UNUSED)
{
	const uint8_t sent[64] = {[7] = 16, [19] = 0x77, [24] = 0x12, [31] = 0x34};

	for (size_t bytes = 56; bytes <= 64; bytes += 8) {
		struct perftest_keys keys = {0};

		assert_true(pass_keys(sent, bytes, &keys));
		assert_int_equal(keys.reads, 16);
		assert_int_equal(keys.qp.key, 0x77);
		assert_int_equal(keys.qp.address, 0x1200000000000034);
	}
}

static void another_message_is_not_taken_for_keys(void **state G_GNUC_UNUSED)
{
	assert_false(pass_keys((uint8_t[8]){0}, 8, &(struct perftest_keys){0}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_of_either_length_are_read),
		cmocka_unit_test(another_message_is_not_taken_for_keys),
	};

	return cmocka_run_group_tests(tests, connect_ends, free_ends);
}
