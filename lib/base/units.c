/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

static const char suffixes[] = "KMGT";

static const struct {
	const char *name;
	time_ps length;
} units[] = {{"ns", PS_PER_NS}, {"us", PS_PER_US},      {"ms", PS_PER_MS},
             {"s", PS_PER_S},   {"min", 60 * PS_PER_S}, {"h", 3600 * PS_PER_S}};

unsigned number_base(const char *text)
{
	return g_ascii_strncasecmp(text + strspn(text, " \t+-"), "0x", 2) == 0 ? 16 : 10;
}

bool unsigned_parse(const char *text, uint64_t max, uint64_t *number)
{
	bool is_hex = *text == '0' && number_base(text) == 16;

	return g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0, max,
	                                  number, NULL);
}

/* The number with which a quantity begins, or NAN. A long double holds every 64-bit number. */
static long double split_quantity(const char *text, const char **unit)
{
	char *end;
	long double number = strtold(text, &end);

	*unit = end + (end[0] == ' ' && end[1]);
	return g_ascii_isdigit(text[*text == '.']) ? number : NAN;
}

bool size_parse(const char *text, uint64_t *bytes)
{
	const char *unit;
	long double number = split_quantity(text, &unit);
	const char *suffix = *unit ? strchr(suffixes, g_ascii_toupper(*unit)) : NULL;

	if (suffix) {
		number = ldexpl(number, 10 * (int)(suffix - suffixes + 1));
		unit += 1 + (unit[1] == 'i');
	}
	unit += g_ascii_toupper(*unit) == 'B';
	if (*unit || (!suffix && number != floorl(number)) || !(number < 0x1p64L))
		return false;
	*bytes = (uint64_t)number;
	return true;
}

bool gbps_parse(const char *text, double *gbps)
{
	/* No capital B, which would be bytes. */
	static const char *const bits[] = {"",      "b",  "bps", "b/s", "bit",
	                                   "bit/s", "bE", "be",  "E",   NULL};
	const char *unit;
	long double number = split_quantity(text, &unit);
	char prefix = g_ascii_toupper(*unit);

	*gbps = (double)(prefix == 'T' ? 1000 * number : number);
	return isfinite(*gbps) &&
	       (!prefix || ((prefix == 'G' || prefix == 'T') && g_strv_contains(bits, unit + 1)));
}

bool duration_parse(const char *text, time_ps *duration)
{
	const char *unit;
	double number = (double)split_quantity(text, &unit);

	for (size_t i = 0; !isnan(number) && i < G_N_ELEMENTS(units); i++) {
		if (strcmp(unit, units[i].name) != 0)
			continue;
		number *= (double)units[i].length;
		if (number > (double)DURATION_MAX)
			return false;
		*duration = (time_ps)(number + 0.5);
		return true;
	}
	return false;
}

struct quantity_text size_text(uint64_t bytes)
{
	struct quantity_text size;
	char suffix = '\0';

	for (const char *next = suffixes; *next && bytes && bytes % 1024 == 0; bytes /= 1024)
		suffix = *next++;
	snprintf(size.text, sizeof(size.text), "%" PRIu64 "%c", bytes, suffix);
	return size;
}

struct quantity_text duration_text(time_ps duration)
{
	struct quantity_text time;
	size_t i = G_N_ELEMENTS(units) - 1;

	while (i && (!duration || duration % units[i].length))
		i--;
	snprintf(time.text, sizeof(time.text), "%" PRIu64 "%s", duration / units[i].length,
	         units[i].name);
	return time;
}
