/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/drops.h"

#include <string.h>

TABLE_DEFINE(drops, DROPS_COLUMNS, "Every dropped frame, by place, reason and QP");

#define DROP_ENTRY(id, name, side, help) [id] = {name, side},
static const struct {
	const char *name;
	const char *side;
} reasons[] = {DROP_REASONS(DROP_ENTRY)};

struct drops_row drops_row_of(const char *place, enum drop_reason reason, uint64_t frames)
{
	struct drops_row row = drops_row_absent();

	row.place = place;
	row.reason = reasons[reason].name;
	row.side = reasons[reason].side;
	row.frames = (int64_t)frames;
	return row;
}

bool drop_is_testers(enum drop_reason reason)
{
	return strcmp(reasons[reason].side, "tester") == 0;
}
