/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/formats/slice.h"

#include <string.h>

#include <glib.h>

/* Leaves `number` as it is if the part is blank. */
static bool parse_part(char *part, int64_t *number)
{
	return !*g_strstrip(part) ||
	       g_ascii_string_to_signed(part, 10, INT32_MIN, INT32_MAX, number, NULL);
}

static int64_t clamp_bound(int64_t bound, int64_t count, bool backwards)
{
	int64_t from_start = bound < 0 ? bound + count : bound;

	return backwards ? CLAMP(from_start, -1, count - 1) : CLAMP(from_start, 0, count);
}

static bool parse_range(char **parts, uint32_t count, struct slice *slice)
{
	if ((parts[2] && !parse_part(parts[2], &slice->step)) || !slice->step)
		return false;

	bool backwards = slice->step < 0;
	int64_t before_first = -(int64_t)count - 1;
	int64_t start = backwards ? count : 0, stop = backwards ? before_first : count;

	if (!parse_part(parts[0], &start) || !parse_part(parts[1], &stop))
		return false;
	slice->start = clamp_bound(start, count, backwards);

	int64_t span = (clamp_bound(stop, count, backwards) - slice->start) * (backwards ? -1 : 1);

	slice->length = span > 0 ? (uint32_t)((span - 1) / ABS(slice->step) + 1) : 0;
	return true;
}

bool slice_parse(const char *text, uint32_t count, struct slice *slice)
{
	*slice = (struct slice){0, 1, count};
	if (!*text || !strcmp(text, "[]"))
		return true;
	if (*text != '[' || !g_str_has_suffix(text, "]"))
		return false;

	g_autofree char *inside = g_strndup(text + 1, strlen(text) - 2);
	g_auto(GStrv) parts = g_strsplit(inside, ":", 3);

	if (parts[1])
		return parse_range(parts, count, slice);
	if (!parse_part(parts[0], &slice->start))
		return false;
	slice->start += slice->start < 0 ? count : 0;
	slice->length = 1;
	return slice->start >= 0 && slice->start < count;
}
