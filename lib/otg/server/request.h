/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the handlers share. */

#include "otg/codec/message.h"
#include "otg/server/refusal.h"

/*
 * The name of the arm that `message` chooses: its `choice`, else the first arm that it has, else
 * `fallback`. An arm that the client left out is made. `*arm` is NULL if the choice has none.
 */
const char *request_choice(void *message, const char *fallback, void **arm);

/* Returns NULL. */
void *request_refuse_choice(const char *path, const char *choice, GError **error);

/* A request's list of names, as a set that borrows them. An empty one lets every name pass. */
GHashTable *name_filter_new(char *const *names, size_t count);
bool name_filter_passes(GHashTable *filter, const char *name);

/*
 * Whether a list of enums holds the value `name`. An empty list holds every value, and
 * `unspecified` counts as absent.
 */
bool request_lists(const void *message, const char *list, const char *name);

/* Append to a reply's list the strings from `first` on, with bytes that are not UTF-8 replaced. */
void reply_add_texts(char ***list, size_t *count, const GPtrArray *texts, unsigned first);

/* A row keeps its first column, which names it, and those that a request has no way to ask for. */
void request_select_columns(const void *request, const char *columns_key,
                            const ProtobufCMessageDescriptor *row_type, GPtrArray *rows);
