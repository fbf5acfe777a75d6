/* SPDX-License-Identifier: BSD-3-Clause */
/* The ports' links: as the user sets them, and as their devices find them. */

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "port/settings.h"
#include "session/session.h"
#include "session/state.h"

/* A switch may take this long to forward again, after a link has come back. */
#define BLAME_MARGIN (5 * PS_PER_S)

static void show_state(struct session *session, uint32_t port, int64_t unix_us)
{
	struct port_link *link = &session->links[port];
	bool up = !link->set_down && !link->lacks_carrier;

	if (session->snapshot->link_up[port] != up)
		link->changed_unix_us = unix_us;
	session->snapshot->link_up[port] = up;
}

static void begin_loss(struct session *session, struct port_link *link, time_ps at, int64_t unix_us)
{
	link->is_lost = link->was_lost = true;
	link->blamed = false;
	link->lost_at = link->checked_at = at;
	link->waited = 0;
	link->lost_unix_us = unix_us;
	session->lost_link_count++;
}

void session_set_links(struct session *session, const uint32_t *ports, uint32_t count, bool up)
{
	for (uint32_t i = 0; i < count; i++) {
		struct port_link *link = &session->links[ports[i]];

		link->set_down = !up;
		show_state(session, ports[i], g_get_real_time());
		/* It may be training, or it may never come up. */
		if (up && link->lacks_carrier && !link->is_lost)
			begin_loss(session, link, session_now(session), g_get_real_time());
	}
	session_command(session, up ? COMMAND_LINKS_UP : COMMAND_LINKS_DOWN, ports, count, 0);
	session_take_device_warnings(session);
}

int64_t session_link_changed(const struct session *session, uint32_t port)
{
	return session->links[port].changed_unix_us;
}

void links_restore(struct session *session)
{
	session->lost_link_count = 0;
	for (uint32_t port = 0; port < session->plan->port_count; port++) {
		struct port_link *link = &session->links[port];

		*link = (struct port_link){link->set_down,
		                           .changed_unix_us = link->changed_unix_us};
		session->snapshot->link_up[port] = !link->set_down;
		if (link->set_down)
			session_set_links(session, &port, 1, false);
	}
}

void links_release(struct session *session)
{
	if (!session->engine->host || !session->backend || !session->backend->shards ||
	    session->broken)
		return;
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		if (session->links[port].set_down)
			session_command(session, COMMAND_LINKS_UP, &port, 1, 0);
}

static char *utc_text(int64_t unix_us)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_us / G_USEC_PER_SEC);
	g_autofree char *seconds = g_date_time_format(time, "%FT%T");

	return g_strdup_printf("%s.%03dZ", seconds, (int)(unix_us % G_USEC_PER_SEC / 1000));
}

static double in_seconds(time_ps time)
{
	return (double)time / PS_PER_S;
}

static const struct port_settings *settings_of(const struct session *session, uint32_t port)
{
	const struct device_settings *devices = session->engine->testbed->devices;

	return &devices->ports[device_settings_find(devices, session->plan->ports[port].location)];
}

static char *port_text(const struct session *session, uint32_t port)
{
	return g_strdup_printf("port \"%s\" (%s)", session->plan->ports[port].name,
	                       settings_of(session, port)->device);
}

static char *loss_text(const struct session *session, uint32_t port)
{
	const struct port_link *link = &session->links[port];
	g_autofree char *place = port_text(session, port);
	g_autofree char *utc = utc_text(link->lost_unix_us);

	if (!session->traffic_begun || link->lost_at < session->origin)
		return g_strdup_printf("%s lost its link at %s", place, utc);
	return g_strdup_printf("%s lost its link at %s, %.3f s into the run", place, utc,
	                       in_seconds(link->lost_at - session->origin));
}

/* At once, whatever the command, and so perhaps over a progress bar. */
static void announce(const char *text)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	log_note("%s", text);
}

static void take_loss(struct session *session, const struct record *record)
{
	begin_loss(session, &session->links[record->link.port], record->time, record->link.unix_us);

	g_autofree char *text = loss_text(session, record->link.port);

	announce(text);
}

static void take_return(struct session *session, const struct record *record, const char *utc)
{
	uint32_t port = record->link.port;
	struct port_link *link = &session->links[port];
	g_autofree char *place = port_text(session, port);
	g_autofree char *text = g_strdup_printf("%s has its link again at %s, after %.3f s", place,
	                                        utc, in_seconds(record->time - link->lost_at));

	link->is_lost = false;
	link->back_at = record->time;
	session->lost_link_count--;
	announce(text);
}

static void check_speed(struct session *session, uint32_t port, double link_gbps)
{
	double gbps = session->plan->ports[port].settings.line_rate_bps / 1e9;
	g_autofree char *place = port_text(session, port);

	if (link_gbps < gbps)
		session_warn(
			session,
			"%s: its link came back at %g Gb/s, and cannot carry the config's %g Gb/s",
			place, link_gbps, gbps);
}

void links_take_change(struct session *session, const struct record *record)
{
	uint32_t port = record->link.port;
	struct port_link *link = &session->links[port];
	g_autofree char *utc = utc_text(record->link.unix_us);

	link->lacks_carrier = !record->link.up;
	show_state(session, port, record->link.unix_us);
	recorder_link_event(session->recorder, record, utc, session->traffic_begun);
	if (link->lacks_carrier && !link->set_down && !link->is_lost)
		take_loss(session, record);
	else if (link->is_lost && record->link.up)
		take_return(session, record, utc);
	if (record->link.mbps)
		check_speed(session, port, record->link.mbps / 1e3);
}

/* What was lost with the link is missed only when a QP has used up its retries. */
static bool may_have_caused_failure(const struct session *session, uint32_t port)
{
	const struct port_link *link = &session->links[port];
	const struct roce_settings *roce = &session->plan->ports[port].settings.roce;

	if (!link->was_lost)
		return false;
	return link->is_lost || roce_retry_span(roce) == TIME_NEVER ||
	       session_now(session) < link->back_at + BLAME_MARGIN + roce_retry_span(roce);
}

static char *verdict_text(const struct session *session, uint32_t port)
{
	const struct port_link *link = &session->links[port];
	g_autofree char *loss = loss_text(session, port);

	if (!link->is_lost)
		return g_strdup_printf("%s, for %.3f s", loss,
		                       in_seconds(link->back_at - link->lost_at));
	return g_strdup_printf("%s, and was still without it when the run failed; check the cable "
	                       "and the other end",
	                       loss);
}

void links_blame(struct session *session)
{
	for (uint32_t port = 0; session->backend && port < session->plan->port_count; port++) {
		if (session->links[port].blamed || !may_have_caused_failure(session, port))
			continue;
		session->links[port].blamed = true;
		if (session->errors->len < MAX_ERRORS)
			g_ptr_array_add(session->errors, verdict_text(session, port));
	}
}

static bool raw_flow_uses_port(const struct raw_flow_settings *flow, uint32_t port)
{
	for (uint32_t i = 0; i < flow->rx_port_count; i++)
		if (flow->rx_ports[i] == port)
			return true;
	return flow->tx_port == port;
}

static bool port_has_traffic(const struct plan *plan, uint32_t port)
{
	for (uint32_t i = 0; i < plan->nic_count; i++)
		if (plan->nics[i].port == port)
			return true;
	for (uint32_t i = 0; i < plan->raw_flow_count; i++)
		if (raw_flow_uses_port(&plan->raw_flows[i], port))
			return true;
	return false;
}

char *session_lost_link(const struct session *session)
{
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		if (session->snapshot->link_lost[port] ||
		    (session->links[port].is_lost && port_has_traffic(session->plan, port)))
			return loss_text(session, port);
	return NULL;
}

static void give_up(struct session *session, uint32_t port)
{
	g_autoptr(GError) error = NULL;

	run_error(&error,
	          "the traffic waited %g s for the link of port \"%s\" (`link_wait_s`), and was "
	          "stopped",
	          settings_of(session, port)->link_wait_s, session->plan->ports[port].name);
	/* Flows could never drain. */
	if (!session->options.is_served && plan_flow_count(session->plan)) {
		session_break(session, error);
		return;
	}
	session_add_error(session, "%s", error->message);
	workload_end(session, RUN_FAILURE);
}

static void count_wait(struct session *session, uint32_t port, time_ps span)
{
	time_ps *lost = &session->snapshot->link_lost[port];

	session->links[port].waited += span;
	if (!session->traffic_begun)
		return;
	if (!*lost) {
		g_autofree char *place = port_text(session, port);

		session_warn(session,
		             "%s lost its link, and the figures include the time without it; see "
		             "the link_events table",
		             place);
	}
	*lost += span;
}

void links_check(struct session *session)
{
	if (!session->lost_link_count || session->broken)
		return;

	time_ps now = session_now(session);
	bool workload_runs = workload_is_active(session) && session->workload.outcome == RUN_UNRUN;
	bool flows_run = plan_flow_count(session->plan) && flows_any_running(session);
	/* A client stops its own flows, and a duration ends others. */
	bool has_no_end = workload_runs ||
	                  (flows_run && !session->options.is_served && !session->options.duration);

	for (uint32_t port = 0; port < session->plan->port_count; port++) {
		struct port_link *link = &session->links[port];
		time_ps span = time_max(now, link->checked_at) - link->checked_at;

		link->checked_at += span;
		if (!link->is_lost || !(workload_runs || flows_run) ||
		    !port_has_traffic(session->plan, port))
			continue;
		count_wait(session, port, span);
		if (has_no_end && !session->interrupted &&
		    in_seconds(link->waited) > settings_of(session, port)->link_wait_s) {
			give_up(session, port);
			return;
		}
	}
}

bool links_check_at_end(const struct session *session, GError **error)
{
	for (uint32_t port = 0; !session->interrupted && port < session->plan->port_count; port++)
		if (session->links[port].is_lost && port_has_traffic(session->plan, port))
			return run_error(error, "the flows ended while port \"%s\" had no link",
			                 session->plan->ports[port].name);
	return true;
}
