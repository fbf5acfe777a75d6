/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How long a listed flow would take with the network to itself, at line rate. What congestion
 * control adds to frames is left out, so that all algorithms are held to one ideal.
 */

#include "plan/qp_map.h"
#include "record/options.h"

/*
 * A new array, by flow. On the built-in fabric it is exact, from the first bit to the last ACK,
 * and must be asked for before any timed fault. On devices it ends as the last frame begins, and
 * so lacks a round trip.
 */
time_ps *ideal_completion_times(const struct qp_map *qp_map,
                                const struct recorder_options *options);
