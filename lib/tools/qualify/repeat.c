/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/repeat.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"

static void add_text(GString *line, const char *flag, const char *text)
{
	if (!text)
		return;

	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *word = shell_word(valid);

	g_string_append_printf(line, " --%s %s", flag, word);
}

char *repeat_command(const struct qualify_options *options, const char *test, uint32_t ports)
{
	GString *line = g_string_new(NULL);

	g_string_printf(line, "rocemu qualify --tests %s --ports %u --speed %d --seed %" PRId64,
	                test, ports, options->speed_gbps, options->seed);
	add_text(line, "testbed", options->testbed);
	for (char **change = options->set; change && *change; change++)
		add_text(line, "set", *change);
	add_text(line, "profile", options->profile);
	add_text(line, "cc", options->cc);
	if (options->mtu)
		g_string_append_printf(line, " --mtu %d", options->mtu);
	if (options->vlan >= 0)
		g_string_append_printf(line, " --vlan %d", options->vlan);
	if (options->routed)
		g_string_append(line, " --routed");
	if (options->rx_reordering)
		g_string_append(line, " --rx-reordering");
	if (options->soak && g_str_equal(test, "soak"))
		add_text(line, "soak", duration_text(options->soak).text);
	/* A report is handed on, and the user's own words may hold a password. */
	if (options->link_command && g_str_equal(test, "failover"))
		add_text(line, "link-command", "PROGRAM");
	return g_string_free(line, false);
}
