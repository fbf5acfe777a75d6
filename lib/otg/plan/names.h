/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The names that a config gives to objects of one kind. Text is borrowed from the message. */

#include "base/index.h"
#include "otg/codec/reflect.h"

struct names;

/* `kind` words the errors, as in "no port is named ...". */
struct names *names_new(const struct reading *reading, const char *kind);
void names_free(struct names *names);

typedef struct names Names;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)

/* `name` points at the field, so that errors can give its path. A duplicate is an error. */
bool names_add(struct names *names, char *const *name, uint32_t index);

/* A name that is absent or unknown is an error. */
bool names_find(const struct names *names, char *const *name, uint32_t *index);

/* NO_INDEX if it is unknown. */
uint32_t names_lookup(const struct names *names, const char *name);
