/* SPDX-License-Identifier: BSD-3-Clause */
/* A config's captures, in a run that has no client to start and fetch them: files beside --out. */

#include "report/file.h"
#include "session/session.h"
#include "session/state.h"

static uint32_t saved_count(const struct session *session)
{
	return session->options.out ? session->plan->capture_count : 0;
}

/* Beside run.db, that is run.PORT.pcap. A port's name cannot lead to another directory. */
static char *path_of(const struct session *session, const struct plan_capture *capture)
{
	const char *out = session->options.out;
	size_t stem = strlen(out) - (g_str_has_suffix(out, ".db") ? strlen(".db") : 0);
	g_autofree char *port =
		g_uri_escape_string(session->plan->ports[capture->port].name, NULL, false);

	return g_strdup_printf("%.*s.%s.%s", (int)stem, out, port,
	                       capture->pcapng ? "pcapng" : "pcap");
}

bool saved_captures_check(const struct session *session, GError **error)
{
	for (uint32_t i = 0; i < saved_count(session); i++) {
		g_autofree char *path = path_of(session, &session->plan->captures[i]);

		if (file_is_same(path, session->options.pcap))
			return input_error(error, "--pcap: %s is where the config's capture goes",
			                   path);
		if (!file_may_create(path, session->options.overwrite, error))
			return false;
	}
	return true;
}

void saved_captures_start(struct session *session)
{
	if (session->plan->capture_count && !session->options.out)
		session_warn(session, "captures: nothing is captured without --out, which says "
		                      "where the files go");
	for (uint32_t i = 0; i < saved_count(session); i++)
		session_set_capture(session, session->plan->captures[i].port, true);
}

void saved_captures_write(struct session *session)
{
	/* The backend hands over its last frames when it reports. */
	if (saved_count(session))
		session_results(session);
	for (uint32_t i = 0; i < saved_count(session); i++) {
		const struct plan_capture *settings = &session->plan->captures[i];
		const struct capture *capture = session->captures[settings->port].capture;
		g_autofree char *path = path_of(session, settings);
		g_autoptr(GError) error = NULL;

		if (!capture_write(capture, path, session->options.overwrite, &error))
			session_add_error(session, "%s", error->message);
		else if (capture_has_overflowed(capture))
			session_warn(session,
			             "%s: the capture filled, and holds only the %s frames", path,
			             settings->overwrite ? "last" : "first");
	}
}
