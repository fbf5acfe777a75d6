/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared memory between two processes, which meet at a Unix socket. */

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "port/eal.h"
#include "port/interface.h"

#define SERVER_WAIT_S 10
#define MOST_WAITING 2 /* clients, with the backlog of 1 that the driver asks for */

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
		return device_error(device, error, "another process is listening on that socket");
	unlink(path);
	return true;
}

/* The driver refuses a relative path. */
static char *socket_path(const struct device *device)
{
	const char *name = device->settings->name;

	return g_strconcat(g_path_is_absolute(name) ? "" : "/proc/self/cwd/", name, NULL);
}

/* A socket that a server has bound or accepted at its path, other than `except`; or -1. */
static int find_server_socket(const struct device *device, int except)
{
	g_autofree char *path = socket_path(device);
	g_autoptr(GArray) sockets = interface_sockets(AF_UNIX);

	for (guint i = 0; i < sockets->len; i++) {
		int handle = g_array_index(sockets, int, i);
		struct sockaddr_un address = {0};
		socklen_t size = sizeof(address);

		if (handle != except &&
		    getsockname(handle, (struct sockaddr *)&address, &size) == 0 &&
		    strncmp(address.sun_path, path, sizeof(address.sun_path)) == 0)
			return handle;
	}
	return -1;
}

static bool attach(struct device *device, GError **error)
{
	g_autofree char *path = socket_path(device);
	g_autofree char *arguments = g_strdup_printf(
		"role=%s,socket=%s,socket-abstract=no,bsize=%u,rsize=%u",
		is_server(device) ? "server" : "client", path, rte_align32pow2(device->max_frame),
		rte_log2_u32(device->settings->descriptors));

	/* A server listens from now on, but would turn a client away until it has started. */
	eal_hold_events(is_server(device));
	if (!device_attach_virtual(device, "net_memif", arguments, error))
		return false;
	device->listener = is_server(device) ? find_server_socket(device, -1) : -1;
	device->connection = -1;
	return true;
}

static bool start(struct device *device, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + SERVER_WAIT_S * G_TIME_SPAN_SECOND;

	while (!is_server(device) && !is_bound(device->settings->name)) {
		if (g_get_monotonic_time() > deadline)
			return device_error(device, error,
			                    "no memif-server listened on that socket within %d s; "
			                    "start the process that has the memif-server: port",
			                    SERVER_WAIT_S);
		if (!device_keep_waiting(device, error))
			return false;
	}

	GArray *before = interface_sockets(AF_UNIX);
	bool started = device_start(device, error);
	g_autoptr(GArray) opened = interface_new_sockets(AF_UNIX, before);

	if (!is_server(device) && opened->len == 1)
		device->connection = g_array_index(opened, int, 0);
	eal_hold_events(false);
	return started;
}

/* The driver does not hear of a hang-up while its thread is parked, so the socket is asked. */
static struct link_status read_link(struct device *device)
{
	if (!device_dpdk_link(device).up)
		return (struct link_status){0};
	if (is_server(device) && device->connection < 0 && eal_events_are_held())
		device->connection = find_server_socket(device, device->listener);

	struct pollfd peer = {.fd = device->connection};

	return (struct link_status){.up = poll(&peer, 1, 0) != 1 || !(peer.revents & POLLHUP)};
}

/* How many of the waiting clients there are up to the last that has hung up. */
static unsigned clients_to_refuse(int listener)
{
	struct stat status = {0};

	fstat(listener, &status);

	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} question = {
		{sizeof(question), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
		{.sdiag_family = AF_UNIX,
	         .udiag_ino = (uint32_t)status.st_ino,
	         .udiag_show = UDIAG_SHOW_ICONS,
	         .udiag_cookie = {UINT32_MAX, UINT32_MAX}},
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct nlattr list;
		uint32_t inodes[MOST_WAITING]; /* 0 for a socket that is closed */
	} answer = {0};
	int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	unsigned count = 0;

	if (send(kernel, &question, sizeof(question), 0) > 0 &&
	    recv(kernel, &answer, sizeof(answer), 0) > 0 &&
	    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	    answer.list.nla_type == UNIX_DIAG_ICONS)
		count = MIN((answer.list.nla_len - sizeof(answer.list)) / sizeof(uint32_t),
		            MOST_WAITING);
	close(kernel);
	while (count && answer.inodes[count - 1])
		count--;
	return count;
}

/* The driver aborts the process if it cannot greet a client, as when that gave up waiting. */
static void refuse_dead_clients(struct device *device)
{
	if (poll(&(struct pollfd){device->listener, .events = POLLIN}, 1, 0) == 1)
		for (unsigned count = clients_to_refuse(device->listener); count; count--)
			close(accept(device->listener, NULL, NULL));
}

/* A server may then have another client. */
static void before_events(struct device *device)
{
	if (!is_server(device))
		return;
	refuse_dead_clients(device);
	device->connection = -1;
}

const struct device_driver memif_driver = {
	.inspect = inspect,
	.attach = attach,
	.start = start,
	.read_link = read_link,
	.before_events = before_events,
	.advice = "the socket's directory must exist, and be writable",
};
