/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Where the flows of a list waited. At any load they share links, so some wait is no fault. */

#include "record/diagnosis/explanation.h"

explain_fn explain_flows_throttled, explain_flows_paused, explain_flows_share_sender,
	explain_flows_share_qp, explain_flows_overload_link, explain_flows_queued;
