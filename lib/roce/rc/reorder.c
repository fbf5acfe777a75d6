/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/reorder.h"

#include <glib.h>

#include "roce/settings.h"

#define FIRST_SLOTS 32

struct discards {
	uint64_t first, end; /* 0 if there are none */
	/*
	 * As after a plain loss: each came once, behind a window that has not moved since the NAK.
	 * The sender goes back for that NAK, and so sends them again unasked.
	 */
	bool will_return;
};

struct reorder_window {
	uint32_t mask;                         /* a PSN's slot is its low bits */
	uint64_t held[RX_REORDER_WINDOW / 64]; /* a bit for each slot */
	struct discards discards;
	struct request slots[];
};

static bool holds(const struct reorder_window *window, uint32_t slot)
{
	return window->held[slot / 64] >> slot % 64 & 1;
}

static void store(struct reorder_window *window, uint64_t psn, struct request request)
{
	uint32_t slot = psn & window->mask;

	window->held[slot / 64] |= UINT64_C(1) << slot % 64;
	window->slots[slot] = request;
}

/* This allocates, but at most six times in a QP's life. */
static struct reorder_window *widen(struct reorder_window *old, uint64_t expected, uint32_t ahead)
{
	uint32_t slots = MAX(1U << g_bit_storage(ahead), FIRST_SLOTS);
	struct reorder_window *window = g_malloc0(sizeof(*window) + slots * sizeof(*window->slots));

	window->mask = slots - 1;
	if (old)
		window->discards = old->discards;
	for (uint64_t psn = expected; old && psn <= expected + old->mask; psn++)
		if (holds(old, psn & old->mask))
			store(window, psn, old->slots[psn & old->mask]);
	g_free(old);
	return window;
}

bool reorder_window_put(struct reorder_window **window, uint64_t expected, uint32_t ahead,
                        struct request request)
{
	if (!*window || ahead > (*window)->mask)
		*window = widen(*window, expected, ahead);
	if (holds(*window, (expected + ahead) & (*window)->mask))
		return false;
	store(*window, expected + ahead, request);
	return true;
}

bool reorder_window_take(struct reorder_window *window, uint64_t psn, struct request *request)
{
	uint32_t slot = psn & window->mask;

	if (!holds(window, slot))
		return false;
	window->held[slot / 64] &= ~(UINT64_C(1) << slot % 64);
	*request = window->slots[slot];
	return true;
}

bool reorder_window_discard(struct reorder_window **window, uint64_t psn)
{
	if (!*window)
		*window = widen(NULL, psn, 0);

	struct discards *discards = &(*window)->discards;

	if (!discards->end) {
		*discards = (struct discards){psn, psn + 1, .will_return = true};
		return true;
	}
	discards->will_return &= psn >= discards->end;
	discards->first = MIN(discards->first, psn);
	discards->end = MAX(discards->end, psn + 1);
	return false;
}

enum discard_state reorder_window_moved(struct reorder_window *window, uint64_t expected)
{
	struct discards discards = window->discards;

	window->discards.will_return = false;
	if (!discards.end || expected < discards.first)
		return DISCARDS_NOT_REACHED;
	window->discards = (struct discards){0};
	return expected < discards.end && !discards.will_return ? DISCARDS_MISSING
	                                                        : DISCARDS_SETTLED;
}

void reorder_window_free(struct reorder_window *window)
{
	g_free(window);
}
