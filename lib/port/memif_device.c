/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared memory between two processes, which meet at a Unix socket. */

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "port/device.h"
#include "port/eal.h"

#define SERVER_WAIT_S 10

static bool is_server(const struct device *device)
{
	return device->settings->kind == DEVICE_MEMIF_SERVER;
}

/*
 * Whether a process has bound the path. A socket of the wrong type is turned away with a different
 * error from that of a dead file, and the server never hears of it.
 */
static bool is_bound(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));

	bool bound = connect(probe, (struct sockaddr *)&address, sizeof(address)) == 0 ||
	             errno == EPROTOTYPE;

	close(probe);
	return bound;
}

static bool inspect(struct device *device, GError **error)
{
	const char *path = device->settings->name;
	struct stat status;

	if (!is_server(device) || lstat(path, &status) != 0)
		return true;
	if (!S_ISSOCK(status.st_mode))
		return device_error(device, error, "the path exists and is not a socket");
	if (is_bound(path))
		return device_error(device, error, "another process is listening there");
	unlink(path);
	return true;
}

static bool attach(struct device *device, GError **error)
{
	const char *path = device->settings->name;
	/* The driver refuses a relative path. */
	g_autofree char *arguments = g_strdup_printf(
		"role=%s,socket=%s%s,socket-abstract=no,bsize=%u,rsize=%u",
		is_server(device) ? "server" : "client",
		g_path_is_absolute(path) ? "" : "/proc/self/cwd/", path,
		rte_align32pow2(device->max_frame), rte_log2_u32(device->settings->descriptors));

	/* A server listens from now on, but would turn a client away until it has started. */
	eal_hold_events(is_server(device));
	return device_attach_virtual(device, "net_memif", arguments, error);
}

static bool start(struct device *device, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + SERVER_WAIT_S * G_TIME_SPAN_SECOND;

	while (!is_server(device) && !is_bound(device->settings->name)) {
		if (g_get_monotonic_time() > deadline)
			return device_error(device, error,
			                    "no memif-server listened there within %d s",
			                    SERVER_WAIT_S);
		g_usleep(10 * G_TIME_SPAN_MILLISECOND);
	}
	bool started = device_start(device, error);

	eal_hold_events(false);
	return started;
}

const struct device_driver memif_driver = {.inspect = inspect, .attach = attach, .start = start};
