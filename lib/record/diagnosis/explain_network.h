/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Time that was lost between the test ports: where, what shows it, and what to try. */

#include "record/diagnosis/explanation.h"

explain_fn explain_slow_link, explain_thin_links, explain_shared_receiver, explain_unseen_queue,
	explain_hash_collision, explain_throttling, explain_pausing_port, explain_spreading_pauses,
	explain_lost_frames, explain_reordered_frames;
