/* SPDX-License-Identifier: BSD-3-Clause */
/* The kinds of value that the flags of any command may take. */

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "tools/cli/flag.h"
#include "wire/address.h"

static bool parse_switch(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	*(bool *)member = g_str_equal(text, "true");
	return *(bool *)member || g_str_equal(text, "false");
}

const struct flag_kind flag_switch = {
	.size = sizeof(bool),
	.parse = parse_switch,
	.allowed = "true or false",
	.is_obvious = true,
};

/* "a, b or c" */
static char *list_choices(const struct flag *flag, const char *before, const char *conjunction)
{
	g_auto(GStrv) choices = flag_choices(flag);
	GString *text = g_string_new(before);

	for (char **choice = choices; *choice; choice++) {
		if (choice > choices)
			g_string_append(text, choice[1] ? ", " : conjunction);
		g_string_append(text, *choice);
	}
	return g_string_free(text, false);
}

char *flag_describe_choices(const struct flag *flag)
{
	return list_choices(flag, "", " or ");
}

static bool is_choice(const struct flag *flag, const char *word)
{
	g_auto(GStrv) choices = flag_choices(flag);

	return g_strv_contains((const char *const *)choices, word);
}

static bool has_choices(const struct flag *flag)
{
	return flag->choices || flag->find_choices;
}

static bool is_within_limits(const struct flag *flag, int64_t number)
{
	return number >= flag->min && number <= flag->max;
}

static bool store_integer(const struct flag *flag, int64_t number, void *member)
{
	if (flag->place.size == sizeof(uint8_t))
		*(uint8_t *)member = (uint8_t)number;
	else if (flag->place.size == sizeof(uint16_t))
		*(uint16_t *)member = (uint16_t)number;
	else if (flag->place.size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)number;
	else
		*(int64_t *)member = number;
	return true;
}

static bool allows_number(const struct flag *flag, int64_t number)
{
	g_autofree char *decimal = g_strdup_printf("%" PRId64, number);

	if (flag->automatic && g_strcmp0(decimal, flag->initial) == 0)
		return true;
	return has_choices(flag) ? is_choice(flag, decimal) : is_within_limits(flag, number);
}

static bool parse_number(const struct flag *flag, const char *text, void *member)
{
	char *end;

	errno = 0;

	int64_t number = g_ascii_strtoll(text, &end, number_base(text));

	return !errno && end > text && !*end && allows_number(flag, number) &&
	       store_integer(flag, number, member);
}

static char *describe_number(const struct flag *flag)
{
	if (has_choices(flag))
		return flag_describe_choices(flag);
	return g_strdup_printf("a whole number from %" PRId64 " to %" PRId64, flag->min, flag->max);
}

const struct flag_kind flag_number = {"N", .parse = parse_number, .describe = describe_number};

static bool parse_speed(const struct flag *flag, const char *text, void *member)
{
	double gbps;

	return gbps_parse(text, &gbps) && gbps <= INT32_MAX && gbps == floor(gbps) &&
	       allows_number(flag, (int64_t)gbps) && store_integer(flag, (int64_t)gbps, member);
}

const struct flag_kind flag_speed = {"GBPS", .parse = parse_speed, .describe = describe_number};

static bool parse_real(const struct flag *flag, const char *text, void *member)
{
	char *end;
	double *number = member;

	*number = g_ascii_strtod(text, &end);
	return end > text && !*end && *number >= (double)flag->min && *number <= (double)flag->max;
}

static char *describe_real(const struct flag *flag)
{
	return g_strdup_printf("a number from %" PRId64 " to %" PRId64, flag->min, flag->max);
}

const struct flag_kind flag_real = {"X", sizeof(double), parse_real, .describe = describe_real};

static bool parse_size(const struct flag *flag, const char *text, void *member)
{
	uint64_t bytes;

	return size_parse(text, &bytes) && is_within_limits(flag, (int64_t)bytes) &&
	       store_integer(flag, (int64_t)bytes, member);
}

static char *describe_size(const struct flag *flag)
{
	return g_strdup_printf("a size from %s to %s, such as 4096, 128K or 1.5G",
	                       size_text((uint64_t)flag->min).text,
	                       size_text((uint64_t)flag->max).text);
}

const struct flag_kind flag_size = {"SIZE", .parse = parse_size, .describe = describe_size};

static bool parse_duration(const struct flag *flag, const char *text, void *member)
{
	time_ps *duration = member;

	return duration_parse(text, duration) && is_within_limits(flag, (int64_t)*duration);
}

static char *describe_duration(const struct flag *flag)
{
	return g_strdup_printf("a duration from %s to %s, such as 500us, 10ms or 2s",
	                       duration_text((time_ps)flag->min).text,
	                       duration_text((time_ps)flag->max).text);
}

const struct flag_kind flag_duration = {"TIME", sizeof(time_ps), parse_duration,
                                        .describe = describe_duration};

static bool parse_whole_ms(const struct flag *flag, const char *text, void *member)
{
	return parse_duration(flag, text, member) && *(time_ps *)member % PS_PER_MS == 0;
}

static char *describe_whole_ms(const struct flag *flag)
{
	return g_strdup_printf("a duration from %s to %s, in whole milliseconds",
	                       duration_text((time_ps)flag->min).text,
	                       duration_text((time_ps)flag->max).text);
}

const struct flag_kind flag_whole_ms = {"TIME", sizeof(time_ps), parse_whole_ms,
                                        .describe = describe_whole_ms};

static bool parse_path(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	*(const char **)member = text;
	return *text;
}

const struct flag_kind flag_path = {"FILE", sizeof(char *), parse_path, "a path",
                                    .is_obvious = true};

static bool parse_text(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	*(const char **)member = text;
	return g_utf8_validate(text, -1, NULL);
}

const struct flag_kind flag_text = {"TEXT", sizeof(char *), parse_text, "UTF-8 text",
                                    .is_obvious = true};

static bool parse_assignment(const struct flag *flag, const char *text, void *member)
{
	return parse_text(flag, text, member) && strchr(text, '=');
}

const struct flag_kind flag_assignment = {"PATH=VALUE", sizeof(char **), parse_assignment,
                                          "PATH=VALUE, such as fabric.loss=0.001",
                                          .is_obvious = true};

const struct flag_kind flag_variation = {"PATH=A,B", sizeof(char **), parse_text, "UTF-8 text",
                                         .is_obvious = true};

static bool parse_word(const struct flag *flag, const char *text, void *member)
{
	return parse_text(flag, text, member) && is_choice(flag, text);
}

const struct flag_kind flag_word = {"NAME", sizeof(char *), parse_word,
                                    .describe = flag_describe_choices};

static bool parse_choice(const struct flag *flag, const char *text, void *member)
{
	for (const char *const *choice = flag->choices; *choice; choice++)
		if (g_str_equal(*choice, text))
			return store_integer(flag, choice - flag->choices, member);
	return false;
}

const struct flag_kind flag_choice = {"NAME", .parse = parse_choice,
                                      .describe = flag_describe_choices};

static bool parse_foreign(const struct flag *flag, const char *text, void *member G_GNUC_UNUSED)
{
	return is_choice(flag, text);
}

static const char *advise_on_foreign(const struct flag *flag, const char *text G_GNUC_UNUSED)
{
	return flag->help;
}

const struct flag_kind flag_foreign = {.parse = parse_foreign, .advise = advise_on_foreign};

static bool parse_word_list(const struct flag *flag, const char *text, void *member)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);

	for (char **word = words; *word; word++)
		if (!is_choice(flag, *word))
			return false;
	return *words && parse_text(flag, text, member);
}

static char *describe_word_list(const struct flag *flag)
{
	return list_choices(flag, "one or more of ", " and ");
}

const struct flag_kind flag_word_list = {"A,B", sizeof(char *), parse_word_list,
                                         .describe = describe_word_list};

static bool parse_ip(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	return ip_parse(text, member);
}

const struct flag_kind flag_ip = {"ADDRESS", sizeof(struct ip_addr), parse_ip,
                                  .allowed = "an IPv4 or IPv6 address"};

static bool parse_mac(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	return mac_parse(text, member);
}

const struct flag_kind flag_mac = {"MAC", sizeof(struct mac_addr), parse_mac,
                                   .allowed = "a MAC address such as 02:00:00:00:00:01"};
