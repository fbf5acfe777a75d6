/* SPDX-License-Identifier: BSD-3-Clause */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "answer.h"
#include "backend/mpi/cluster.h"
#include "base/log.h"
#include "command.h"
#include "otg/plan/plan.h"

static GSList *commands;

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct command *)a)->name, ((const struct command *)b)->name);
}

void command_register(const struct command *command)
{
	commands = g_slist_insert_sorted(commands, (void *)command, by_name);
}

bool command_parse(int *argc, char ***argv, const char *operands, int least, int most,
                   const GOptionEntry *const *groups, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(operands);
	g_autoptr(GError) refusal = NULL;

	for (; *groups; groups++)
		g_option_context_add_main_entries(context, *groups, NULL);
	if (!g_option_context_parse(context, argc, argv, &refusal))
		return input_error(error, "%s (see %s --help)", refusal->message, g_get_prgname());
	if (*argc - 1 > most)
		return input_error(error, "unexpected argument \"%s\"", (*argv)[most + 1]);
	if (*argc - 1 < least)
		return input_error(error, "usage: %s [OPTION...] %s", g_get_prgname(), operands);
	return true;
}

static void print_usage(FILE *out)
{
	fputs("Usage: rocemu COMMAND [OPTION...]\n\nCommands:\n", out);
	for (GSList *item = commands; item; item = item->next) {
		const struct command *command = item->data;

		fprintf(out, "  %-9s %s\n", command->name, command->summary);
	}
	fputs("\nrocemu COMMAND --help lists a command's options; rocemu --version the release.\n",
	      out);
}

static int run_command(const struct command *command, int argc, char **argv)
{
	g_autofree char *program = g_strconcat("rocemu ", command->name, NULL);
	bool json = g_strv_contains((const char *const *)argv, "--json");
	g_autoptr(GError) error = NULL;

	g_set_prgname(program);

	enum exit_status status = EXIT_OK;

	if (cluster_join(&error) && cluster_process() == 0)
		status = command->run(argc, argv, &error);
	else if (!error)
		cluster_follow(otg_plan, &error);
	/* Results are out before MPI, which may be about to end this process, is left. */
	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		run_error(&error, "standard output: %s", g_strerror(errno));
	cluster_leave();
	if (!error)
		return status;
	log_note("%s", error->message);
	/* With --json, standard output holds one object whatever happens. */
	if (json && cluster_process() == 0)
		answer_error(error);
	return error->code;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_BAD_INPUT;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		print_usage(stdout);
		return EXIT_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("rocemu " ROCEMU_VERSION);
		return EXIT_OK;
	}

	GSList *found = g_slist_find_custom(commands, &(struct command){.name = argv[1]}, by_name);

	if (found)
		return run_command(found->data, argc - 1, argv + 1);
	log_note("unknown command \"%s\" (see rocemu --help)", argv[1]);
	return EXIT_BAD_INPUT;
}
