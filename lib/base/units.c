/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DURATION_MAX_DAYS 100

bool size_parse(const char *text, uint64_t *bytes, GError **error)
{
	static const char suffixes[] = "KMGT";
	char *end;

	/* A long double holds every 64-bit number. */
	long double number = strtold(text, &end);
	bool is_decimal = g_ascii_isdigit(*text) && end == text + strspn(text, "0123456789.");
	const char *suffix = *end ? strchr(suffixes, g_ascii_toupper(*end)) : NULL;

	if (suffix) {
		number = ldexpl(number, 10 * (int)(suffix - suffixes + 1));
		end++;
	}
	if (!is_decimal || *end || (!suffix && number != floorl(number)))
		return input_error(error, "\"%s\" is not a size such as 4096, 128K or 1.5G", text);
	if (number >= 0x1p64L)
		return input_error(error, "\"%s\" does not fit in 64 bits", text);
	*bytes = (uint64_t)number;
	return true;
}

bool duration_parse(const char *text, time_ps *duration, GError **error)
{
	static const struct {
		const char *name;
		time_ps length;
	} units[] = {{"ns", PS_PER_NS}, {"us", PS_PER_US},      {"ms", PS_PER_MS},
	             {"s", PS_PER_S},   {"min", 60 * PS_PER_S}, {"h", 3600 * PS_PER_S}};
	char *unit;
	double number = g_ascii_strtod(text, &unit);

	for (size_t i = 0; g_ascii_isdigit(*text) && i < G_N_ELEMENTS(units); i++) {
		if (strcmp(unit, units[i].name) != 0)
			continue;
		number *= (double)units[i].length;
		if (number > DURATION_MAX_DAYS * 86400.0 * PS_PER_S)
			return input_error(error, "\"%s\" is over %d days", text,
			                   DURATION_MAX_DAYS);
		*duration = (time_ps)(number + 0.5);
		return true;
	}
	return input_error(error, "\"%s\" is not a duration such as 500us, 10ms or 2s", text);
}
