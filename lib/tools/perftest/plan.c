/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/plan.h"

#include "otg/plan/plan.h"
#include "otg/plan/speeds.h"
#include "tools/shared_flags.h"

static bool check_testbed(const struct testbed *testbed, GError **error)
{
	if (!testbed->devices)
		return input_error(error,
		                   "--testbed: a peer can only be reached through a testbed with "
		                   "\"ports\"");
	if (testbed->transport == TRANSPORT_MRC)
		return input_error(error,
		                   "--testbed: nic.transport is mrc, and perftest speaks only RC");
	return testbed->devices->process_count <= 1 ||
	       input_error(error, "--testbed: perftest runs in one process, so no port may belong "
	                          "to another `process`");
}

/* By way of an OTG config, which gives the port OTG's defaults and is kept in the results. */
static struct plan *plan_of_port(const struct perftest_settings *settings,
                                 const struct testbed *testbed, GError **error)
{
	g_autoptr(json_t) config =
		json_pack("{s:[{s:s, s:s}], s:[{s:s, s:[s], s:s, s:i, s:{s:s}}]}", "ports", "name",
	                  "port", "location", settings->location, "layer1", "name", "link",
	                  "port_names", "port", "speed", speed_name(settings->speed_gbps), "mtu",
	                  9000, "flow_control", "choice", "ieee_802_1qbb");

	return otg_plan(config, testbed, settings->run.cc, error);
}

static struct plan_nic nic_of(const struct perftest_settings *settings)
{
	struct plan_nic nic = {
		.name = "perftest",
		.ethernet_name = "perftest",
		.ib_mtu = settings->mtu,
		.data_class = settings->traffic_class,
		.settings = {.ip = settings->own.ip,
	                     .prefix = settings->own.prefix,
	                     .gateway = settings->gateway,
	                     .mac = {{2, 'R'}},
	                     .transport = &rc_transport},
	};

	memcpy(nic.settings.mac.bytes + 2, settings->own.ip.bytes + 12, 4);
	if (settings->has_mac)
		nic.settings.mac = settings->mac;
	if (settings->vlan != NO_VLAN)
		nic.settings.vlan = (struct vlan_tag){
			ETHER_VLAN,
			(uint16_t)(settings->traffic_class >> 5 << 13 | settings->vlan)};
	return nic;
}

static bool check_cc(const struct perftest_settings *settings, const struct cc_choice *cc,
                     GError **error)
{
	const char *name = cc->algorithm->name;

	if (cc->needs & ROCEMU_CC_FEEDBACK)
		return input_error(
			error, "--cc: %s needs feedback that a perftest peer does not send", name);
	if (cc->needs & ROCEMU_CC_BASE_RTT && !cc->base_rtt)
		return input_error(error, "--cc: %s needs nic.cc_params.base_rtt_us", name);
	if (!settings->is_client && settings->verb == VERB_READ && cc_needs_acks(cc->algorithm))
		return input_error(
			error,
			"--cc: %s cannot slow a READ server, whose responses draw no ACKs; give "
			"--cc dcqcn or --cc none",
			name);
	return true;
}

struct plan *perftest_plan(const struct perftest_settings *settings, const struct testbed *testbed,
                           GError **error)
{
	struct plan *plan =
		check_testbed(testbed, error) ? plan_of_port(settings, testbed, error) : NULL;

	if (!plan)
		return NULL;

	struct roce_settings *roce = &plan->ports[0].settings.roce;

	if (!check_cc(settings, &roce->cc, error)) {
		plan_free(plan);
		return NULL;
	}
	roce->ack_class = roce->nak_class = settings->traffic_class;
	roce->retry_limit = settings->retries;
	roce->retransmit_timeout = settings->timeout;
	roce->full_icrc_check = testbed->icrc_check != ICRC_CHECK_HEADER;
	plan->nics = plan_alloc(plan, 1, sizeof(*plan->nics));
	plan->nics[plan->nic_count++] = nic_of(settings);
	return plan;
}

bool perftest_fit_mtu(struct plan *plan, uint32_t max_frame, GError **error)
{
	struct plan_nic *nic = &plan->nics[0];
	struct overhead overhead = nic_overhead(&nic->settings);
	uint32_t most = 4096;

	while (most > 256 && overhead_longest_frame(&overhead, VERB_WRITE, most) > max_frame)
		most /= 2;
	if (nic->ib_mtu > most)
		return input_error(error,
		                   "--mtu: the device carries at most %u; lower --mtu, or raise "
		                   "the device's own MTU",
		                   most);
	nic->ib_mtu = nic->ib_mtu ?: most;
	return true;
}
