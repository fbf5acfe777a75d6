/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The modes of a stock perftest that rocemu lacks. A user's flags name them, but a peer announces
 * hardly any, so it is judged by what it sends.
 */

#include "metrics/counters.h"
#include "tools/cli/flag.h"
#include "wire/work.h"

#define LACKING_SWITCHES 9

struct lacking_modes {
	bool asked[LACKING_SWITCHES];
};

extern const struct flag lacking_mode_flags[];

bool modes_check_flags(const struct lacking_modes *modes, GError **error);

/* At any time. `counters` are those of all QPs. */
bool modes_check_server(const struct qp_counters *counters, GError **error);

/* When the client says that it has finished. */
bool modes_check_client(enum verb verb, const struct qp_counters *counters,
                        const struct port_counters *port, GError **error);
