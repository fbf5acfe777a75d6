/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/frame.h"

#include <string.h>

void frame_expand(const struct frame *frame, uint8_t *out)
{
	if (frame->stored >= frame->length) {
		memcpy(out, frame->data, frame->length);
		return;
	}
	memcpy(out, frame->data, frame->stored);
	memset(out + frame->stored, 0, frame->length - frame->stored);
	memcpy(out + frame->length - sizeof(frame->trailer), &frame->trailer,
	       sizeof(frame->trailer));
}
