/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/interface.h"

#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "port/ethtool.h"
#include "port/ioctl.h"
#include "port/sysfs.h"

#define RENAME_WAIT_MS 1000

bool interface_inspect(struct device *device, GError **error)
{
	const char *name = device->settings->name;
	struct ifreq flags = {0}, mtu = {0}, address = {0};

	if (!interface_ioctl(name, SIOCGIFFLAGS, &flags) ||
	    !interface_ioctl(name, SIOCGIFMTU, &mtu) ||
	    !interface_ioctl(name, SIOCGIFHWADDR, &address))
		return device_error(device, error,
		                    "there is no such interface; `ip link` lists the interfaces");
	if (address.ifr_hwaddr.sa_family == ARPHRD_INFINIBAND)
		return device_error(device, error,
		                    "its link layer is InfiniBand, and RoCE needs Ethernet");
	if (!(flags.ifr_flags & IFF_UP))
		return device_error(device, error, "the interface is down; run `ip link set %s up`",
		                    name);
	device->max_frame = MIN(device->max_frame, (uint32_t)mtu.ifr_mtu + RTE_ETHER_HDR_LEN);
	return true;
}

static uint32_t read_mbps(const char *name)
{
	g_autofree char *directory = g_build_filename(SYSFS_ROOT, "class/net", name, NULL);
	double mbps = sysfs_number(directory, "speed");

	return (uint32_t)MAX(mbps, 0);
}

/* False if no interface has the name. */
static bool read_carrier(const char *name, bool *up)
{
	struct ifreq request = {0};

	/* The flag may follow the carrier a second late. */
	if (ethtool_read_carrier(name, up))
		return true;
	if (!interface_ioctl(name, SIOCGIFFLAGS, &request))
		return false;
	*up = request.ifr_flags & IFF_RUNNING;
	return true;
}

struct link_status interface_link(struct device *device)
{
	char name[IF_NAMESIZE];
	bool up;

	/* During a rename, the kernel gives the new name some time before it answers to it. */
	for (int ms = 0; ms < RENAME_WAIT_MS && if_indextoname(device->interface_index, name);
	     ms++) {
		if (read_carrier(name, &up))
			return (struct link_status){
				up, up && device->has_real_speed ? read_mbps(name) : 0};
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	return (struct link_status){0};
}

int interface_hold_promiscuous(const struct device *device, GError **error)
{
	struct packet_mreq request = {.mr_ifindex = (int)if_nametoindex(device->settings->name),
	                              .mr_type = PACKET_MR_PROMISC};
	int handle = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (handle >= 0 &&
	    setsockopt(handle, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof(request)) == 0)
		return handle;
	device_error(device, error,
	             "cannot open a packet socket: %s; this kind of device needs root",
	             g_strerror(errno));
	if (handle >= 0)
		close(handle);
	return -1;
}

GArray *interface_sockets(int family)
{
	GArray *sockets = g_array_new(false, false, sizeof(int));
	g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		int handle = (int)g_ascii_strtoll(name, NULL, 10), domain;
		socklen_t size = sizeof(domain);

		if (getsockopt(handle, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
		    domain == family)
			g_array_append_val(sockets, handle);
	}
	return sockets;
}

GArray *interface_new_sockets(int family, GArray *before)
{
	GArray *sockets = interface_sockets(family);

	for (guint i = 0; i < before->len; i++)
		for (guint j = 0; j < sockets->len; j++)
			if (g_array_index(sockets, int, j) == g_array_index(before, int, i))
				g_array_remove_index_fast(sockets, j);
	g_array_unref(before);
	return sockets;
}
