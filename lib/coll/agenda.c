/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/agenda.h"

#include <glib.h>

void agenda_init(struct agenda *agenda, size_t capacity)
{
	*agenda = (struct agenda){.heap = g_new(struct agenda_entry, capacity)};
}

void agenda_clear(struct agenda *agenda)
{
	g_free(agenda->heap);
}

static bool precedes(const struct agenda_entry *a, const struct agenda_entry *b)
{
	return a->due != b->due ? a->due < b->due : a->order < b->order;
}

void agenda_set(struct agenda *agenda, struct timer *timer, time_ps due)
{
	struct agenda_entry entry = {due, agenda->next_order++, timer};
	size_t hole = agenda->count++;

	for (; hole > 0 && precedes(&entry, &agenda->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		agenda->heap[hole] = agenda->heap[(hole - 1) / 2];
	agenda->heap[hole] = entry;
}

void agenda_fire(struct agenda *agenda)
{
	struct agenda_entry *heap = agenda->heap;
	struct agenda_entry first = heap[0], last = heap[--agenda->count];
	size_t hole = 0;

	for (size_t child = 1; child < agenda->count; hole = child, child = 2 * hole + 1) {
		if (child + 1 < agenda->count && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (precedes(&last, &heap[child]))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = last;
	first.timer->fire(first.timer, first.due);
}
