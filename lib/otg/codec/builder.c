/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/codec/builder.h"

#include "wire/address.h"
#include "wire/bytes.h"

/* The ranges set aside for benchmarks: RFC 2544 and RFC 5180. */
#define IPV4_BASE 0xc6120000U /* 198.18.0.0/15 */
#define IPV6_BASE 0x20010002U /* 2001:2::/48 */

/* Host 1 of a subnet is its gateway. */
static struct address_text address(bool ipv6, uint32_t subnet, uint32_t host)
{
	struct ip_addr ip = ipv6 ? (struct ip_addr){0} : ip_from_v4((const uint8_t[4]){0});

	if (ipv6) {
		store_be32(ip.bytes, IPV6_BASE);
		store_be32(ip.bytes + 4, subnet);
	}
	store_be32(ip.bytes + 12, ipv6 ? host : IPV4_BASE + 4 * subnet + host);
	return ip_text(&ip);
}

static Otg__DeviceIp *build_ip(const char *name, uint32_t index,
                               const struct addressing *addressing)
{
	bool ipv6 = addressing->ipv6, routed = addressing->routed;
	uint32_t subnet = routed ? index : 0, host = routed ? 2 : 2 + index;
	Otg__DeviceIp *ip = OTG_NEW(device_ip);

	ip->name = g_strconcat(name, "-ip", NULL);
	ip->address = g_strdup(address(ipv6, subnet, host).text);
	ip->gateway = g_strdup(address(ipv6, subnet, 1).text);
	OTG_SET(ip, prefix, ipv6 ? 64 : routed ? 30 : 15);
	return ip;
}

Otg__Device *build_device(const char *name, const char *port, uint32_t index,
                          const struct addressing *addressing)
{
	Otg__Device *device = OTG_NEW(device);
	Otg__DeviceEthernet *ethernet = OTG_APPEND(device, ethernets, OTG_NEW(device_ethernet));

	device->name = g_strdup(name);
	ethernet->name = g_strconcat(name, "-eth", NULL);
	otg_choose(otg_inner(ethernet, "connection"), "port_name");
	ethernet->connection->port_name = g_strdup(port);
	OTG_SET(ethernet, mtu, addressing->ethernet_mtu);
	if (addressing->ipv6)
		OTG_APPEND(ethernet, ipv6_addresses, build_ip(name, index, addressing));
	else
		OTG_APPEND(ethernet, ipv4_addresses, build_ip(name, index, addressing));
	if (addressing->vlan >= 0) {
		Otg__DeviceVlan *vlan = OTG_APPEND(ethernet, vlans, OTG_NEW(device_vlan));

		vlan->name = g_strconcat(name, "-vlan", NULL);
		OTG_SET(vlan, id, (uint32_t)addressing->vlan);
	}
	return device;
}

Otg__InfrastructureRef *build_ref(const char *host, uint32_t host_index, const char *component,
                                  uint32_t index)
{
	Otg__InfrastructureRef *ref = OTG_NEW(infrastructure_ref);

	ref->device_instance_name = g_strdup(host);
	OTG_SET(ref, device_index, host_index);
	ref->component_name = g_strdup(component);
	OTG_SET(ref, component_index, index);
	return ref;
}

json_t *list_in(json_t *object, const char *key)
{
	if (!json_is_array(json_object_get(object, key)))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}
