/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Reading a testbed and a config with the changes of --set. `set` is a list of "PATH=VALUE", or
 * NULL. Its paths are all places in documents: the command line has taken those that name options.
 */

#include "plan/plan.h"
#include "plan/testbed.h"
#include "tools/document_path.h"

/* As testbed_load(). `cc` is the value of --cc, or NULL. */
struct testbed *overridden_testbed(const char *path, char **set, const char *cc, GError **error);

/* The same, for a command that reads no config, and so refuses a change to one. */
struct testbed *overridden_testbed_alone(const char *path, char **set, const char *cc,
                                         GError **error);

/* As json_read_file() and otg_plan_file(). */
json_t *overridden_config(const char *path, char **set, GError **error);
struct plan *overridden_plan(const char *path, char **set, const struct testbed *testbed,
                             const char *cc, GError **error);

/* A new document: a copy of the testbed's, or an empty testbed for NULL, with the changes. */
json_t *overridden_testbed_document(const json_t *document, char **set, const char *cc,
                                    GError **error);

/* Makes the changes to a config that the caller has. */
bool override_config(json_t *config, char **set, GError **error);

/* The first of `set` that changes this document, or whose place `path` replaces; else NULL. */
const char *overrides_of_document(char **set, enum document_kind document);
const char *overrides_covered_by(char **set, const struct document_path *path);
