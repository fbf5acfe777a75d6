/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The OTG calls, apart from the transports that carry them. Any thread may make one. */

#include <protobuf-c/protobuf-c.h>

#include "otg/server/appliance.h"
#include "otg/server/refusal.h"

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
	const char *name;       /* of the gRPC method */
	enum api_stream stream; /* of the method streamNAME */
	const char *http_method, *http_path;
	const ProtobufCMessageDescriptor *request; /* NULL if it takes nothing */
	const ProtobufCMessageDescriptor *reply;   /* NULL if it returns a file */
	/* One of these. */
	void *(*answer)(struct appliance *appliance, void *request, GError **error);
	GBytes *(*fetch)(struct appliance *appliance, void *request, GError **error);
};

/* Ends with a NULL name. */
extern const struct api_call api_calls[];

/* Requests and replies are bare payloads, without gRPC's wrapper. */
GBytes *api_serve(struct appliance *appliance, const struct api_call *call,
                  enum api_encoding encoding, const void *bytes, size_t size, GError **error);

/* OTG's Error as JSON, short enough for a gRPC trailer, and its gRPC or HTTP status. */
char *api_error_text(const GError *error, enum api_encoding encoding, int *code);
