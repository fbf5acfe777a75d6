/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <math.h>

#include <rocemu/cc.h>

/* What a QP's congestion control shows at one moment. NaN where the algorithm has none. */
struct cc_sample {
	double rate_bps, target_bps, alpha, window_bytes;
	double series[ROCEMU_CC_MAX_SERIES];
};

static inline struct cc_sample cc_sample_absent(void)
{
	return (struct cc_sample){NAN, NAN, NAN, NAN, {[0 ... ROCEMU_CC_MAX_SERIES - 1] = NAN}};
}
