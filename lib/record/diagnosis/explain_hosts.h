/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Time that was lost at the test ports or in the workload: where, what shows it, and what to try.
 */

#include "record/diagnosis/explanation.h"

explain_fn explain_slow_port, explain_shared_sender, explain_slow_interconnect, explain_slow_drain,
	explain_slow_credits, explain_receiver_not_ready, explain_small_messages,
	explain_extra_copies, explain_round_trips, explain_early_timeouts, explain_unshaped,
	explain_slow_generator, explain_tester_drops, explain_lost_link;
