/* SPDX-License-Identifier: BSD-3-Clause */
/* gRPC on its C core. A call is a chain of batches; each completion runs the next step. */

#include <pthread.h>

#include <grpc/byte_buffer.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include "otg/codec/codec.h"
#include "otg/proto/framing.pb-c.h"
#include "otg/server/api.h"
#include "otg/server/listen.h"

#define SERVICE_PREFIX "/otg.Openapi/"
#define STREAM_PREFIX "stream"
#define DOWNLOAD_CHUNK_BYTES ((size_t)1 << 20)
#define MAX_CALLS_PER_CONNECTION 32

struct grpc_listener {
	struct appliance *appliance;
	grpc_server *server;
	grpc_completion_queue *queue;
	pthread_t thread;
	unsigned exchanges; /* alive, counting the one that waits for the next call */
};

struct exchange {
	struct grpc_listener *listener;
	void (*next)(struct exchange *exchange); /* when the batch in flight has succeeded */
	grpc_call *rpc;
	grpc_call_details details;
	grpc_metadata_array metadata;
	const struct api_call *call;
	enum api_stream stream;
	grpc_byte_buffer *message; /* the one being received or sent */
	GByteArray *request;
	bool has_payload;
	GBytes *reply;
	size_t reply_sent;
	bool headers_sent;
	grpc_slice status_text;
	int cancelled;
};

static void drop_message(struct exchange *exchange)
{
	g_clear_pointer(&exchange->message, grpc_byte_buffer_destroy);
}

static void exchange_free(struct exchange *exchange)
{
	exchange->listener->exchanges--;
	drop_message(exchange);
	grpc_call_details_destroy(&exchange->details);
	grpc_metadata_array_destroy(&exchange->metadata);
	grpc_slice_unref(exchange->status_text);
	if (exchange->rpc)
		grpc_call_unref(exchange->rpc);
	g_byte_array_unref(exchange->request);
	g_bytes_unref(exchange->reply);
	g_free(exchange);
}

static void start_batch(struct exchange *exchange, const grpc_op *ops, size_t count,
                        void (*next)(struct exchange *))
{
	exchange->next = next;
	if (grpc_call_start_batch(exchange->rpc, ops, count, exchange, NULL) != GRPC_CALL_OK)
		exchange_free(exchange);
}

/* `error` is NULL for success. */
static void finish(struct exchange *exchange, const GError *error)
{
	int status = GRPC_STATUS_OK;

	if (error) {
		g_autofree char *text = api_error_text(error, API_PROTOBUF, &status);

		exchange->status_text = grpc_slice_from_copied_string(text);
	}

	const grpc_op ops[] = {
		{.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
	         .data.send_status_from_server = {.status = status,
	                                          .status_details = &exchange->status_text}},
		{.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
	         .data.recv_close_on_server.cancelled = &exchange->cancelled},
		{.op = GRPC_OP_SEND_INITIAL_METADATA},
	};

	start_batch(exchange, ops, G_N_ELEMENTS(ops) - exchange->headers_sent, exchange_free);
}

static void finish_well(struct exchange *exchange)
{
	finish(exchange, NULL);
}

static void send_message(struct exchange *exchange, const ProtobufCMessage *message,
                         void (*next)(struct exchange *))
{
	grpc_slice slice = grpc_slice_malloc(protobuf_c_message_get_packed_size(message));

	protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(slice));
	drop_message(exchange);
	exchange->message = grpc_raw_byte_buffer_create(&slice, 1);
	grpc_slice_unref(slice);

	grpc_op op = {.op = GRPC_OP_SEND_MESSAGE,
	              .data.send_message.send_message = exchange->message};

	start_batch(exchange, &op, 1, next);
}

static ProtobufCBinaryData take_reply(struct exchange *exchange, size_t most)
{
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(exchange->reply, &size);
	ProtobufCBinaryData part = {.len = MIN(most, size - exchange->reply_sent)};

	if (part.len)
		part.data = (uint8_t *)bytes + exchange->reply_sent;
	exchange->reply_sent += part.len;
	return part;
}

static void send_chunk(struct exchange *exchange)
{
	Framing__Data chunk = FRAMING__DATA__INIT;

	chunk.has_chunk_size = chunk.has_datum = true;
	chunk.chunk_size = DOWNLOAD_CHUNK_BYTES;
	chunk.datum = take_reply(exchange, DOWNLOAD_CHUNK_BYTES);
	if (chunk.datum.len)
		send_message(exchange, &chunk.base, send_chunk);
	else
		finish_well(exchange);
}

static void send_whole(struct exchange *exchange)
{
	Framing__Envelope envelope = FRAMING__ENVELOPE__INIT;

	envelope.has_payload = true;
	envelope.payload = take_reply(exchange, SIZE_MAX);
	send_message(exchange, &envelope.base, finish_well);
}

static void answer(struct exchange *exchange)
{
	g_autoptr(GError) error = NULL;

	/* No payload at all must not pass for the empty config, which clears the last one. */
	if (exchange->call->request && !exchange->has_payload)
		input_error(&error, "request: has no payload");
	else
		exchange->reply =
			api_serve(exchange->listener->appliance, exchange->call, API_PROTOBUF,
		                  exchange->request->data, exchange->request->len, &error);
	if (!exchange->reply)
		finish(exchange, error);
	else if (exchange->stream == API_DOWNLOAD)
		send_chunk(exchange);
	else
		send_whole(exchange);
}

static void *unpack(grpc_byte_buffer *buffer, const ProtobufCMessageDescriptor *type,
                    GError **error)
{
	grpc_byte_buffer_reader reader;

	if (!grpc_byte_buffer_reader_init(&reader, buffer)) {
		input_error(error, "request: cannot be read");
		return NULL;
	}

	grpc_slice slice = grpc_byte_buffer_reader_readall(&reader);
	void *message =
		otg_unpack(type, GRPC_SLICE_START_PTR(slice), GRPC_SLICE_LENGTH(slice), error);

	grpc_slice_unref(slice);
	grpc_byte_buffer_reader_destroy(&reader);
	return message;
}

static bool append_payload(struct exchange *exchange, GError **error)
{
	bool upload = exchange->stream == API_UPLOAD;
	void *message =
		unpack(exchange->message,
	               upload ? &framing__data__descriptor : &framing__envelope__descriptor, error);

	if (!message)
		return false;

	const Framing__Data *data = message;
	const Framing__Envelope *envelope = message;
	ProtobufCBinaryData part = upload ? data->datum : envelope->payload;
	bool fits = part.len <= API_MAX_REQUEST_BYTES - exchange->request->len;

	exchange->has_payload |= upload || envelope->has_payload;
	if (fits && part.len)
		g_byte_array_append(exchange->request, part.data, part.len);
	otg_free(message);
	return fits || api_request_too_large(error);
}

/*
 * The messages of a call that was cancelled or cut off end just as a whole request's do. Only
 * sending tells them apart, so the reply's headers wait until now.
 */
static void answer_unless_cancelled(struct exchange *exchange)
{
	exchange->headers_sent = true;
	start_batch(exchange, &(grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA}, 1, answer);
}

static void receive(struct exchange *exchange);

static void received(struct exchange *exchange)
{
	g_autoptr(GError) error = NULL;

	if (exchange->message && !append_payload(exchange, &error))
		finish(exchange, error);
	else if (exchange->message && exchange->stream == API_UPLOAD)
		receive(exchange);
	else
		answer_unless_cancelled(exchange);
}

static void receive(struct exchange *exchange)
{
	grpc_op op = {.op = GRPC_OP_RECV_MESSAGE,
	              .data.recv_message.recv_message = &exchange->message};

	drop_message(exchange);
	start_batch(exchange, &op, 1, received);
}

static bool find_call(struct exchange *exchange, GError **error)
{
	g_autofree char *path = g_strndup((char *)GRPC_SLICE_START_PTR(exchange->details.method),
	                                  GRPC_SLICE_LENGTH(exchange->details.method));
	const char *name =
		g_str_has_prefix(path, SERVICE_PREFIX) ? path + strlen(SERVICE_PREFIX) : "";
	bool streams = g_str_has_prefix(name, STREAM_PREFIX);

	if (streams)
		name += strlen(STREAM_PREFIX);
	for (const struct api_call *call = api_calls; call->name; call++) {
		if (strcmp(call->name, name) == 0 && (!streams || call->stream != API_NO_STREAM)) {
			exchange->call = call;
			exchange->stream = streams ? call->stream : API_NO_STREAM;
			return true;
		}
	}
	return api_error(error, API_UNIMPLEMENTED, "%s: this call is not implemented", path);
}

/* Over TLS a browser speaks HTTP/2 too. */
static bool check_origin(const grpc_metadata_array *metadata, GError **error)
{
	for (size_t i = 0; i < metadata->count; i++)
		if (grpc_slice_str_cmp(metadata->metadata[i].key, "origin") == 0)
			return api_request_from_web_page(error);
	return true;
}

static void route(struct exchange *exchange)
{
	g_autoptr(GError) error = NULL;

	if (check_origin(&exchange->metadata, &error) && find_call(exchange, &error))
		receive(exchange);
	else
		finish(exchange, error);
}

static void await_call(struct grpc_listener *listener);

static void accepted(struct exchange *exchange)
{
	await_call(exchange->listener);
	route(exchange);
}

static void await_call(struct grpc_listener *listener)
{
	struct exchange *exchange = g_new(struct exchange, 1);

	*exchange = (struct exchange){.listener = listener,
	                              .next = accepted,
	                              .request = g_byte_array_new(),
	                              .status_text = grpc_empty_slice()};
	grpc_call_details_init(&exchange->details);
	grpc_metadata_array_init(&exchange->metadata);
	listener->exchanges++;
	if (grpc_server_request_call(listener->server, &exchange->rpc, &exchange->details,
	                             &exchange->metadata, listener->queue, listener->queue,
	                             exchange) != GRPC_CALL_OK)
		exchange_free(exchange);
}

static grpc_event next_event(struct grpc_listener *listener)
{
	return grpc_completion_queue_next(listener->queue, gpr_inf_future(GPR_CLOCK_REALTIME),
	                                  NULL);
}

/* Until the server has shut down, which is the event with no tag, and every call has ended. */
static void *serve(void *argument)
{
	struct grpc_listener *listener = argument;
	bool shut_down = false;

	await_call(listener);
	while (!shut_down || listener->exchanges) {
		grpc_event event = next_event(listener);
		struct exchange *exchange = event.tag;

		if (!exchange)
			shut_down = true;
		else if (event.success)
			exchange->next(exchange);
		else
			exchange_free(exchange);
	}
	return NULL;
}

static grpc_server_credentials *credentials_of(const struct tls_settings *tls)
{
	if (!tls->certificate)
		return grpc_insecure_server_credentials_create();
	return grpc_ssl_server_credentials_create_ex(
		tls->client_authority, &(grpc_ssl_pem_key_cert_pair){tls->key, tls->certificate}, 1,
		tls->client_authority ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
				      : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
		NULL);
}

static grpc_server *create_server(void)
{
	grpc_arg arguments[] = {
		/* Otherwise a second server would silently take half of the first one's clients. */
		{GRPC_ARG_INTEGER, GRPC_ARG_ALLOW_REUSEPORT, {.integer = 0}},
		{GRPC_ARG_INTEGER,
	         GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH,
	         {.integer = API_MAX_REQUEST_BYTES}},
		{GRPC_ARG_INTEGER,
	         GRPC_ARG_MAX_CONCURRENT_STREAMS,
	         {.integer = MAX_CALLS_PER_CONNECTION}},
		/* Compressed requests would be inflated before their size is known. */
		{GRPC_ARG_INTEGER,
	         GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET,
	         {.integer = 1 << GRPC_COMPRESS_NONE}},
		/* snappi can send keep-alive pings, at any rate. */
		{GRPC_ARG_INTEGER, GRPC_ARG_HTTP2_MAX_PING_STRIKES, {.integer = 0}},
	};

	return grpc_server_create(&(grpc_channel_args){G_N_ELEMENTS(arguments), arguments}, NULL);
}

static void listener_free(struct grpc_listener *listener)
{
	grpc_server_destroy(listener->server);
	grpc_completion_queue_shutdown(listener->queue);
	while (next_event(listener).type != GRPC_QUEUE_SHUTDOWN)
		;
	grpc_completion_queue_destroy(listener->queue);
	g_free(listener);
	grpc_shutdown_blocking();
}

/* GLib leaves out a port of 0, and gRPC takes an address without a port to mean 443. */
static char *address_with_port(GInetSocketAddress *address)
{
	g_autofree char *text = g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(address));

	if (g_inet_socket_address_get_port(address))
		return g_steal_pointer(&text);
	return g_strdup_printf(strchr(text, ':') ? "[%s]:0" : "%s:0", text);
}

struct grpc_listener *listen_grpc(struct appliance *appliance, GInetSocketAddress *address,
                                  const struct tls_settings *tls, uint16_t *bound_port,
                                  GError **error)
{
	g_autofree char *place = address_with_port(address);
	struct grpc_listener *listener = g_new0(struct grpc_listener, 1);

	grpc_init();
	listener->appliance = appliance;
	listener->server = create_server();
	listener->queue = grpc_completion_queue_create_for_next(NULL);
	grpc_server_register_completion_queue(listener->server, listener->queue, NULL);

	grpc_server_credentials *credentials = credentials_of(tls);

	*bound_port = grpc_server_add_http2_port(listener->server, place, credentials);
	grpc_server_credentials_release(credentials);
	if (!*bound_port) {
		listener_free(listener);
		run_error(error, "%s: cannot serve gRPC there, for the reason above", place);
		return NULL;
	}
	grpc_server_start(listener->server);
	pthread_create(&listener->thread, NULL, serve, listener);
	return listener;
}

void stop_grpc(struct grpc_listener *listener)
{
	if (!listener)
		return;
	grpc_server_shutdown_and_notify(listener->server, listener->queue, NULL);
	grpc_server_cancel_all_calls(listener->server);
	pthread_join(listener->thread, NULL);
	listener_free(listener);
}
