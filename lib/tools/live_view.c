/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/live_view.h"

#include "base/log.h"
#include "report/live/terminal.h"
#include "tools/shared_flags.h"

static GInetSocketAddress *page_address(const char *text)
{
	g_autofree char *on_loopback = g_strconcat("127.0.0.1:", text, NULL);

	return listen_address_parse(strchr(text, ':') ? text : on_loopback);
}

static bool parse_page_address(const struct flag *flag G_GNUC_UNUSED, const char *text,
                               void *member)
{
	g_autoptr(GInetSocketAddress) address = page_address(text);

	*(const char **)member = text;
	return address;
}

static const struct flag_kind flag_page_address = {
	"[ADDRESS:]PORT", sizeof(char *), parse_page_address,
	.allowed = "a port on loopback, such as 9464, or a numeric address and port"};

const struct flag live_flags[] = {
	{.heading = "Live view"},
	{"live", FLAG_AT(struct live_request, in_terminal), &flag_switch,
         .help = "Show each port's rates, pauses, ECN marks and drops on standard error during the "
                 "run"},
	{"http", FLAG_AT(struct live_request, http), &flag_page_address,
         .help = "Serve the ports' live counters on this TCP port, as a web page of charts and at "
                 "/metrics for Prometheus"},
	{HOST_NAME_FLAG(struct live_request, host_names)},
	{0},
};

static bool serve_page(struct live_view *view, const struct live_request *request, GError **error)
{
	static const struct tls_settings no_tls;
	g_autoptr(GInetSocketAddress) address = page_address(request->http);
	uint16_t port;

	view->listener = listen_http(NULL, view->monitor, address, &no_tls, request->host_names,
	                             &port, error);
	if (!view->listener) {
		g_prefix_error(error, "--http %s: ", request->http);
		return false;
	}

	g_autofree char *place = listen_address_text(address, port);

	if (!listen_address_is_loopback(address))
		log_warning("anyone who can reach %s can read the ports' names and counters",
		            place);
	log_note("live view on http://%s/", place);
	return true;
}

bool live_view_open(struct live_view *view, const struct live_request *request, GError **error)
{
	*view = (struct live_view){.in_terminal = request->in_terminal};
	if (request->host_names && !request->http)
		return input_error(
			error, "--host-name: this option needs --http, which serves the live view");
	if (request->in_terminal || request->http)
		view->monitor = live_monitor_new(request->in_terminal ? live_terminal_show : NULL);
	return !request->http || serve_page(view, request, error);
}

void live_view_close(struct live_view *view)
{
	stop_http(view->listener);
	if (view->monitor && view->in_terminal) {
		const struct live_sample *overall = live_monitor_overall(view->monitor);

		fflush(stdout);
		live_terminal_end(overall);
		live_sample_unref(overall);
	}
	live_monitor_free(view->monitor);
}
