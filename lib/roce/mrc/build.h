/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* MRC frames, from their fields and a QP's template. They are added to the burst. */

#include "roce/header_template.h"
#include "roce/mrc/icrc_terms.h"

/* Turn a QP's template, which is RC's, into that of a full Middle frame of MRC. */
void mrc_adapt_template(struct header_template *headers, uint8_t data_class, uint16_t udp_port,
                        bool has_tseth);

/* Full Middle frames in a row, sent for the first time and asking for nothing. */
struct mrc_middles {
	struct message_words message;
	uint32_t psn, address_low; /* of the first */
	bool has_tseth;
	unsigned count;
	uint16_t first_port;
	const uint8_t *evs;
};

/* The burst must have room for all of them. */
void mrc_build_middles(const struct header_template *headers, const struct mrc_icrc_terms *terms,
                       const struct mrc_middles *middles, struct burst *burst);

/* For the TSETH or the PETH of a frame whose first bit leaves at `at`. */
static inline uint16_t mrc_timestamp_at(const struct burst *burst, time_ps at)
{
	return (uint16_t)((burst->handed_over ?: at) / TIMESTAMP_UNIT);
}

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
