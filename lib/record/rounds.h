/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Gathers the records of rounds that are under way. A poll core may be several rounds ahead. */

#include <glib.h>

#include "metrics/record.h"

struct payload_bytes {
	uint64_t network, interconnect;
};

static inline void payload_bytes_add(struct payload_bytes *payload,
                                     const struct transfer_record *transfer)
{
	*(transfer->interconnect ? &payload->interconnect : &payload->network) += transfer->bytes;
}

/* For hash tables whose keys begin with a struct round. */
guint hash_round(const void *key);
gboolean same_round(const void *a, const void *b);

struct open_round {
	struct round round;
	time_ps first_start, last_start; /* of its ranks */
	GArray *flow_times;              /* of time_ps */
	struct payload_bytes payload;
};

struct open_rounds {
	GHashTable *all;
	struct open_round *latest; /* that was asked for */
};

void open_rounds_init(struct open_rounds *rounds);
void open_rounds_clear(struct open_rounds *rounds);

/* Adds the round if it is new. */
struct open_round *open_round_get(struct open_rounds *rounds, const struct round *round);
void open_round_forget(struct open_rounds *rounds, struct open_round *round);
