/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each port sends one lossless stream to the next, so that none is oversubscribed. */

#include "tools/qualify/trial.h"

/* `stream` gives their size, rate and length. */
json_t *port_ring_traffic(struct test_run *run, struct stream stream);

/* Fails the test, naming the paths that lost frames. */
void port_ring_blame_link(struct trial *trial, uint32_t frame_bytes);
