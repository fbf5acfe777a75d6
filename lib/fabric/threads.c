/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/threads.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

/* Waking a thread takes about as long as a small window, so poll for a while before sleeping. */
#define POLLS_BEFORE_SLEEP 20000

struct thread {
	_Alignas(128) sem_t start;
	struct threads *threads;
	pthread_t id;
};

struct threads {
	thread_job *job;
	void *context;
	struct thread *list;
	unsigned size;
	bool stopping;
	sem_t finished;
};

static void await(sem_t *semaphore)
{
	for (unsigned i = 0; i < POLLS_BEFORE_SLEEP; i++)
		if (sem_trywait(semaphore) == 0)
			return;
	while (sem_wait(semaphore) != 0 && errno == EINTR)
		;
}

static void *serve(void *argument)
{
	struct thread *thread = argument;
	struct threads *threads = thread->threads;

	for (await(&thread->start); !threads->stopping; await(&thread->start)) {
		threads->job(threads->context, (unsigned)(thread - threads->list));
		sem_post(&threads->finished);
	}
	return NULL;
}

struct threads *threads_new(unsigned size, thread_job *job, void *context, GError **error)
{
	struct threads *threads = g_new0(struct threads, 1);

	threads->job = job;
	threads->context = context;
	threads->list = g_aligned_alloc0(size, sizeof(struct thread), _Alignof(struct thread));
	sem_init(&threads->finished, 0, 0);
	for (threads->size = 1; threads->size < size; threads->size++) {
		struct thread *thread = &threads->list[threads->size];

		thread->threads = threads;
		sem_init(&thread->start, 0, 0);

		int fault = pthread_create(&thread->id, NULL, serve, thread);

		if (fault) {
			run_error(error, "cannot start %u threads: %s", size, g_strerror(fault));
			threads_free(threads);
			return NULL;
		}
	}
	return threads;
}

void threads_free(struct threads *threads)
{
	if (!threads)
		return;
	threads->stopping = true;
	for (unsigned i = 1; i < threads->size; i++) {
		sem_post(&threads->list[i].start);
		pthread_join(threads->list[i].id, NULL);
		sem_destroy(&threads->list[i].start);
	}
	sem_destroy(&threads->finished);
	g_aligned_free(threads->list);
	g_free(threads);
}

void threads_run(struct threads *threads)
{
	for (unsigned i = 1; i < threads->size; i++)
		sem_post(&threads->list[i].start);
	threads->job(threads->context, 0);
	for (unsigned i = 1; i < threads->size; i++)
		await(&threads->finished);
}
