/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/backend.h"

bool backend_start(struct backend *backend, const struct backend_request *request, bool wall,
                   GError **error)
{
	uint32_t count = backend->placement.shard_count;
	g_autofree struct record_sink **records = g_new(struct record_sink *, count);

	for (uint32_t i = 0; i < count; i++)
		records[i] = backend->ops->records(backend, i);
	backend->qp_map = request->qp_map;
	backend->shards = shard_set_new(&(struct shard_set_options){
		request->qp_map, &backend->placement, records, request->qp_states,
		request->series_interval, wall, request->unshaped});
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
	if (snapshot)
		snapshot_reset(snapshot, backend->qp_map);
	if (command->kind == COMMAND_SET_LINK)
		backend->ops->set_link(backend, command->port, command->up);
	backend->ops->call(backend, run_call, &(struct command_call){command, snapshot});
	if (snapshot) {
		snapshot->time = backend->ops->now(backend);
		backend->ops->add_counters(backend, snapshot->ports);
	}
	if (backend->ops->relay)
		backend->ops->relay(backend, command, snapshot);
}
