/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/listen.h"

#include <gnutls/gnutls.h>

GInetSocketAddress *listen_address_parse(const char *text)
{
	/* A port that is not written comes back as the default, so two defaults tell. */
	g_autoptr(GSocketConnectable) parsed = g_network_address_parse(text, 0, NULL);
	g_autoptr(GSocketConnectable) again = g_network_address_parse(text, 1, NULL);

	if (parsed && g_network_address_get_port(G_NETWORK_ADDRESS(parsed)) ==
	                      g_network_address_get_port(G_NETWORK_ADDRESS(again)))
		return (GInetSocketAddress *)g_inet_socket_address_new_from_string(
			g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed)),
			g_network_address_get_port(G_NETWORK_ADDRESS(parsed)));
	return NULL;
}

bool listen_address_is_loopback(GInetSocketAddress *address)
{
	return g_inet_address_get_is_loopback(g_inet_socket_address_get_address(address));
}

char *listen_address_text(GInetSocketAddress *address, uint16_t port)
{
	g_autoptr(GSocketAddress) bound =
		g_inet_socket_address_new(g_inet_socket_address_get_address(address), port);

	return g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(bound));
}

static bool read_pem(const char *option, const char *path, char **text, GError **error)
{
	g_autoptr(GError) cause = NULL;

	return !path || g_file_get_contents(path, text, NULL, &cause) ||
	       input_error(error, "%s: %s", option, cause->message);
}

static gnutls_datum_t datum_of(char *text)
{
	return (gnutls_datum_t){(unsigned char *)text, strlen(text)};
}

/* The servers would only say that they did not start. */
static bool check_pem(const struct tls_settings *tls, GError **error)
{
	gnutls_certificate_credentials_t credentials;
	gnutls_datum_t certificate = datum_of(tls->certificate), key = datum_of(tls->key);
	gnutls_datum_t authority = datum_of(tls->client_authority ?: "");

	if (gnutls_certificate_allocate_credentials(&credentials) < 0)
		return run_error(error, "TLS: out of memory");

	int pair = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key,
	                                               GNUTLS_X509_FMT_PEM);
	int authorities =
		gnutls_certificate_set_x509_trust_mem(credentials, &authority, GNUTLS_X509_FMT_PEM);

	gnutls_certificate_free_credentials(credentials);
	if (pair < 0)
		return input_error(error, "--tls-cert and --tls-key: %s", gnutls_strerror(pair));
	return !tls->client_authority || authorities > 0 ||
	       input_error(error, "--tls-client-ca: holds no PEM certificate");
}

bool tls_settings_load(struct tls_settings *tls, const char *certificate_file, const char *key_file,
                       const char *authority_file, GError **error)
{
	if (!certificate_file && !key_file && !authority_file)
		return true;
	if (!certificate_file || !key_file)
		return input_error(error, "TLS needs both --tls-cert and --tls-key");
	return read_pem("--tls-cert", certificate_file, &tls->certificate, error) &&
	       read_pem("--tls-key", key_file, &tls->key, error) &&
	       read_pem("--tls-client-ca", authority_file, &tls->client_authority, error) &&
	       check_pem(tls, error);
}

void tls_settings_clear(struct tls_settings *tls)
{
	g_clear_pointer(&tls->certificate, g_free);
	g_clear_pointer(&tls->key, g_free);
	g_clear_pointer(&tls->client_authority, g_free);
}
