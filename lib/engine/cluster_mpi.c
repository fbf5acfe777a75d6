/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/cluster_mpi.h"

#if HAVE_MPI

#include <mpi.h>

struct transfer {
	MPI_Request request;
	GByteArray *bytes;
	uint32_t peer;
};

static GQueue sending = G_QUEUE_INIT;
static struct transfer receiving;

bool mpi_start(uint32_t *process, uint32_t *size, GError **error)
{
	int provided, rank, count;

	if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
		return run_error(error, "MPI did not start");
	/* A lost process is noticed by its silence, and must not end this one. */
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &count);
	*process = (uint32_t)rank;
	*size = (uint32_t)count;
	return true;
}

static bool is_complete(struct transfer *transfer)
{
	int done = 0;

	return MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done;
}

static void free_transfer(void *pointer)
{
	struct transfer *transfer = pointer;

	g_byte_array_unref(transfer->bytes);
	g_free(transfer);
}

void mpi_finish(void)
{
	/* The last heartbeats may never be received. */
	for (GList *item = sending.head; item; item = item->next)
		MPI_Request_free(&((struct transfer *)item->data)->request);
	MPI_Finalize();
	g_queue_clear_full(&sending, free_transfer);
}

void mpi_send(uint32_t to, GByteArray *bytes)
{
	struct transfer *transfer = g_new(struct transfer, 1);

	*transfer = (struct transfer){MPI_REQUEST_NULL, bytes, to};
	g_queue_push_tail(&sending, transfer);
	MPI_Isend(bytes->data, (int)bytes->len, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD,
	          &transfer->request);
}

static void begin_receiving(void)
{
	MPI_Status status;
	int found = 0, length;

	if (MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status) != MPI_SUCCESS || !found)
		return;
	MPI_Get_count(&status, MPI_BYTE, &length);
	receiving.bytes = g_byte_array_set_size(g_byte_array_new(), (guint)length);
	receiving.peer = (uint32_t)status.MPI_SOURCE;
	MPI_Irecv(receiving.bytes->data, length, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
	          &receiving.request);
}

GByteArray *mpi_receive(uint32_t *from)
{
	while (sending.head && is_complete(sending.head->data))
		free_transfer(g_queue_pop_head(&sending));
	if (!receiving.bytes)
		begin_receiving();
	if (!receiving.bytes || !is_complete(&receiving))
		return NULL;
	*from = receiving.peer;
	return g_steal_pointer(&receiving.bytes);
}

#else

bool mpi_start(uint32_t *process G_GNUC_UNUSED, uint32_t *size G_GNUC_UNUSED, GError **error)
{
	return input_error(error,
	                   "this rocemu was built without MPI, so it runs as one process only");
}

void mpi_finish(void)
{
	g_assert_not_reached();
}

void mpi_send(uint32_t to G_GNUC_UNUSED, GByteArray *bytes G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

GByteArray *mpi_receive(uint32_t *from G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

#endif
