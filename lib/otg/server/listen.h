/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The two transports. Each serves from a thread of its own until it is stopped. */

#include <gio/gio.h>

#include "otg/server/appliance.h"
#include "report/live/monitor.h"

/* PEM text. Without a certificate there is no TLS; without an authority, anyone may connect. */
struct tls_settings {
	char *certificate, *key, *client_authority;
};

/* Any of the files may be NULL. Clear the settings even if this fails. */
bool tls_settings_load(struct tls_settings *tls, const char *certificate_file, const char *key_file,
                       const char *authority_file, GError **error);
void tls_settings_clear(struct tls_settings *tls);

/* From a numeric address and a port; NULL if the text is no such thing. */
GInetSocketAddress *listen_address_parse(const char *text);
bool listen_address_is_loopback(GInetSocketAddress *address);

/* A new text: the address, with this port in place of its own. */
char *listen_address_text(GInetSocketAddress *address, uint16_t port);

struct grpc_listener;
struct http_listener;

/* `bound_port` is the address's port, or the one that the kernel chose for port 0. */
struct grpc_listener *listen_grpc(struct appliance *appliance, GInetSocketAddress *address,
                                  const struct tls_settings *tls, uint16_t *bound_port,
                                  GError **error);
void stop_grpc(struct grpc_listener *listener);

/*
 * Serves the monitor's live view, and the API unless `appliance` is NULL. `host_names` may be NULL:
 * names, besides localhost, by which plain HTTP clients may call.
 */
struct http_listener *listen_http(struct appliance *appliance, struct live_monitor *monitor,
                                  GInetSocketAddress *address, const struct tls_settings *tls,
                                  char *const *host_names, uint16_t *bound_port, GError **error);
void stop_http(struct http_listener *listener);
