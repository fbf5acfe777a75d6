/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Hash tables whose keys are 64-bit numbers, stored in the pointers themselves. */

#include <glib.h>

#include "base/random.h"

/* GLib's own hash of a pointer is its low half, which many pairs of indexes share. */
static inline guint hash_number(const void *key)
{
	return (guint)hash_mix(GPOINTER_TO_SIZE(key));
}
