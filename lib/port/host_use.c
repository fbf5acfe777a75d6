/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/host_use.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include "port/sysfs.h"

/* The most that the kernel puts in one reply. */
#define NETLINK_REPLY_BYTES 32768

struct route_search {
	int interface_index;
	bool has_route;
	char address[INET6_ADDRSTRLEN]; /* the first, or empty */
};

static const struct rtattr *find_attribute(const struct nlmsghdr *message, unsigned short type)
{
	int left = (int)RTM_PAYLOAD(message);

	for (const struct rtattr *at = RTM_RTA(NLMSG_DATA(message)); RTA_OK(at, left);
	     at = RTA_NEXT(at, left))
		if (at->rta_type == type)
			return at;
	return NULL;
}

static bool leaves_by(const struct nlmsghdr *message, int interface_index)
{
	const struct rtattr *only = find_attribute(message, RTA_OIF);
	const struct rtattr *several = find_attribute(message, RTA_MULTIPATH);

	if (!several)
		return only && *(const int *)RTA_DATA(only) == interface_index;

	int left = (int)RTA_PAYLOAD(several);

	for (const struct rtnexthop *hop = RTA_DATA(several); left > 0 && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
		if (hop->rtnh_ifindex == interface_index)
			return true;
	return false;
}

static void note_route(struct route_search *search, const struct nlmsghdr *message)
{
	const struct rtmsg *route = NLMSG_DATA(message);
	const struct rtattr *attribute = find_attribute(message, RTA_DST);
	const void *destination = attribute ? RTA_DATA(attribute) : NULL;

	if (!leaves_by(message, search->interface_index))
		return;
	/* Every interface that is up has these. */
	if (route->rtm_family == AF_INET6 && destination &&
	    (IN6_IS_ADDR_LINKLOCAL(destination) || IN6_IS_ADDR_MULTICAST(destination)))
		return;
	search->has_route = true;
	if (route->rtm_type == RTN_LOCAL && destination && !*search->address)
		inet_ntop(route->rtm_family, destination, search->address, sizeof(search->address));
}

static bool read_routes(int netlink, struct route_search *search)
{
	g_autofree struct nlmsghdr *reply = g_malloc(NETLINK_REPLY_BYTES);
	ssize_t left;

	while ((left = recv(netlink, reply, NETLINK_REPLY_BYTES, 0)) > 0) {
		for (struct nlmsghdr *at = reply; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
			if (at->nlmsg_type != RTM_NEWROUTE)
				return at->nlmsg_type == NLMSG_DONE;
			note_route(search, at);
		}
	}
	return false;
}

/* /proc/net/route lacks other tables and further next hops. Each address has a local route. */
static bool search_routes(struct route_search *search)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg every_family;
	} request = {.header = {sizeof(request), RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
	int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (netlink < 0)
		return false;

	bool searched =
		send(netlink, &request, sizeof(request), 0) > 0 && read_routes(netlink, search);

	close(netlink);
	return searched;
}

static char *use_of_interface(const char *directory)
{
	g_autofree char *name = g_path_get_basename(directory);
	g_auto(GStrv) uppers = sysfs_glob(directory, "upper_*");
	struct route_search search = {.interface_index = (int)if_nametoindex(name)};

	if (search.interface_index && !search_routes(&search))
		return g_strdup_printf("the host's routes cannot be read, and may use %s", name);
	if (*search.address)
		return g_strdup_printf("%s has the host's address %s", name, search.address);
	if (search.has_route)
		return g_strdup_printf("%s carries a route of the host's", name);
	/* A bond, a bridge or a VLAN, which holds the addresses in its place. */
	if (*uppers)
		return g_strdup_printf("%s carries the host's interface %s", name,
		                       *uppers + strlen(directory) + strlen("/upper_"));
	return NULL;
}

char *host_use_of_function(const char *directory)
{
	g_auto(GStrv) interfaces = sysfs_function_interfaces(directory);
	char *use = NULL;

	if (!*interfaces && sysfs_count(directory, "{net,virtio*/net}"))
		return g_strdup("its interface is in another network namespace");
	for (char **interface = interfaces; *interface && !use; interface++)
		use = use_of_interface(*interface);
	return use;
}

static char *use_of_relatives(const char *directory, const char *pattern, const char *relation)
{
	g_auto(GStrv) relatives = sysfs_glob(directory, pattern);

	for (char **relative = relatives; *relative; relative++) {
		g_autofree char *use = host_use_of_function(*relative);

		if (use)
			return g_strdup_printf("the host uses %s (%s)", relation, use);
	}
	return NULL;
}

char *host_use_against_rebinding(const char *directory)
{
	char *use = host_use_of_function(directory);

	if (!use)
		use = use_of_relatives(directory, "virtfn*", "one of its virtual functions");
	return use
	               ?: use_of_relatives(directory, "iommu_group/devices/*",
	                                   "a NIC of its IOMMU group");
}
