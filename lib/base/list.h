/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A circular list. A member embeds a link, whose `next` is NULL when it is in no list. */

#include <stdbool.h>
#include <stddef.h>

struct list_link {
	struct list_link *next, *previous;
};

/* The list itself is one more link, which must not move. */
static inline void list_init(struct list_link *list)
{
	list->next = list->previous = list;
}

static inline bool list_is_empty(const struct list_link *list)
{
	return list->next == list;
}

static inline void list_append(struct list_link *list, struct list_link *link)
{
	struct list_link *last = list->previous;

	link->next = list;
	link->previous = last;
	last->next = list->previous = link;
}

static inline void list_remove(struct list_link *link)
{
	struct list_link *next = link->next, *previous = link->previous;

	previous->next = next;
	next->previous = previous;
	link->next = NULL;
}

/* Move all the members of `other`, which has some, to the end. */
static inline void list_append_all(struct list_link *list, struct list_link *other)
{
	other->next->previous = list->previous;
	list->previous->next = other->next;
	other->previous->next = list;
	list->previous = other->previous;
	list_init(other);
}
