/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/api.h"

#include <grpc/status.h>
#include <microhttpd.h>

#include "otg/codec/codec.h"
#include "otg/codec/rules.h"
#include "otg/plan/plan.h"
#include "otg/proto/control.pb-c.h"
#include "otg/proto/metrics.pb-c.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

/* Clients take this as a range that must hold their own version. OTG never renumbers a field. */
#define SPEC_VERSIONS ">=1.0.0,<2.0.0"
#define MODEL_VERSION "1.61.0"

/* A client drops a gRPC trailer over 8 KiB, and escaping can grow a character twelvefold. */
#define ERROR_MAX_CHARACTERS 600

static json_t *answer_set_config(struct appliance *appliance, json_t *config, GError **error)
{
	if (!appliance_load(appliance, config, error))
		return NULL;

	const struct loaded *loaded = appliance_loaded(appliance);
	const GPtrArray *warnings =
		loaded->session ? session_warnings(loaded->session) : loaded->plan->warnings;

	return json_pack("{so}", "warnings", json_texts(warnings));
}

static json_t *answer_get_config(struct appliance *appliance, json_t *request G_GNUC_UNUSED,
                                 GError **error G_GNUC_UNUSED)
{
	return json_deep_copy(appliance_loaded(appliance)->plan->config);
}

static json_t *answer_generate_config(struct appliance *appliance, json_t *request, GError **error)
{
	g_autoptr(json_t) config =
		otg_generate_config(appliance_loaded(appliance)->plan->config, request, error);

	return config ? answer_set_config(appliance, config, error) : NULL;
}

static json_t *answer_get_version(struct appliance *appliance G_GNUC_UNUSED,
                                  json_t *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	return json_pack("{ss ss ss}", "api_spec_version", SPEC_VERSIONS, "sdk_version",
	                 MODEL_VERSION, "app_version", "rocemu " ROCEMU_VERSION);
}

const struct api_call api_calls[] = {
	{"SetConfig", API_UPLOAD, "POST", "/config", &otg__config__descriptor,
         &otg__warning__descriptor, .answer = answer_set_config},
	{"GetConfig", API_DOWNLOAD, "GET", "/config", NULL, &otg__config__descriptor,
         .answer = answer_get_config},
	{"GenerateConfig", API_NO_STREAM, "POST", "/config/generate",
         &otg__config_generate_request__descriptor, &otg__warning__descriptor,
         .answer = answer_generate_config},
	{"SetControlState", API_UPLOAD, "POST", "/control/state", &otg__control_state__descriptor,
         &otg__warning__descriptor, .answer = answer_set_control_state},
	{"GetStates", API_DOWNLOAD, "POST", "/monitor/states", &otg__states_request__descriptor,
         &otg__states_response__descriptor, .answer = answer_get_states},
	{"GetMetrics", API_DOWNLOAD, "POST", "/monitor/metrics", &otg__metrics_request__descriptor,
         &otg__metrics_response__descriptor, .answer = answer_get_metrics},
	{"GetCapture", API_DOWNLOAD, "POST", "/monitor/capture", &otg__capture_request__descriptor,
         NULL, .fetch = fetch_capture},
	{"GetVersion", API_NO_STREAM, "GET", "/capabilities/version", NULL,
         &otg__version__descriptor, .answer = answer_get_version},
	{0},
};

/* Both encodings pass through the schema, so that they mean and return exactly the same. */
static json_t *decode(const ProtobufCMessageDescriptor *type, enum api_encoding encoding,
                      const void *bytes, size_t size, GError **error)
{
	void *message;

	if (encoding == API_JSON) {
		g_autoptr(json_t) written = json_read_text(size ? bytes : "", size, error);

		message = written ? otg_from_json(type, written, error) : NULL;
	} else {
		message = otg_unpack(type, bytes, size, error);
	}

	json_t *request =
		message && rules_check_choices(message, error) ? otg_to_json(message) : NULL;

	otg_free(message);
	return request;
}

static GBytes *encode(const ProtobufCMessageDescriptor *type, enum api_encoding encoding,
                      json_t *reply, GError **error)
{
	g_autoptr(GError) misfit = NULL;
	void *message = otg_from_json(type, reply, &misfit);
	GBytes *bytes;

	if (!message) {
		run_error(error, "the reply does not fit OTG's schema: %s", misfit->message);
		return NULL;
	}
	if (encoding == API_JSON) {
		g_autoptr(json_t) typed = otg_to_json(message);
		char *text = otg_json_text(typed);

		bytes = g_bytes_new_take(text, strlen(text));
	} else {
		bytes = otg_pack(message);
	}
	otg_free(message);
	return bytes;
}

GBytes *api_serve(struct appliance *appliance, const struct api_call *call,
                  enum api_encoding encoding, const void *bytes, size_t size, GError **error)
{
	json_t *request =
		call->request ? decode(call->request, encoding, bytes, size, error) : json_object();
	g_autoptr(json_t) reply = NULL;
	GBytes *file = NULL;

	if (!request)
		return NULL;
	appliance_lock(appliance);
	if (call->answer)
		reply = call->answer(appliance, request, error);
	else
		file = call->fetch(appliance, request, error);
	/* Still locked, as a plan may now share it. */
	json_decref(request);
	appliance_unlock(appliance);
	return reply ? encode(call->reply, encoding, reply, error) : file;
}

bool api_error(GError **error, enum api_error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(API_ERROR, code, format, arguments));
	va_end(arguments);
	return false;
}

bool api_request_too_large(GError **error)
{
	return api_error(error, API_TOO_LARGE, "request: longer than the limit of %zu MiB",
	                 API_MAX_REQUEST_BYTES >> 20);
}

bool api_request_from_web_page(GError **error)
{
	return api_error(error, API_FORBIDDEN, "Origin: requests from web pages are refused");
}

struct status {
	int grpc, http;
	const char *kind;
};

static struct status status_of(const GError *error)
{
	static const struct status refusals[] = {
		[API_UNIMPLEMENTED] = {GRPC_STATUS_UNIMPLEMENTED, MHD_HTTP_NOT_IMPLEMENTED,
	                               "validation"},
		[API_TOO_LARGE] = {GRPC_STATUS_RESOURCE_EXHAUSTED, MHD_HTTP_CONTENT_TOO_LARGE,
	                           "validation"},
		[API_FORBIDDEN] = {GRPC_STATUS_PERMISSION_DENIED, MHD_HTTP_FORBIDDEN, "validation"},
	};

	if (error->domain == API_ERROR)
		return refusals[error->code];
	if (g_error_matches(error, ROCEMU_ERROR, ERROR_INPUT))
		return (struct status){GRPC_STATUS_INVALID_ARGUMENT, MHD_HTTP_BAD_REQUEST,
		                       "validation"};
	return (struct status){GRPC_STATUS_INTERNAL, MHD_HTTP_INTERNAL_SERVER_ERROR, "internal"};
}

char *api_error_text(const GError *error, enum api_encoding encoding, int *code)
{
	struct status status = status_of(error);
	g_autofree char *message = g_utf8_make_valid(error->message, -1);

	if (g_utf8_strlen(message, -1) > ERROR_MAX_CHARACTERS)
		*g_utf8_offset_to_pointer(message, ERROR_MAX_CHARACTERS) = '\0';
	*code = encoding == API_JSON ? status.http : status.grpc;

	g_autoptr(json_t) object =
		json_pack("{si ss s[s]}", "code", *code, "kind", status.kind, "errors", message);

	return otg_json_text(object);
}
