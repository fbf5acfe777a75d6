/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/cc/cc.h"

#include <dlfcn.h>
#include <string.h>

#include "roce/cc/algorithms.h"
#include "roce/cc/presets.h"

static const struct rocemu_cc no_algorithm = {.version = ROCEMU_CC_VERSION, .name = "none"};

static const struct rocemu_cc *const built_in[] = {&no_algorithm, &dcqcn_algorithm,
                                                   &dctcp_algorithm, &swift_algorithm};

/* For an algorithm that takes CNPs and does not list this parameter itself. */
static const struct rocemu_cc_param cnp_interval = {CNP_INTERVAL_PARAM, 4, 0, CC_MAX_PERIOD_US,
                                                    NULL};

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
	return input_error(error, "%s is %g, but must be from %g to %g", param->name, value,
	                   param->min, param->max);
}

static bool check_plugin(const struct rocemu_cc *plugin, GError **error)
{
	if (!plugin)
		return input_error(error, "it does not define rocemu_cc_plugin");
	if (plugin->version < 1 || plugin->version > ROCEMU_CC_VERSION)
		return input_error(error,
		                   "it has interface version %u, and this rocemu has %d; set "
		                   ".version = ROCEMU_CC_VERSION and build it against this "
		                   "rocemu/cc.h",
		                   plugin->version, ROCEMU_CC_VERSION);
	if (!plugin->name)
		return input_error(error, "it has no name");
	if (plugin->state_size > ROCEMU_CC_MAX_STATE_SIZE)
		return input_error(error, "its state is %u bytes, and the limit is %d",
		                   plugin->state_size, ROCEMU_CC_MAX_STATE_SIZE);
	if (param_count(plugin) > ROCEMU_CC_MAX_PARAMS)
		return input_error(error, "it has more than %d parameters", ROCEMU_CC_MAX_PARAMS);
	for (size_t i = 0; i < param_count(plugin); i++)
		if (!check_range(&plugin->params[i], plugin->params[i].value, error))
			return false;
	return true;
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
	            "no congestion control is named \"%s\"; use none, dcqcn, dctcp, swift, or the "
	            "path of a plug-in, such as ./mine.so",
	            name);
	return NULL;
}

static bool take_defaults(const struct rocemu_cc *algorithm, struct cc_choice *choice,
                          GError **error)
{
	if (!algorithm)
		return false;
	*choice = (struct cc_choice){
		.algorithm = algorithm,
		.sends_cnps = algorithm->on_cnp != NULL,
		.cnp_interval = cc_microseconds(cnp_interval.value),
	};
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
		return take_defaults(load_plugin(spec, error), choice, error);

	const char *colon = strchrnul(spec, ':');
	g_autofree char *name = g_strndup(spec, (size_t)(colon - spec));

	if (!take_defaults(find_built_in(name, error), choice, error))
		return false;
	if (!*colon)
		return true;
	if (choice->algorithm != &dcqcn_algorithm)
		return input_error(error, "%s has no presets", name);
	return apply_preset(choice, colon + 1, error);
}

static bool unknown_param(const struct rocemu_cc *algorithm, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < param_count(algorithm); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", algorithm->params[i].name);
	return input_error(error, "%s has no parameter \"%s\"; it has %s", algorithm->name, name,
	                   names->len ? names->str : "none");
}

bool cc_set_param(struct cc_choice *choice, const char *name, double value, GError **error)
{
	const struct rocemu_cc *algorithm = choice->algorithm;
	bool is_interval = choice->sends_cnps && strcmp(name, cnp_interval.name) == 0;
	size_t count = param_count(algorithm), i = 0;

	while (i < count && strcmp(algorithm->params[i].name, name) != 0)
		i++;
	if (i == count && !is_interval)
		return unknown_param(algorithm, name, error);
	if (is_interval && !check_range(&cnp_interval, value, error))
		return false;
	if (i < count) {
		if (!check_range(&algorithm->params[i], value, error))
			return false;
		choice->params[i] = value;
	}
	if (is_interval)
		choice->cnp_interval = cc_microseconds(value);
	return true;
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
