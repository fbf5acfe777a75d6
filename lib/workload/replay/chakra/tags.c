/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/chakra/tags.h"

#include <inttypes.h>

#include "workload/replay/groups.h"

/* A send or a receive. */
struct transfer_end {
	uint32_t sender, receiver;
	struct trace_node *node;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_pair(const struct transfer_end *a, const struct transfer_end *b)
{
	return COMPARE(a->sender, b->sender) ?: COMPARE(a->receiver, b->receiver);
}

static int by_pair_and_tag(const void *a, const void *b)
{
	const struct transfer_end *left = a, *right = b;

	return by_pair(left, right) ?: COMPARE(left->node->tag, right->node->tag);
}

/* The sort is stable, so that those with one tag stay in their rank's order. */
static GArray *list_ends(const GPtrArray *traces, enum job_node_kind kind)
{
	GArray *ends = g_array_new(false, false, sizeof(struct transfer_end));

	for (uint32_t rank = 0; rank < traces->len; rank++) {
		const struct trace *trace = traces->pdata[rank];

		for (guint place = 0; place < trace->nodes->len; place++) {
			struct trace_node *node = trace_node_at(trace, place);
			struct transfer_end send = {rank, node->peer, node},
					    receive = {node->peer, rank, node};

			if (node->kind == kind)
				g_array_append_vals(ends, kind == JOB_SEND ? &send : &receive, 1);
		}
	}
	g_array_sort(ends, by_pair_and_tag);
	return ends;
}

static const struct transfer_end *end_at(const GArray *ends, guint index)
{
	return index < ends->len ? &g_array_index(ends, struct transfer_end, index) : NULL;
}

static bool all_have_matches(const GPtrArray *traces, const GArray *sends, const GArray *receives,
                             GError **error)
{
	for (guint i = 0; i < MAX(sends->len, receives->len); i++) {
		const struct transfer_end *send = end_at(sends, i), *receive = end_at(receives, i);
		int order = !send ? 1 : !receive ? -1 : by_pair_and_tag(send, receive);

		if (order < 0)
			return trace_error(
				traces->pdata[send->sender], send->node, error,
				"rank %u sends %" PRIu64
				" bytes with tag %.0f to rank %u, which has no receive for them",
				send->sender, send->node->bytes, send->node->tag, send->receiver);
		if (order > 0)
			return trace_error(
				traces->pdata[receive->receiver], receive->node, error,
				"rank %u receives %" PRIu64
				" bytes with tag %.0f from rank %u, which has no send for them",
				receive->receiver, receive->node->bytes, receive->node->tag,
				receive->sender);
	}
	return true;
}

struct match {
	const struct trace_node *send, *receive;
};

static int by_send(const void *a, const void *b)
{
	return COMPARE(((const struct match *)a)->send, ((const struct match *)b)->send);
}

/* Such tags only number the messages of one stream. */
static bool are_distinct_and_in_order(const struct transfer_end *sends,
                                      const struct transfer_end *receives, guint count)
{
	g_autofree struct match *matches = g_new(struct match, count);

	for (guint i = 0; i < count; i++) {
		if (i && sends[i].node->tag == sends[i - 1].node->tag)
			return false;
		matches[i] = (struct match){sends[i].node, receives[i].node};
	}
	qsort(matches, count, sizeof(*matches), by_send);
	for (guint i = 1; i < count; i++)
		if (matches[i].receive < matches[i - 1].receive)
			return false;
	return true;
}

static bool give_each_tag_a_channel(const GPtrArray *traces, const struct transfer_end *sends,
                                    const struct transfer_end *receives, guint count,
                                    GError **error)
{
	for (guint i = 0, channel = 0; i < count; i++) {
		channel += i && sends[i].node->tag != sends[i - 1].node->tag;
		if (channel == MAX_CHANNELS)
			return trace_error(traces->pdata[sends->sender], sends[i].node, error,
			                   "rank %u sends to rank %u with more than %d tags, which "
			                   "is the limit unless each is used once and both ranks "
			                   "take them in one order",
			                   sends->sender, sends->receiver, MAX_CHANNELS);
		sends[i].node->group = receives[i].node->group = GROUP_OF_ALL + channel;
	}
	return true;
}

bool chakra_match_tags(const GPtrArray *traces, GError **error)
{
	g_autoptr(GArray) sends = list_ends(traces, JOB_SEND),
			  receives = list_ends(traces, JOB_RECEIVE);

	if (!all_have_matches(traces, sends, receives, error))
		return false;
	for (guint first = 0, end = 0; first < sends->len; first = end) {
		const struct transfer_end *send = end_at(sends, first),
					  *receive = end_at(receives, first);

		while (end < sends->len && by_pair(send, end_at(sends, end)) == 0)
			end++;
		if (!are_distinct_and_in_order(send, receive, end - first) &&
		    !give_each_tag_a_channel(traces, send, receive, end - first, error))
			return false;
	}
	return true;
}
