/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/mpi/exchange.h"

#if HAVE_MPI

#include <mpi.h>

/*
 * Each piece shows that its sender is alive, however long the whole takes, and its length fits an
 * int. This is below Open MPI's eager limit for TCP, so pieces follow one another without a wait.
 */
#define PIECE_BYTES 32768U
#define CLOSE_WAIT_US 5000000
#define CLOSE_NAP_US 200

enum tag {
	TAG_PIECE,
	TAG_LAST_PIECE,
	TAG_CLOSE,
};

struct sent_piece {
	MPI_Request request;
	GByteArray *message; /* a reference, for MPI reads it until the request completes */
};

/* Each has its own, so that a process that dies in mid-message holds up no other. */
struct endpoint {
	GQueue sending; /* of struct sent_piece */
	GByteArray *partial;
	uint8_t *piece; /* NULL if this process does not talk to that one */
};

/* The arrays are indexed by process. */
static struct {
	int size;
	struct endpoint *endpoints;
	MPI_Request *receives;
	int *completed;
	MPI_Status *statuses;
	unsigned closes_due;
} mpi;

static void await_piece(int from)
{
	MPI_Irecv(mpi.endpoints[from].piece, PIECE_BYTES, MPI_BYTE, from, MPI_ANY_TAG,
	          MPI_COMM_WORLD, &mpi.receives[from]);
}

static void open_endpoints(int rank)
{
	mpi.endpoints = g_new0(struct endpoint, mpi.size);
	mpi.receives = g_new(MPI_Request, mpi.size);
	mpi.completed = g_new(int, mpi.size);
	mpi.statuses = g_new(MPI_Status, mpi.size);
	for (int i = 0; i < mpi.size; i++) {
		mpi.receives[i] = MPI_REQUEST_NULL;
		if ((i == 0) == (rank == 0))
			continue;
		mpi.endpoints[i].piece = g_malloc(PIECE_BYTES);
		mpi.endpoints[i].partial = g_byte_array_new();
		mpi.closes_due++;
		await_piece(i);
	}
}

bool mpi_start(uint32_t *process, uint32_t *size, GError **error)
{
	int provided, rank;

	if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS ||
	    provided < MPI_THREAD_FUNNELED)
		return run_error(error, "MPI did not start, or does not support programs with "
		                        "threads (MPI_THREAD_FUNNELED)");
	/* A lost process is noticed by its silence, and must not end this one. */
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &mpi.size);
	open_endpoints(rank);
	*process = (uint32_t)rank;
	*size = (uint32_t)mpi.size;
	return true;
}

static void send_piece(int to, GByteArray *message, guint from, guint length, enum tag tag)
{
	struct sent_piece *sent = g_new(struct sent_piece, 1);

	*sent = (struct sent_piece){MPI_REQUEST_NULL, g_byte_array_ref(message)};
	g_queue_push_tail(&mpi.endpoints[to].sending, sent);
	MPI_Isend(length ? message->data + from : NULL, (int)length, MPI_BYTE, to, (int)tag,
	          MPI_COMM_WORLD, &sent->request);
}

void mpi_send(uint32_t to, GByteArray *bytes)
{
	guint from = 0;

	for (; bytes->len - from > PIECE_BYTES; from += PIECE_BYTES)
		send_piece((int)to, bytes, from, PIECE_BYTES, TAG_PIECE);
	send_piece((int)to, bytes, from, bytes->len - from, TAG_LAST_PIECE);
	g_byte_array_unref(bytes);
}

/* Returns whether every send has completed. */
static bool forget_sent_pieces(void)
{
	bool all = true;

	for (struct endpoint *endpoint = mpi.endpoints; endpoint < mpi.endpoints + mpi.size;
	     endpoint++) {
		struct sent_piece *sent;
		int done = 0;

		while ((sent = g_queue_peek_head(&endpoint->sending)) &&
		       MPI_Test(&sent->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done) {
			g_byte_array_unref(sent->message);
			g_free(g_queue_pop_head(&endpoint->sending));
		}
		all &= !sent;
	}
	return all;
}

static void take_piece(int from, const MPI_Status *status, mpi_listener *on_piece)
{
	struct endpoint *endpoint = &mpi.endpoints[from];
	GByteArray *whole = NULL;
	int length;

	if (status->MPI_TAG == TAG_CLOSE) {
		mpi.closes_due--;
		return;
	}
	MPI_Get_count(status, MPI_BYTE, &length);
	g_byte_array_append(endpoint->partial, endpoint->piece, (guint)length);
	if (status->MPI_TAG == TAG_LAST_PIECE) {
		whole = endpoint->partial;
		endpoint->partial = g_byte_array_new();
	}
	await_piece(from);
	on_piece((uint32_t)from, whole);
}

bool mpi_poll(mpi_listener *on_piece)
{
	int count = 0;
	int outcome = MPI_Testsome(mpi.size, mpi.receives, &count, mpi.completed, mpi.statuses);

	forget_sent_pieces();
	if (count == MPI_UNDEFINED)
		return false;
	/* A receive that failed is not renewed, so its process falls silent. */
	for (int i = 0; i < count; i++)
		if (outcome == MPI_SUCCESS || mpi.statuses[i].MPI_ERROR == MPI_SUCCESS)
			take_piece(mpi.completed[i], &mpi.statuses[i], on_piece);
	return count > 0;
}

static void ignore(uint32_t from G_GNUC_UNUSED, GByteArray *message)
{
	if (message)
		g_byte_array_unref(message);
}

/* MPI_Finalize() needs every message to have been received, and waits for every process. */
static bool exchange_close_messages(void)
{
	gint64 deadline = g_get_monotonic_time() + CLOSE_WAIT_US;
	g_autoptr(GByteArray) nothing = g_byte_array_new();

	for (int i = 0; i < mpi.size; i++)
		if (mpi.endpoints[i].piece)
			send_piece(i, nothing, 0, 0, TAG_CLOSE);
	while (mpi.closes_due || !forget_sent_pieces()) {
		if (g_get_monotonic_time() > deadline)
			return false;
		if (!mpi_poll(ignore))
			g_usleep(CLOSE_NAP_US);
	}
	return true;
}

void mpi_finish(void)
{
	if (!exchange_close_messages())
		return;
	MPI_Finalize();
	for (int i = 0; i < mpi.size; i++) {
		g_clear_pointer(&mpi.endpoints[i].partial, g_byte_array_unref);
		g_free(mpi.endpoints[i].piece);
	}
	g_free(mpi.endpoints);
	g_free(mpi.receives);
	g_free(mpi.completed);
	g_free(mpi.statuses);
}

#else

bool mpi_start(uint32_t *process G_GNUC_UNUSED, uint32_t *size G_GNUC_UNUSED, GError **error)
{
	return input_error(error, "this rocemu was built without MPI, so it runs as one process "
	                          "only; start it without mpirun, or build it with -Dmpi=enabled");
}

void mpi_finish(void)
{
	g_assert_not_reached();
}

void mpi_send(uint32_t to G_GNUC_UNUSED, GByteArray *bytes G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

bool mpi_poll(mpi_listener *on_piece G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

#endif
