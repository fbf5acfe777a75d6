/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the processes of a cluster say to one another. They all run one build. */

#include "backend/backend.h"
#include "backend/mpi/time_sync.h"

enum message_kind {
	/* Between messengers. */
	MESSAGE_PROBE,
	MESSAGE_PROBE_ANSWER,
	MESSAGE_HEARTBEAT,
	/* From the leader. Each has one reply: FAILED, or DONE and what is after the arrow. */
	MESSAGE_OPEN,     /* version, testbed -> each port's longest frame */
	MESSAGE_LOAD,     /* struct load_options, config, testbed, congestion control, traffic */
	MESSAGE_START,    /* the leader's time scale */
	MESSAGE_CAPTURE,  /* struct capture_change */
	MESSAGE_COMMAND,  /* whether a snapshot is wanted, the command -> the snapshot */
	MESSAGE_QUIET,    /* -> bool */
	MESSAGE_REPORT,   /* -> verdict, clock uncertainty, rows */
	MESSAGE_WARNINGS, /* -> a count, and as many texts */
	MESSAGE_UNLOAD,
	MESSAGE_CLOSE,
	/* From the leader, with no reply. */
	MESSAGE_OUTPUT_READ,
	MESSAGE_LEAVE,
	/* From a follower. */
	MESSAGE_DONE,
	MESSAGE_FAILED, /* code, text */
	MESSAGE_OUTPUT, /* records and captured frames */
};

struct load_options {
	uint64_t seed;
	time_ps series_interval;
	bool unshaped, is_restart, counts_paths;
};

struct capture_change {
	uint32_t port;
	bool sent, received;
};

/* A received message, and how much of it has been read. */
typedef struct message {
	enum message_kind kind;
	uint32_t from;
	GByteArray *bytes;
	size_t read;
} message_t;

GByteArray *message_begin(enum message_kind kind);
void message_put(GByteArray *bytes, const void *data, size_t size);
void message_put_text(GByteArray *bytes, const char *text);
void message_put_json(GByteArray *bytes, const json_t *document);

struct message *message_open(GByteArray *bytes, uint32_t from);
void message_free(struct message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(message_t, message_free)

/* What they return is aligned, and lasts as long as the message. Text may be NULL. */
void *message_take(struct message *message, size_t size);
const char *message_take_text(struct message *message);
json_t *message_take_json(struct message *message);

#define MESSAGE_PUT(bytes, type, ...) message_put(bytes, (type[]){__VA_ARGS__}, sizeof(type))
#define MESSAGE_TAKE(message, type) (*(type *)message_take(message, sizeof(type)))

/* Each `give` reads to the end of the message, and passes on all that the `put`s wrote. */
void message_put_record(GByteArray *bytes, const struct record *record);
void message_put_frame(GByteArray *bytes, uint32_t port, bool received, const struct frame *frame);
void message_give_output(struct message *message, struct record_sink *records,
                         struct frame_sink *frames);

void message_put_row(GByteArray *bytes, const struct table *table, const void *row);
void message_give_rows(struct message *message, struct row_sink *rows);

/* The part of a snapshot that this process's shards have filled in. */
void message_put_snapshot(GByteArray *bytes, const struct snapshot *snapshot,
                          const struct qp_map *qp_map, const struct shard_placement *placement,
                          const struct shard_command *command);
void message_add_snapshot(struct message *message, struct snapshot *total,
                          const struct qp_map *qp_map);
