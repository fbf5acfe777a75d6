/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/serve.h"
#include "command.h"

static const struct flag flags[] = {
	{.heading = "Server"},
	{"grpc", FLAG_AT(struct serve_options, grpc), &flag_listen_address,
         "Serve the OTG API over gRPC at this address", .initial = "127.0.0.1:50001"},
	{"http", FLAG_AT(struct serve_options, http), &flag_listen_address,
         "Serve HTTP at this address: the OTG API, a web page of live charts, and /metrics for "
         "Prometheus",
         .initial = "127.0.0.1:8443"},
	{HOST_NAME_FLAG(struct serve_options, host_names)},
	{"tls-cert", FLAG_AT(struct serve_options, certificate_file), &flag_path,
         .help = "Use TLS for both gRPC and HTTP, with the certificate in this PEM file"},
	{"tls-key", FLAG_AT(struct serve_options, key_file), &flag_path,
         .help = "Read the private key of --tls-cert from this PEM file"},
	{"tls-client-ca", FLAG_AT(struct serve_options, authority_file), &flag_path,
         .help = "Accept only clients with a certificate that was signed by the authority in this "
                 "PEM file"},
	{.heading = "Runs"},
	{OPTIONAL_TESTBED_FLAG(struct serve_options, testbed)},
	{SET_FLAG(struct serve_options, set)},
	{SEED_FLAG(struct serve_options, seed)},
	{CC_FLAG(struct serve_options, cc)},
	{THREADS_FLAG(struct serve_options, threads)},
	{FAST_FORWARD_FLAG(struct serve_options, fast_forward)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return serve_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("serve", "Serve the Open Traffic Generator (OTG) API over gRPC and HTTP",
        struct serve_options, flags, run);
