/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* InfiniBand transport headers (IBA volume 1, chapter 9; annex A17 for RoCEv2). */

#include <stdint.h>

#define BTH_BYTES 12
#define RETH_BYTES 16
#define AETH_BYTES 4
#define IMMEDIATE_BYTES 4
#define DETH_BYTES 8
#define CNP_RESERVED_BYTES 16
#define ICRC_BYTES 4

#define PSN_MASK 0xffffffU
#define QP_NUMBER_MASK 0xffffffU
#define BTH_ACK_REQUEST 0x80000000U /* in the word that holds the PSN */
#define BTH_MIGRATED 0x40           /* in byte 1 */
#define BTH_VERSION_MASK 0x0f       /* likewise */
#define BTH_BECN 0x40               /* in byte 4 */
#define DEFAULT_PKEY 0xffff

enum opcode_flag {
	OP_FIRST = 1 << 0,
	OP_LAST = 1 << 1,
	OP_ONLY = OP_FIRST | OP_LAST,
	OP_SEND = 1 << 2,
	OP_WRITE = 1 << 3,
	OP_READ = 1 << 4,
	OP_RESPONSE = 1 << 5,
	OP_RETH = 1 << 6,
	OP_AETH = 1 << 7,
	OP_IMMEDIATE = 1 << 8,
	OP_DETH = 1 << 9,
	OP_CNP = 1 << 10,
	OP_UNSUPPORTED = 1 << 11, /* a request that can only be refused */
	OP_RELIABILITY = 1 << 12, /* MRC's SACK, NACK and probe */
	OP_REQUEST = OP_SEND | OP_WRITE | OP_READ | OP_UNSUPPORTED,
};

#define OPCODES(X)                                                                 \
	X(SEND_FIRST, 0x00, OP_SEND | OP_FIRST)                                    \
	X(SEND_MIDDLE, 0x01, OP_SEND)                                              \
	X(SEND_LAST, 0x02, OP_SEND | OP_LAST)                                      \
	X(SEND_LAST_IMMEDIATE, 0x03, OP_SEND | OP_LAST | OP_IMMEDIATE)             \
	X(SEND_ONLY, 0x04, OP_SEND | OP_ONLY)                                      \
	X(SEND_ONLY_IMMEDIATE, 0x05, OP_SEND | OP_ONLY | OP_IMMEDIATE)             \
	X(WRITE_FIRST, 0x06, OP_WRITE | OP_FIRST | OP_RETH)                        \
	X(WRITE_MIDDLE, 0x07, OP_WRITE)                                            \
	X(WRITE_LAST, 0x08, OP_WRITE | OP_LAST)                                    \
	X(WRITE_LAST_IMMEDIATE, 0x09, OP_WRITE | OP_LAST | OP_IMMEDIATE)           \
	X(WRITE_ONLY, 0x0a, OP_WRITE | OP_ONLY | OP_RETH)                          \
	X(WRITE_ONLY_IMMEDIATE, 0x0b, OP_WRITE | OP_ONLY | OP_RETH | OP_IMMEDIATE) \
	X(READ_REQUEST, 0x0c, OP_READ | OP_ONLY | OP_RETH)                         \
	X(RESPONSE_FIRST, 0x0d, OP_RESPONSE | OP_FIRST | OP_AETH)                  \
	X(RESPONSE_MIDDLE, 0x0e, OP_RESPONSE)                                      \
	X(RESPONSE_LAST, 0x0f, OP_RESPONSE | OP_LAST | OP_AETH)                    \
	X(RESPONSE_ONLY, 0x10, OP_RESPONSE | OP_ONLY | OP_AETH)                    \
	X(ACKNOWLEDGE, 0x11, OP_AETH)                                              \
	X(UD_SEND_ONLY, 0x64, OP_DETH)                                             \
	X(CONGESTION_NOTIFICATION, 0x81, OP_CNP)

/* The rest of RC's requests: atomics, SEND with Invalidate, FLUSH, ATOMIC WRITE and the reserved.
 */
#define FIRST_UNSUPPORTED_OPCODE 0x13
#define LAST_UNSUPPORTED_OPCODE 0x1f

#define OPCODE_ENUM(name, value, flags) OPCODE_##name = (value),
enum opcode {
	OPCODES(OPCODE_ENUM)
};

struct opcode_info {
	uint16_t flags;       /* 0: not an opcode that rocemu knows */
	uint8_t header_bytes; /* the BTH and what extends it */
};

extern const struct opcode_info opcode_info[256];

/* The AETH syndrome: a kind in the top three bits, and a code. */
enum syndrome {
	SYNDROME_KIND = 0xe0,
	SYNDROME_ACK = 0x00,
	SYNDROME_ACK_NO_CREDITS = 0x1f, /* end-to-end credits are not in use */
	SYNDROME_RNR = 0x20,
	SYNDROME_SEQUENCE_ERROR = 0x60,
	SYNDROME_INVALID_REQUEST = 0x61,
	SYNDROME_ACCESS_ERROR = 0x62,
};

/* How far `psn` is ahead of `base`, within half the PSN space either way. */
static inline int32_t psn_distance(uint32_t psn, uint64_t base)
{
	return (int32_t)((psn - (uint32_t)base) << 8) >> 8;
}

/* The unwrapped PSN with these low bits that is nearest to `base`. */
static inline uint64_t psn_unwrap(uint32_t psn, uint64_t base)
{
	return base + (uint64_t)(int64_t)psn_distance(psn, base);
}

static inline uint32_t aeth_word(uint8_t syndrome, uint64_t msn)
{
	return (uint32_t)syndrome << 24 | (msn & PSN_MASK);
}
