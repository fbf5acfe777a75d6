/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/random.h"

struct mac_addr {
	uint8_t bytes[6];
};

/* IPv4 is held as ::ffff:a.b.c.d, like a RoCEv2 GID. */
struct ip_addr {
	uint8_t bytes[16];
};

/* Returned by value, so that `ip_text(&address).text` can be an argument of printf. */
struct address_text {
	char text[46];
};

bool mac_parse(const char *text, struct mac_addr *mac);
bool ip_parse(const char *text, struct ip_addr *ip);
struct address_text mac_text(const struct mac_addr *mac);
struct address_text ip_text(const struct ip_addr *ip);

/* `prefix` counts the bits of the addresses' own version. */
bool ip_same_subnet(const struct ip_addr *a, const struct ip_addr *b, unsigned prefix);

/* For a GHashTable whose keys are addresses. */
unsigned ip_key_hash(const void *ip);
int ip_key_equal(const void *a, const void *b);

static inline bool mac_equal(const struct mac_addr *a, const struct mac_addr *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool ip_equal(const struct ip_addr *a, const struct ip_addr *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline struct ip_addr ip_from_v4(const uint8_t *bytes)
{
	struct ip_addr ip = {{[10] = 0xff, [11] = 0xff}};

	memcpy(ip.bytes + 12, bytes, 4);
	return ip;
}

static inline bool ip_is_v4(const struct ip_addr *ip)
{
	static const struct ip_addr mapped = {{[10] = 0xff, [11] = 0xff}};

	return memcmp(ip, &mapped, 12) == 0;
}

/* 0.0.0.0 or :: */
static inline bool ip_is_zero(const struct ip_addr *ip)
{
	static const struct ip_addr v6, v4 = {{[10] = 0xff, [11] = 0xff}};

	return ip_equal(ip, &v4) || ip_equal(ip, &v6);
}

static inline uint64_t ip_hash(const struct ip_addr *ip)
{
	uint64_t words[2];

	memcpy(words, ip, sizeof(words));
	return hash_mix(words[0] * UINT64_C(0x9e3779b97f4a7c15) + words[1]);
}
