/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/units.h"

#include <errno.h>
#include <string.h>

#define DURATION_MAX_DAYS 100

bool size_parse(const char *text, uint64_t *bytes, GError **error)
{
	static const char suffixes[] = "KMGT";
	unsigned shift = 0;
	char *end;

	errno = 0;
	uint64_t number = g_ascii_strtoull(text, &end, 10);
	const char *suffix = *end ? strchr(suffixes, g_ascii_toupper(*end)) : NULL;

	if (suffix) {
		shift = 10 * (unsigned)(suffix - suffixes + 1);
		end++;
	}
	if (!g_ascii_isdigit(*text) || *end)
		return input_error(error, "\"%s\" is not a size such as 4096, 128K or 1G", text);
	if (errno || number > UINT64_MAX >> shift)
		return input_error(error, "\"%s\" does not fit in 64 bits", text);
	*bytes = number << shift;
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
