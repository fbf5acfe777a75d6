/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/raw_load.h"

#include "nic/raw/tag.h"

#define LEAST_FRAME_BYTES (MIN_FRAME_BYTES + FCS_BYTES)

struct weighted_size {
	uint32_t bytes;
	double weight;
};

/* As the model's description of `predefined` gives them. */
static const struct weighted_size imix[][4] = {
	[OTG__FLOW_SIZE_WEIGHT_PAIRS__PREDEFINED__ENUM__imix] = {{64, 7}, {570, 4}, {1518, 1}},
	[OTG__FLOW_SIZE_WEIGHT_PAIRS__PREDEFINED__ENUM__ipsec_imix] = {{90, 58.67},
                                                                       {92, 2},
                                                                       {594, 23.66},
                                                                       {1418, 15.67}},
	[OTG__FLOW_SIZE_WEIGHT_PAIRS__PREDEFINED__ENUM__ipv6_imix] = {{60, 58.67},
                                                                      {496, 2},
                                                                      {594, 23.66},
                                                                      {1518, 15.67}},
	[OTG__FLOW_SIZE_WEIGHT_PAIRS__PREDEFINED__ENUM__standard_imix] = {{58, 58.67},
                                                                          {62, 2},
                                                                          {594, 23.66},
                                                                          {1518, 15.67}},
	[OTG__FLOW_SIZE_WEIGHT_PAIRS__PREDEFINED__ENUM__tcp_imix] = {{90, 58.67},
                                                                     {92, 2},
                                                                     {594, 23.66},
                                                                     {1518, 15.67}},
};

struct sizer {
	struct planner *planner;
	const Otg__FlowSize *size;
	uint32_t least; /* that a frame of the flow can be */
	bool has_grown;
	struct raw_load *load;
};

static uint32_t grown(struct sizer *sizer, uint32_t bytes)
{
	sizer->has_grown |= bytes < sizer->least;
	return MAX(bytes, sizer->least);
}

static bool read_range(struct sizer *sizer, enum raw_size_kind kind, uint32_t least, uint32_t most,
                       uint32_t step)
{
	struct raw_load *load = sizer->load;

	if (most < least)
		return REFUSE(sizer->planner, sizer->size,
		              "runs from %u down to %u; give the smaller size first", least, most);
	load->kind = kind;
	load->least = (uint16_t)least;
	load->floor = (uint16_t)grown(sizer, least);
	load->step = (uint16_t)step;
	load->count = (uint16_t)((most - least) / step + 1);
	load->frame_bytes = raw_size_in_range(load, load->count - 1U);
	load->mean_bytes = (2 * least + (load->count - 1U) * step) / 2.0;
	for (uint32_t bytes = least; bytes < load->floor && bytes <= most; bytes += step)
		load->mean_bytes += (double)(load->floor - bytes) / load->count;
	return true;
}

static bool weigh(struct sizer *sizer, const struct weighted_size *sizes, size_t count)
{
	struct raw_load *load = sizer->load;
	double total = 0, before = 0;

	for (size_t i = 0; i < count; i++)
		total += sizes[i].weight;
	if (!total)
		return REFUSE(sizer->planner, sizer->size->weight_pairs,
		              "needs a size with a weight above 0");
	load->kind = RAW_SIZE_WEIGHTED;
	for (const struct weighted_size *size = sizes; size < sizes + count; size++) {
		if (!size->weight)
			continue;

		uint32_t bytes = grown(sizer, size->bytes);

		load->weighted[load->count] = (uint16_t)bytes;
		load->weight_below[load->count++] = (uint32_t)(before / total * UINT32_MAX);
		load->frame_bytes = MAX(load->frame_bytes, bytes);
		load->mean_bytes += bytes * size->weight / total;
		before += size->weight;
	}
	return true;
}

static bool read_weights(struct sizer *sizer, const Otg__FlowSizeWeightPairs *pairs)
{
	struct weighted_size custom[RAW_MAX_WEIGHTED_SIZES];

	if (chosen(pairs, "predefined"))
		return weigh(sizer, imix[pairs->predefined], G_N_ELEMENTS(*imix));
	for (size_t i = 0; i < pairs->n_custom; i++)
		custom[i] = (struct weighted_size){pairs->custom[i]->size,
		                                   otg_float(pairs->custom[i]->weight)};
	return weigh(sizer, custom, pairs->n_custom);
}

static bool read_sizes(struct sizer *sizer)
{
	const Otg__FlowSize *size = sizer->size;

	if (size->increment)
		return read_range(sizer, RAW_SIZE_INCREMENT, size->increment->start,
		                  size->increment->end, size->increment->step);
	if (size->random)
		return read_range(sizer, RAW_SIZE_RANDOM, size->random->min, size->random->max, 1);
	if (size->weight_pairs)
		return read_weights(sizer, size->weight_pairs);
	return read_range(sizer, RAW_SIZE_FIXED, size->fixed, size->fixed, 1);
}

static time_ps time_of(double bytes, double nanoseconds, double microseconds, double line_rate_bps)
{
	return (time_ps)(bytes * 8 * PS_PER_S / line_rate_bps + nanoseconds * PS_PER_NS +
	                 microseconds * PS_PER_US + 0.5);
}

static time_ps read_delay(const Otg__FlowDelay *delay, double line_rate_bps)
{
	/* Only the chosen one is not zero. */
	return delay ? time_of(otg_float(delay->bytes), otg_float(delay->nanoseconds),
	                       otg_float(delay->microseconds), line_rate_bps)
	             : 0;
}

static void read_bursts(const Otg__FlowBurst *burst, double line_rate_bps,
                        struct raw_flow_settings *out)
{
	const Otg__FlowDurationInterBurstGap *gap =
		OR_DEFAULT(burst->inter_burst_gap, FLOW_DURATION_INTER_BURST_GAP);

	out->frame_count = (uint64_t)burst->bursts * burst->packets;
	out->burst_frames = burst->packets;
	out->burst_gap = time_of(chosen(gap, "bytes") * gap->bytes,
	                         chosen(gap, "nanoseconds") * gap->nanoseconds,
	                         chosen(gap, "microseconds") * gap->microseconds, line_rate_bps);
}

/* Returns the least gap between frames, in bytes. */
static uint32_t read_duration(const Otg__FlowDuration *duration, double line_rate_bps,
                              struct raw_flow_settings *out)
{
	out->duration = TIME_NEVER;
	if (duration->fixed_packets) {
		out->frame_count = duration->fixed_packets->packets;
		out->delay = read_delay(duration->fixed_packets->delay, line_rate_bps);
		return duration->fixed_packets->gap;
	}
	if (duration->burst) {
		read_bursts(duration->burst, line_rate_bps, out);
		return duration->burst->gap;
	}
	if (duration->fixed_seconds) {
		out->duration =
			(time_ps)(otg_float(duration->fixed_seconds->seconds) * PS_PER_S + 0.5);
		out->delay = read_delay(duration->fixed_seconds->delay, line_rate_bps);
		return duration->fixed_seconds->gap;
	}

	const Otg__FlowContinuous *continuous = OR_DEFAULT(duration->continuous, FLOW_CONTINUOUS);

	out->delay = read_delay(continuous->delay, line_rate_bps);
	return continuous->gap;
}

static double asked_frame_rate(const Otg__FlowRate *rate, double line_rate_bps, double frame_bits)
{
	switch (rate->choice) {
	case OTG__FLOW_RATE__CHOICE__ENUM__bps:
		return (double)rate->bps / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__kbps:
		return (double)rate->kbps * 1e3 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__mbps:
		return (double)rate->mbps * 1e6 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__gbps:
		return rate->gbps * 1e9 / frame_bits;
	case OTG__FLOW_RATE__CHOICE__ENUM__percentage:
		return otg_float(rate->percentage) / 100 * line_rate_bps / frame_bits;
	default:
		return (double)rate->pps;
	}
}

static bool read_timing(struct planner *planner, const Otg__Flow *flow,
                        struct raw_flow_settings *out)
{
	const Otg__FlowRate *rate = OR_DEFAULT(flow->rate, FLOW_RATE);
	double line_rate_bps = planner->plan->ports[out->tx_port].settings.line_rate_bps;
	uint32_t gap = read_duration(OR_DEFAULT(flow->duration, FLOW_DURATION), line_rate_bps, out);
	double most = line_rate_bps / (8.0 * (out->load.mean_bytes + PREAMBLE_BYTES + gap));
	double asked = asked_frame_rate(rate, line_rate_bps,
	                                8.0 * (out->load.mean_bytes + PREAMBLE_GAP_BYTES));

	if (asked < OTG_MIN_FRAMES_PER_SECOND)
		return REFUSE(planner, &flow->rate, "is below the minimum of %g frames a second",
		              OTG_MIN_FRAMES_PER_SECOND);
	if (asked > most)
		warn(planner, &flow->rate,
		     "is above the line rate, so the flow sends only %.0f frames a second", most);
	out->load.frames_per_second = MIN(asked, most);
	out->load.overhead = PREAMBLE_BYTES + gap;
	/* Even spacing must not cut into the gap after a long frame. */
	out->load.keeps_bit_rate =
		!chosen(rate, "pps") ||
		asked > line_rate_bps / (8.0 * (out->load.frame_bytes + out->load.overhead));
	return true;
}

bool read_raw_load(struct planner *planner, const Otg__Flow *flow, struct raw_flow_settings *out)
{
	struct sizer sizer = {
		.planner = planner,
		.size = OR_DEFAULT(flow->size, FLOW_SIZE),
		.least = MAX(raw_least_frame_bytes(out), LEAST_FRAME_BYTES),
		.load = &out->load,
	};

	if (!read_sizes(&sizer))
		return false;
	if (sizer.has_grown && sizer.least > LEAST_FRAME_BYTES)
		warn(planner, &flow->size,
		     "shorter frames grow to %u bytes, to hold the headers, the %d-byte tag and "
		     "the FCS",
		     sizer.least, RAW_TAG_BYTES);
	else if (sizer.has_grown)
		warn(planner, &flow->size,
		     "shorter frames grow to Ethernet's minimum size, %u bytes", sizer.least);
	return read_timing(planner, flow, out);
}
