/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/cc/cc.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "roce/cc/algorithms.h"
#include "roce/cc/presets.h"

static const struct rocemu_cc no_algorithm = {.version = ROCEMU_CC_VERSION, .name = "none"};

static const struct rocemu_cc *const built_in[] = {
	&no_algorithm,     &dcqcn_algorithm, &dctcp_algorithm, &swift_algorithm,
	&timely_algorithm, &hpcc_algorithm,  &nscc_algorithm};

#define STATE_ALIGNMENT 16U
#define KNOWN_NEEDS \
	(ROCEMU_CC_BASE_RTT | ROCEMU_CC_FEEDBACK | ROCEMU_CC_TELEMETRY | ROCEMU_CC_SACKS)

/* The NIC's own parameters. An algorithm may list one, to give it another default. */
enum nic_param {
	CNP_INTERVAL,
	BASE_RTT,
	ACK_FRAMES,
	TELEMETRY_HOPS,
	NIC_PARAM_COUNT,
};

static const struct rocemu_cc_param nic_params[NIC_PARAM_COUNT] = {
	[CNP_INTERVAL] = {CNP_INTERVAL_PARAM, 4, 0, CC_MAX_PERIOD_US,
                          "A receiver sends at most one CNP for each QP in this time."},
	[BASE_RTT] = {"base_rtt_us", 0, 0, 1e6,
                      "This is the idle round trip of the network's longest path. With 0, rocemu "
                      "works it out on the built-in fabric. On devices, NSCC then assumes 12, and "
                      "HPCC needs a value."},
	[ACK_FRAMES] = {"ack_frames", 1, 1, UINT8_MAX,
                        "A receiver sends one ACK for this many frames. In the ns-3 RDMA model it "
                        "is `L2AckInterval`."},
	[TELEMETRY_HOPS] = {"telemetry_hops", 5, 1, ROCEMU_CC_MAX_HOPS,
                            "Each frame has room for the telemetry of this many switches. The ns-3 "
                            "RDMA model always has room for 5."},
};

static bool has_nic_param(const struct cc_choice *choice, enum nic_param param)
{
	static const uint32_t needs[NIC_PARAM_COUNT] = {[BASE_RTT] = ROCEMU_CC_BASE_RTT,
	                                                [ACK_FRAMES] = ROCEMU_CC_FEEDBACK,
	                                                [TELEMETRY_HOPS] = ROCEMU_CC_TELEMETRY};

	return param == CNP_INTERVAL ? choice->sends_cnps : choice->needs & needs[param];
}

bool cc_is_idle_until_cnp(const struct rocemu_cc *algorithm)
{
	return algorithm == &no_algorithm || algorithm == &dcqcn_algorithm;
}

const struct rocemu_cc *cc_built_in(size_t index)
{
	return index < G_N_ELEMENTS(built_in) ? built_in[index] : NULL;
}

static size_t param_count(const struct rocemu_cc *algorithm)
{
	size_t count = 0;

	while (algorithm->params && algorithm->params[count].name)
		count++;
	return count;
}

static bool check_range(const struct rocemu_cc_param *param, double value, GError **error)
{
	if (value >= param->min && value <= param->max)
		return true;
	return input_error(error, "%s is %.15g, but must be from %.15g to %.15g", param->name,
	                   value, param->min, param->max);
}

static bool set_nic_param(struct cc_choice *choice, enum nic_param param, double value,
                          GError **error)
{
	if (!check_range(&nic_params[param], value, error))
		return false;
	if (param == CNP_INTERVAL)
		choice->cnp_interval = cc_microseconds(value);
	else if (param == BASE_RTT)
		choice->base_rtt = cc_microseconds(value);
	else if (value != floor(value))
		return input_error(error, "%s is %.15g, but must be a whole number",
		                   nic_params[param].name, value);
	else if (param == ACK_FRAMES)
		choice->ack_frames = (uint32_t)value;
	else
		choice->telemetry_hops = (uint32_t)value;
	return true;
}

static bool check_version_2(const struct rocemu_cc *plugin, GError **error)
{
	if (plugin->needs & ~KNOWN_NEEDS)
		return input_error(error, ".needs is %#x, but only the bits %#x have a meaning",
		                   plugin->needs, KNOWN_NEEDS);
	if (MAX(plugin->receiver_state_size, plugin->port_state_size) > ROCEMU_CC_MAX_STATE_SIZE)
		return input_error(error,
		                   ".receiver_state_size and .port_state_size are %u and %u bytes, "
		                   "but the limit for each is %d",
		                   plugin->receiver_state_size, plugin->port_state_size,
		                   ROCEMU_CC_MAX_STATE_SIZE);
	if (!plugin->series[0] != !plugin->on_series)
		return input_error(error, "set both .series and .on_series, or neither");
	for (unsigned i = 0; i < ROCEMU_CC_MAX_SERIES; i++)
		if (plugin->series[i] && !g_utf8_validate(plugin->series[i], -1, NULL))
			return input_error(error, ".series[%u] is not valid UTF-8", i);
	return true;
}

static bool check_plugin(const struct rocemu_cc *plugin, GError **error)
{
	if (!plugin)
		return input_error(error, "the library does not define rocemu_cc_plugin, the "
		                          "struct rocemu_cc that describes the algorithm");
	if (plugin->version < 1 || plugin->version > ROCEMU_CC_VERSION)
		return input_error(
			error,
			".version is %u, but this rocemu supports 1 to %d; set .version = "
			"ROCEMU_CC_VERSION and build against the rocemu/cc.h of this release",
			plugin->version, ROCEMU_CC_VERSION);
	if (!plugin->name)
		return input_error(error, ".name is not set");
	if (plugin->state_size > ROCEMU_CC_MAX_STATE_SIZE)
		return input_error(error, ".state_size is %u bytes, but the limit is %d",
		                   plugin->state_size, ROCEMU_CC_MAX_STATE_SIZE);
	if (param_count(plugin) > ROCEMU_CC_MAX_PARAMS)
		return input_error(error, ".params has %zu parameters, but the limit is %d",
		                   param_count(plugin), ROCEMU_CC_MAX_PARAMS);
	for (size_t i = 0; i < param_count(plugin); i++)
		if (!check_range(&plugin->params[i], plugin->params[i].value, error))
			return false;
	return plugin->version == 1 || check_version_2(plugin, error);
}

static const struct rocemu_cc *load_plugin(const char *path, GError **error)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!library) {
		input_error(error, "cannot load the plug-in: %s", dlerror());
		return NULL;
	}

	const struct rocemu_cc *plugin = dlsym(library, "rocemu_cc_plugin");

	if (check_plugin(plugin, error))
		return plugin;
	g_prefix_error(error, "plug-in %s: ", path);
	dlclose(library);
	return NULL;
}

static const struct rocemu_cc *find_built_in(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		if (strcmp(built_in[i]->name, name) == 0)
			return built_in[i];
	input_error(error,
	            "no congestion control is named \"%s\"; use none, dcqcn, dctcp, swift, "
	            "timely, hpcc, nscc, or the path of a plug-in, such as ./mine.so",
	            name);
	return NULL;
}

bool cc_choose_algorithm(const struct rocemu_cc *algorithm, struct cc_choice *choice,
                         GError **error)
{
	if (!algorithm)
		return false;
	*choice = (struct cc_choice){
		.algorithm = algorithm,
		.cnp_interval = cc_microseconds(nic_params[CNP_INTERVAL].value),
		.has_receiver = algorithm->version >= 2 && algorithm->on_receive,
		.needs = algorithm->version >= 2 ? algorithm->needs : 0,
	};
	choice->sends_cnps = algorithm->on_cnp && !choice->has_receiver;
	choice->receiver_offset = (algorithm->state_size + STATE_ALIGNMENT - 1) & -STATE_ALIGNMENT;
	choice->qp_bytes = choice->has_receiver
	                           ? choice->receiver_offset + algorithm->receiver_state_size
	                           : algorithm->state_size;
	if (choice->has_receiver || choice->needs & ROCEMU_CC_TELEMETRY)
		choice->needs |= ROCEMU_CC_FEEDBACK;
	choice->has_trailer = choice->needs & ROCEMU_CC_FEEDBACK;
	for (enum nic_param param = 0; param < NIC_PARAM_COUNT; param++)
		if (has_nic_param(choice, param))
			set_nic_param(choice, param, nic_params[param].value, NULL);
	for (size_t i = 0; i < param_count(algorithm); i++)
		if (!cc_set_param(choice, algorithm->params[i].name, algorithm->params[i].value,
		                  error))
			return false;
	return true;
}

static bool apply_preset(struct cc_choice *choice, const char *name, GError **error)
{
	const struct cc_setting *setting = dcqcn_preset(name);

	if (!setting)
		return input_error(
			error, "dcqcn has no preset \"%s\"; use scaled, nvidia, paper, otg or ns3",
			name);
	for (; setting->name; setting++)
		if (!cc_set_param(choice, setting->name, setting->value, error))
			return false;
	return true;
}

bool cc_choose(const char *spec, struct cc_choice *choice, GError **error)
{
	if (strchr(spec, '/'))
		return cc_choose_algorithm(load_plugin(spec, error), choice, error);

	const char *colon = strchrnul(spec, ':');
	g_autofree char *name = g_strndup(spec, (size_t)(colon - spec));

	if (!cc_choose_algorithm(find_built_in(name, error), choice, error))
		return false;
	if (!*colon)
		return true;
	if (choice->algorithm != &dcqcn_algorithm)
		return input_error(error, "%s has no presets; only dcqcn has them", name);
	return apply_preset(choice, colon + 1, error);
}

/* Or the count of its parameters, if it has none of that name. */
static size_t param_index(const struct rocemu_cc *algorithm, const char *name)
{
	size_t count = param_count(algorithm), i = 0;

	while (i < count && strcmp(algorithm->params[i].name, name) != 0)
		i++;
	return i;
}

GPtrArray *cc_params_of(const struct cc_choice *choice)
{
	const struct rocemu_cc *algorithm = choice->algorithm;
	GPtrArray *params = g_ptr_array_new();
	size_t count = param_count(algorithm);

	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(params, (void *)&algorithm->params[i]);
	for (enum nic_param param = 0; param < NIC_PARAM_COUNT; param++)
		if (has_nic_param(choice, param) &&
		    param_index(algorithm, nic_params[param].name) == count)
			g_ptr_array_add(params, (void *)&nic_params[param]);
	return params;
}

static bool unknown_param(const struct cc_choice *choice, const char *name, GError **error)
{
	const struct rocemu_cc *algorithm = choice->algorithm;
	g_autoptr(GPtrArray) params = cc_params_of(choice);
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < params->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
		                       ((const struct rocemu_cc_param *)params->pdata[i])->name);
	return input_error(error, "%s has no parameter \"%s\"; it has %s", algorithm->name, name,
	                   names->len ? names->str : "none");
}

bool cc_set_param(struct cc_choice *choice, const char *name, double value, GError **error)
{
	const struct rocemu_cc *algorithm = choice->algorithm;
	size_t index = param_index(algorithm, name);
	bool is_listed = index < param_count(algorithm);

	if (is_listed) {
		if (!check_range(&algorithm->params[index], value, error))
			return false;
		choice->params[index] = value;
	}
	for (enum nic_param param = 0; param < NIC_PARAM_COUNT; param++)
		if (has_nic_param(choice, param) && strcmp(nic_params[param].name, name) == 0)
			return set_nic_param(choice, param, value, error);
	return is_listed || unknown_param(choice, name, error);
}

bool cc_set_otg_param(struct cc_choice *choice, const char *key, double value, GError **error)
{
	struct cc_setting setting;

	if (!dcqcn_setting_from_otg(key, value, &setting))
		return input_error(error, "%s: no such setting", key);
	if (cc_set_param(choice, setting.name, setting.value, error))
		return true;
	g_prefix_error(error, "%s: ", key);
	return false;
}
