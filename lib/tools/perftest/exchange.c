/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/exchange.h"

#include "base/compiler.h"
#include "roce/cm/message.h"

/* Later versions leave out what this one lacks. Before the oldest, the messages differed. */
#define VERSION "6.06"
#define OLDEST_VERSION 5.33
#define VERSION_BYTES 16
#define PAGE_BYTES 4096

static bool swap(const struct exchange *exchange, const void *own, void *peers, size_t bytes,
                 GError **error)
{
	struct handshake *handshake = exchange->handshake;

	if ((exchange->is_client && !handshake->send(handshake, own, bytes, error)) ||
	    !handshake->receive(handshake, peers, bytes, error))
		return false;
	exchange->waiter->heard_at = g_get_monotonic_time();
	return exchange->is_client || handshake->send(handshake, own, bytes, error);
}

bool exchange_greetings(const struct exchange *exchange, uint32_t *mtu, GError **error)
{
	char version[VERSION_BYTES + 1] = {0}, peers_mtu[2] = {0};
	char own_mtu[2] = {(char)('0' + cm_mtu_code(*mtu))};
	uint32_t page = htobe32(PAGE_BYTES), line = htobe32(CACHE_LINE), ignored;

	if (!swap(exchange, (char[VERSION_BYTES]){VERSION}, version, VERSION_BYTES, error))
		return false;
	if (!(g_ascii_strtod(version, NULL) >= OLDEST_VERSION))
		return run_error(error,
		                 "the peer is not a perftest of version %g or later, or it runs "
		                 "with --dont_xchg_versions",
		                 OLDEST_VERSION);
	if (!swap(exchange, &page, &ignored, sizeof(page), error) ||
	    !swap(exchange, &line, &ignored, sizeof(line), error) ||
	    !swap(exchange, own_mtu, peers_mtu, sizeof(peers_mtu), error))
		return false;
	if (peers_mtu[0] < '1' || peers_mtu[0] > '5')
		return run_error(error, "the peer's MTU cannot be read: is the peer a perftest "
		                        "that runs the same test?");
	*mtu = cm_mtu_bytes((uint8_t)(MIN(peers_mtu[0], own_mtu[0]) - '0'));
	return true;
}

bool exchange_keys(const struct exchange *exchange, const struct perftest_keys *own,
                   struct perftest_keys *peers, GError **error)
{
	const struct handshake *handshake = exchange->handshake;
	uint8_t sent[HANDSHAKE_MAX_MESSAGE], received[HANDSHAKE_MAX_MESSAGE];

	*peers = (struct perftest_keys){0};
	handshake->write_keys(own, sent);
	if (!swap(exchange, sent, received, handshake->keys_bytes, error))
		return false;
	if (!handshake->read_keys(received, peers))
		return run_error(error, "the peer's keys cannot be read: give the peer a GID with "
		                        "-x, and the same test and -q");
	return !peers->lacking_mode ||
	       run_error(error, "the peer runs with %s, which rocemu lacks", peers->lacking_mode);
}

static uint64_t bits_of(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* A report holds the size, the count, peak and mean MiB/s, and million messages a second. */
bool exchange_reports(const struct exchange *exchange, uint64_t message_bytes, uint64_t messages,
                      double seconds, GError **error)
{
	double rate = messages ? (double)messages / seconds : 0;
	uint64_t report[] = {message_bytes, messages, 0,
	                     bits_of(rate * (double)message_bytes / (1 << 20)),
	                     bits_of(rate / 1e6)};
	uint64_t ignored;

	for (size_t i = 0; i < G_N_ELEMENTS(report); i++)
		if (!swap(exchange, &(uint64_t){htobe64(report[i])}, &ignored, sizeof(ignored),
		          error))
			return false;
	return true;
}
