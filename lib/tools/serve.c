/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/serve.h"

#include <stdio.h>

#include "base/log.h"
#include "base/stop_signal.h"
#include "otg/server/listen.h"
#include "tools/overrides.h"

static bool parse_listen_address(const struct flag *flag G_GNUC_UNUSED, const char *text,
                                 void *member)
{
	g_autoptr(GInetSocketAddress) address = listen_address_parse(text);

	*(const char **)member = address ? text : NULL;
	return address || g_str_equal(text, "off");
}

const struct flag_kind flag_listen_address = {
	"ADDRESS:PORT", sizeof(char *), parse_listen_address,
	.allowed = "a numeric address and port, such as 127.0.0.1:50001 or [::1]:50001, or off"};

static void announce(const char *protocol, GInetSocketAddress *wanted, uint16_t port,
                     const struct tls_settings *tls)
{
	if (!wanted)
		return;

	g_autofree char *place = listen_address_text(wanted, port);

	if (!listen_address_is_loopback(wanted) && !tls->client_authority)
		log_warning("anyone who can reach %s can send traffic (see --tls-client-ca)",
		            place);
	printf("%s on %s%s\n", protocol, place, tls->certificate ? " with TLS" : "");
}

static bool listen_until_signalled(const struct serve_options *options,
                                   const struct tls_settings *tls, struct appliance *appliance,
                                   struct live_monitor *monitor, GError **error)
{
	g_autoptr(GInetSocketAddress) grpc_address =
		options->grpc ? listen_address_parse(options->grpc) : NULL;
	g_autoptr(GInetSocketAddress) http_address =
		options->http ? listen_address_parse(options->http) : NULL;
	struct grpc_listener *grpc = NULL;
	struct http_listener *http = NULL;
	uint16_t grpc_port = 0, http_port = 0;
	bool listening = true;

	if (http_address) {
		http = listen_http(appliance, monitor, http_address, tls, options->host_names,
		                   &http_port, error);
		listening = http;
	}
	if (grpc_address && listening) {
		grpc = listen_grpc(appliance, grpc_address, tls, &grpc_port, error);
		listening = grpc;
	}
	if (listening) {
		announce("gRPC", grpc_address, grpc_port, tls);
		announce("HTTP", http_address, http_port, tls);
		fflush(stdout);
		wait_until_stop_is_asked();
	}
	stop_grpc(grpc);
	stop_http(http);
	return listening;
}

static bool serve_testbed(const struct serve_options *options, const struct tls_settings *tls,
                          const struct testbed *testbed, GError **error)
{
	if (testbed->devices && options->threads > 1)
		return input_error(error, "--threads is for the built-in fabric, but the testbed "
		                          "has `ports`; leave the option out");
	if (testbed->devices && options->fast_forward)
		return input_error(error, FAST_FORWARD_ON_DEVICES);
	catch_stop_signals();

	struct live_monitor *monitor = options->http ? live_monitor_new(NULL) : NULL;
	const struct appliance_settings settings = {
		testbed,          options->cc,           options->seed,
		options->threads, options->fast_forward, monitor};
	struct appliance *appliance = appliance_open(&settings, error);
	bool served = appliance && listen_until_signalled(options, tls, appliance, monitor, error);

	appliance_close(appliance);
	live_monitor_free(monitor);
	return served;
}

bool serve_command(const struct serve_options *options, GError **error)
{
	struct tls_settings tls = {0};
	struct testbed *testbed = NULL;

	if (!options->grpc && !options->http)
		return input_error(error, "--grpc and --http are both off, so there is nothing to "
		                          "serve; give one of them an address");
	if (options->host_names && (!options->http || options->certificate_file))
		log_warning("--host-name has no effect with %s, because only plain HTTP requests "
		            "are checked for it",
		            options->http ? "--tls-cert" : "--http off");
	if (tls_settings_load(&tls, options->certificate_file, options->key_file,
	                      options->authority_file, error))
		testbed = overridden_testbed_alone(options->testbed, options->set, options->cc,
		                                   error);

	bool served = testbed && serve_testbed(options, &tls, testbed, error);

	testbed_free(testbed);
	tls_settings_clear(&tls);
	return served;
}
