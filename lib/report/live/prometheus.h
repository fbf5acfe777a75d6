/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/live/sample.h"

#define PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A new text, in version 0.0.4 of Prometheus's exposition format. */
char *live_prometheus(const struct live_sample *sample);
