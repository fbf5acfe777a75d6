/* SPDX-License-Identifier: BSD-3-Clause */
/* set_config, get_config and generate_config. */

#include "otg/codec/codec.h"
#include "otg/proto/control.pb-c.h"
#include "otg/server/generate.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

void *answer_set_config(struct appliance *appliance, void *request, GError **error)
{
	if (!appliance_load(appliance, request, error))
		return NULL;

	const struct loaded *loaded = appliance_loaded(appliance);
	Otg__Warning *reply = OTG_NEW(warning);

	reply_add_texts(
		&reply->warnings, &reply->n_warnings,
		loaded->session ? session_warnings(loaded->session) : loaded->plan->warnings, 0);
	return reply;
}

void *answer_get_config(struct appliance *appliance, void *request G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
	return otg_unpack_own(&otg__config__descriptor, appliance_loaded(appliance)->config);
}

void *answer_generate_config(struct appliance *appliance, void *request, GError **error)
{
	Otg__Config *config = answer_get_config(appliance, NULL, error);
	void *reply = generate_config(config, request, error)
	                      ? answer_set_config(appliance, config, error)
	                      : NULL;

	otg_free(config);
	return reply;
}
