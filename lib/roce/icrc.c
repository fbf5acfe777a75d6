/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/icrc.h"

#include <pthread.h>

#include <glib.h>
#include <isa-l/crc.h>

#include "roce/opcode.h"
#include "wire/packet.h"

#define POLYNOMIAL 0xedb88320U /* reflected: bit i stands for x^(31 - i) */
#define PREFIX_CRC 0x2144df1cU /* of the eight 0xff bytes */
#define IPV4_THROUGH_BTH (IPV4_BYTES + UDP_BYTES + BTH_BYTES)
#define IPV6_THROUGH_BTH (IPV6_BYTES + UDP_BYTES + BTH_BYTES)

/* Traffic class, flow label, TTL, both checksums, and the BTH's FECN and BECN byte. */
static const uint8_t ipv4_variant[64] = {
	[1] = 0xff, [8] = 0xff, [10] = 0xff, [11] = 0xff, [26] = 0xff, [27] = 0xff, [32] = 0xff};
static const uint8_t ipv6_variant[64] = {[0] = 0x0f, [1] = 0xff,  [2] = 0xff,  [3] = 0xff,
                                         [7] = 0xff, [46] = 0xff, [47] = 0xff, [52] = 0xff};

static const uint8_t zero_bytes[ICRC_MAX_PACKET_BYTES];

static inline uint32_t masked_crc(const uint8_t *ip, const uint8_t *variant, unsigned head,
                                  unsigned bytes)
{
	uint8_t masked[IPV6_THROUGH_BTH];

	for (unsigned i = 0; i < head; i++)
		masked[i] = ip[i] | variant[i];
	return crc32_gzip_refl(crc32_gzip_refl(PREFIX_CRC, masked, head), ip + head, bytes - head);
}

/* GCC 14 sees an overflow in that loop unless its length is a constant. */
static uint32_t crc_of_packet(const uint8_t *ip, unsigned bytes)
{
	if (ip[0] >> 4 == 4)
		return masked_crc(ip, ipv4_variant, IPV4_THROUGH_BTH, bytes);
	return masked_crc(ip, ipv6_variant, IPV6_THROUGH_BTH, bytes);
}

uint32_t icrc_of_packet(const uint8_t *ip, unsigned bytes)
{
	return htole32(crc_of_packet(ip, bytes));
}

#ifdef __x86_64__
#include <immintrin.h>

/*
 * x^(32 n + 31) mod P: what eight bytes are multiplied by when n words follow them. It is kept at
 * [n % 2][n / 2], so that one load fetches the two for sixteen bytes.
 */
static uint64_t multipliers[2][ICRC_MAX_PACKET_BYTES / 8];
static bool has_clmul;

__attribute__((constructor)) static void prepare_multipliers(void)
{
	uint32_t power = 1; /* x^31 */

	for (size_t n = 0; n < ICRC_MAX_PACKET_BYTES / 4; n++) {
		multipliers[n % 2][n / 2] = power;
		for (int bit = 0; bit < 32; bit++)
			power = power >> 1 ^ (power & 1 ? POLYNOMIAL : 0);
	}
	__builtin_cpu_init();
	has_clmul = __builtin_cpu_supports("pclmul");
}

#define WITH_CLMUL __attribute__((target("pclmul")))

static inline WITH_CLMUL __m128i product_of_8(__m128i bytes, const uint64_t *multiplier)
{
	return _mm_clmulepi64_si128(bytes, _mm_loadu_si64(multiplier), 0x00);
}

/* `multiplier` is that of the first eight. */
static inline WITH_CLMUL __m128i product_of_16(__m128i bytes, const uint64_t *multiplier)
{
	__m128i both = _mm_loadu_si128((const __m128i *)(multiplier - 1));

	return _mm_clmulepi64_si128(bytes, both, 0x10) ^ _mm_clmulepi64_si128(bytes, both, 0x01);
}

static inline __m128i load_16(const uint8_t *at)
{
	return _mm_loadu_si128((const __m128i *)at);
}

/*
 * Each eight bytes of header are multiplied to the packet's end, and the sum is reduced once. The
 * first `masked` bytes, an odd number of eights, hold all those that are variant.
 */
G_ALWAYS_INLINE static inline WITH_CLMUL uint32_t fold(const uint8_t *ip, const uint8_t *variant,
                                                       size_t masked, size_t header_bytes,
                                                       size_t zeros)
{
	size_t after_first = (header_bytes + zeros) / 4 - 2, at;
	const uint64_t *first = &multipliers[after_first % 2][after_first / 2];
	__m128i sum = product_of_16(
		(load_16(ip) | load_16(variant)) ^ _mm_cvtsi32_si128((int)~PREFIX_CRC), first);

	for (at = 16; at + 16 <= masked; at += 16)
		sum ^= product_of_16(load_16(ip + at) | load_16(variant + at), first - at / 8);
	sum ^= product_of_8(_mm_loadu_si64(ip + at) | _mm_loadu_si64(variant + at), first - at / 8);
	for (at = masked; at + 16 <= header_bytes; at += 16)
		sum ^= product_of_16(load_16(ip + at), first - at / 8);
	if (at + 8 <= header_bytes)
		sum ^= product_of_8(_mm_loadu_si64(ip + at), first - at / 8);
	if (header_bytes % 8)
		sum ^= product_of_8(_mm_slli_epi64(_mm_loadu_si32(ip + header_bytes - 4), 32),
		                    &multipliers[zeros / 4 % 2][zeros / 8]);

	/* Barrett reduction, by P and by x^95 / P. */
	const __m128i barrett = _mm_set_epi64x(0x1db710641, (long long)0xb4e5b025f7011641);
	__m128i quotient = _mm_clmulepi64_si128(sum, barrett, 0x00);

	sum ^= _mm_clmulepi64_si128(quotient, barrett, 0x10);
	return ~(uint32_t)_mm_cvtsi128_si32(_mm_srli_si128(sum, 8));
}

static WITH_CLMUL uint32_t fold_headers(const uint8_t *ip, unsigned header_bytes, unsigned zeros)
{
	if (ip[0] >> 4 == 4)
		return fold(ip, ipv4_variant, IPV4_THROUGH_BTH, header_bytes, zeros);
	return fold(ip, ipv6_variant, IPV6_THROUGH_BTH - 4, header_bytes, zeros);
}
#endif

uint32_t icrc_of_headers(const uint8_t *ip, unsigned header_bytes, unsigned zeros)
{
#ifdef __x86_64__
	if (has_clmul)
		return fold_headers(ip, header_bytes, zeros);
#endif
	return htole32(crc32_gzip_refl(crc_of_packet(ip, header_bytes), zero_bytes, zeros));
}

static struct icrc_word_table *build_word_table(unsigned following)
{
	struct icrc_word_table *table = g_new(struct icrc_word_table, 1);
	uint8_t headers[IPV4_THROUGH_BTH] = {0x45};
	uint32_t without = icrc_of_headers(headers, sizeof(headers), following);

	for (unsigned byte = 0; byte < 4; byte++) {
		for (uint32_t value = 0; value < 256; value++) {
			store_be32(headers + sizeof(headers) - 4, value << 8 * byte);
			table->by_byte[byte][value] =
				icrc_of_headers(headers, sizeof(headers), following) ^ without;
		}
	}
	store_be32(headers + sizeof(headers) - 4, 0);
	for (unsigned opcode = 0; opcode < 256; opcode++) {
		headers[sizeof(headers) - BTH_BYTES] = (uint8_t)opcode;
		table->by_opcode[opcode] =
			icrc_of_headers(headers, sizeof(headers), following) ^ without;
	}
	return table;
}

const struct icrc_word_table *icrc_word_table(unsigned following)
{
	static struct icrc_word_table *tables[ICRC_MAX_PACKET_BYTES / 4];
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct icrc_word_table **table = &tables[following / 4];

	pthread_mutex_lock(&lock);
	if (!*table)
		*table = build_word_table(following);
	pthread_mutex_unlock(&lock);
	return *table;
}
