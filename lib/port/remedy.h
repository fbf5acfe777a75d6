/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Something that is amiss with a server, and what to type to put it right. */

#include <glib.h>

typedef struct remedy {
	char *cause;
	GPtrArray *commands; /* for root's shell, in order; may be empty */
	const char *by_hand; /* what no command does, to follow them; a literal, or NULL */
} remedy_t;

struct remedy *remedy_new(const char *cause_format, ...) G_GNUC_PRINTF(1, 2);
void remedy_add_command(struct remedy *remedy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds the command that installs Debian's `package`, unless its `program` is there. */
void remedy_need_program(struct remedy *remedy, const char *program, const char *package);

/* "CAUSE; run `ONE` and `TWO`, then BY HAND" */
char *remedy_text(const struct remedy *remedy);

void remedy_free(struct remedy *remedy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(remedy_t, remedy_free)

/* An array that owns remedies. */
GPtrArray *remedies_new(void);
