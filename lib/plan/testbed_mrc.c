/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/testbed_mrc.h"

#define PATH "nic.mrc"
#define MAX_DSCP (DSCP_VALUES - 1)
#define MAX_IMMEDIATES 32
#define MAX_SACK_BYTES (1 << 20)

struct mrc_object {
	struct testbed_mrc mrc;
	uint32_t mpr, retransmit_dscp;
	double timeout_us, probe_interval_us;
	json_t *denied_evs;
};

#define OBJECT(member) .offset = offsetof(struct mrc_object, member)
#define SETTING(member) OBJECT(mrc.settings.member)

const struct json_field mrc_keys[] = {
	{"paths", FIELD_CHOICE, SETTING(paths),
         FIELD_CHOICES("bitmap", "oblivious", "reps", "single"), .initial = "bitmap",
         .help = "This says how a QP picks each frame's EV. `oblivious` uses each EV once in a "
                 "round. `bitmap` does too, but passes over EVs that brought back marks or trims. "
                 "`reps` reuses the EVs of unmarked SACKs. `single` keeps to one EV until its path "
                 "dies."},
	{"evs", FIELD_U32, SETTING(evs), 1, MRC_MAX_EVS, .initial = "64",
         .help = "Each QP has this many EVs, which must be a power of two."},
	{"denied_evs", FIELD_JSON, OBJECT(denied_evs), .takes = "a list of EVs, counted from 0",
         .automatic = "none", .help = "QPs never use these EVs."},
	{"probe_interval_us", FIELD_REAL, OBJECT(probe_interval_us), 1, 1e6, .initial = "100",
         .help = "A QP waits this long between the first two probes of a bad EV. The wait doubles, "
                 "up to four times, while no probe is answered."},
	{"mpr", FIELD_U32, OBJECT(mpr), 1, MRC_MAX_MPR, .initial = "8",
         .help = "A receiver tracks this many times " G_STRINGIFY(
		 MRC_PSN_RANGE_UNIT) " PSNs, and a sender stays within that range."},
	{"max_immediates", FIELD_U32, SETTING(max_immediates), 1, MAX_IMMEDIATES, .initial = "32",
         .help = "A QP may have this many WRITEs with immediate in flight."},
	{"sack_bytes", FIELD_U32, SETTING(sack_bytes), 1, MAX_SACK_BYTES, .initial = "16384",
         .help = "A receiver sends a SACK each time that this much payload has arrived. A frame "
                 "counts as at least 1,024 bytes."},
	{"timestamps", FIELD_BOOL, SETTING(timestamps), .initial = "false",
         .help = "If this is true, data frames carry a timestamp header (TSETH). Round trips are "
                 "timed either way."},
	{"infer_loss", FIELD_BOOL, SETTING(infer_loss), .initial = "true",
         .help = "If this is true, a sender takes a frame for lost when SACKs show that clearly "
                 "later frames have arrived."},
	{"timeout_us", FIELD_REAL, OBJECT(timeout_us), (double)MRC_TIMEOUT_UNIT / PS_PER_US,
         (double)MRC_MAX_TIMEOUT / PS_PER_US,
         .automatic = "the time-out of the config or of `--timeout`. If neither gives one, it is "
                      "67 ms on devices; on the built-in fabric it is 262.144 us, doubled until it "
                      "covers 16 idle round trips",
         .help = "This is the retransmission time-out."},
	{"exponential_retries", FIELD_U32, OBJECT(mrc.exponential_retries), 0, MRC_RETRY_FOREVER,
         .automatic = "as many retries as bring the wait up to 67 ms",
         .help = "After its ordinary retries, a QP retries this many times more, each after twice "
                 "as long a wait. With " G_STRINGIFY(MRC_RETRY_FOREVER) " it retries for ever."},
	{"nack_retries", FIELD_U32, SETTING(nack_retries), 0, UINT8_MAX - 1, .initial = "254",
         .help = "A QP may send one frame again this many times in answer to NACKs."},
	{"data_dscp", FIELD_U32, OBJECT(mrc.data_dscp), 0, MAX_DSCP,
         .automatic = "the config's DSCP for data, which is 24 unless the config sets it",
         .help = "Data frames and probes have this DSCP."},
	{"retransmit_dscp", FIELD_U32, OBJECT(retransmit_dscp), 0, MAX_DSCP,
         .automatic = "the DSCP of the data",
         .help = "Frames that are sent again have this DSCP. The NIC still queues and pauses them "
                 "with the data."},
	{"control_dscp", FIELD_U32, OBJECT(mrc.control_dscp), 0, MAX_DSCP,
         .automatic = "the config's DSCP for them, which is 48 unless the config sets it",
         .help = "SACKs, NACKs and ACKs have this DSCP."},
	{"trimmed_dscp", FIELD_U32, OBJECT(mrc.trimmed_dscp), 0, MAX_DSCP,
         .automatic = "`fabric.trim.trimmed_dscp`, or that key's default",
         .help = "A receiver knows a trimmed frame by this DSCP. For a switch that has one DSCP "
                 "for all trimmed frames, give only this key."},
	{"last_hop_dscp", FIELD_U32, OBJECT(mrc.last_hop_dscp), 0, MAX_DSCP,
         .automatic = "`trimmed_dscp` if that is given and `fabric.trim` is off. Otherwise it is "
                      "`fabric.trim.last_hop_dscp`, or that key's default",
         .help = "A receiver knows by this DSCP that the last switch trimmed a frame."},
	{"udp_port", FIELD_U32, SETTING(udp_port), 1, UINT16_MAX,
         .initial = G_STRINGIFY(ROCE_UDP_PORT),
         .takes = "`" G_STRINGIFY(ROCE_UDP_PORT) "` or `" G_STRINGIFY(MRC_OTHER_UDP_PORT) "`",
         .help = "Frames are sent to this UDP port. The specification gives two numbers, and "
                 "rocemu receives on both. A NIC's flow rules steer only the first, so with the "
                 "second a port's cores hand frames to one another."},
	{"control_pkey", FIELD_U32, SETTING(control_pkey), 0, UINT16_MAX, .initial = "65535",
         .help = "SACKs, NACKs and probes have this P_Key, which the specification calls reserved. "
                 "rocemu does not read it."},
	{"entropy_order", FIELD_CHOICE, SETTING(entropy_order),
         FIELD_CHOICES("port_first", "flow_label_first"), .initial = "port_first",
         .help = "This says which half of the entropy that a SACK echoes is the UDP source port. "
                 "rocemu understands both orders."},
	{"context_order", FIELD_CHOICE, SETTING(context_order),
         FIELD_CHOICES("requester_first", "responder_first"), .initial = "requester_first",
         .help = "This says whose QP the field `spdcid` of a SACK names. rocemu does not read that "
                 "field."},
	{"beyond_range", FIELD_CHOICE, SETTING(beyond_range), FIELD_CHOICES("drop", "nack"),
         .initial = "drop",
         .help = "A receiver drops a frame that is beyond its range of PSNs silently, or answers "
                 "it with a NACK. Either way the frame counts as a `reorder_window` drop."},
	{0},
};

static bool read_denied(const json_t *list, struct mrc_settings *settings, GError **error)
{
	uint32_t denied = 0;

	if (list && !json_is_array(list))
		return json_mismatch(list, PATH ".denied_evs", "a list", error);
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_autofree char *path = g_strdup_printf(PATH ".denied_evs[%zu]", i);
		g_autofree char *expected =
			g_strdup_printf("an EV from 0 to %u", settings->evs - 1);
		uint64_t ev;

		if (!json_to_u64(json_array_get(list, i), &ev) || ev >= settings->evs)
			return json_mismatch(json_array_get(list, i), path, expected, error);
		denied += !settings->denied[ev];
		settings->denied[ev] = true;
	}
	return denied < settings->evs ||
	       input_error(error, PATH ".denied_evs: leaves none of the %u EVs", settings->evs);
}

static bool check(const struct mrc_settings *settings, GError **error)
{
	if (settings->evs & (settings->evs - 1))
		return input_error(error, PATH ".evs: must be a power of two, not %u",
		                   settings->evs);
	return settings->udp_port == ROCE_UDP_PORT || settings->udp_port == MRC_OTHER_UDP_PORT ||
	       input_error(error, PATH ".udp_port: must be %d or %d, not %u", ROCE_UDP_PORT,
	                   MRC_OTHER_UDP_PORT, settings->udp_port);
}

/* A switch that is told of one DSCP for trimmed frames usually has no other. */
static void settle_trimmed_dscps(struct testbed_mrc *mrc, const struct fabric_settings *fabric)
{
	struct trim_settings trim;

	if (fabric)
		trim = fabric->trim;
	else
		trim_settings_read(NULL, (uint8_t[DSCP_VALUES]){0}, &trim, NULL);
	if (mrc->last_hop_dscp == NOT_GIVEN)
		mrc->last_hop_dscp = mrc->trimmed_dscp == NOT_GIVEN || trim.enabled
		                             ? trim.last_hop_dscp
		                             : mrc->trimmed_dscp;
	if (mrc->trimmed_dscp == NOT_GIVEN)
		mrc->trimmed_dscp = trim.trimmed_dscp;
}

bool testbed_mrc_read(json_t *object, const struct fabric_settings *fabric, struct testbed_mrc *mrc,
                      GError **error)
{
	struct mrc_object given = {
		.mrc = {.is_written = object,
	                .exponential_retries = NOT_GIVEN,
	                .data_dscp = NOT_GIVEN,
	                .control_dscp = NOT_GIVEN,
	                .trimmed_dscp = NOT_GIVEN,
	                .last_hop_dscp = NOT_GIVEN},
		.retransmit_dscp = NOT_GIVEN,
	};
	struct mrc_settings *settings = &mrc->settings;

	if (!json_read_optional(object, PATH, mrc_keys, &given, error))
		return false;
	*mrc = given.mrc;
	mrc->timeout = time_from_ns(given.timeout_us * 1000);
	settings->psn_range = given.mpr * MRC_PSN_RANGE_UNIT;
	settings->probe_interval = time_from_ns(given.probe_interval_us * 1000);
	settings->retransmit_dscp =
		(int16_t)(given.retransmit_dscp == NOT_GIVEN ? -1 : (int)given.retransmit_dscp);
	settle_trimmed_dscps(mrc, fabric);
	return check(settings, error) && read_denied(given.denied_evs, settings, error);
}
