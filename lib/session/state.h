/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the parts of a session share. */

#include "backend/backend.h"
#include "base/compiler.h"
#include "base/text.h"

#include "record/recorder.h"
#include "record/timeline.h"
#include "report/capture.h"
#include "session/engine.h"
#include "session/options.h"

/* The longest wait, at the end of traffic, for frames that are still on their way. */
#define MAX_DRAIN (2 * PS_PER_S)
#define MAX_ERRORS 100

struct stall_watch {
	time_ps at;              /* of the next check; 0 if there is no need */
	uint64_t frames, pauses; /* when the workload last moved */
	unsigned idle_s;
};

struct workload_run {
	enum run_state state;
	enum run_state outcome; /* that follows the drain; RUN_UNRUN until it begins */
	bool begun;             /* false while it waits for neighbours */
	GArray *barriers;       /* of struct completed_barrier, that have yet to be acted on */
	uint32_t tenants_running;
	struct list_run *list; /* of a flow list, once it has begun */
	time_ps fail_at;       /* when the ranks learn that a QP has failed, or TIME_NEVER */
	struct stall_watch watch;

	time_ps drain_until;
};

struct port_capture {
	const struct plan_capture *settings; /* NULL if the plan has none for the port */
	struct capture *capture;
	bool running;
};

/* A port's link. It is lost if its device says that it is down, and it was not set so. */
struct port_link {
	bool set_down, lacks_carrier;
	bool is_lost, was_lost;
	bool blamed; /* an error has named its last loss */
	time_ps lost_at, back_at;
	time_ps checked_at, waited; /* by traffic, in its last loss */
	int64_t lost_unix_us, changed_unix_us;
};

struct session {
	struct engine *engine;
	const struct plan *plan;
	struct run_options options;
	struct qp_map qp_map;
	struct results *results;
	struct recorder *recorder;
	struct backend_request request;
	struct backend *backend;
	struct snapshot *snapshot;
	struct record_sink record_sink;
	struct frame_sink frame_sink;
	struct row_sink series_sink;
	GArray *urgent_records; /* kept until the backend's poll has returned */
	struct pcap_file *pcap;
	struct timeline *timeline;     /* or NULL */
	struct live_reader *live;      /* NULL until a session with a monitor is polled */
	struct port_capture *captures; /* one for each port */
	struct port_link *links;       /* likewise */
	uint32_t lost_link_count;
	GPtrArray *errors, *warnings;

	/* Decisions are made at fixed times of the backend, so that virtual runs repeat exactly. */
	time_ps check_at, check_interval;
	time_ps origin;       /* the tables' time zero, once traffic has begun */
	double payload_bytes; /* that the workload puts on the network; NaN until it is asked for */
	bool traffic_begun;
	bool broken; /* the backend or a file has failed, so nothing more can run */
	bool connections_asked;
	bool interrupted;
	bool unattended; /* session_run() has not returned, so the status is not known */
	struct workload_run workload;
	bool *flow_is_pending; /* started, but waiting for neighbours */
	uint32_t pending_flow_count;
	GHashTable *draining_flows; /* started again before they had drained; NULL if none */

	time_ps advance_until; /* virtual time need not wait for the wall clock before this */
	gint64 polled_us, committed_us;
};

#define session_warn(session, ...) texts_add_once((session)->warnings, __VA_ARGS__)

/* session.c */
bool session_reload(struct session *session, GError **error);
void session_add_error(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);
void session_take_device_warnings(struct session *session);
void session_break(struct session *session, const GError *error);
const struct snapshot *session_report(struct session *session, enum command_kind kind);
void session_command(struct session *session, enum command_kind kind, const uint32_t *items,
                     uint32_t count, time_ps at);

/* poll.c */
void session_take_record(struct record_sink *sink, const struct record *record);
void session_check_soon(struct session *session);
void session_begin_traffic(struct session *session, time_ps at);
void session_end_traffic(struct session *session);

/* progress.c: as session_progress(), by this snapshot, or by a new one if it is NULL. */
double session_progress_by(struct session *session, const struct snapshot *snapshot);

/* live.c: after each poll, and before the backend is freed. */
void live_reader_tick(struct session *session);
void live_reader_end(struct session *session);

/* capture.c */
void captures_take_frame(struct frame_sink *sink, uint32_t port, bool received,
                         const struct frame *frame);
void captures_apply(struct session *session);
void captures_clear(struct session *session);

/* saved_captures.c: the first refuses files that could not be written. */
bool saved_captures_check(const struct session *session, GError **error);
void saved_captures_start(struct session *session);
void saved_captures_write(struct session *session);

/* workload.c: true while it has more to decide. */
bool workload_check(struct session *session, bool connecting);
time_ps workload_due(const struct session *session);
void workload_advance(struct session *session);
void workload_qp_failed(struct session *session, time_ps at);
void workload_end(struct session *session, enum run_state outcome);
void workload_clear(struct session *session);

/* links.c */
void links_take_change(struct session *session, const struct record *record);
/* After a reload, set down again those that were. At the end, set them up. */
void links_restore(struct session *session);
void links_release(struct session *session);
/* Before any other error: name each link whose loss may have caused it. */
void links_blame(struct session *session);
/* Count the time for which traffic lacks a link, and fail it once that is too long. */
void links_check(struct session *session);
/* For flows whose time is over: fails if a link that they need is still lost. */
bool links_check_at_end(const struct session *session, GError **error);

/* stall.c */
void stall_fail(struct session *session);
void stall_watch_begin(struct session *session);
time_ps stall_watch_due(const struct session *session);
void stall_watch_check(struct session *session);

/* flows.c: true while it has more to decide. */
bool flows_check(struct session *session, bool connecting);

void flows_start(struct session *session, const uint32_t *flows, uint32_t count, time_ps at);
void flows_stop_all(struct session *session);
bool flows_any_running(struct session *session);

static inline bool workload_is_active(const struct session *session)
{
	return session->workload.state == RUN_STARTED || session->workload.state == RUN_STOPPING;
}

/* results.c */
void session_write_facts(struct session *session);
void session_commit(struct session *session);
