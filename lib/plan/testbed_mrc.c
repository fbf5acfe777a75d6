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
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

static const struct json_field fields[] = {
	{"paths", FIELD_CHOICE, SETTING(paths), CHOICES("bitmap", "oblivious", "reps", "single")},
	{"evs", FIELD_U32, SETTING(evs), 1, MRC_MAX_EVS},
	{"denied_evs", FIELD_JSON, OBJECT(denied_evs)},
	{"probe_interval_us", FIELD_REAL, OBJECT(probe_interval_us), 1, 1e6},
	{"mpr", FIELD_U32, OBJECT(mpr), 1, MRC_MAX_MPR},
	{"max_immediates", FIELD_U32, SETTING(max_immediates), 1, MAX_IMMEDIATES},
	{"sack_bytes", FIELD_U32, SETTING(sack_bytes), 1, MAX_SACK_BYTES},
	{"timestamps", FIELD_BOOL, SETTING(timestamps)},
	{"infer_loss", FIELD_BOOL, SETTING(infer_loss)},
	{"timeout_us", FIELD_REAL, OBJECT(timeout_us), (double)MRC_TIMEOUT_UNIT / PS_PER_US,
         (double)MRC_MAX_TIMEOUT / PS_PER_US},
	{"exponential_retries", FIELD_U32, OBJECT(mrc.exponential_retries), 0, MRC_RETRY_FOREVER},
	{"nack_retries", FIELD_U32, SETTING(nack_retries), 0, UINT8_MAX - 1},
	{"data_dscp", FIELD_U32, OBJECT(mrc.data_dscp), 0, MAX_DSCP},
	{"retransmit_dscp", FIELD_U32, OBJECT(retransmit_dscp), 0, MAX_DSCP},
	{"control_dscp", FIELD_U32, OBJECT(mrc.control_dscp), 0, MAX_DSCP},
	{"trimmed_dscp", FIELD_U32, OBJECT(mrc.trimmed_dscp), 0, MAX_DSCP},
	{"last_hop_dscp", FIELD_U32, OBJECT(mrc.last_hop_dscp), 0, MAX_DSCP},
	{"udp_port", FIELD_U32, SETTING(udp_port), 1, UINT16_MAX},
	{"control_pkey", FIELD_U32, SETTING(control_pkey), 0, UINT16_MAX},
	{"entropy_order", FIELD_CHOICE, SETTING(entropy_order),
         CHOICES("port_first", "flow_label_first")},
	{"context_order", FIELD_CHOICE, SETTING(context_order),
         CHOICES("requester_first", "responder_first")},
	{"beyond_range", FIELD_CHOICE, SETTING(beyond_range), CHOICES("drop", "nack")},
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
	                .settings = MRC_DEFAULT_SETTINGS,
	                .exponential_retries = NOT_GIVEN,
	                .data_dscp = NOT_GIVEN,
	                .control_dscp = NOT_GIVEN,
	                .trimmed_dscp = NOT_GIVEN,
	                .last_hop_dscp = NOT_GIVEN},
		.retransmit_dscp = NOT_GIVEN,
	};
	struct mrc_settings *settings = &mrc->settings;

	if (object && !json_read_fields(object, PATH, fields, &given, error))
		return false;
	*mrc = given.mrc;
	mrc->timeout = time_from_ns(given.timeout_us * 1000);
	if (given.mpr)
		settings->psn_range = given.mpr * MRC_PSN_RANGE_UNIT;
	if (given.probe_interval_us > 0)
		settings->probe_interval = time_from_ns(given.probe_interval_us * 1000);
	if (given.retransmit_dscp != NOT_GIVEN)
		settings->retransmit_dscp = (int16_t)given.retransmit_dscp;
	settle_trimmed_dscps(mrc, fabric);
	return check(settings, error) && read_denied(given.denied_evs, settings, error);
}
