/* SPDX-License-Identifier: BSD-3-Clause */
#include <signal.h>
#include <stdio.h>

#include "base/log.h"
#include "command.h"
#include "otg/server/listen.h"
#include "session/session.h"

struct serve {
	char *grpc, *http, *testbed, *cc;
	char *certificate_file, *key_file, *authority_file;
	char **host_names;
	gint64 seed;
	int threads;

	GInetSocketAddress *grpc_address, *http_address; /* NULL if turned off */
	struct tls_settings tls;
};

static void serve_clear(struct serve *serve)
{
	char *texts[] = {serve->grpc,
	                 serve->http,
	                 serve->testbed,
	                 serve->cc,
	                 serve->certificate_file,
	                 serve->key_file,
	                 serve->authority_file};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	g_strfreev(serve->host_names);
	g_clear_object(&serve->grpc_address);
	g_clear_object(&serve->http_address);
	tls_settings_clear(&serve->tls);
}

static bool parse_options(struct serve *serve, int argc, char **argv, GError **error)
{
	const GOptionEntry entries[] = {
		{"grpc", 0, 0, G_OPTION_ARG_STRING, &serve->grpc,
	         "Serve gRPC here, or \"off\" (127.0.0.1:50001)", "ADDR:PORT"},
		{"http", 0, 0, G_OPTION_ARG_STRING, &serve->http,
	         "Serve HTTP here, or \"off\" (127.0.0.1:8443)", "ADDR:PORT"},
		{"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &serve->certificate_file,
	         "Use TLS for both, with this PEM certificate", "FILE"},
		{"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &serve->key_file,
	         "The certificate's private key", "FILE"},
		{"tls-client-ca", 0, 0, G_OPTION_ARG_FILENAME, &serve->authority_file,
	         "Admit only clients whose certificates this authority signed", "FILE"},
		{"host-name", 0, 0, G_OPTION_ARG_STRING_ARRAY, &serve->host_names,
	         "A name by which plain HTTP clients may call this server", "NAME"},
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &serve->testbed,
	         "Where configs run (the built-in fabric)", "FILE"},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &serve->seed, "Of every random choice (1)", "N"},
		{"cc", 0, 0, G_OPTION_ARG_STRING, &serve->cc,
	         "Congestion control, whatever configs say", "NAME[:PRESET]"},
		{"threads", 0, 0, G_OPTION_ARG_INT, &serve->threads, "For the built-in fabric (1)",
	         "N"},
		G_OPTION_ENTRY_NULL,
	};

	if (!command_parse(&argc, &argv, "", 0, 0, (const GOptionEntry *[]){entries, NULL},
	                   error) ||
	    !listen_address_parse("--grpc", serve->grpc ?: "127.0.0.1:50001", &serve->grpc_address,
	                          error) ||
	    !listen_address_parse("--http", serve->http ?: "127.0.0.1:8443", &serve->http_address,
	                          error))
		return false;
	if (!serve->grpc_address && !serve->http_address)
		return input_error(error, "--grpc and --http are both off");
	if (serve->seed < 0 || serve->threads < 1 || serve->threads > MAX_THREADS)
		return input_error(error, "--seed must be 0 or more, and --threads from 1 to %d",
		                   MAX_THREADS);
	return tls_settings_load(&serve->tls, serve->certificate_file, serve->key_file,
	                         serve->authority_file, error);
}

static void announce(const struct serve *serve, const char *protocol, GInetSocketAddress *wanted,
                     uint16_t port)
{
	if (!wanted)
		return;

	GInetAddress *host = g_inet_socket_address_get_address(wanted);
	g_autoptr(GSocketAddress) bound = g_inet_socket_address_new(host, port);
	g_autofree char *place = g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(bound));

	if (!g_inet_address_get_is_loopback(host) && !serve->tls.client_authority)
		log_warning("anyone who can reach %s can send traffic (see --tls-client-ca)",
		            place);
	printf("%s on %s%s\n", protocol, place, serve->tls.certificate ? " with TLS" : "");
}

static void listen_until_signalled(const struct serve *serve, struct appliance *appliance,
                                   const sigset_t *signals, GError **error)
{
	struct grpc_listener *grpc = NULL;
	struct http_listener *http = NULL;
	uint16_t grpc_port = 0, http_port = 0;

	if (serve->http_address)
		http = listen_http(appliance, serve->http_address, &serve->tls, serve->host_names,
		                   &http_port, error);
	if (serve->grpc_address && !*error)
		grpc = listen_grpc(appliance, serve->grpc_address, &serve->tls, &grpc_port, error);
	if (!*error) {
		announce(serve, "gRPC", serve->grpc_address, grpc_port);
		announce(serve, "HTTP", serve->http_address, http_port);
		fflush(stdout);
		sigwait(signals, &(int){0});
	}
	stop_grpc(grpc);
	stop_http(http);
}

static void serve_testbed(const struct serve *serve, const struct testbed *testbed, GError **error)
{
	const struct appliance_settings settings = {testbed, serve->cc, serve->seed,
	                                            serve->threads};
	sigset_t signals;

	if (testbed->devices && serve->threads > 1) {
		input_error(error,
		            "--threads is for the built-in fabric, but the testbed has `ports`");
		return;
	}
	/* Before any thread starts, so that all inherit it. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);

	struct appliance *appliance = appliance_open(&settings, error);

	if (appliance)
		listen_until_signalled(serve, appliance, &signals, error);
	appliance_close(appliance);
}

static enum exit_status run_serve(int argc, char **argv, GError **error)
{
	struct serve serve = {.seed = 1, .threads = 1};
	struct testbed *testbed = parse_options(&serve, argc, argv, error)
	                                  ? testbed_load(serve.testbed, error)
	                                  : NULL;

	if (testbed) {
		serve_testbed(&serve, testbed, error);
		testbed_free(testbed);
	}
	serve_clear(&serve);
	return EXIT_OK;
}

COMMAND("serve", "Serve the Open Traffic Generator API, over gRPC and HTTP", run_serve);
