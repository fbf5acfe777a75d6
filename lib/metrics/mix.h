/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* OTG gives the tables of mix_of_collectives other names for the same things. */

struct renaming {
	const char *column;
	const char *mix_column;
};

struct mix_table {
	const char *name;
	const char *source;               /* the table that holds its rows */
	const struct renaming *renamings; /* ends with a NULL column */
};

/* Ends with a NULL name. `ports` and `flows` are the same in a mix, and are not listed. */
extern const struct mix_table mix_tables[];

/* By its own name, or by that of its source. NULL if there is none. */
const struct mix_table *mix_table_find(const char *name);
const struct mix_table *mix_table_of(const char *source);

const char *mix_column_name(const struct mix_table *table, const char *column);
