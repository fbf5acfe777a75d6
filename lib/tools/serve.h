/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/cli/flag.h"

struct serve_options {
	const char *grpc, *http; /* ADDRESS:PORT, or NULL if turned off */
	const char *certificate_file, *key_file, *authority_file;
	char **host_names;
	const char *testbed, *cc;
	char **set; /* for tools/overrides.h */
	uint64_t seed;
	unsigned threads;
	bool fast_forward;
};

/* For `grpc` and `http`. */
extern const struct flag_kind flag_listen_address;

/* Serves the OTG API and the live view until SIGINT or SIGTERM. */
bool serve_command(const struct serve_options *options, GError **error);
