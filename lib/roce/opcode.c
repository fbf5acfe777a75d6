/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/opcode.h"

#define BYTES_IF(flags, flag, bytes) ((flags) & (flag) ? (bytes) : 0)
#define OPCODE_INFO(name, value, flags)                                              \
	[value] = {(flags), BTH_BYTES + BYTES_IF(flags, OP_RETH, RETH_BYTES) +       \
	                            BYTES_IF(flags, OP_AETH, AETH_BYTES) +           \
	                            BYTES_IF(flags, OP_IMMEDIATE, IMMEDIATE_BYTES) + \
	                            BYTES_IF(flags, OP_DETH, DETH_BYTES) +           \
	                            BYTES_IF(flags, OP_CNP, CNP_RESERVED_BYTES)},

const struct opcode_info opcode_info[256] = {
	[FIRST_UNSUPPORTED_OPCODE... LAST_UNSUPPORTED_OPCODE] = {OP_UNSUPPORTED, BTH_BYTES},
	OPCODES(OPCODE_INFO)};
