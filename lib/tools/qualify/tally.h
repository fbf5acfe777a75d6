/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What both the tester and a switch can count of a trial. */

#include "session/session.h"

enum tally_counter {
	TALLY_DROPS,
	TALLY_ECN_MARKS,
	TALLY_PAUSES_TX, /* by the switch */
	TALLY_PAUSES_RX,
	TALLY_COUNTERS,
};

/* As a --dut-command names them. */
extern const char *const tally_names[TALLY_COUNTERS];

struct tally {
	uint64_t counts[TALLY_COUNTERS];
};

/* Add what the test ports saw of a session whose traffic has drained. */
void tally_add_tester(struct tally *tally, struct session *session, const struct plan *plan,
                      const struct testbed *testbed, unsigned lossless_priority);

/* Add the counters of the built-in switches. */
void tally_add_fabric(struct tally *tally, struct results *results);
