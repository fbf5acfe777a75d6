/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/capture.h"

#include <errno.h>

#include <isa-l/crc.h>

#include "report/file.h"

/* Both formats are written in this machine's byte order, which their magic numbers declare. */
#define PCAP_MAGIC_NS 0xa1b23c4d
#define PCAPNG_SECTION 0x0a0d0d0a
#define PCAPNG_BYTE_ORDER 0x1a2b3c4d
#define PCAPNG_INTERFACE 1
#define PCAPNG_PACKET 6
#define PCAPNG_IF_TSRESOL 9
#define PCAPNG_IF_FCSLEN 13
#define LINKTYPE_ETHERNET 1
#define NS_PER_S (PS_PER_S / PS_PER_NS)

#define FILE_BUFFER_BYTES (1 << 20)

struct pcap_header {
	uint32_t magic;
	uint16_t major, minor;
	uint32_t reserved[2], snap_length, link_type;
};

struct pcap_packet {
	uint32_t seconds, nanoseconds, captured, length;
};

struct pcapng_option {
	uint16_t code, length;
	uint8_t value[4];
};

struct pcapng_header {
	struct {
		uint32_t type, length, byte_order;
		uint16_t major, minor;
		uint32_t section_length[2], length_again;
	} section;
	struct {
		uint32_t type, length;
		uint16_t link_type, reserved;
		uint32_t snap_length;
		struct pcapng_option options[2];
		uint32_t end_of_options, length_again;
	} interface;
};

/* The frame follows, padded to a word, and then block_length again. */
struct pcapng_packet {
	uint32_t type, block_length, interface, time_high, time_low, captured, length;
};

#define RECORD_MAX_BYTES \
	(sizeof(struct pcapng_packet) + UINT16_MAX + FCS_BYTES + 2 * sizeof(uint32_t))

static struct pcap_header pcap_header(uint32_t snap_length)
{
	return (struct pcap_header){PCAP_MAGIC_NS, 2, 4, {0}, snap_length, LINKTYPE_ETHERNET};
}

static struct pcapng_header pcapng_header(uint32_t snap_length, bool has_fcs)
{
	struct pcapng_header header = {
		.section = {.type = PCAPNG_SECTION,
	                    .byte_order = PCAPNG_BYTE_ORDER,
	                    .major = 1,
	                    .section_length = {UINT32_MAX, UINT32_MAX}},
		.interface = {.type = PCAPNG_INTERFACE,
	                      .link_type = LINKTYPE_ETHERNET,
	                      .snap_length = snap_length,
	                      .options = {{PCAPNG_IF_TSRESOL, 1, {9}},
	                                  {PCAPNG_IF_FCSLEN, 1, {has_fcs ? FCS_BYTES : 0}}}},
	};

	header.section.length = header.section.length_again = sizeof(header.section);
	header.interface.length = header.interface.length_again = sizeof(header.interface);
	return header;
}

/* A frame whose bytes already lie in a record, after the room for its header. */
struct kept_frame {
	time_ps time;
	uint32_t length, captured;
};

/* Both complete the record, and return its length. */
static size_t pcap_record(struct kept_frame frame, uint8_t *out)
{
	uint64_t ns = frame.time / PS_PER_NS;
	struct pcap_packet packet = {(uint32_t)(ns / NS_PER_S), (uint32_t)(ns % NS_PER_S),
	                             frame.captured, frame.length};

	memcpy(out, &packet, sizeof(packet));
	return sizeof(packet) + packet.captured;
}

static size_t pcapng_record(struct kept_frame frame, uint8_t *out)
{
	uint64_t ns = frame.time / PS_PER_NS;
	uint32_t end = sizeof(struct pcapng_packet) + (frame.captured + 3) / 4 * 4;
	struct pcapng_packet packet = {PCAPNG_PACKET,        end + sizeof(uint32_t), 0,
	                               (uint32_t)(ns >> 32), (uint32_t)ns,           frame.captured,
	                               frame.length};

	memcpy(out, &packet, sizeof(packet));
	memset(out + sizeof(packet) + frame.captured, 0, 3);
	memcpy(out + end, &packet.block_length, sizeof(uint32_t));
	return packet.block_length;
}

struct pcap_file {
	FILE *file;
	char *path;
	int failure; /* the errno of the first write that failed */
	uint8_t record[RECORD_MAX_BYTES];
	char buffer[FILE_BUFFER_BYTES];
};

struct pcap_file *pcap_file_create(const char *path, bool overwrite, GError **error)
{
	FILE *stream = file_create(path, overwrite, error);
	struct pcap_header header = pcap_header(UINT16_MAX);

	if (!stream)
		return NULL;

	struct pcap_file *file = g_new0(struct pcap_file, 1);

	file->file = stream;
	file->path = g_strdup(path);
	setvbuf(stream, file->buffer, _IOFBF, sizeof(file->buffer));
	fwrite(&header, sizeof(header), 1, stream);
	return file;
}

void pcap_file_put(struct pcap_file *file, const struct frame *frame)
{
	size_t length = pcap_record((struct kept_frame){frame->time, frame->length, frame->length},
	                            file->record);

	frame_expand(frame, file->record + sizeof(struct pcap_packet));
	if (!file->failure && fwrite(file->record, length, 1, file->file) != 1)
		file->failure = errno;
}

bool pcap_file_flush(struct pcap_file *file, GError **error)
{
	if (!file->failure && fflush(file->file) != 0)
		file->failure = errno;
	return !file->failure || run_error(error, "%s: %s", file->path, g_strerror(file->failure));
}

static void pcap_file_free(struct pcap_file *file, enum new_file outcome)
{
	file_settle(file->path, outcome);
	g_free(file->path);
	g_free(file);
}

bool pcap_file_close(struct pcap_file *file, GError **error)
{
	bool written = pcap_file_flush(file, error);

	written &= file_finish(file->file, file->path, written ? error : NULL);
	pcap_file_free(file, written ? NEW_FILE_WHOLE : NEW_FILE_CUT_SHORT);
	return written;
}

void pcap_file_discard(struct pcap_file *file)
{
	fclose(file->file);
	pcap_file_free(file, NEW_FILE_UNWANTED);
}

struct capture {
	struct capture_settings settings;
	uint32_t snap_length; /* the longest of its filters */
	size_t room;          /* for records, in all */
	GByteArray *records;  /* those before `oldest` are forgotten */
	size_t oldest;
	bool has_overflowed;
	uint8_t record[RECORD_MAX_BYTES];
};

static size_t header_bytes(const struct capture *capture)
{
	return capture->settings.pcapng ? sizeof(struct pcapng_header) : sizeof(struct pcap_header);
}

static uint32_t snap_length_of(const struct frame_filter *filter)
{
	return MIN(filter->snap_length ?: UINT16_MAX, UINT16_MAX);
}

struct capture *capture_new(const struct capture_settings *settings)
{
	struct capture *capture = g_new0(struct capture, 1);
	uint64_t most = MIN(settings->max_bytes ?: CAPTURE_MAX_BYTES, CAPTURE_MAX_BYTES);

	capture->settings = *settings;
	for (uint32_t i = 0; i < settings->filter_count; i++)
		capture->snap_length =
			MAX(capture->snap_length, snap_length_of(&settings->filters[i]));
	capture->room = most - MIN(most, header_bytes(capture));
	capture->records = g_byte_array_new();
	return capture;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	g_byte_array_unref(capture->records);
	g_free(capture);
}

static uint32_t length_of_record(const struct capture *capture, size_t at)
{
	const uint8_t *record = capture->records->data + at;
	uint32_t length;

	if (capture->settings.pcapng) {
		memcpy(&length, record + offsetof(struct pcapng_packet, block_length),
		       sizeof(length));
	} else {
		memcpy(&length, record + offsetof(struct pcap_packet, captured), sizeof(length));
		length += sizeof(struct pcap_packet);
	}
	return length;
}

static void forget_oldest(struct capture *capture)
{
	capture->oldest += length_of_record(capture, capture->oldest);
	/* Moving the rest down only now and then keeps the cost of a frame constant. */
	if (capture->oldest > capture->room / 4) {
		g_byte_array_remove_range(capture->records, 0, (guint)capture->oldest);
		capture->oldest = 0;
	}
}

/* Pads a short frame, as a MAC does. Returns the new length. */
static uint32_t append_fcs(uint8_t *frame, uint32_t length)
{
	uint32_t padded = MAX(length, MIN_FRAME_BYTES);

	memset(frame + length, 0, padded - length);

	uint32_t fcs = GUINT32_TO_LE(crc32_gzip_refl(0, frame, padded));

	memcpy(frame + padded, &fcs, sizeof(fcs));
	return padded + FCS_BYTES;
}

/* Returns the length of the record, or 0 if no filter passes the frame. */
static size_t make_record(struct capture *capture, const struct frame *frame)
{
	const struct capture_settings *settings = &capture->settings;
	uint8_t *bytes = capture->record + (settings->pcapng ? sizeof(struct pcapng_packet)
	                                                     : sizeof(struct pcap_packet));
	struct kept_frame kept = {frame->time, frame->length, 0};

	frame_expand(frame, bytes);
	for (uint32_t i = 0; i < settings->filter_count; i++)
		if (frame_filter_passes(&settings->filters[i], bytes, frame->length))
			kept.captured = MAX(kept.captured, snap_length_of(&settings->filters[i]));
	if (!kept.captured)
		return 0;
	if (settings->has_fcs)
		kept.length = append_fcs(bytes, kept.length);
	kept.captured = MIN(kept.captured, kept.length);
	return (settings->pcapng ? pcapng_record : pcap_record)(kept, capture->record);
}

void capture_put(struct capture *capture, const struct frame *frame)
{
	if (capture->has_overflowed && !capture->settings.overwrite)
		return;

	size_t length = make_record(capture, frame);

	while (capture->records->len - capture->oldest + length > capture->room) {
		capture->has_overflowed = true;
		if (!capture->settings.overwrite || length > capture->room)
			return;
		forget_oldest(capture);
	}
	g_byte_array_append(capture->records, capture->record, (guint)length);
}

bool capture_has_overflowed(const struct capture *capture)
{
	return capture->has_overflowed;
}

union file_header {
	struct pcap_header pcap;
	struct pcapng_header pcapng;
};

static union file_header file_header(const struct capture *capture)
{
	return capture->settings.pcapng
	               ? (union file_header){.pcapng = pcapng_header(capture->snap_length,
	                                                             capture->settings.has_fcs)}
	               : (union file_header){.pcap = pcap_header(capture->snap_length)};
}

static size_t skip_records(const struct capture *capture, size_t at, uint64_t count)
{
	for (; count && at < capture->records->len; count--)
		at += length_of_record(capture, at);
	return at;
}

GBytes *capture_bytes(const struct capture *capture, uint64_t skipped, uint64_t count)
{
	union file_header start = file_header(capture);
	size_t from = skip_records(capture, capture->oldest, skipped);
	size_t header = header_bytes(capture), held = skip_records(capture, from, count) - from;
	uint8_t *file = g_malloc(header + held);

	memcpy(file, &start, header);
	if (held)
		memcpy(file + header, capture->records->data + from, held);
	return g_bytes_new_take(file, header + held);
}

bool capture_write(const struct capture *capture, const char *path, bool overwrite, GError **error)
{
	union file_header start = file_header(capture);
	size_t held = capture->records->len - capture->oldest;
	FILE *file = file_create(path, overwrite, error);

	if (!file)
		return false;
	fwrite(&start, header_bytes(capture), 1, file);
	if (held)
		fwrite(capture->records->data + capture->oldest, held, 1, file);
	return file_close(file, path, error);
}

bool capture_next_frame(GBytes *pcap, size_t *offset, struct frame *frame)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(pcap, &size);
	struct pcap_packet packet;

	*offset = MAX(*offset, sizeof(struct pcap_header));
	if (*offset >= size)
		return false;
	memcpy(&packet, data + *offset, sizeof(packet));
	*frame = (struct frame){
		.data = (uint8_t *)data + *offset + sizeof(packet),
		.time = packet.seconds * PS_PER_S + packet.nanoseconds * PS_PER_NS,
		.length = (uint16_t)packet.length,
		.stored = (uint16_t)packet.captured,
	};
	*offset += sizeof(packet) + packet.captured;
	return true;
}
