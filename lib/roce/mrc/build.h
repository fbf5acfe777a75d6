/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* MRC frames, from their fields and a QP's template. Each call adds one frame to the burst. */

#include "roce/header_template.h"
#include "roce/mrc/headers.h"

void mrc_build_write(const struct header_template *headers, const struct mrc_head *head,
                     const struct mrc_write *write, struct burst *burst);
void mrc_build_sack(const struct header_template *headers, const struct mrc_head *head,
                    const struct mrc_sack *sack, struct burst *burst);
void mrc_build_nack(const struct header_template *headers, const struct mrc_head *head,
                    const struct mrc_nack *nack, struct burst *burst);
void mrc_build_probe(const struct header_template *headers, const struct mrc_head *head,
                     const struct mrc_probe *probe, struct burst *burst);
void mrc_build_ack(const struct header_template *headers, const struct mrc_head *head,
                   uint32_t aeth, struct burst *burst);
