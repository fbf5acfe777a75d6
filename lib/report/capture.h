/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Frames in the pcap and pcapng formats, with times in nanoseconds. */

#include "base/error.h"
#include "wire/frame.h"
#include "wire/frame_filter.h"

/* Its frames have no FCS. */
struct pcap_file;

/* An existing file is refused unless `overwrite`. */
struct pcap_file *pcap_file_create(const char *path, bool overwrite, GError **error);

/* A failure to write is reported by the next flush, and by close. */
void pcap_file_put(struct pcap_file *file, const struct frame *frame);
bool pcap_file_flush(struct pcap_file *file, GError **error);
bool pcap_file_close(struct pcap_file *file, GError **error);

/* Closes the capture of a run that was refused, and leaves things as they were before it. */
void pcap_file_discard(struct pcap_file *file);

struct capture_settings {
	bool pcapng;
	bool overwrite; /* when full, forget the oldest frames rather than the newest */
	bool has_fcs;
	uint64_t max_bytes; /* of the whole file; 0 or more than that: CAPTURE_MAX_BYTES */
	/* It keeps as much of a frame as any filter that passes it. They outlive the capture. */
	const struct frame_filter *filters;
	uint32_t filter_count;
};

#define CAPTURE_MAX_BYTES (UINT64_C(256) << 20)

/* A capture in memory, which grows as it fills. */
struct capture;

struct capture *capture_new(const struct capture_settings *settings);
void capture_free(struct capture *capture);
void capture_put(struct capture *capture, const struct frame *frame);

/* Whether it has turned away or forgotten a frame, for lack of room. */
bool capture_has_overflowed(const struct capture *capture);

/* A whole file of at most `count` of the frames that it holds now, after the first `skipped`. */
GBytes *capture_bytes(const struct capture *capture, uint64_t skipped, uint64_t count);
bool capture_write(const struct capture *capture, const char *path, bool overwrite, GError **error);

/*
 * The frame at `*offset`, which starts at 0, of what capture_bytes() gave in the pcap format. Only
 * its `stored` bytes are known.
 */
bool capture_next_frame(GBytes *pcap, size_t *offset, struct frame *frame);
