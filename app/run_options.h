/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What `run` and `bench` share: their options, and running a config with them. */

#include "command.h"
#include "report/output.h"
#include "session/session.h"

struct run_flags {
	char *testbed, *out, *pcap, *cc, *duration, *series;
	char **vary;
	gint64 seed;
	int threads;
	gboolean overwrite, unshaped;
	struct output_choice output;
};

struct run_flags run_flags_default(void);
void run_flags_clear(struct run_flags *flags);

/* As command_parse(), with the run options and two groups of the command's own, or none. */
bool run_flags_parse(struct run_flags *flags, const GOptionEntry *own[2], int *argc, char ***argv,
                     const char *operand, GError **error);

bool run_flags_read(const struct run_flags *flags, struct run_options *options, GError **error);

/* Makes the config for a run, once the devices' longest frame is known. */
struct config_source {
	const char *name; /* put before errors in the config; may be NULL */
	json_t *(*make)(const struct config_source *source, uint32_t max_frame, GError **error);
};

enum exit_status run_config(const struct config_source *source, struct run_flags *flags,
                            GError **error);
