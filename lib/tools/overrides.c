/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/overrides.h"

#include <string.h>

#include "otg/plan/plan.h"

typedef struct document_path document_path_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(document_path_t, document_path_clear)

static bool parse_path(const char *override, struct document_path *path, GError **error)
{
	g_autofree char *text = g_strndup(override, strcspn(override, "="));

	return document_path_parse(text, path, error);
}

const char *overrides_covered_by(char **set, const struct document_path *path)
{
	for (; set && *set; set++) {
		g_auto(document_path_t) place = {0};

		if (parse_path(*set, &place, NULL) && document_path_covers(path, &place))
			return *set;
	}
	return NULL;
}

const char *overrides_of_document(char **set, enum document_kind document)
{
	return overrides_covered_by(set, &(struct document_path){document, (char *[]){NULL}, 0});
}

static bool apply_one(const char *override, enum document_kind kind, json_t *document,
                      const char *cc, GError **error)
{
	g_auto(document_path_t) path = {0};
	const char *text = strchr(override, '=') + 1;

	if (!parse_path(override, &path, error))
		return false;
	if (path.document != kind)
		return true;
	if (cc && document_path_is_cc(&path))
		return input_error(error, "--cc would override it");

	g_autoptr(json_t) value = document_value_parse(text, strlen(text), error);

	return value && document_path_set(&path, document, value, error);
}

static bool apply(char **set, enum document_kind kind, json_t *document, const char *cc,
                  GError **error)
{
	for (; set && *set; set++) {
		if (!apply_one(*set, kind, document, cc, error)) {
			g_autofree char *shown = excerpt(*set, 2 * QUOTED_CHARS);

			g_prefix_error(error, "--set %s: ", shown);
			return false;
		}
	}
	return true;
}

bool override_config(json_t *config, char **set, GError **error)
{
	return apply(set, DOCUMENT_CONFIG, config, NULL, error);
}

json_t *overridden_testbed_document(const json_t *document, char **set, const char *cc,
                                    GError **error)
{
	g_autoptr(json_t) changed = json_deep_copy(document) ?: json_pack("{si}", "format", 1);

	return apply(set, DOCUMENT_TESTBED, changed, cc, error) ? g_steal_pointer(&changed) : NULL;
}

/* The fault may be the file's or a change's. */
static void name_both_sources(const char *path, GError **error)
{
	g_prefix_error(error, "%s%s--set: ", path ?: "", path ? " with " : "");
}

struct testbed *overridden_testbed(const char *path, char **set, const char *cc, GError **error)
{
	/* With no change to make, apply() only refuses what is no path. */
	if (!overrides_of_document(set, DOCUMENT_TESTBED))
		return apply(set, DOCUMENT_TESTBED, NULL, cc, error) ? testbed_load(path, error)
		                                                     : NULL;

	g_autoptr(json_t) written = path ? testbed_read_document(path, error) : NULL;
	g_autoptr(json_t) document =
		written || !path ? overridden_testbed_document(written, set, cc, error) : NULL;
	struct testbed *testbed = document ? testbed_from_json(document, error) : NULL;

	if (document && !testbed)
		name_both_sources(path, error);
	return testbed;
}

struct testbed *overridden_testbed_alone(const char *path, char **set, const char *cc,
                                         GError **error)
{
	const char *stray = overrides_of_document(set, DOCUMENT_CONFIG);

	if (!stray)
		return overridden_testbed(path, set, cc, error);
	input_error(error,
	            "--set %s: this command reads no config, so PATH must be an option's name, or "
	            "begin with fabric, nic or testbed",
	            stray);
	return NULL;
}

json_t *overridden_config(const char *path, char **set, GError **error)
{
	g_autoptr(json_t) config = json_read_file(path, error);

	return config && override_config(config, set, error) ? g_steal_pointer(&config) : NULL;
}

struct plan *overridden_plan(const char *path, char **set, const struct testbed *testbed,
                             const char *cc, GError **error)
{
	if (!overrides_of_document(set, DOCUMENT_CONFIG))
		return otg_plan_file(path, testbed, cc, error);

	g_autoptr(json_t) config = overridden_config(path, set, error);
	struct plan *plan = config ? otg_plan(config, testbed, cc, error) : NULL;

	if (config && !plan)
		name_both_sources(path, error);
	return plan;
}
