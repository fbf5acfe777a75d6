/* SPDX-License-Identifier: BSD-3-Clause */

/* devices: an emulated NIC for each IP address, and the RoCEv2 interface on it. */

#include "otg/plan/ib_mtu.h"
#include "otg/plan/planner.h"

#define DEFAULT_IPV4_PREFIX 24
#define DEFAULT_IPV6_PREFIX 64

bool read_mac(struct planner *planner, char *const *text, struct mac_addr *mac)
{
	return mac_parse(*text, mac) ||
	       REFUSE(planner, text, "\"%s\" is not a MAC address such as 02:00:00:00:00:01",
	              *text);
}

bool read_ip(struct planner *planner, char *const *text, bool v4, struct ip_addr *ip)
{
	return (ip_parse(*text, ip) && ip_is_v4(ip) == v4) ||
	       REFUSE(planner, text, "\"%s\" is not an IPv%d address", *text, v4 ? 4 : 6);
}

uint32_t nic_with_ip(const struct planner *planner, const struct ip_addr *ip)
{
	const struct plan_nic *nic = g_hash_table_lookup(planner->nic_by_ip, ip);

	return nic ? (uint32_t)(nic - planner->plan->nics) : NO_INDEX;
}

static size_t address_count(const Otg__DeviceEthernet *ethernet)
{
	return ethernet->n_ipv4_addresses + ethernet->n_ipv6_addresses;
}

/* The address with a RoCEv2 interface, else the first, which is IPv4 if there is one. */
bool nic_of_ethernet(struct planner *planner, char *const *name, uint32_t *nic)
{
	if (!names_find(planner->ethernets, name, nic))
		return false;
	if (*nic == ETHERNET_WITHOUT_IP)
		return REFUSE(planner, name, "\"%s\" has no IP address", *name);
	if (planner->roce_nic_of_ethernet[*nic] != NO_INDEX)
		*nic = planner->roce_nic_of_ethernet[*nic];
	return true;
}

void warn_of_ib_mtu(struct planner *planner, uint32_t nic)
{
	const struct plan_nic *out = &planner->plan->nics[nic];
	const struct nic_source *source = &planner->nic_sources[nic];
	const Otg__Layer1 *layer1 = planner->layer1_of_port[out->port];
	uint32_t packet =
		out->ib_mtu + roce_overhead(out->settings.transport, ip_is_v4(&out->settings.ip));

	if (packet > source->ethernet->mtu)
		warn(planner, &source->ethernet->mtu,
		     "RoCE packets of up to %u bytes overflow the Ethernet MTU of %u, and are sent "
		     "all the same",
		     packet, source->ethernet->mtu);
	else if (layer1 && layer1->has_mtu && packet > layer1->mtu)
		warn(planner, &layer1->mtu,
		     "RoCE packets of up to %u bytes overflow the port's MTU of %u, and are sent "
		     "all the same",
		     packet, layer1->mtu);
}

static bool read_address(struct planner *planner, const Otg__DeviceIp *address, bool v4,
                         struct nic_settings *settings)
{
	const Otg__GatewayMac *gateway_mac = address->gateway_mac;

	if (!read_ip(planner, &address->address, v4, &settings->ip) ||
	    !read_ip(planner, &address->gateway, v4, &settings->gateway))
		return false;
	if (v4 && address->prefix > IPV4_BITS)
		return REFUSE(planner, &address->prefix, "must be from 1 to 32, not %u",
		              address->prefix);
	settings->prefix = address->has_prefix ? (uint8_t)address->prefix
	                   : v4                ? DEFAULT_IPV4_PREFIX
	                                       : DEFAULT_IPV6_PREFIX;
	settings->gateway_mac_given = gateway_mac && chosen(gateway_mac, "value");
	return !settings->gateway_mac_given ||
	       read_mac(planner, &gateway_mac->value, &settings->gateway_mac);
}

/* `common` holds what all the addresses of the Ethernet interface share. */
static bool add_nic(struct planner *planner, const Otg__DeviceEthernet *ethernet,
                    const Otg__DeviceIp *address, bool v4, const struct plan_nic *common)
{
	const Otg__Rocev2QpParameters qp = OTG__ROCEV2_QP_PARAMETERS__INIT;
	uint32_t index = planner->plan->nic_count++;
	struct plan_nic *nic = &planner->plan->nics[index];

	*nic = *common;
	if (!names_add(planner->addresses, &address->name, index) ||
	    !read_address(planner, address, v4, &nic->settings))
		return false;

	uint32_t twin = nic_with_ip(planner, &nic->settings.ip);

	if (twin != NO_INDEX)
		return REFUSE(planner, &address->address, "%s is already the address of \"%s\"",
		              address->address, planner->plan->nics[twin].name);
	g_hash_table_insert(planner->nic_by_ip, &nic->settings.ip, nic);
	planner->nic_sources[index] = (struct nic_source){.ethernet = ethernet};
	planner->roce_nic_of_ethernet[index] = NO_INDEX;
	planner->first_nic_of_port[nic->port] = MIN(planner->first_nic_of_port[nic->port], index);
	nic->name = plan_text(planner->plan, address->name);
	nic->settings.transport = testbed_transport(planner->testbed);
	nic->ib_mtu = ib_mtu_within(nic->settings.transport, ethernet->mtu, v4);
	nic->data_class = traffic_class(qp.dscp, qp.ecn);
	nic->udp_source_port = -1;
	return true;
}

static bool read_connection(struct planner *planner, const Otg__EthernetConnection *connection,
                            uint32_t *port)
{
	if (connection->n_port_names)
		return names_find(planner->ports, &connection->port_names[0], port);
	if (!chosen(connection, "port_name"))
		return REFUSE(planner, connection, "\"%s\" is not supported; give a port_name",
		              chosen_name(connection));
	return names_find(planner->ports, &connection->port_name, port);
}

static struct vlan_tag read_vlan(const Otg__DeviceVlan *vlan)
{
	const char *tpid = otg_enum_name(&otg__device_vlan__tpid__enum__descriptor, vlan->tpid);

	return (struct vlan_tag){(uint16_t)g_ascii_strtoull(tpid + 1, NULL, 16),
	                         (uint16_t)(vlan->priority << 13 | vlan->id)};
}

static bool add_ethernet(struct planner *planner, const Otg__DeviceEthernet *ethernet)
{
	struct plan_nic common = {.ethernet_name = plan_text(planner->plan, ethernet->name)};

	if (!names_add(planner->ethernets, &ethernet->name,
	               address_count(ethernet) ? planner->plan->nic_count : ETHERNET_WITHOUT_IP) ||
	    !read_connection(planner, ethernet->connection, &common.port) ||
	    (ethernet->mac && !read_mac(planner, &ethernet->mac, &common.settings.mac)))
		return false;
	if (common.settings.mac.bytes[0] & 1)
		return REFUSE(planner, &ethernet->mac, "%s is a multicast address", ethernet->mac);
	if (ethernet->n_vlans)
		common.settings.vlan = read_vlan(ethernet->vlans[0]);
	for (size_t i = 0; i < ethernet->n_ipv4_addresses; i++) {
		if (!add_nic(planner, ethernet, ethernet->ipv4_addresses[i], true, &common))
			return false;
	}
	for (size_t i = 0; i < ethernet->n_ipv6_addresses; i++) {
		if (!add_nic(planner, ethernet, ethernet->ipv6_addresses[i], false, &common))
			return false;
	}
	return true;
}

static unsigned hash_mac(const void *mac)
{
	return (unsigned)hash_mix((uint64_t)load_be16(mac) << 32 |
	                          load_be32((const uint8_t *)mac + 2));
}

static gboolean equal_macs(const void *a, const void *b)
{
	return mac_equal(a, b);
}

/* From the IP address, so that two testers on one network differ if their addresses do. */
static struct mac_addr made_up_mac(const struct ip_addr *ip, GHashTable *taken)
{
	struct mac_addr mac = {{0x02, ip_is_v4(ip) ? 4 : 6}};
	uint32_t low = ip_is_v4(ip) ? load_be32(ip->bytes + 12) : (uint32_t)ip_hash(ip);

	do
		store_be32(mac.bytes + 2, low++);
	while (g_hash_table_contains(taken, &mac));
	return mac;
}

/* Those that the config gives go first, so that the others can avoid them. */
static bool settle_macs(struct planner *planner, bool given, GHashTable *taken)
{
	struct plan_nic *nics = planner->plan->nics;

	for (uint32_t n = 0; n < planner->plan->nic_count; n++) {
		const Otg__DeviceEthernet *ethernet = planner->nic_sources[n].ethernet;
		struct mac_addr *mac = &nics[n].settings.mac;

		if (given != (ethernet->mac != NULL))
			continue;
		if (n && planner->nic_sources[n - 1].ethernet == ethernet) {
			*mac = nics[n - 1].settings.mac;
			continue;
		}
		if (!given)
			*mac = made_up_mac(&nics[n].settings.ip, taken);

		const char *owner = g_hash_table_lookup(taken, mac);

		if (owner)
			return REFUSE(planner, &ethernet->mac,
			              "%s is already the address of \"%s\"", ethernet->mac, owner);
		g_hash_table_insert(taken, mac, ethernet->name);
	}
	return true;
}

static void read_ib_mtu(struct planner *planner, const uint32_t *given, struct plan_nic *nic)
{
	uint32_t mtu = *given & ~3U;

	if (mtu != *given)
		warn(planner, given, "%u is not a multiple of 4, so %u is used", *given, mtu);
	else if (mtu & (mtu - 1) || mtu < IB_MTU_STANDARD_MIN || mtu > IB_MTU_STANDARD_MAX)
		warn(planner, given, "%u is not a standard IB MTU: a power of two from 256 to 4096",
		     mtu);
	nic->ib_mtu = mtu;
}

/* The QPs of collectives are marked like the first that the interface lists. */
static void read_qp_template(struct nic_source *source, struct plan_nic *nic)
{
	for (size_t p = 0; p < source->peer_count && !source->first_qp; p++)
		source->first_qp = source->peers[p]->n_qps ? source->peers[p]->qps[0] : NULL;
	if (!source->first_qp || !source->first_qp->connection_type)
		return;

	const Otg__Rocev2QpParameters *qp = source->first_qp->connection_type->reliable_connection;

	nic->data_class = traffic_class(qp->dscp, qp->ecn);
	if (qp->has_udp_source_port)
		nic->udp_source_port = (int32_t)qp->udp_source_port;
}

static bool add_interface(struct planner *planner, char *const *name, bool v4,
                          struct nic_source interface)
{
	uint32_t index;

	if (!names_find(planner->addresses, name, &index))
		return false;

	struct nic_source *source = &planner->nic_sources[index];
	struct plan_nic *nic = &planner->plan->nics[index];

	if (ip_is_v4(&nic->settings.ip) != v4)
		return REFUSE(planner, name, "\"%s\" is not an IPv%d address", *name, v4 ? 4 : 6);
	if (source->interface)
		return REFUSE(planner, name, "\"%s\" already has a RoCEv2 interface", *name);
	interface.ethernet = source->ethernet;
	*source = interface;

	uint32_t *roce_nic = &planner->roce_nic_of_ethernet[names_lookup(planner->ethernets,
	                                                                 nic->ethernet_name)];

	*roce_nic = MIN(*roce_nic, index);
	if (source->ib_mtu)
		read_ib_mtu(planner, source->ib_mtu, nic);
	read_qp_template(source, nic);
	return true;
}

#define INTERFACE(message)                                                                \
	((struct nic_source){.interface = (message),                                      \
	                     .ib_mtu = (message)->has_ib_mtu ? &(message)->ib_mtu : NULL, \
	                     .peers = (message)->peers,                                   \
	                     .peer_count = (message)->n_peers})

static bool add_interfaces(struct planner *planner, const Otg__DeviceRocev2Peer *rocev2)
{
	for (size_t i = 0; i < rocev2->n_ipv4_interfaces; i++) {
		const Otg__Rocev2V4Interface *v4 = rocev2->ipv4_interfaces[i];

		if (!add_interface(planner, &v4->ipv4_name, true, INTERFACE(v4)))
			return false;
	}
	for (size_t i = 0; i < rocev2->n_ipv6_interfaces; i++) {
		const Otg__Rocev2V6Interface *v6 = rocev2->ipv6_interfaces[i];

		if (!add_interface(planner, &v6->ipv6_name, false, INTERFACE(v6)))
			return false;
	}
	return true;
}

static bool allocate_nics(struct planner *planner)
{
	const Otg__Config *config = planner->config;
	size_t count = 0;

	for (size_t d = 0; d < config->n_devices; d++) {
		for (size_t e = 0; e < config->devices[d]->n_ethernets; e++)
			count += address_count(config->devices[d]->ethernets[e]);
	}
	if (count > OTG_MAX_NICS)
		return REFUSE(planner, &config->devices,
		              "has %zu IP addresses, and the limit is %d", count, OTG_MAX_NICS);
	planner->plan->nics = PLAN_NEW(planner, struct plan_nic, count);
	planner->nic_sources = g_new0(struct nic_source, count);
	planner->roce_nic_of_ethernet = g_new(uint32_t, count);
	planner->first_nic_of_port = g_new(uint32_t, config->n_ports);
	for (size_t port = 0; port < config->n_ports; port++)
		planner->first_nic_of_port[port] = NO_INDEX;
	return true;
}

bool plan_devices(struct planner *planner)
{
	const Otg__Config *config = planner->config;
	g_autoptr(GHashTable) macs = g_hash_table_new(hash_mac, equal_macs);

	if (!allocate_nics(planner))
		return false;
	for (size_t d = 0; d < config->n_devices; d++) {
		const Otg__Device *device = config->devices[d];

		if (!names_add(planner->devices, &device->name, (uint32_t)d))
			return false;
		for (size_t e = 0; e < device->n_ethernets; e++) {
			if (!add_ethernet(planner, device->ethernets[e]))
				return false;
		}
	}
	for (size_t d = 0; d < config->n_devices; d++) {
		if (config->devices[d]->rocev2 &&
		    !add_interfaces(planner, config->devices[d]->rocev2))
			return false;
	}
	return settle_macs(planner, true, macs) && settle_macs(planner, false, macs);
}
