/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The declaration of a command-line option or operand. Parsing, limits, --help, the man page, shell
 * completion and --vary all follow from it.
 *
 * A table of flags describes one structure, and ends with {0}. A row is one of these:
 *
 *   {"qps", FLAG_AT(struct s, qps), &flag_number, "QPs for each pair", .min = 1, .max = 256}
 *   {FLAG_GROUP(struct s, transport, transport_flags)}   the table of a member that is a structure
 *   {.heading = "Transport"}                             for the help of the rows that follow
 *
 * A row hides any later one of its name, so a command can reword a flag of a group that it shares.
 */

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct flag_kind;

struct flag_place {
	size_t offset, size;
};

struct flag {
	const char *name;
	struct flag_place place;
	const struct flag_kind *kind;
	const char *help; /* without its last full stop, its limits or its default */

	char letter;
	const char *placeholder; /* in place of the kind's */
	bool is_operand;         /* taken by its position, in the order of the table */
	bool is_required;
	bool is_repeated;        /* the member is a `char **` of every text given, or NULL */
	struct flag_place given; /* optionally, a bool that says whether the user gave it */

	/*
	 * The default: `initial` as a user would type it, or `automatic` in words, with the member
	 * left at zero. With both, `initial` is a number outside the limits that stands for those
	 * words.
	 */
	const char *initial, *automatic;

	int64_t min, max;
	const char *const *choices;   /* ends with NULL; of a path, only names to complete */
	char **(*find_choices)(void); /* in place of `choices`; a new list */

	/* Optionally, whether giving these `texts` leaves another option without effect. */
	bool (*disables)(const struct flag *option, char **texts);
	/* Optionally, the names of options that are refused beside this one. Ends with NULL. */
	const char *const *replaces;

	const struct flag *group;
	const char *heading;
};

#define FLAG_AT(type, member)                                       \
	{                                                           \
		offsetof(type, member), sizeof(((type *)0)->member) \
	}
#define FLAG_GROUP(type, member, table) .place = FLAG_AT(type, member), .group = (table)
#define FLAG_CHOICES(...)                \
	.choices = (const char *const[]) \
	{                                \
		__VA_ARGS__, NULL        \
	}

/* How text becomes a value. A module may define a kind of its own. */
struct flag_kind {
	const char *placeholder;
	size_t size; /* of the member; 0 for an integer of any size that holds the limits */
	bool (*parse)(const struct flag *flag, const char *text, void *member);

	/* What is allowed, as a noun phrase: fixed, or made from the declaration. */
	const char *allowed;
	char *(*describe)(const struct flag *flag);
	bool is_obvious; /* the help leaves that phrase out */

	/* Optionally, for a text that it refuses, what to say in place of that phrase; or NULL. */
	const char *(*advise)(const struct flag *flag, const char *text);
};

extern const struct flag_kind flag_switch;    /* bool */
extern const struct flag_kind flag_number;    /* an integer from min to max, or among the choices */
extern const struct flag_kind flag_speed;     /* the same, in Gb/s, and a unit may follow */
extern const struct flag_kind flag_real;      /* double, from min to max */
extern const struct flag_kind flag_size;      /* an integer: bytes, from min to max */
extern const struct flag_kind flag_duration;  /* time_ps, from min to max */
extern const struct flag_kind flag_whole_ms;  /* the same, in steps of a millisecond */
extern const struct flag_kind flag_text;      /* const char *, in UTF-8 */
extern const struct flag_kind flag_path;      /* const char * */
extern const struct flag_kind flag_word;      /* const char *, one of the choices */
extern const struct flag_kind flag_choice;    /* an enum: that word's place among the choices */
extern const struct flag_kind flag_word_list; /* const char *, choices with commas between */
extern const struct flag_kind flag_ip;        /* struct ip_addr */
extern const struct flag_kind flag_mac;       /* struct mac_addr */

/*
 * Another program's flag, which stores nothing and which the help leaves out. It takes only its
 * choices, and refuses any other value with its `help`, which says what to type instead.
 */
extern const struct flag_kind flag_foreign;

/* A repeated PATH=VALUE. If PATH names an option, VALUE goes to that option and not to the list. */
extern const struct flag_kind flag_assignment;

/* A repeated PATH=A,B, which the command reads. */
extern const struct flag_kind flag_variation;

/* Whether `text` is NAME=VALUE with the flag's name or letter, and VALUE is not a list. */
bool flag_is_assigned_by(const struct flag *flag, const char *text);

/* Check `text` and store it in the structure at `options`, which may go on pointing to it. */
bool flag_set(const struct flag *flag, const char *text, void *options, GError **error);

/* These return new strings. "-b, --minbytes", "--ranks" or "CONFIG": */
char *flag_label(const struct flag *flag);
/* "a whole number from 1 to 256": */
char *flag_allowed(const struct flag *flag);
/* "a, b or c": */
char *flag_describe_choices(const struct flag *flag);
/* An empty list if any value may do: */
char **flag_choices(const struct flag *flag);

const char *flag_placeholder(const struct flag *flag);

/* Whether the help offers it as an option. */
bool flag_is_listed_option(const struct flag *flag);

/* A new array of `struct flag`: the table's flags and headings, and those of its groups. */
GArray *flags_flatten(const struct flag *table);

/* The flag with this name or letter. */
bool flags_find(const struct flag *table, const char *name, struct flag *found);

/* In such an array, the option that "-b", "-b1M" or "--minbytes=1M" begins with; or NULL. */
const struct flag *flags_option(const GArray *flags, const char *word);

/* That option, if its value is the next word. */
const struct flag *flags_awaiting_value(const GArray *flags, const char *word);

/* Store each default in a structure that is all zeros. */
void flags_set_defaults(const struct flag *table, void *options);
