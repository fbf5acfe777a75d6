/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/backend.h"

#include "base/compiler.h"
#include "shard/shard.h"

static void wake(struct shard_waker *waker, uint32_t shard, time_ps at)
{
	struct backend *backend = CONTAINER_OF(waker, struct backend, waker);

	backend->ops->wake(backend, shard, at);
}

bool backend_start(struct backend *backend, const struct backend_request *request, GError **error)
{
	uint32_t count = backend->placement.shard_count;
	g_autofree struct record_sink **records = g_new(struct record_sink *, count);

	for (uint32_t i = 0; i < count; i++)
		records[i] = backend->ops->records(backend, i);
	backend->waker.wake = wake;
	backend->shards = shard_set_new(
		&(struct shard_setup){
			.qp_map = request->qp_map,
			.placement = &backend->placement,
			.waker = &backend->waker,
			.snapshot = request->snapshot,
			.counts_paths = request->counts_paths,
			.series_interval = request->series_interval,
			.wall = backend->wall,
			.unshaped = request->unshaped,
			.opens_barriers = backend->wall && !backend->is_clustered,
		},
		records);
	return backend->ops->start(backend, shard_set_shards(backend->shards), error);
}

void backend_free(struct backend *backend)
{
	if (!backend)
		return;

	struct shard_set *shards = backend->shards;

	backend->ops->free(backend);
	shard_set_free(shards);
}

struct command_call {
	const struct shard_command *command;
	struct snapshot *snapshot;
};

static void run_call(struct shard *shard, time_ps now, void *argument)
{
	const struct command_call *call = argument;

	shard_execute(shard, call->command, now, call->snapshot);
}

void backend_command(struct backend *backend, const struct shard_command *command,
                     struct snapshot *snapshot)
{
	const GArray *shards = shard_set_prepare(backend->shards, command, snapshot);

	if (backend->ops->expect_command)
		backend->ops->expect_command(backend, shards, command->kind);
	for (uint32_t i = 0; command_sets_links(command->kind) && i < command->item_count; i++)
		backend->ops->set_link(backend, command->items[i],
		                       command->kind == COMMAND_LINKS_UP);
	backend->ops->call(backend, shards, run_call, &(struct command_call){command, snapshot});
	if (snapshot) {
		snapshot->time = backend->ops->now(backend);
		backend->ops->add_counters(backend, snapshot->ports);
	}
	if (backend->ops->relay)
		backend->ops->relay(backend, command, snapshot);
}
