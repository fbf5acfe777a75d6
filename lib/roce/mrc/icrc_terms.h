/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What the words that vary add to the ICRC of a full Middle frame. With them a QP makes and checks
 * its usual frames by look-ups.
 */

#include "roce/icrc.h"
#include "roce/mrc/headers.h"

struct mrc_icrc_terms {
	const struct icrc_word_table *ports, *psn, *meth, *tseth;
	const struct icrc_word_table *address_high, *address_low, *key, *message_bytes;
};

/* They are shared, and never freed. */
const struct mrc_icrc_terms *mrc_icrc_terms(uint32_t mtu, bool has_tseth);

/* The words that the frames of a message have in common, unless its addresses cross 4 GiB. */
struct message_words {
	uint32_t meth, address_high, key, message_bytes;
};

static inline uint32_t message_icrc_term(const struct mrc_icrc_terms *terms,
                                         struct message_words words)
{
	return icrc_word_term(terms->meth, words.meth) ^
	       icrc_word_term(terms->address_high, words.address_high) ^
	       icrc_word_term(terms->key, words.key) ^
	       icrc_word_term(terms->message_bytes, words.message_bytes);
}
