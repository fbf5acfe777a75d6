/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tests/port_ring.h"

#include <inttypes.h>

json_t *port_ring_traffic(struct test_run *run, struct stream stream)
{
	json_t *config = traffic_new(run);

	stream.dscp = run->tester->settings.lossless_dscp;
	for (stream.from = 0; stream.from < run->tester->port_count; stream.from++) {
		stream.to = (stream.from + 1) % run->tester->port_count;
		traffic_add_stream(run, config, &stream);
	}
	return config;
}

/* A bad link shows on the paths on both sides of its port. */
void port_ring_blame_link(struct trial *trial, uint32_t frame_bytes)
{
	struct test_run *run = trial->run;
	const struct tester *tester = run->tester;
	struct delivery all = trial_delivery(trial, 0, tester->port_count);
	g_autoptr(GString) paths = g_string_new(NULL);
	uint32_t lossy_paths = 0, suspect = NO_INDEX;

	for (uint32_t from = 0; from < tester->port_count; from++) {
		uint32_t to = (from + 1) % tester->port_count;

		if (!trial_delivery(trial, from, 1).lost)
			continue;
		if (trial_delivery(trial, to, 1).lost)
			suspect = to;
		if (++lossy_paths <= 4)
			g_string_append_printf(paths, "%s%s to %s", paths->len ? ", " : "",
			                       tester->locations[from], tester->locations[to]);
	}
	if (lossy_paths > 4)
		g_string_append_printf(paths, " and %u more", lossy_paths - 4);
	if (lossy_paths == 2 && tester->port_count > 2 && suspect != NO_INDEX)
		g_string_append_printf(paths, "; suspect the link of port %s",
		                       tester->locations[suspect]);
	test_fail(run,
	          "%" PRIu64 " of %" PRIu64
	          " %u-byte frames were lost with no port oversubscribed: "
	          "a lossy link (from port %s)",
	          all.lost, all.sent, frame_bytes, paths->str);
}
