/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What MRC changes in the explanations: it has other settings than RC, and other ways to fail. */

#include "record/diagnosis/explanation.h"

/* `words` comes as it would be for RC. */
typedef void revise_fn(const struct run_evidence *run, const struct finding *finding,
                       struct explanation *words);

revise_fn revise_thin_links, revise_slow_link, revise_unseen_queue, revise_hash_collision,
	revise_throttling, revise_spreading_pauses, revise_lost_frames, revise_reordered_frames,
	revise_small_messages, revise_round_trips, revise_early_timeouts, revise_flows_throttled,
	revise_flows_queued;
