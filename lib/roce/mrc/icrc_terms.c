/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/icrc_terms.h"

#include <pthread.h>

#include <glib.h>

static struct mrc_icrc_terms *new_terms(uint32_t mtu, bool has_tseth)
{
	unsigned after_meth = (has_tseth ? TSETH_BYTES : 0) + RETH_BYTES + mtu;
	unsigned after_bth = METH_BYTES + after_meth;
	const struct mrc_icrc_terms terms = {
		.ports = icrc_word_table(UDP_BYTES - 4 + BTH_BYTES + after_bth),
		.psn = icrc_word_table(after_bth),
		.meth = icrc_word_table(after_meth),
		.tseth = icrc_word_table(RETH_BYTES + mtu),
		.address_high = icrc_word_table(12 + mtu),
		.address_low = icrc_word_table(8 + mtu),
		.key = icrc_word_table(4 + mtu),
		.message_bytes = icrc_word_table(mtu),
	};

	return g_memdup2(&terms, sizeof(terms));
}

const struct mrc_icrc_terms *mrc_icrc_terms(uint32_t mtu, bool has_tseth)
{
	static struct mrc_icrc_terms *made[ICRC_MAX_PACKET_BYTES / 4][2];
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct mrc_icrc_terms **terms = &made[mtu / 4][has_tseth];

	pthread_mutex_lock(&lock);
	if (!*terms)
		*terms = new_terms(mtu, has_tseth);
	pthread_mutex_unlock(&lock);
	return *terms;
}
