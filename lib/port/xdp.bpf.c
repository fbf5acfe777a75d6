/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives rocemu the frames of its emulated NICs, and pause frames. The kernel keeps the rest. */

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "port/xdp_maps.h"

#define ARP_TARGET_OFFSET 24
#define ND_TARGET_OFFSET 8
#define ND_SOLICITATION 135

/* DPDK's driver looks for this name. */
struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, XDP_MAX_QUEUES);
	__type(key, __u32);
	__type(value, __u32);
} xsks_map SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, XDP_MAX_ADDRESSES);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct xdp_address);
	__type(value, __u8);
} addresses SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, XDP_COUNTERS);
	__type(key, __u32);
	__type(value, __u64);
} counters SEC(".maps");

static __always_inline int owns_ipv4(const __u8 *bytes, const __u8 *end)
{
	struct xdp_address address = {{0, 0, bpf_htonl(0xffff), 0}};

	if (bytes + sizeof(__u32) > end)
		return 0;
	__builtin_memcpy(&address.words[3], bytes, sizeof(__u32));
	return bpf_map_lookup_elem(&addresses, &address) != 0;
}

static __always_inline int owns_ipv6(const __u8 *bytes, const __u8 *end)
{
	struct xdp_address address;

	if (bytes + sizeof(address) > end)
		return 0;
	__builtin_memcpy(&address, bytes, sizeof(address));
	return bpf_map_lookup_elem(&addresses, &address) != 0;
}

static __always_inline int wants_ipv6(const __u8 *start, const __u8 *end)
{
	const struct ipv6hdr *ip = (const void *)start;
	const __u8 *payload = start + sizeof(*ip);

	if (payload + 1 > end)
		return 0;
	if (ip->nexthdr == IPPROTO_ICMPV6 && *payload == ND_SOLICITATION)
		return owns_ipv6(payload + ND_TARGET_OFFSET, end);
	return owns_ipv6((const __u8 *)&ip->daddr, end);
}

static __always_inline int is_vlan(__u16 type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1 ||
	       type == ETH_P_QINQ2 || type == ETH_P_QINQ3;
}

static __always_inline int wants(const __u8 *start, const __u8 *end)
{
	const __u8 *l3 = start + ETH_HLEN;

	if (l3 + 4 > end)
		return 0;

	__u16 type = bpf_ntohs(((const struct ethhdr *)start)->h_proto);

	if (is_vlan(type)) {
		type = bpf_ntohs(*(const __u16 *)(l3 + 2));
		l3 += 4;
	}
	if (type == ETH_P_IP)
		return owns_ipv4(l3 + __builtin_offsetof(struct iphdr, daddr), end);
	if (type == ETH_P_IPV6)
		return wants_ipv6(l3, end);
	if (type == ETH_P_ARP)
		return owns_ipv4(l3 + ARP_TARGET_OFFSET, end);
	return type == ETH_P_PAUSE;
}

SEC("xdp")
int rocemu(struct xdp_md *context)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives these as integers */
	if (!wants((const __u8 *)(long)context->data, (const __u8 *)(long)context->data_end))
		return XDP_PASS;
	if (bpf_redirect_map(&xsks_map, context->rx_queue_index, XDP_DROP) == XDP_REDIRECT)
		return XDP_REDIRECT;

	__u32 key = XDP_COUNT_NO_SOCKET;
	__u64 *count = bpf_map_lookup_elem(&counters, &key);

	if (count)
		__sync_fetch_and_add(count, 1);
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "BSD-3-Clause";
