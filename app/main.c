/* SPDX-License-Identifier: BSD-3-Clause */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "backend/mpi/cluster.h"
#include "base/log.h"
#include "base/text.h"
#include "command.h"
#include "otg/plan/plan.h"
#include "report/answer.h"
#include "tools/cli/complete.h"
#include "tools/cli/help.h"
#include "tools/cli/reference.h"
#include "tools/standard_streams.h"

static GSList *commands;

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct command *)a)->name, ((const struct command *)b)->name);
}

void command_register(const struct command *command)
{
	commands = g_slist_insert_sorted(commands, (void *)command, by_name);
}

static enum exit_status parse_and_run(const struct command *command, char **argv, GError **error)
{
	struct command_line line;
	bool parsed = command_line_parse(command, argv, &line, error);
	enum exit_status status = EXIT_OK;

	if (line.asks_for_help)
		help_print_command(command, stdout);
	else if (parsed)
		status = command->run(line.options, error);
	command_line_clear(&line);
	return status;
}

static int run_command(const struct command *command, char **argv)
{
	bool json = g_strv_contains((const char *const *)argv, "--json");
	g_autoptr(GError) error = NULL;
	enum exit_status status = EXIT_OK;

	if (cluster_join(&error) && cluster_process() == 0)
		status = parse_and_run(command, argv, &error);
	else if (!error)
		cluster_follow(otg_plan, &error);
	/* Results are out before MPI, which may be about to end this process, is left. */
	if (!error)
		standard_output_flush(&error);
	cluster_leave();
	if (!error)
		return status;
	log_note("%s", error->message);
	/* With --json, standard output holds one object whatever happens. */
	if (json && cluster_process() == 0)
		answer_error(error);
	return error->code;
}

static void refuse_command(const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const GSList *each = commands; each; each = each->next)
		g_ptr_array_add(names, (char *)((const struct command *)each->data)->name);
	g_ptr_array_add(names, NULL);

	const char *likely = nearest_word(word, (const char **)names->pdata);

	if (likely)
		input_error(error, "unknown command \"%s\"; did you mean \"%s\"?", word, likely);
	else
		input_error(error, "unknown command \"%s\" (see rocemu --help)", word);
}

static void print_help(const char *name)
{
	const struct command *command = name ? command_find(commands, name) : NULL;

	if (command)
		help_print_command(command, stdout);
	else
		help_print_commands(commands, stdout);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	standard_streams_guard();
	/* It asks for progress, and must not end a command that has none to show. */
	signal(SIGUSR1, SIG_IGN);
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		help_print_commands(commands, stderr);
		return EXIT_BAD_INPUT;
	}

	const struct command *command = command_find(commands, argv[1]);

	if (command)
		return run_command(command, argv + 1);
	if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1]))
		print_help(argv[2]);
	else if (strcmp(argv[1], "--version") == 0)
		puts("rocemu " ROCEMU_VERSION);
	else if (strcmp(argv[1], "--manual") == 0)
		reference_print(argv[2], commands, stdout, &error);
	else if (strcmp(argv[1], "--complete") == 0)
		complete_command_line(commands, argv + 2, stdout);
	else
		refuse_command(argv[1], &error);
	if (!error && standard_output_flush(&error))
		return EXIT_OK;
	log_note("%s", error->message);
	return error->code;
}
