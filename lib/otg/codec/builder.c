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

json_t *build_device(const char *name, const char *port, uint32_t index,
                     const struct addressing *addressing)
{
	bool ipv6 = addressing->ipv6, routed = addressing->routed;
	uint32_t subnet = routed ? index : 0, host = routed ? 2 : 2 + index;
	json_t *ip = json_pack("{s:s+, s:s, s:s, s:i}", "name", name, "-ip", "address",
	                       address(ipv6, subnet, host).text, "gateway",
	                       address(ipv6, subnet, 1).text, "prefix",
	                       ipv6     ? 64
	                       : routed ? 30
	                                : 15);
	json_t *ethernet = json_pack("{s:s+, s:{s:s, s:s}, s:i, s:[o]}", "name", name, "-eth",
	                             "connection", "choice", "port_name", "port_name", port, "mtu",
	                             (int)addressing->ethernet_mtu,
	                             ipv6 ? "ipv6_addresses" : "ipv4_addresses", ip);

	if (addressing->vlan >= 0)
		json_object_set_new(
			ethernet, "vlans",
			json_pack("[{s:s+, s:i}]", "name", name, "-vlan", "id", addressing->vlan));
	return json_pack("{s:s, s:[o]}", "name", name, "ethernets", ethernet);
}

json_t *build_ref(const char *host, uint32_t host_index, const char *component, uint32_t index)
{
	return json_pack("{s:s, s:i, s:s, s:i}", "device_instance_name", host, "device_index",
	                 (int)host_index, "component_name", component, "component_index",
	                 (int)index);
}

json_t *list_in(json_t *object, const char *key)
{
	if (!json_is_array(json_object_get(object, key)))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}
