/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/frame.h"

void frame_expand_over(const struct frame *frame, const uint8_t *pattern, uint8_t *out)
{
	if (frame->stored >= frame->length) {
		memcpy(out, frame->data, frame->length);
		return;
	}
	memcpy(out, frame->data, frame->stored);
	frame_fill(out, pattern, frame->stored, frame->length);
	memcpy(out + frame->length - sizeof(frame->trailer), &frame->trailer,
	       sizeof(frame->trailer));
}
