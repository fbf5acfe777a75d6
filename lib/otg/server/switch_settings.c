/* SPDX-License-Identifier: BSD-3-Clause */
/* /rocemu/switch/settings. A change outlasts the config, and a refused one changes nothing. */

#include "fabric/management.h"
#include "otg/codec/message.h"
#include "otg/proto/control.pb-c.h"
#include "otg/proto/testbed.pb-c.h"
#include "otg/server/handlers.h"

static uint32_t *priority_list(uint8_t mask, size_t *count)
{
	uint32_t *list = g_new(uint32_t, PRIORITIES);

	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		if (mask & 1U << priority)
			list[(*count)++] = priority;
	return list;
}

static uint32_t *widened(const uint8_t *values, size_t length, size_t *count)
{
	uint32_t *list = g_new(uint32_t, length);

	for (*count = 0; *count < length; ++*count)
		list[*count] = values[*count];
	return list;
}

static void describe_ecn(const struct ecn_settings *ecn, Rocemu__Ecn *out)
{
	out->priorities = priority_list(ecn->priorities, &out->n_priorities);
	if (ecn->curve.kmin_bytes != BYTES_BY_SPEED)
		OTG_SET(out, kmin_bytes, ecn->curve.kmin_bytes);
	if (ecn->curve.kmax_bytes != BYTES_BY_SPEED)
		OTG_SET(out, kmax_bytes, ecn->curve.kmax_bytes);
	OTG_SET(out, pmax, ecn->curve.pmax);
}

static void describe_pfc(const struct pfc_settings *pfc, Rocemu__Pfc *out)
{
	Rocemu__Watchdog *watchdog = otg_inner(out, "watchdog");

	out->priorities = priority_list(pfc->priorities, &out->n_priorities);
	OTG_SET(out, alpha, pfc->alpha);
	OTG_SET(out, global_pause, pfc->global_pause);
	OTG_SET(watchdog, enabled, pfc->watchdog_detect != 0);
	if (pfc->watchdog_detect) {
		OTG_SET(watchdog, detect_ns, pfc->watchdog_detect / PS_PER_NS);
		OTG_SET(watchdog, restore_ns, pfc->watchdog_restore / PS_PER_NS);
	}
}

void *answer_get_switch_settings(struct appliance *appliance, void *request G_GNUC_UNUSED,
                                 GError **error)
{
	const struct fabric_settings *settings = appliance_switch_settings(appliance, error);

	if (!settings)
		return NULL;

	Rocemu__SwitchSettings *reply = otg_new(&rocemu__switch_settings__descriptor);
	Rocemu__Scheduler *scheduler = otg_inner(reply, "scheduler");
	struct address_text mac = mac_text(fabric_gateway_mac());

	reply->mac = g_strdup(mac.text);
	if (settings->buffer_bytes != BYTES_BY_SPEED)
		OTG_SET(reply, buffer_bytes, settings->buffer_bytes);
	reply->dscp_to_priority =
		widened(settings->dscp_to_priority, DSCP_VALUES, &reply->n_dscp_to_priority);
	scheduler->strict = priority_list(settings->scheduler.strict, &scheduler->n_strict);
	scheduler->weights =
		widened(settings->scheduler.weights, PRIORITIES, &scheduler->n_weights);
	describe_ecn(&settings->ecn, otg_inner(reply, "ecn"));
	describe_pfc(&settings->pfc, otg_inner(reply, "pfc"));
	return reply;
}

static bool in_range(double value, double least, double most, const char *path, GError **error)
{
	return (value >= least && value <= most) ||
	       input_error(error, "%s: must be from %.15g to %.15g, not %.15g", path, least, most,
	                   value);
}

static bool read_mask(const uint32_t *list, size_t count, const char *path, uint8_t *mask,
                      GError **error)
{
	for (size_t i = 0; i < count; i++) {
		if (!in_range(list[i], 0, PRIORITIES - 1, path, error))
			return false;
		*mask |= 1U << list[i];
	}
	return true;
}

static bool change_ecn(const Rocemu__EcnChange *change, struct ecn_settings *ecn, GError **error)
{
	uint8_t on = 0, off = 0;

	if (!read_mask(change->enable, change->n_enable, "ecn.enable", &on, error) ||
	    !read_mask(change->disable, change->n_disable, "ecn.disable", &off, error) ||
	    !in_range((double)change->kmin_bytes, 0, FABRIC_MAX_BYTES, "ecn.kmin_bytes", error) ||
	    !in_range((double)change->kmax_bytes, 0, FABRIC_MAX_BYTES, "ecn.kmax_bytes", error) ||
	    !in_range(change->pmax, 0, 1, "ecn.pmax", error))
		return false;
	if (on & off)
		return input_error(error, "ecn: priority %d is in both enable and disable",
		                   __builtin_ctz(on & off));
	ecn->priorities = (ecn->priorities | on) & ~off;
	if (change->has_kmin_bytes)
		ecn->curve.kmin_bytes = change->kmin_bytes;
	if (change->has_kmax_bytes)
		ecn->curve.kmax_bytes = change->kmax_bytes;
	if (change->has_pmax)
		ecn->curve.pmax = change->pmax;
	return ecn_curve_check(&ecn->curve, "ecn", error);
}

static bool change_time(bool is_given, uint64_t ns, const char *path, time_ps *time, GError **error)
{
	if (is_given && !in_range((double)ns, 1, FABRIC_MAX_TIME_NS, path, error))
		return false;
	*time = is_given ? ns * PS_PER_NS : *time ?: DEFAULT_WATCHDOG_NS * PS_PER_NS;
	return true;
}

static bool change_watchdog(const Rocemu__Watchdog *change, struct pfc_settings *pfc,
                            GError **error)
{
	if (change->has_enabled ? change->enabled : pfc->watchdog_detect != 0)
		return change_time(change->has_detect_ns, change->detect_ns,
		                   "pfc.watchdog.detect_ns", &pfc->watchdog_detect, error) &&
		       change_time(change->has_restore_ns, change->restore_ns,
		                   "pfc.watchdog.restore_ns", &pfc->watchdog_restore, error);
	pfc->watchdog_detect = pfc->watchdog_restore = 0;
	return !(change->has_detect_ns || change->has_restore_ns) ||
	       input_error(error, "pfc.watchdog: is off, so its times need \"enabled\": true");
}

static bool change_pfc(const Rocemu__PfcChange *change, struct pfc_settings *pfc, GError **error)
{
	if (change->has_alpha)
		pfc->alpha = change->alpha;
	return in_range(pfc->alpha, FABRIC_MIN_ALPHA, FABRIC_MAX_ALPHA, "pfc.alpha", error) &&
	       (!change->watchdog || change_watchdog(change->watchdog, pfc, error));
}

static Otg__Warning *warn_of_no_effect(const Rocemu__SwitchChange *change,
                                       const struct fabric_settings *settings)
{
	const Rocemu__EcnChange *ecn = change->ecn;
	bool has_curve = ecn && (ecn->has_kmin_bytes || ecn->has_kmax_bytes || ecn->has_pmax);
	Otg__Warning *reply = OTG_NEW(warning);

	if (has_curve && settings->ecn.rules->len)
		OTG_APPEND(reply, warnings,
		           g_strdup("ecn: the ports that the testbed's fabric.ecn.ports match keep "
		                    "their own curves"));
	if (has_curve && !settings->ecn.priorities)
		OTG_APPEND(reply, warnings,
		           g_strdup("ecn: the curve has no effect until a priority is enabled"));
	if (change->pfc && !settings->pfc.priorities && !settings->pfc.global_pause)
		OTG_APPEND(reply, warnings,
		           g_strdup("pfc: has no effect, as the testbed turns PFC off"));
	return reply;
}

void *answer_change_switch_settings(struct appliance *appliance, void *request, GError **error)
{
	const Rocemu__SwitchChange *change = request;
	struct fabric_settings *settings = appliance_switch_settings(appliance, error);
	struct session *session = appliance_loaded(appliance)->session;

	if (!settings)
		return NULL;

	struct ecn_settings ecn = settings->ecn;
	struct pfc_settings pfc = settings->pfc;

	if ((change->ecn && !change_ecn(change->ecn, &ecn, error)) ||
	    (change->pfc && !change_pfc(change->pfc, &pfc, error)))
		return NULL;
	settings->ecn = ecn;
	settings->pfc = pfc;
	if (session)
		session_apply_fabric_settings(session);
	return warn_of_no_effect(change, settings);
}
