/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/team.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

/* Waking a thread takes about as long as a small window, so poll for a while before sleeping. */
#define POLLS_BEFORE_SLEEP 20000

struct member {
	_Alignas(128) sem_t start;
	struct team *team;
	pthread_t thread;
};

struct team {
	team_job *job;
	void *context;
	struct member *members;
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
	struct member *member = argument;
	struct team *team = member->team;

	for (await(&member->start); !team->stopping; await(&member->start)) {
		team->job(team->context, (unsigned)(member - team->members));
		sem_post(&team->finished);
	}
	return NULL;
}

struct team *team_new(unsigned size, team_job *job, void *context, GError **error)
{
	struct team *team = g_new0(struct team, 1);

	team->job = job;
	team->context = context;
	team->members = g_aligned_alloc0(size, sizeof(struct member), _Alignof(struct member));
	sem_init(&team->finished, 0, 0);
	for (team->size = 1; team->size < size; team->size++) {
		struct member *member = &team->members[team->size];

		member->team = team;
		sem_init(&member->start, 0, 0);

		int fault = pthread_create(&member->thread, NULL, serve, member);

		if (fault) {
			run_error(error, "cannot start %u threads: %s", size, g_strerror(fault));
			team_free(team);
			return NULL;
		}
	}
	return team;
}

void team_free(struct team *team)
{
	if (!team)
		return;
	team->stopping = true;
	for (unsigned i = 1; i < team->size; i++) {
		sem_post(&team->members[i].start);
		pthread_join(team->members[i].thread, NULL);
		sem_destroy(&team->members[i].start);
	}
	sem_destroy(&team->finished);
	g_aligned_free(team->members);
	g_free(team);
}

void team_run(struct team *team)
{
	for (unsigned i = 1; i < team->size; i++)
		sem_post(&team->members[i].start);
	team->job(team->context, 0);
	for (unsigned i = 1; i < team->size; i++)
		await(&team->finished);
}
