/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

#define CONFIDENCE_PERCENT 95

/* What so many frames without a loss rule out, and the frames that it takes to rule out a rate. */
double loss_rate_ruled_out(uint64_t frames);
double frames_to_rule_out(double loss_rate);

struct sample {
	double mean;
	double deviation; /* 0 for one run */
	double runs;
};

/* The most by which one mean exceeds another by chance, 99 times in 100. */
double chance_difference(const struct sample *a, const struct sample *b);

/* 1 if all the shares are equal, down to 1 / count if one has everything. */
double jain_index(const double *shares, uint32_t count);
