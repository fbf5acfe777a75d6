/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a config may ask for. docs/reference/limits.rst states each of these. */

#define OTG_MAX_PORTS 16384
#define OTG_MAX_NICS 65536
#define OTG_MAX_RANKS 16384
#define OTG_MAX_NICS_PER_RANK 64
#define OTG_MAX_QPS_PER_PAIR 256
#define OTG_MAX_NAME_CHARS 256
#define OTG_MAX_SIZES 4096
#define OTG_MAX_DATA_BYTES (1ULL << 40)
#define OTG_MAX_MIX_OPERATIONS 65536
#define OTG_MAX_MIX_MEMBERS (1 << 22) /* ranks, summed over the groups and operations of a mix */
#define OTG_MAX_FRAME_BYTES 14022
#define OTG_MAX_HEADERS 32
#define OTG_MAX_METRIC_TAGS 16     /* of a flow */
#define OTG_MAX_EGRESS_TAG_BITS 12 /* of a flow */
#define OTG_MAX_TAGGED_COUNTERS 65536
#define OTG_MAX_MESH_PRIORITY_FRAMES (1 << 22) /* summed over all pairs */
#define OTG_MAX_CAPTURE_FILTERS 64
#define OTG_MAX_CAPTURES_PER_PORT 256
#define OTG_MIN_FRAMES_PER_SECOND 0.001
#define OTG_MAX_CAPTURE_BYTES (1 << 28)
#define OTG_MAX_SECONDS (30 * 86400)
