/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/api.h"

#include <grpc/status.h>
#include <microhttpd.h>

#include "base/memory.h"
#include "otg/codec/codec.h"
#include "otg/codec/rules.h"
#include "otg/proto/control.pb-c.h"
#include "otg/proto/metrics.pb-c.h"
#include "otg/proto/testbed.pb-c.h"
#include "otg/server/handlers.h"
#include "otg/server/update.h"

/* Clients take this as a range that must hold their own version. OTG never renumbers a field. */
#define SPEC_VERSIONS ">=1.0.0,<2.0.0"
#define MODEL_VERSION "1.61.0"

/* A client drops a gRPC trailer over 8 KiB, and escaping can grow a character twelvefold. */
#define ERROR_MAX_CHARACTERS 600

static void *answer_get_version(struct appliance *appliance G_GNUC_UNUSED,
                                void *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	Otg__Version *version = OTG_NEW(version);

	version->api_spec_version = g_strdup(SPEC_VERSIONS);
	version->sdk_version = g_strdup(MODEL_VERSION);
	version->app_version = g_strdup("rocemu " ROCEMU_VERSION);
	return version;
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
	{"UpdateConfig", API_NO_STREAM, "PATCH", "/config", &otg__config_update__descriptor,
         &otg__warning__descriptor, .answer = answer_update_config},
	{"AppendConfig", API_NO_STREAM, "PATCH", "/config/append", &otg__config_append__descriptor,
         &otg__warning__descriptor, .answer = answer_append_config},
	{"DeleteConfig", API_NO_STREAM, "PATCH", "/config/delete", &otg__config_delete__descriptor,
         &otg__warning__descriptor, .answer = answer_delete_config},
	{"GetVersion", API_NO_STREAM, "GET", "/capabilities/version", NULL,
         &otg__version__descriptor, .answer = answer_get_version},
	/* These are no part of OTG. */
	{"GetRocemuClock", API_NO_STREAM, "GET", "/rocemu/clock", NULL, &rocemu__clock__descriptor,
         .answer = answer_get_clock},
	{"AdvanceRocemuClock", API_NO_STREAM, "POST", "/rocemu/clock/advance",
         &rocemu__clock_advance__descriptor, &rocemu__clock__descriptor,
         .answer = answer_advance_clock},
	{"GetRocemuPorts", API_NO_STREAM, "GET", "/rocemu/ports", NULL,
         &rocemu__test_ports__descriptor, .answer = answer_get_test_ports},
	{"GetRocemuSwitchCounters", API_NO_STREAM, "POST", "/rocemu/switch/counters",
         &rocemu__switch_counters_request__descriptor, &rocemu__switch_counters__descriptor,
         .answer = answer_get_switch_counters},
	{"GetRocemuSwitchSettings", API_NO_STREAM, "GET", "/rocemu/switch/settings", NULL,
         &rocemu__switch_settings__descriptor, .answer = answer_get_switch_settings},
	{"ChangeRocemuSwitchSettings", API_NO_STREAM, "PATCH", "/rocemu/switch/settings",
         &rocemu__switch_change__descriptor, &otg__warning__descriptor,
         .answer = answer_change_switch_settings},
	{0},
};

/* Measured on configs in compact JSON: the tree, the message and the plan. */
#define MEMORY_PER_REQUEST_BYTE 16
/* Shorter requests, such as polls, skip the check of free memory. */
#define LONG_REQUEST_BYTES 65536

static void *decode(const ProtobufCMessageDescriptor *type, enum api_encoding encoding,
                    const void *bytes, size_t size, GError **error)
{
	void *message;

	if (size >= LONG_REQUEST_BYTES &&
	    !memory_check("request: reading it", size * MEMORY_PER_REQUEST_BYTE, error))
		return NULL;
	if (encoding == API_JSON) {
		g_autoptr(json_t) written = json_read_text(size ? bytes : "", size, error);

		message = written ? otg_from_json(type, written, error) : NULL;
	} else {
		message = otg_unpack(type, bytes, size, error);
	}
	if (message && !rules_check_choices(message, error))
		g_clear_pointer(&message, otg_free);
	return message;
}

static GBytes *encode(const void *message, enum api_encoding encoding)
{
	if (encoding == API_PROTOBUF)
		return otg_pack(message);

	char *text = otg_json_text(message);

	return g_bytes_new_take(text, strlen(text));
}

static void warn_of_lag(struct appliance *appliance, Otg__Warning *reply)
{
	char *warning = appliance_lag_warning(appliance);

	if (warning)
		OTG_APPEND(reply, warnings, warning);
}

GBytes *api_serve(struct appliance *appliance, const struct api_call *call,
                  enum api_encoding encoding, const void *bytes, size_t size, GError **error)
{
	void *request = NULL, *reply = NULL;
	GBytes *payload = NULL;

	if (call->request && !(request = decode(call->request, encoding, bytes, size, error)))
		return NULL;
	appliance_lock(appliance);
	if (call->answer)
		reply = call->answer(appliance, request, error);
	else
		payload = call->fetch(appliance, request, error);
	if (reply && call->reply == &otg__warning__descriptor)
		warn_of_lag(appliance, reply);
	appliance_unlock(appliance);
	if (reply)
		payload = encode(reply, encoding);
	otg_free(request);
	otg_free(reply);
	return payload;
}

struct status {
	int grpc, http;
	bool internal;
};

static struct status status_of(const GError *error)
{
	static const struct status refusals[] = {
		[API_UNIMPLEMENTED] = {GRPC_STATUS_UNIMPLEMENTED, MHD_HTTP_NOT_IMPLEMENTED, false},
		[API_TOO_LARGE] = {GRPC_STATUS_RESOURCE_EXHAUSTED, MHD_HTTP_CONTENT_TOO_LARGE,
	                           false},
		[API_FORBIDDEN] = {GRPC_STATUS_PERMISSION_DENIED, MHD_HTTP_FORBIDDEN, false},
	};

	if (error->domain == API_ERROR)
		return refusals[error->code];
	if (g_error_matches(error, ROCEMU_ERROR, ERROR_INPUT))
		return (struct status){GRPC_STATUS_INVALID_ARGUMENT, MHD_HTTP_BAD_REQUEST, false};
	return (struct status){GRPC_STATUS_INTERNAL, MHD_HTTP_INTERNAL_SERVER_ERROR, true};
}

char *api_error_text(const GError *error, enum api_encoding encoding, int *code)
{
	struct status status = status_of(error);
	g_autofree char *message = g_utf8_make_valid(error->message, -1);

	if (g_utf8_strlen(message, -1) > ERROR_MAX_CHARACTERS)
		*g_utf8_offset_to_pointer(message, ERROR_MAX_CHARACTERS) = '\0';
	*code = encoding == API_JSON ? status.http : status.grpc;

	Otg__Error reply = OTG__ERROR__INIT;

	OTG_SET(&reply, code, *code);
	OTG_SET(&reply, kind,
	        status.internal ? OTG__ERROR__KIND__ENUM__internal
	                        : OTG__ERROR__KIND__ENUM__validation);
	reply.errors = &message;
	reply.n_errors = 1;
	return otg_json_text(&reply);
}
