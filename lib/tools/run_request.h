/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The run options: what every command that runs traffic is told about where, and what to keep. */

#include "report/hpcc_files.h"
#include "report/output.h"
#include "session/session.h"
#include "tools/cli/flag.h"
#include "tools/live_view.h"

struct run_request {
	const char *testbed; /* a path, or NULL */
	const char *cc;
	char **set;  /* for tools/overrides.h */
	char **vary; /* of "PATH=a,b,c", or NULL */
	struct run_options options;
	struct output_choice output;
	struct hpcc_files hpcc_files;
	struct live_request live;
};

/* For a command that runs a config: all of the run options. */
extern const struct flag run_flags[];

/* Without --vary, and without --tables, to which the command gives its own default. */
extern const struct flag single_run_flags[];

/* --vary, for a command that adds it to those. */
extern const struct flag sweep_flags[];

/* Those of them that --vary may name. */
extern const struct flag variable_run_flags[];

/* Refuses options that contradict one another, and files that could not be written. */
bool run_request_check(const struct run_request *request, GError **error);

/* For session_open(). */
struct run_options run_request_options(const struct run_request *request);

/* What makes the OTG config of a run, once the devices' longest frame is known. */
struct config_source {
	const char *file; /* that `make` reads, or NULL */
	json_t *(*make)(const void *options, const struct testbed *testbed, uint32_t max_frame,
	                GError **error);
	const void *options;

	/*
	 * Optionally, add traffic that OTG cannot express to the config's plan, which has the
	 * ports, NICs and ranks.
	 */
	bool (*add_traffic)(const void *options, const struct testbed *testbed,
	                    const struct run_options *run, struct plan *plan, GError **error);

	/* Optionally, work the results out in place of a run. No devices are opened for that. */
	struct results *(*predict)(const struct plan *plan, json_t *config,
	                           const struct testbed *testbed, const struct run_options *options,
	                           GError **error);

	/* If the options are flags, --vary may name them. */
	const struct flag *flags;
	size_t options_size;
};

/* Put the --transport of these options, which are the source's or a copy, in a testbed. */
bool config_source_set_transport(const struct config_source *source, const void *options,
                                 char **set, json_t *testbed_document, GError **error);

/* As overridden_testbed(), with the source's --transport too. */
struct testbed *config_source_testbed(const struct config_source *source,
                                      const struct run_request *request, const char *cc,
                                      GError **error);

/* A new config for the engine's devices, if there is an engine, with the changes of --set. */
json_t *config_source_make(const struct config_source *source, char **set,
                           const struct testbed *testbed, const struct engine *engine,
                           GError **error);

/* Adds the source's traffic to `plan`, which may be NULL. After an error it frees the plan. */
struct plan *config_source_complete(const struct config_source *source, const void *options,
                                    const struct testbed *testbed, const struct run_options *run,
                                    struct plan *plan, GError **error);

/* For the row of --print-config: the run options that can do nothing without a run. */
bool needs_a_run(const struct flag *option, char **texts);
