/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A burst is written one field at a time, which keeps each loop short. Each field adds its share to
 * the checksums that cover it, so no frame is read back.
 */

#include "nic/raw/frame.h"

#include <glib.h>

G_STATIC_ASSERT(RAW_HEADER_MAX_BYTES + RAW_TAG_BYTES + FCS_BYTES <= FRAME_CM_HEAD_BYTES);

#define FOR_EACH_CHECKSUM(index, set)                                                   \
	for (unsigned left = (set), index; left && (index = __builtin_ctz(left), true); \
	     left &= left - 1)

struct burst_writer {
	const struct raw_template *template;
	const struct frame *frames;
	unsigned count;
	uint32_t shares[RAW_WRITE_MAX_FRAMES]; /* of what was written last */
	uint32_t sums[RAW_MAX_CHECKSUMS][RAW_WRITE_MAX_FRAMES];
};

static bool covers(const struct raw_checksum *checksum, unsigned at)
{
	return (at >= checksum->from && (!checksum->to || at < checksum->to)) ||
	       at - checksum->addresses < checksum->address_bytes;
}

static uint32_t sum_of(const uint8_t *data, unsigned from, unsigned to)
{
	return (uint16_t)~internet_checksum(data + from, to - from, 0);
}

/* What the frame's length and payload add to a checksum that runs to its end. */
static inline uint32_t share_of_tail(const struct raw_template *template,
                                     const struct raw_checksum *checksum, uint16_t length)
{
	uint32_t share = checksum->address_bytes
	                         ? (uint32_t)(length - checksum->from - checksum->padding)
	                         : 0;
	unsigned end = length - (raw_template_stored(template, length) < length ? FCS_BYTES : 0);

	if (template->payload && end > template->payload_from)
		share += template->payload->sum_before[end] -
		         template->payload->sum_before[template->payload_from];
	return share;
}

/* To UDP, a checksum of 0 means none. */
static uint16_t sent_for_zero(const struct raw_checksum *checksum)
{
	return checksum->protocol == PROTOCOL_UDP ? UINT16_MAX : 0;
}

static inline uint16_t checksum_to_send(const struct raw_checksum *checksum, uint32_t sum)
{
	uint16_t good = checksum_of_sum(sum) ?: sent_for_zero(checksum);

	/* Another number modulo 0xffff, and never 0. */
	return checksum->is_bad ? (uint16_t)(good % UINT16_MAX + 1) : good;
}

static bool changes(const struct raw_template *template, const struct raw_checksum *checksum)
{
	const struct raw_flow_settings *settings = template->settings;

	for (uint32_t i = 0; i < settings->field_count; i++)
		if (covers(checksum, settings->fields[i].bit_offset / 8U))
			return true;
	return !checksum->to || !template->has_one_length;
}

/* Innermost first, as an outer checksum covers the inner ones. */
static void prepare_checksums(struct raw_template *template, uint16_t length)
{
	const struct raw_flow_settings *settings = template->settings;

	for (uint32_t i = settings->checksum_count; i--;) {
		const struct raw_checksum *checksum = &settings->checksums[i];
		uint8_t *head = template->head;

		store_be16(head + checksum->at, 0);
		template->sums[i] =
			sum_of(head, checksum->from, checksum->to ?: raw_tag_offset(settings));
		if (checksum->address_bytes)
			template->sums[i] += checksum->protocol +
			                     sum_of(head, checksum->addresses,
			                            checksum->addresses + checksum->address_bytes);
		if (!checksum->to && template->has_one_length)
			template->sums[i] += share_of_tail(template, checksum, length);
		template->to_end |= !checksum->to << i;
		if (changes(template, checksum))
			template->changing |= 1U << i;
		else
			store_be16(head + checksum->at,
			           checksum_to_send(checksum, template->sums[i]));
	}
}

static void prepare_plain(struct raw_template *template, uint16_t length)
{
	const struct raw_flow_settings *settings = template->settings;
	struct raw_plain_frame *plain = &template->plain;

	template->is_plain = template->has_one_length && !settings->field_count &&
	                     !raw_flow_has_long_head(settings) &&
	                     __builtin_popcount(template->changing) <= 1;
	memcpy(plain->head, template->head, sizeof(plain->head));
	plain->tag = template->tag;
	plain->length = length;
	plain->stored = raw_template_stored(template, length);
	FOR_EACH_CHECKSUM (i, template->changing) {
		template->is_plain &= !settings->checksums[i].is_bad;
		plain->checksum = settings->checksums[i].at;
		plain->for_zero = sent_for_zero(&settings->checksums[i]);
		plain->sum = template->sums[i];
	}
}

void raw_template_init(struct raw_template *template, const struct raw_flow_settings *settings,
                       const struct raw_load *load, const struct payload *payload)
{
	bool is_pause = raw_flow_sends_pauses(settings);
	uint16_t length = (uint16_t)(load->frame_bytes - FCS_BYTES);
	unsigned end = raw_tag_offset(settings);

	*template = (struct raw_template){
		.settings = settings,
		.payload = payload,
		.has_one_length = load->kind == RAW_SIZE_FIXED,
		.tag = is_pause ? 0 : (uint16_t)end,
		/* The rest of a pause frame of the standard's length is reserved, and zeros. */
		.payload_from =
			(uint16_t)(is_pause ? MAX(end, MIN_FRAME_BYTES) : end + RAW_TAG_BYTES),
	};
	memcpy(template->head, settings->header, settings->header_bytes);
	frame_fill(template->head, payload_pattern(payload), template->payload_from,
	           sizeof(template->head));
	for (uint32_t i = 0; i < settings->field_count; i++)
		store_bits(template->head, settings->fields[i].bit_offset, settings->fields[i].bits,
		           0);
	for (uint32_t i = 0; i < settings->length_count; i++)
		store_be16(template->head + settings->lengths[i].at,
		           template->has_one_length ? (uint16_t)(length - settings->lengths[i].less)
		                                    : 0);
	prepare_checksums(template, length);
	prepare_plain(template, length);
}

void raw_template_set_destination(struct raw_template *template, const struct mac_addr *mac)
{
	memcpy(template->head, mac, sizeof(*mac));
	memcpy(template->plain.head, mac, sizeof(*mac));
}

static inline void add_shares(struct burst_writer *writer, unsigned checksums)
{
	FOR_EACH_CHECKSUM (c, checksums)
		for (unsigned i = 0, count = writer->count; i < count; i++)
			writer->sums[c][i] += writer->shares[i];
}

static inline void add_shares_at(struct burst_writer *writer, unsigned at, unsigned checksums)
{
	FOR_EACH_CHECKSUM (c, checksums)
		if (covers(&writer->template->settings->checksums[c], at))
			add_shares(writer, 1U << c);
}

/* Put `value` into the 16-bit words that end with the one at `last`, and return their sum. */
static inline uint32_t put_words(uint8_t *last, unsigned words, uint128 value)
{
	uint32_t sum = 0;

	for (; words--; value >>= 16, last -= 2) {
		store_be16(last, load_be16(last) | (uint16_t)value);
		sum += (uint16_t)value;
	}
	return sum;
}

/* Inlined, so that a constant number of words leaves no inner loop. */
__attribute__((always_inline)) static inline void write_words(struct burst_writer *writer,
                                                              const struct raw_field *given,
                                                              uint64_t first, unsigned words)
{
	const struct raw_field field = *given;
	const struct raw_turn turn = writer->template->settings->in_mesh;
	const struct frame *frames = writer->frames;
	const unsigned end = field.bit_offset + field.bits, last = (end - 1) / 16 * 2;
	const uint128 mask = low_bits(~(uint128)0, field.bits);
	const uint64_t stride = turn.others ? (turn.others + 1) % field.count : 1;
	uint64_t position = raw_turn_frame(turn, first) % field.count;

	for (unsigned i = 0, count = writer->count; i < count; i++) {
		uint128 value = raw_field_at(&field, (uint32_t)position) & mask;

		writer->shares[i] = put_words(frames[i].data + last, words, value << (-end % 16));
		position += stride;
		if (position >= field.count)
			position -= field.count;
	}
}

static inline void write_field(struct burst_writer *writer, const struct raw_field *field,
                               uint64_t first)
{
	unsigned words = (field->bit_offset % 16 + field->bits + 15U) / 16;

	if (words == 1)
		write_words(writer, field, first, 1);
	else if (words == 2)
		write_words(writer, field, first, 2);
	else
		write_words(writer, field, first, words);
	add_shares_at(writer, field->bit_offset / 8U, writer->template->changing);
}

static inline void write_heads(struct burst_writer *writer, uint32_t flow, uint32_t first)
{
	const uint8_t *head = writer->template->head;
	const unsigned tag = writer->template->tag;
	const struct frame *frames = writer->frames;

	for (unsigned i = 0, count = writer->count; i < count; i++) {
		const struct frame frame = frames[i];
		uint64_t sum = 0;

		memcpy(frame.data, head, CACHE_LINE);
		for (unsigned at = CACHE_LINE; at < frame.stored; at += CACHE_LINE) {
			memcpy(frame.data + at, head + at, CACHE_LINE);
			__asm__(""); /* or the loop would become a slower call of memcpy() */
		}
		if (tag)
			sum = raw_tag_write(frame.data + tag,
			                    &(struct raw_tag){flow, first + i, frame.time});
		writer->shares[i] = (uint32_t)(sum >> 16) + (uint16_t)sum;
	}
	FOR_EACH_CHECKSUM (c, writer->template->changing)
		for (unsigned i = 0, count = writer->count; i < count; i++)
			writer->sums[c][i] = writer->template->sums[c];
	add_shares(writer, writer->template->to_end);
}

static inline void write_lengths(struct burst_writer *writer)
{
	const struct raw_template *template = writer->template;
	const struct raw_flow_settings *settings = template->settings;

	for (uint32_t l = 0; l < settings->length_count; l++) {
		const struct raw_length length = settings->lengths[l];

		for (unsigned i = 0; i < writer->count; i++) {
			writer->shares[i] = (uint32_t)(writer->frames[i].length - length.less);
			store_be16(writer->frames[i].data + length.at, (uint16_t)writer->shares[i]);
		}
		add_shares_at(writer, length.at, template->changing);
	}
	FOR_EACH_CHECKSUM (c, template->to_end)
		for (unsigned i = 0; i < writer->count; i++)
			writer->sums[c][i] += share_of_tail(template, &settings->checksums[c],
			                                    writer->frames[i].length);
}

static inline void write_checksum(struct burst_writer *writer, unsigned index)
{
	const struct raw_checksum checksum = writer->template->settings->checksums[index];
	const struct frame *frames = writer->frames;

	for (unsigned i = 0, count = writer->count; i < count; i++) {
		uint16_t value = checksum_to_send(&checksum, writer->sums[index][i]);

		writer->shares[i] = value;
		store_be16(frames[i].data + checksum.at, value);
	}
	add_shares_at(writer, checksum.at, writer->template->changing & ((1U << index) - 1));
}

VECTOR_CLONES __attribute__((flatten)) static void write_burst(struct burst_writer *writer,
                                                               uint32_t flow, uint64_t first)
{
	const struct raw_template *template = writer->template;
	const struct raw_flow_settings *settings = template->settings;

	write_heads(writer, flow, (uint32_t)first);
	for (uint32_t i = 0; i < settings->field_count; i++)
		write_field(writer, &settings->fields[i], first);
	if (!template->has_one_length)
		write_lengths(writer);
	for (uint32_t i = settings->checksum_count; i--;)
		if (template->changing >> i & 1)
			write_checksum(writer, i);
}

void raw_template_write(const struct raw_template *template, uint32_t flow, uint64_t first,
                        const struct frame *frames, unsigned count)
{
	struct burst_writer writer; /* its arrays are too large to clear for each burst */

	writer.template = template;
	writer.frames = frames;
	writer.count = count;
	write_burst(&writer, flow, first);
}
