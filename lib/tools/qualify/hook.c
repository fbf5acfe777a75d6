/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/hook.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gio/gio.h>

#include "base/text.h"
#include "base/units.h"

#define READ_BYTES 65536
#define LOOK_EVERY_MS 20
#define COMPLAINT_CHARS 200

bool hook_init(struct hook *hook, const char *flag, const char *line, time_ps time_limit,
               GError **error)
{
	g_autoptr(GError) refusal = NULL;

	*hook = (struct hook){flag, NULL, time_limit};
	if (!line)
		return true;
	if (g_file_test(line, G_FILE_TEST_IS_REGULAR))
		hook->words = g_strdupv((char *[]){(char *)line, NULL});
	else if (!g_shell_parse_argv(line, NULL, &hook->words, &refusal))
		return input_error(error, "%s: %s", flag, refusal->message);

	g_autofree char *found = g_find_program_in_path(hook->words[0]);
	g_autofree char *name = excerpt(hook->words[0], COMPLAINT_CHARS);

	return found || input_error(error,
	                            "%s: \"%s\" is neither an executable file nor a program in "
	                            "PATH; write ./NAME for a program in the current directory",
	                            flag, name);
}

void hook_clear(struct hook *hook)
{
	g_clear_pointer(&hook->words, g_strfreev);
}

/* One of the program's outputs, which is read as it comes so that the program never blocks. */
struct output {
	GString *text;
	GCancellable *cancel;
	bool is_open;
};

static void take_bytes(GObject *stream, GAsyncResult *result, void *data);

static void read_more(GInputStream *stream, struct output *output)
{
	g_input_stream_read_bytes_async(stream, READ_BYTES, G_PRIORITY_DEFAULT, output->cancel,
	                                take_bytes, output);
}

static void take_bytes(GObject *stream, GAsyncResult *result, void *data)
{
	struct output *output = data;
	g_autoptr(GBytes) bytes =
		g_input_stream_read_bytes_finish(G_INPUT_STREAM(stream), result, NULL);
	size_t size = bytes ? g_bytes_get_size(bytes) : 0;

	if (size)
		g_string_append_len(output->text, g_bytes_get_data(bytes, NULL), (gssize)size);
	output->is_open = size && output->text->len <= HOOK_MAX_OUTPUT_BYTES;
	if (output->is_open)
		read_more(G_INPUT_STREAM(stream), output);
}

struct child {
	GSubprocess *process;
	pid_t group;
	struct output out, err;
	bool has_ended, is_waited_for;
};

static void note_end(GObject *process, GAsyncResult *result, void *data)
{
	struct child *child = data;

	child->has_ended = g_subprocess_wait_finish(G_SUBPROCESS(process), result, NULL);
	child->is_waited_for = false;
}

/* So that its own children end with it, and a Ctrl-C cannot stop it from bringing a link back. */
static void lead_a_group(void *unused G_GNUC_UNUSED)
{
	setpgid(0, 0);
}

static GSubprocess *spawn(const struct hook *hook, const struct hook_call *call, GError **error)
{
	g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
		G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_addv(builder, (const char **)hook->words);
	if (call->argument)
		g_strv_builder_add(builder, call->argument);

	g_auto(GStrv) words = g_strv_builder_end(builder);

	g_subprocess_launcher_setenv(launcher, "ROCEMU_TEST", call->test, true);
	g_subprocess_launcher_setenv(launcher, "ROCEMU_PHASE", call->phase, true);
	g_subprocess_launcher_set_child_setup(launcher, lead_a_group, NULL, NULL);
	return g_subprocess_launcher_spawnv(launcher, (const char *const *)words, error);
}

static gboolean keep_looking(void *unused G_GNUC_UNUSED)
{
	return G_SOURCE_CONTINUE;
}

static bool has_overflowed(const struct child *child)
{
	return MAX(child->out.text->len, child->err.text->len) > HOOK_MAX_OUTPUT_BYTES;
}

/*
 * Returns whether it ended by itself. The end of its outputs is not waited for: ssh can leave a
 * process behind that holds them open.
 */
static bool follow(struct child *child, time_ps time_limit, bool (*is_interrupted)(void))
{
	g_autoptr(GMainContext) context = g_main_context_new();
	g_autoptr(GSource) timer = g_timeout_source_new(LOOK_EVERY_MS);
	g_autoptr(GCancellable) cancel = g_cancellable_new();
	gint64 deadline_us = g_get_monotonic_time() + (gint64)(time_limit / PS_PER_US);

	g_main_context_push_thread_default(context);
	g_source_set_callback(timer, keep_looking, NULL, NULL);
	g_source_attach(timer, context);
	child->out.cancel = child->err.cancel = cancel;
	child->out.is_open = child->err.is_open = child->is_waited_for = true;
	read_more(g_subprocess_get_stdout_pipe(child->process), &child->out);
	read_more(g_subprocess_get_stderr_pipe(child->process), &child->err);
	g_subprocess_wait_async(child->process, cancel, note_end, child);
	while (!child->has_ended && !has_overflowed(child) &&
	       g_get_monotonic_time() < deadline_us && !(is_interrupted && is_interrupted()))
		g_main_context_iteration(context, true);

	bool ended = child->has_ended;

	if (!ended && child->group > 0)
		kill(-child->group, SIGKILL);
	while (ended && g_main_context_pending(context))
		g_main_context_iteration(context, false);
	g_cancellable_cancel(cancel);
	while (child->out.is_open || child->err.is_open || child->is_waited_for)
		g_main_context_iteration(context, true);
	g_source_destroy(timer);
	g_main_context_pop_thread_default(context);
	return ended;
}

/* ": " and the last line of its standard error, or "". */
static char *complaint_of(GString *err)
{
	const char *text = g_strchomp(err->str), *last = strrchr(text, '\n');
	g_autofree char *line = excerpt(last ? last + 1 : text, COMPLAINT_CHARS);

	return g_strconcat(*line ? ": " : "", line, NULL);
}

static bool check_end(const struct hook *hook, const struct hook_call *call,
                      const struct child *child, bool ended, GError **error)
{
	g_autofree char *complaint = complaint_of(child->err.text);

	if (has_overflowed(child))
		return run_error(error, "%s printed more than %s", hook->flag,
		                 size_text(HOOK_MAX_OUTPUT_BYTES).text);
	if (!ended && call->is_interrupted && call->is_interrupted())
		return run_error(error, "%s was interrupted", hook->flag);
	if (!ended)
		return run_error(error, "%s did not end within %s (--command-timeout)%s",
		                 hook->flag, duration_text(hook->time_limit).text, complaint);
	if (g_subprocess_get_if_signaled(child->process))
		return run_error(error, "%s was ended by signal %d%s", hook->flag,
		                 g_subprocess_get_term_sig(child->process), complaint);
	return g_subprocess_get_successful(child->process) ||
	       run_error(error, "%s exited with status %d%s", hook->flag,
	                 g_subprocess_get_exit_status(child->process), complaint);
}

GString *hook_run(const struct hook *hook, const struct hook_call *call, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	g_autoptr(GSubprocess) process = spawn(hook, call, &refusal);

	if (!process) {
		g_autofree char *why = excerpt(refusal->message, SIZE_MAX);

		run_error(error, "%s: %s", hook->flag, why);
		return NULL;
	}

	/* It has no identifier once it has ended. */
	const char *pid = g_subprocess_get_identifier(process);
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) err = g_string_new(NULL);
	struct child child = {process, pid ? (pid_t)strtol(pid, NULL, 10) : 0, .out.text = out,
	                      .err.text = err};
	bool ended = follow(&child, hook->time_limit, call->is_interrupted);

	return check_end(hook, call, &child, ended, error) ? g_steal_pointer(&out) : NULL;
}
