/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/counting.h"

uint8_t size_bins[FRAME_PATTERN_BYTES];

__attribute__((constructor)) static void prepare_size_bins(void)
{
	static const uint16_t limits[SIZE_BINS] = {SIZE_BIN_LIMITS};

	for (unsigned bytes = 0, bin = 0; bytes < sizeof(size_bins); bytes++) {
		bin += bin < SIZE_BINS - 1 && bytes > limits[bin];
		size_bins[bytes] = (uint8_t)bin;
	}
}
