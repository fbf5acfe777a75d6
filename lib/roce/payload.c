/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/payload.h"

#include <glib.h>
#include <isa-l/crc.h>

#include "base/random.h"

static void write_pattern(uint8_t *pattern, const struct payload_settings *settings)
{
	/* Not the run's seed, so that separate runs can check each other's frames. */
	struct random random = {0};

	for (unsigned at = PAYLOAD_FIRST_START % 4; at + 4 <= FRAME_PATTERN_BYTES; at += 4)
		store_be32(pattern + at, settings->kind == PAYLOAD_WORD
		                                 ? settings->word
		                                 : (uint32_t)(random_next(&random) >> 32));
}

/* Without its first and last inversion, the CRC of zeros is zero. */
static void sum_icrc_terms(const uint8_t *pattern, unsigned start, uint32_t *terms)
{
	uint32_t crc = UINT32_MAX;

	for (unsigned at = start; at + 4 <= FRAME_PATTERN_BYTES; at += 4) {
		crc = crc32_gzip_refl(crc, pattern + at, 4);
		*++terms = htole32(~crc);
	}
}

struct payload *payload_new(const struct payload_settings *settings)
{
	if (settings->kind == PAYLOAD_ZEROS)
		return NULL;

	struct payload *payload = g_new0(struct payload, 1);

	write_pattern(payload->pattern, settings);
	for (unsigned at = 0; at + 1 < FRAME_PATTERN_BYTES; at++)
		payload->sum_before[at + 1] = payload->sum_before[at] +
		                              ((uint32_t)payload->pattern[at] << (at % 2 ? 0 : 8));
	for (unsigned i = 0; i < PAYLOAD_STARTS; i++)
		sum_icrc_terms(payload->pattern, PAYLOAD_FIRST_START + 4 * i,
		               payload->icrc_terms[i]);
	return payload;
}
