/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explanation.h"

#define AMPLE_BUFFER_BYTES (256 << 20)

void say(char **text, const char *format, ...)
{
	g_autofree char *before = *text;
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *more = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	*text = g_strconcat(before ?: "", more, NULL);
}

struct phrase counted(uint64_t count, const char *noun)
{
	struct phrase phrase;

	g_snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 " %s%s", count, noun,
	           count == 1 ? "" : "s");
	return phrase;
}

struct phrase duration(double ps)
{
	bool is_long = ps >= PS_PER_MS;
	struct phrase phrase;

	g_snprintf(phrase.text, sizeof(phrase.text), "%.1f %s",
	           ps / (double)(is_long ? PS_PER_MS : PS_PER_US), is_long ? "ms" : "us");
	return phrase;
}

static struct phrase share_of_time(double part, double whole)
{
	struct phrase phrase;

	g_snprintf(phrase.text, sizeof(phrase.text), "%.0f%% of the time",
	           whole > 0 ? CLAMP(100 * part / whole, 0, 100) : 0);
	return phrase;
}

struct phrase of_elapsed(const struct finding *finding, double time)
{
	return share_of_time(time, finding->usage.elapsed);
}

struct phrase of_link(const struct run_evidence *run, const struct link_load *link, double time)
{
	return share_of_time(time, link_span(run, link));
}

char *link_place(const struct link_load *link)
{
	return g_strdup_printf("%s port %" PRId64 " to %s", link->switch_name, link->number,
	                       link->peer);
}

char *qp_place(const struct run_evidence *run, uint32_t qp)
{
	g_autofree char *name = qp_map_describe(run->qp_map, qp);
	char *place = test_port_place(run->plan, qp_map_port(run->qp_map, qp));

	say(&place, ", %s", name);
	return place;
}

char *waiting_place(const struct run_evidence *run, const struct usage *usage,
                    const struct spread *waits)
{
	return waits->most > 0 ? qp_place(run, waits->at)
	                       : test_port_place(run->plan, usage->line.port);
}

/* The testbed's parameters belong to the algorithm that it had. */
void advise_cc(char **advice, const struct run_evidence *run, const char *name)
{
	say(advice, "`--cc %s%s`", name,
	    run->options->testbed->cc_param_count ? " --set nic.cc_params=null" : "");
}

double ample_buffer_bytes(const struct fabric_settings *fabric)
{
	return fmax(AMPLE_BUFFER_BYTES,
	            fabric->buffer_bytes == BYTES_BY_SPEED ? 0 : 4 * (double)fabric->buffer_bytes);
}
