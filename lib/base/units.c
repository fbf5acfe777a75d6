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

bool size_parse(const char *text, uint64_t *bytes)
{
	char *end;

	/* A long double holds every 64-bit number. */
	long double number = strtold(text, &end);
	bool is_decimal = g_ascii_isdigit(*text) && end == text + strspn(text, "0123456789.");
	const char *suffix = *end ? strchr(suffixes, g_ascii_toupper(*end)) : NULL;

	if (suffix) {
		number = ldexpl(number, 10 * (int)(suffix - suffixes + 1));
		end++;
	}
	if (!is_decimal || *end || (!suffix && number != floorl(number)) || number >= 0x1p64L)
		return false;
	*bytes = (uint64_t)number;
	return true;
}

bool duration_parse(const char *text, time_ps *duration)
{
	char *unit;
	double number = g_ascii_strtod(text, &unit);

	for (size_t i = 0; g_ascii_isdigit(*text) && i < G_N_ELEMENTS(units); i++) {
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

	while (i && duration % units[i].length)
		i--;
	snprintf(time.text, sizeof(time.text), "%" PRIu64 "%s", duration / units[i].length,
	         units[i].name);
	return time;
}
