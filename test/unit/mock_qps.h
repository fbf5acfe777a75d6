/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* QPs for the scheduler that deliver after a set time, whatever the size. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "coll/all_ranks.h"
#include "coll/scheduler.h"
#include "one_operation.h"

#define DELAY 1000 /* one way */
#define MTU 256

struct mock_qp {
	uint64_t arrived, expected, bytes_posted, bytes_expected;
	time_ps last_arrival, last_acknowledgement;
	GQueue expecting;
};

struct flight {
	time_ps due;
	void (*land)(const struct flight *flight, time_ps now);
	uint32_t qp;
	struct work *work;
	uint64_t messages;
};

static struct rig {
	struct one_operation one;
	struct channel_map map;
	/* One of these two runs. */
	struct all_ranks *ranks;
	struct scheduler *scheduler;
	struct mock_qp *qps;
	GQueue wire; /* of flights, in order */
	struct random random;
	time_ps jitter;
	GArray *records;
	unsigned releases;
} rig;

static void deliver(const struct flight *flight, time_ps now)
{
	struct mock_qp *qp = &rig.qps[flight->qp];
	struct work *work;

	qp->arrived += flight->messages;
	while ((work = g_queue_peek_head(&qp->expecting)) && work->end <= qp->arrived) {
		g_queue_pop_head(&qp->expecting);
		work->done(work, now);
	}
}

static void acknowledge(const struct flight *flight, time_ps now)
{
	assert_int_equal(flight->work->first, 1);
	flight->work->first = 0;
	flight->work->done(flight->work, now);
}

static time_ps after(time_ps *last, time_ps now)
{
	*last = time_max(*last, now + DELAY + random_next(&rig.random) % (rig.jitter + 1));
	return *last;
}

static void fly(struct flight flight)
{
	GList *before = rig.wire.tail;

	while (before && ((struct flight *)before->data)->due > flight.due)
		before = before->prev;
	g_queue_insert_after(&rig.wire, before, g_memdup2(&flight, sizeof(flight)));
}

static void post(struct qp_access *access, uint32_t q, struct work *work, time_ps now)
{
	struct mock_qp *qp = &rig.qps[q];
	time_ps arrival = after(&qp->last_arrival, now);

	(void)access;
	assert_true(rig.map.channels[q / 2].sends[q % 2]);
	assert_int_equal(work->first, 0);
	work->first = 1;
	qp->bytes_posted += work->bytes;
	fly((struct flight){arrival, deliver, q ^ 1, NULL, work_messages(work)});
	fly((struct flight){after(&qp->last_acknowledgement, arrival), acknowledge, q, work, 0});
}

static bool expect(struct qp_access *access, uint32_t q, struct work *work,
                   time_ps now G_GNUC_UNUSED)
{
	struct mock_qp *qp = &rig.qps[q];

	(void)access;
	assert_null(g_queue_find(&qp->expecting, work));
	qp->bytes_expected += work->bytes;
	work->end = qp->expected += work_messages(work);
	if (work->end > qp->arrived)
		g_queue_push_tail(&qp->expecting, work);
	return work->end <= qp->arrived;
}

static uint32_t mtu(struct qp_access *access, uint32_t qp)
{
	(void)access, (void)qp;
	return MTU;
}

static void keep(struct record_sink *sink, const struct record *record)
{
	(void)sink;
	g_array_append_vals(rig.records, record, 1);
}

static void release(struct qp_access *access, const struct membership *membership, time_ps now)
{
	(void)access, (void)membership, (void)now;
	rig.releases++;
}

static struct qp_access mock_access = {post, expect, mtu, release};
static struct record_sink mock_sink = {.put = keep};

static inline void open_qps(const struct workload *workload)
{
	assert_true(channel_map_plan(workload, 1 << 20, &rig.map, NULL));
	rig.qps = g_new0(struct mock_qp, 2 * rig.map.channel_count);
	rig.records = g_array_new(false, false, sizeof(struct record));
}

static inline int close_rig(void **state)
{
	(void)state;
	g_clear_pointer(&rig.ranks, all_ranks_free);
	scheduler_free(rig.scheduler);
	for (uint32_t q = 0; q < 2 * rig.map.channel_count; q++)
		g_queue_clear(&rig.qps[q].expecting);
	channel_map_clear(&rig.map);
	g_array_unref(rig.records);
	g_free(rig.qps);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static inline void run_until(time_ps limit)
{
	for (;;) {
		const struct flight *first = g_queue_peek_head(&rig.wire);
		time_ps own = rig.ranks ? all_ranks_deadline(rig.ranks)
		                        : scheduler_deadline(rig.scheduler),
			wire = first ? first->due : TIME_NEVER;

		if (time_min(own, wire) >= limit)
			return;
		if (own <= wire && rig.ranks) {
			all_ranks_advance(rig.ranks, own);
		} else if (own <= wire) {
			scheduler_advance(rig.scheduler, own);
		} else {
			g_autofree struct flight *flight = g_queue_pop_head(&rig.wire);

			flight->land(flight, wire);
		}
	}
}

static inline const struct record *record_at(guint i)
{
	return &g_array_index(rig.records, struct record, i);
}
