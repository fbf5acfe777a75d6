/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/modes.h"

#define SWITCH(index, name, short_name, advice)                                          \
	{                                                                                \
		name, FLAG_AT(struct lacking_modes, asked[index]), &flag_switch, advice, \
			.letter = short_name                                             \
	}
#define VALUE(name, letter, advice)                         \
	{                                                   \
		name, .kind = &flag_foreign, advice, letter \
	}

const struct flag lacking_mode_flags[] = {
	{.heading = "Options of the standard perftest that rocemu refuses"},
	SWITCH(0, "all", 'a', "A test has one message size, so run a test for each size with -s"),
	SWITCH(1, "bidirectional", 'b',
               "A test sends in one direction, so run a test for each direction"),
	SWITCH(2, "reversed", 0, "The client always sends, so swap the roles of client and server"),
	SWITCH(3, "run_infinitely", 0, "Every test ends, so give --duration for a long one"),
	SWITCH(4, "write_with_imm", 0,
               "The test's WRITEs carry no immediate data, but the flows of an OTG config can"),
	SWITCH(5, "data_validation", 0,
               "Payloads are a fixed pattern, and rocemu checks only their ICRC"),
	SWITCH(6, "mcg", 'g',
               "There is no multicast, because rocemu has only Reliable Connections"),
	SWITCH(7, "dualport", 'O', "A test uses one port, so run a test for each --location"),
	SWITCH(8, "comm_rdma_cm", 'z',
               "The connection manager connects all the queue pairs or none, so give -R"),
	{"connection", .kind = &flag_foreign, "rocemu has only Reliable Connections, which are RC",
         'c', FLAG_CHOICES("RC")},
	VALUE("atomic_type", 'A', "rocemu has no atomics"),
	VALUE("D", 'D', "type --duration, with a unit, as in --duration 10s"),
	VALUE("qp-timeout", 'u', "type --timeout, with a unit, as in --timeout 67ms"),
	VALUE("ib-dev", 'd', "the testbed names the device; type --testbed and --location"),
	VALUE("gid-index", 'x', "the GID is the address that --ip gives"),
	{0},
};

bool modes_check_flags(const struct lacking_modes *modes, GError **error)
{
	g_autoptr(GArray) flags = flags_flatten(lacking_mode_flags);

	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->kind == &flag_switch &&
		    G_STRUCT_MEMBER(bool, modes, flag->place.offset)) {
			g_autofree char *label = flag_label(flag);

			return input_error(error, "%s is not supported. %s", label, flag->help);
		}
	}
	return true;
}

bool modes_check_server(const struct qp_counters *counters, GError **error)
{
	return !counters->destination.messages_received ||
	       run_error(error,
	                 "the server sends requests too: it runs with -b or --reversed, or a "
	                 "latency test, which rocemu lacks");
}

bool modes_check_client(enum verb verb, const struct qp_counters *counters,
                        const struct port_counters *port, GError **error)
{
	bool was_read = counters->source.frames_tx;

	if (counters->destination.messages_received)
		return was_read == (verb == VERB_READ) ||
		       run_error(error, "the client %s, so the two sides run different tests",
		                 was_read ? "sent READs" : "sent no READs");
	if (port->drops[DROP_MALFORMED] || port->drops[DROP_UNKNOWN_QP])
		return run_error(error,
		                 "none of the client's frames was for a Reliable Connection: "
		                 "it runs with -c UC, UD or DC, which rocemu lacks");
	return run_error(error, "the client has sent nothing: does it run the same test? rocemu "
	                        "lacks -b, -c, --reversed, --write_with_imm and the latency tests");
}
