/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/dcb.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <glib.h>

union reply {
	struct nlmsghdr header;
	uint8_t bytes[8192];
};

struct request {
	struct nlmsghdr header;
	struct dcbmsg body;
	struct rtattr name_header;
	char name[IF_NAMESIZE];
	/* Only a request that sets has these. Netlink aligns the value to four bytes. */
	struct rtattr ieee_header, pfc_header;
	uint8_t pfc[sizeof(struct ieee_pfc)];
};

#define FOR_ATTRIBUTES(attribute, first, length)                                  \
	for (const struct rtattr *attribute = (first); RTA_OK(attribute, length); \
	     attribute = RTA_NEXT(attribute, length))

static const struct rtattr *find_attribute(const void *first, int length, int type)
{
	FOR_ATTRIBUTES (attribute, first, length)
		if ((attribute->rta_type & NLA_TYPE_MASK) == type)
			return attribute;
	return NULL;
}

static const struct rtattr *find_nested(const struct rtattr *parent, int type)
{
	return parent ? find_attribute(RTA_DATA(parent), (int)RTA_PAYLOAD(parent), type) : NULL;
}

/* A driver trusts the DSCP while its table of applications maps any. */
static bool maps_dscp(const struct rtattr *table)
{
	int length = (int)RTA_PAYLOAD(table);

	FOR_ATTRIBUTES (app, RTA_DATA(table), length)
		if (((const struct dcb_app *)RTA_DATA(app))->selector == IEEE_8021QAZ_APP_SEL_DSCP)
			return true;
	return false;
}

bool dcb_parse(const struct nlmsghdr *reply, size_t length, struct dcb_state *state)
{
	const size_t start = NLMSG_SPACE(sizeof(struct dcbmsg));

	if (length < start || reply->nlmsg_type != RTM_GETDCB)
		return false;

	const struct rtattr *ieee =
		find_attribute((const char *)reply + start, (int)(length - start), DCB_ATTR_IEEE);
	const struct rtattr *pfc = find_nested(ieee, DCB_ATTR_IEEE_PFC),
			    *apps = find_nested(ieee, DCB_ATTR_IEEE_APP_TABLE);

	if (!pfc || RTA_PAYLOAD(pfc) < sizeof(state->pfc))
		return false;
	memcpy(&state->pfc, RTA_DATA(pfc), sizeof(state->pfc));
	state->trusts_dscp = apps && maps_dscp(apps);
	return true;
}

/* Sets `pfc`, or gets if that is NULL. Returns the length of the reply. */
static size_t ask(const char *interface, const struct ieee_pfc *pfc, union reply *reply)
{
	struct request request = {
		.header = {.nlmsg_len =
	                           pfc ? sizeof(request) : offsetof(struct request, ieee_header),
	                   .nlmsg_type = pfc ? RTM_SETDCB : RTM_GETDCB,
	                   .nlmsg_flags = NLM_F_REQUEST},
		.body = {.cmd = pfc ? DCB_CMD_IEEE_SET : DCB_CMD_IEEE_GET},
		.name_header = {RTA_LENGTH(IF_NAMESIZE), DCB_ATTR_IFNAME},
		.ieee_header = {RTA_LENGTH(RTA_LENGTH(sizeof(*pfc))), DCB_ATTR_IEEE},
		.pfc_header = {RTA_LENGTH(sizeof(*pfc)), DCB_ATTR_IEEE_PFC},
	};
	int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE);
	ssize_t length = 0;

	if (kernel < 0)
		return 0;
	g_strlcpy(request.name, interface, sizeof(request.name));
	if (pfc)
		memcpy(request.pfc, pfc, sizeof(*pfc));
	/* The kernel has answered by the time that send() returns. */
	if (send(kernel, &request, request.header.nlmsg_len, 0) > 0)
		length = recv(kernel, reply, sizeof(*reply), MSG_DONTWAIT);
	close(kernel);
	return (size_t)MAX(length, 0);
}

bool dcb_read(const char *interface, struct dcb_state *state)
{
	union reply reply;

	return dcb_parse(&reply.header, ask(interface, NULL, &reply), state);
}

void dcb_set_pfc(const char *interface, const struct ieee_pfc *pfc)
{
	union reply reply;

	ask(interface, pfc, &reply);
}
