/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A reader for each format. Their errors name the file. */

#include "workload/replay/settings.h"

#define NO_FLOPS_WARNING "--tflops has no effect: no compute is given in FLOPs. Use --compute-scale"

struct job *read_chakra(const struct replay *replay, GError **error);
struct job *read_msccl(const struct replay *replay, GError **error);
struct job *read_simai(const struct replay *replay, GError **error);
