/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/drops.h"

TABLE_DEFINE(drops, DROPS_COLUMNS,
             "One row for each place, reason and QP at which frames were dropped");

#define BY_NETWORK(id, name, help) [id] = {name, help, "network", false},
#define BY_CONFIG(id, name, help) [id] = {name, help, "tester", false},
#define BY_TESTER(id, name, help) [id] = {name, help, "tester", true},
static const struct {
	const char *name, *meaning, *side;
	bool is_testers;
} reasons[] = {NETWORK_DROPS(BY_NETWORK) CONFIGURED_DROPS(BY_CONFIG) TESTER_DROPS(BY_TESTER)};

struct drops_row drops_row_of(const char *place, enum drop_reason reason, uint64_t frames)
{
	struct drops_row row = drops_row_absent();

	row.place = place;
	row.reason = reasons[reason].name;
	row.side = reasons[reason].side;
	row.frames = (int64_t)frames;
	return row;
}

const char *drop_meaning(enum drop_reason reason)
{
	return reasons[reason].meaning;
}

bool drop_is_testers(enum drop_reason reason)
{
	return reasons[reason].is_testers;
}
