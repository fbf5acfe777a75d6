/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Dropping and reordering chosen frames of one QP. An impaired QP sends one frame at a time. */

#include "nic/port_state.h"

void impairments_add(struct nic_qp *qp, const struct impairment *impairment, bool at_source,
                     struct impairment_counters *counters);
void impairments_free(struct nic_qp *qp);

/* Whether frames that were held back are due. */
bool impairments_have_frames(const struct nic_qp *qp);

/* In place of qp_emit(). */
void impairments_emit(struct nic_qp *qp, struct burst *burst);

/* Perhaps take back the burst's last frame, which began at `start`. */
void impairments_filter_sent(struct nic_qp *qp, struct burst *burst, time_ps start);

bool impairments_drop_arrival(struct nic_qp *qp, const struct roce_packet *packet);
