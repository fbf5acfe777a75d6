/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The OTG calls, apart from the transports that carry them. Any thread may make one. */

#include <protobuf-c/protobuf-c.h>

#include "otg/server/appliance.h"

#define API_MAX_REQUEST_BYTES ((size_t)64 << 20)

/* Refusals that are neither bad input nor a failure to run. */
#define API_ERROR g_quark_from_static_string("rocemu-api")

enum api_error_code {
	API_UNIMPLEMENTED,
	API_TOO_LARGE,
	API_FORBIDDEN,
};

enum api_encoding {
	API_JSON,
	API_PROTOBUF,
};

enum api_stream {
	API_NO_STREAM,
	API_UPLOAD,
	API_DOWNLOAD,
};

struct api_call {
	const char *name; /* of the gRPC method */
	enum api_stream twin;
	const char *http_method, *http_path;
	const ProtobufCMessageDescriptor *request; /* NULL if it takes nothing */
	const ProtobufCMessageDescriptor *reply;   /* NULL if it returns a file */
	/* One of these. */
	json_t *(*answer)(struct appliance *appliance, json_t *request, GError **error);
	GBytes *(*fetch)(struct appliance *appliance, json_t *request, GError **error);
};

/* Ends with a NULL name. */
extern const struct api_call api_calls[];

/* Requests and replies are bare payloads, without gRPC's wrapper. */
GBytes *api_serve(struct appliance *appliance, const struct api_call *call,
                  enum api_encoding encoding, const void *bytes, size_t size, GError **error);

/* Each returns false. */
bool api_error(GError **error, enum api_error_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool api_request_too_large(GError **error);
bool api_request_from_web_page(GError **error);

/* OTG's Error as JSON, short enough for a gRPC trailer, and its gRPC or HTTP status. */
char *api_error_text(const GError *error, enum api_encoding encoding, int *code);
