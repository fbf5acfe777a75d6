/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies of frames: all that is sent, to a file, and what a port receives, to memory. */

#include "base/memory.h"
#include "session/session.h"
#include "session/state.h"

void captures_take_frame(struct frame_sink *sink, uint32_t port, bool received,
                         const struct frame *frame)
{
	struct session *session = CONTAINER_OF(sink, struct session, frame_sink);

	if (received && session->captures[port].running)
		capture_put(session->captures[port].capture, frame);
	else if (!received && session->pcap)
		pcap_file_put(session->pcap, frame);
}

static void set_capture(struct session *session, uint32_t port)
{
	session->backend->ops->set_capture(session->backend, port, session->pcap,
	                                   session->captures[port].running);
}

void captures_apply(struct session *session)
{
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		set_capture(session, port);
}

void captures_clear(struct session *session)
{
	if (session->pcap)
		pcap_file_close(session->pcap, NULL);
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		if (session->captures[port].capture)
			capture_free(session->captures[port].capture);
	g_free(session->captures);
}

/* A capture's array doubles, holds forgotten frames for a while, and is copied for a client. */
#define MEMORY_PER_CAPTURED_BYTE 3

static uint64_t affordable_bytes(struct session *session, const struct plan_capture *settings)
{
	uint64_t share =
		memory_room().bytes / MEMORY_PER_CAPTURED_BYTE / session->plan->capture_count;

	if (share >= settings->max_bytes)
		return settings->max_bytes;
	session_warn(session, "captures: there is not enough memory for every capture to reach its "
	                      "max_file_size, so the captures fill sooner");
	return MAX(share, 1);
}

void session_set_capture(struct session *session, uint32_t port, bool start)
{
	struct port_capture *capture = &session->captures[port];
	const struct plan_capture *settings = capture->settings;

	/* Frames that the backend still holds belong to the capture as it was. */
	session_poll_until(session, session_now(session));

	if (start) {
		if (capture->capture)
			capture_free(capture->capture);
		capture->capture = capture_new(&(struct capture_settings){
			.pcapng = settings->pcapng,
			.overwrite = settings->overwrite,
			.has_fcs = session->options.is_served,
			.max_bytes = affordable_bytes(session, settings),
			.filters = settings->filters,
			.filter_count = settings->filter_count,
		});
	}
	capture->running = start;
	set_capture(session, port);
}

GBytes *session_capture_slice(struct session *session, uint32_t port, uint64_t skipped,
                              uint64_t count)
{
	if (!session->captures[port].capture) {
		session_set_capture(session, port, true);
		session_set_capture(session, port, false);
	}
	return capture_bytes(session->captures[port].capture, skipped, count);
}

GBytes *session_capture(struct session *session, uint32_t port)
{
	return session_capture_slice(session, port, 0, UINT64_MAX);
}
