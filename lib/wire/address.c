/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/address.h"

#include <arpa/inet.h>
#include <stdio.h>

bool mac_parse(const char *text, struct mac_addr *mac)
{
	uint8_t *b = mac->bytes;
	int length = 0;

	sscanf(text, "%2hhx:%2hhx:%2hhx:%2hhx:%2hhx:%2hhx%n", b, b + 1, b + 2, b + 3, b + 4, b + 5,
	       &length);
	/* sscanf() would also take spaces and signs. */
	return length && !text[length] && !text[strspn(text, "0123456789abcdefABCDEF:")];
}

bool ip_parse(const char *text, struct ip_addr *ip)
{
	uint8_t v4[4];

	if (inet_pton(AF_INET, text, v4) != 1)
		return inet_pton(AF_INET6, text, ip->bytes) == 1;
	*ip = ip_from_v4(v4);
	return true;
}

struct address_text mac_text(const struct mac_addr *mac)
{
	struct address_text out;
	const uint8_t *b = mac->bytes;

	snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2],
	         b[3], b[4], b[5]);
	return out;
}

struct address_text ip_text(const struct ip_addr *ip)
{
	struct address_text out;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->bytes + 12, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, ip->bytes, out.text, sizeof(out.text));
	return out;
}

bool ip_same_subnet(const struct ip_addr *a, const struct ip_addr *b, unsigned prefix)
{
	unsigned bits = ip_is_v4(a) ? 96 + prefix : prefix;
	unsigned whole = bits / 8;

	return memcmp(a, b, whole) == 0 &&
	       (bits % 8 == 0 || (a->bytes[whole] ^ b->bytes[whole]) >> (8 - bits % 8) == 0);
}

unsigned ip_key_hash(const void *ip)
{
	return (unsigned)ip_hash(ip);
}

int ip_key_equal(const void *a, const void *b)
{
	return ip_equal(a, b);
}
