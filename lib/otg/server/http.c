/* SPDX-License-Identifier: BSD-3-Clause */
/* The API's JSON and the live view, over HTTP and HTTPS, on libmicrohttpd. */

#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <sched.h>

#include "otg/server/api.h"
#include "otg/server/listen.h"
#include "report/live/site.h"

#define JSON_TYPE "application/json"
#define FILE_TYPE "application/octet-stream"
#define MAX_CONNECTIONS 64U
#define IDLE_SECONDS 120U

struct http_listener {
	struct appliance *appliance; /* or NULL */
	struct live_monitor *monitor;
	const struct tls_settings *tls;
	char *const *host_names;
	struct MHD_Daemon *daemon;
};

struct upload {
	/* One of these, unless it is refused. */
	const struct api_call *call;
	const struct live_resource *resource;

	GByteArray *body;
	GError *refusal; /* sent once the body has gone by, so that the client reads it */
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const void *body, size_t size)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Content-Security-Policy", LIVE_CONTENT_POLICY);
	MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, const GError *error)
{
	int status;
	g_autofree char *text = api_error_text(error, API_JSON, &status);

	return respond(connection, status, JSON_TYPE, text, strlen(text));
}

/* libmicrohttpd asks for a certificate, but leaves it to us to insist on a good one. */
static bool check_client(const struct http_listener *listener, struct MHD_Connection *connection,
                         GError **error)
{
	if (!listener->tls->client_authority)
		return true;

	gnutls_session_t session =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
			->tls_session;
	gnutls_typed_vdata_st purpose = {.type = GNUTLS_DT_KEY_PURPOSE_OID,
	                                 .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
	unsigned faults;

	if (gnutls_certificate_verify_peers(session, &purpose, 1, &faults) == GNUTLS_E_SUCCESS &&
	    !faults)
		return true;
	return api_error(
		error, API_FORBIDDEN,
		"TLS: a client certificate signed by the server's --tls-client-ca is required");
}

static bool is_own_name(const struct http_listener *listener, const char *name)
{
	for (char *const *own = listener->host_names; own && *own; own++)
		if (g_ascii_strcasecmp(name, *own) == 0)
			return true;
	return g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0;
}

/* A page whose own name is rebound to our address is same-origin. With TLS its browser notices. */
static bool check_host(const struct http_listener *listener, struct MHD_Connection *connection,
                       GError **error)
{
	const char *host = header(connection, MHD_HTTP_HEADER_HOST);

	if (listener->tls->certificate || !host)
		return true;

	g_autoptr(GSocketConnectable) parsed = g_network_address_parse(host, 0, NULL);

	if (parsed &&
	    is_own_name(listener, g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed))))
		return true;
	return api_error(error, API_FORBIDDEN,
	                 "Host: \"%s\" is not a name of this server (see --host-name)", host);
}

/* A page can post JSON only after a preflight request, and those are never granted. */
static bool check_content_type(struct MHD_Connection *connection, GError **error)
{
	const char *type = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE);

	if (type && g_ascii_strncasecmp(type, JSON_TYPE, strlen(JSON_TYPE)) == 0 &&
	    strchr("; ", type[strlen(JSON_TYPE)]))
		return true;
	return input_error(error, "Content-Type: must be " JSON_TYPE);
}

/* A page's GET from its own server has no Origin, so only Sec-Fetch-Site reveals it. */
static bool is_from_page(struct MHD_Connection *connection)
{
	const char *site = header(connection, "Sec-Fetch-Site");

	return site && strcmp(site, "none") != 0;
}

static const struct api_call *find_call(const struct http_listener *listener,
                                        struct MHD_Connection *connection, const char *method,
                                        const char *path, GError **error)
{
	if (is_from_page(connection)) {
		api_request_from_web_page(error);
		return NULL;
	}
	for (const struct api_call *call = api_calls; listener->appliance && call->name; call++)
		if (strcmp(call->http_method, method) == 0 && strcmp(call->http_path, path) == 0)
			return !call->request || check_content_type(connection, error) ? call
			                                                               : NULL;
	api_error(error, API_UNIMPLEMENTED, "%s %s: %s", method, path,
	          listener->appliance
	                  ? "this call is not implemented"
	                  : "a run serves only / and /metrics; the OTG API needs rocemu serve");
	return NULL;
}

static void admit(const struct http_listener *listener, struct MHD_Connection *connection,
                  const char *method, const char *path, struct upload *upload)
{
	GError **error = &upload->refusal;

	if (header(connection, MHD_HTTP_HEADER_ORIGIN)) {
		api_request_from_web_page(error);
		return;
	}
	if (!check_client(listener, connection, error) || !check_host(listener, connection, error))
		return;
	if (strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0)
		upload->resource = live_resource_at(path);
	if (!upload->resource)
		upload->call = find_call(listener, connection, method, path, error);
}

static enum MHD_Result answer(const struct http_listener *listener,
                              struct MHD_Connection *connection, const struct upload *upload)
{
	if (upload->resource) {
		g_autofree char *text = live_resource_text(upload->resource, listener->monitor);

		return respond(connection, MHD_HTTP_OK, upload->resource->type, text, strlen(text));
	}

	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) reply = api_serve(listener->appliance, upload->call, API_JSON,
	                                    upload->body->data, upload->body->len, &error);

	if (!reply)
		return refuse(connection, error);
	return respond(connection, MHD_HTTP_OK, upload->call->reply ? JSON_TYPE : FILE_TYPE,
	               g_bytes_get_data(reply, NULL), g_bytes_get_size(reply));
}

/* The main thread leaves the poll cores' CPUs when devices open, which may be after we began. */
static void follow_main_thread(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(getpid(), sizeof(cpus), &cpus) == 0)
		sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Called for the headers, for each piece of the body, and at its end. */
static enum MHD_Result on_request(void *argument, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *piece,
                                  size_t *piece_size, void **state)
{
	struct upload *upload = *state;

	if (!upload) {
		follow_main_thread();
		*state = upload = g_new0(struct upload, 1);
		upload->body = g_byte_array_new();
		admit(argument, connection, method, path, upload);
		return MHD_YES;
	}
	if (!*piece_size)
		return upload->refusal ? refuse(connection, upload->refusal)
		                       : answer(argument, connection, upload);
	if (!upload->refusal && *piece_size > API_MAX_REQUEST_BYTES - upload->body->len)
		api_request_too_large(&upload->refusal);
	if (!upload->refusal && upload->call)
		g_byte_array_append(upload->body, (const uint8_t *)piece, *piece_size);
	*piece_size = 0;
	return MHD_YES;
}

static void on_completed(void *argument G_GNUC_UNUSED,
                         struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                         enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
	struct upload *upload = g_steal_pointer(state);

	if (!upload)
		return;
	g_byte_array_unref(upload->body);
	g_clear_error(&upload->refusal);
	g_free(upload);
}

/* The descriptor of a listening socket, or -1. */
static int open_socket(GInetSocketAddress *address, uint16_t *bound_port, GError **error)
{
	GSocketAddress *wanted = G_SOCKET_ADDRESS(address);
	g_autoptr(GError) cause = NULL;
	g_autoptr(GSocketAddress) bound = NULL;
	g_autoptr(GSocket) socket =
		g_socket_new(g_socket_address_get_family(wanted), G_SOCKET_TYPE_STREAM,
	                     G_SOCKET_PROTOCOL_TCP, &cause);

	if (socket)
		g_socket_set_listen_backlog(socket, MAX_CONNECTIONS);
	if (!socket || !g_socket_bind(socket, wanted, true, &cause) ||
	    !g_socket_listen(socket, &cause) ||
	    !(bound = g_socket_get_local_address(socket, &cause))) {
		run_error(error, "HTTP: %s", cause->message);
		return -1;
	}
	*bound_port = g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));

	/* libmicrohttpd closes its descriptor, and GLib closes the socket's own. */
	int descriptor = fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0);

	if (descriptor < 0)
		run_error(error, "HTTP: cannot open a socket: %s", g_strerror(errno));
	return descriptor;
}

struct http_listener *listen_http(struct appliance *appliance, struct live_monitor *monitor,
                                  GInetSocketAddress *address, const struct tls_settings *tls,
                                  char *const *host_names, uint16_t *bound_port, GError **error)
{
	int socket = open_socket(address, bound_port, error);

	if (socket < 0)
		return NULL;

	struct http_listener *listener = g_new(struct http_listener, 1);
	struct MHD_OptionItem tls_options[] = {
		{tls->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
	         tls->certificate},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
		{tls->client_authority ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0,
	         tls->client_authority},
		{MHD_OPTION_END, 0, NULL},
	};

	*listener = (struct http_listener){appliance, monitor, tls, host_names, NULL};
	listener->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (tls->certificate ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, listener, MHD_OPTION_LISTEN_SOCKET, socket,
		MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_ARRAY,
		tls_options, MHD_OPTION_END);
	if (listener->daemon)
		return listener;
	g_free(listener);
	run_error(error, "HTTP: the server did not start");
	return NULL;
}

void stop_http(struct http_listener *listener)
{
	if (!listener)
		return;
	MHD_stop_daemon(listener->daemon);
	g_free(listener);
}
