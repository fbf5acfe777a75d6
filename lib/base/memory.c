/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/memory.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

/* "" if the file cannot be read. */
static char *read_text(const char *path)
{
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Of a line such as "VmRSS: 12 kB", or 0. */
static uint64_t bytes_of(const char *text, const char *key)
{
	const char *line = strstr(text, key);

	return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) * 1024 : 0;
}

static void narrow(struct memory_room *room, uint64_t most, uint64_t used, const char *limit)
{
	uint64_t left = most - MIN(most, used);

	if (left < room->bytes)
		*room = (struct memory_room){left, limit};
}

/* The lowest of the group's and its ancestors'. A container may see only the last of these. */
static uint64_t limit_of_group(const char *mount, char *group, const char *file)
{
	uint64_t lowest = UINT64_MAX;

	for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
		*end = '\0';

		g_autofree char *path = g_build_filename(mount, group, file, NULL);
		g_autofree char *text = read_text(path);

		if (g_ascii_isdigit(*text))
			lowest = MIN(lowest, g_ascii_strtoull(text, NULL, 10));
	}
	return lowest;
}

static uint64_t cgroup_limit(void)
{
	g_autofree char *text = read_text("/proc/self/cgroup");
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	uint64_t lowest = UINT64_MAX;

	for (char **line = lines; *line; line++) {
		char *version_1 = strstr(*line, ":memory:");
		uint64_t limit = UINT64_MAX;

		if (g_str_has_prefix(*line, "0::"))
			limit = limit_of_group("/sys/fs/cgroup", *line + strlen("0::"),
			                       "memory.max");
		else if (version_1)
			limit = limit_of_group("/sys/fs/cgroup/memory",
			                       version_1 + strlen(":memory:"),
			                       "memory.limit_in_bytes");
		lowest = MIN(lowest, limit);
	}
	return lowest;
}

static uint64_t resource_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

struct memory_room memory_room(void)
{
	g_autofree char *machine = read_text("/proc/meminfo"),
			*own = read_text("/proc/self/status");
	struct memory_room room = {.bytes = UINT64_MAX};
	uint64_t available = bytes_of(machine, "MemAvailable:");
	uint64_t size = bytes_of(own, "VmSize:"), data = bytes_of(own, "VmData:");
	/* The heap keeps the addresses of what has been freed, and uses them again. */
	uint64_t freed = mallinfo2().fordblks;

	if (available)
		narrow(&room, available + bytes_of(machine, "SwapFree:"), 0, "on this machine");
	narrow(&room, cgroup_limit(), bytes_of(own, "RssAnon:"), "under the cgroup's limit");
	narrow(&room, resource_limit(RLIMIT_AS), size - MIN(size, freed), "under `ulimit -v`");
	narrow(&room, resource_limit(RLIMIT_DATA), data - MIN(data, freed), "under `ulimit -d`");
	return room;
}

bool memory_check(const char *subject, uint64_t bytes, GError **error)
{
	struct memory_room room = memory_room();

	return bytes <= room.bytes ||
	       input_error(error,
	                   "%s needs about %" PRIu64 " MiB of memory, and %" PRIu64
	                   " MiB is left %s",
	                   subject, (bytes >> 20) + 1, room.bytes >> 20, room.limit);
}
