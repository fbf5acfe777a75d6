/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/cm/message.h"

#define GSI_Q_KEY 0x80010000U
#define MAD_HEADER_BYTES 24
#define MAD_CM_SEND 0x01070203U /* base version 1, class CM, class version 2, method Send */
#define MAD_TRANSACTION 8
#define MAD_ATTRIBUTE 16
#define TCP_PORT_SPACE UINT64_C(0x0106)
#define PERMISSIVE_LIDS 0xffffffffU
#define MOST_QP_RETRIES 7
#define ACK_TIMEOUT_EXPONENT 18 /* 1.07 s, which the peer's QP takes as its own */
#define ACK_DELAY_EXPONENT 15

/* Offsets from the end of the MAD header. */
enum {
	SENDER_ID = 0,
	RECEIVER_ID = 4,

	REQ_SERVICE = 8,
	REQ_GUID = 16,
	REQ_QP = 32, /* and the responder resources */
	REQ_INITIATOR_DEPTH = 39,
	REQ_TRANSPORT = 43, /* after the remote CM response time-out */
	REQ_PSN = 44,       /* and the local CM response time-out and the retry count */
	REQ_PKEY = 48,
	REQ_MTU = 50, /* and the RNR retry count */
	REQ_CM_RETRIES = 51,
	REQ_LIDS = 52,
	REQ_SOURCE_GID = 56,
	REQ_DESTINATION_GID = 72,
	REQ_FLOW_LABEL = 88,
	REQ_TRAFFIC_CLASS = 92,
	REQ_HOP_LIMIT = 93,
	REQ_ACK_TIMEOUT = 95,
	REQ_IP_VERSION = 141,
	REQ_SOURCE_PORT = 142,
	REQ_SOURCE_IP = 144,
	REQ_DESTINATION_IP = 160,

	REP_QP = 12,
	REP_PSN = 20,
	REP_RESPONDER_RESOURCES = 24,
	REP_INITIATOR_DEPTH = 25,
	REP_ACK_DELAY = 26,
	REP_RNR_RETRIES = 27,
	REP_GUID = 28,

	REJ_MESSAGE = 8,
	REJ_INFO_LENGTH = 9,
	REJ_REASON = 10,
	REJ_INFO = 12,

	DREQ_QP = 8,
};

uint8_t cm_mtu_code(uint32_t mtu)
{
	uint8_t code = 1;

	while (code < 5 && cm_mtu_bytes(code + 1) <= mtu)
		code++;
	return code;
}

static void parse_request(const uint8_t *data, struct cm_message *message)
{
	uint64_t service = load_be64(data + REQ_SERVICE);

	message->receiver_id = 0;
	message->port = service >> 16 == TCP_PORT_SPACE ? (uint16_t)service : -1;
	message->qp_number = load_be32(data + REQ_QP) >> 8;
	message->reads_served = data[REQ_QP + 3];
	message->reads_issued = data[REQ_INITIATOR_DEPTH];
	message->reliable = (data[REQ_TRANSPORT] >> 1 & 3) == 0;
	message->psn = load_be32(data + REQ_PSN) >> 8;
	message->mtu_code = data[REQ_MTU] >> 4;
	message->rnr_retries = data[REQ_MTU] & 7;
	message->traffic_class = data[REQ_TRAFFIC_CLASS];
}

static void parse_data(const uint8_t *data, struct cm_message *message)
{
	static const enum cm_kind rejected[4] = {CM_REQ, CM_REP};

	message->sender_id = load_be32(data + SENDER_ID);
	message->receiver_id = load_be32(data + RECEIVER_ID);
	if (message->kind == CM_REQ) {
		parse_request(data, message);
	} else if (message->kind == CM_REP) {
		message->qp_number = load_be32(data + REP_QP) >> 8;
		message->psn = load_be32(data + REP_PSN) >> 8;
		message->reads_served = data[REP_RESPONDER_RESOURCES];
		message->reads_issued = data[REP_INITIATOR_DEPTH];
		message->rnr_retries = data[REP_RNR_RETRIES] >> 5;
	} else if (message->kind == CM_REJ) {
		message->rejected = rejected[data[REJ_MESSAGE] >> 6];
		message->reason = load_be16(data + REJ_REASON);
		if (message->reason == CM_REASON_INVALID_MTU)
			message->mtu_code = data[REJ_INFO] >> 4;
	} else if (message->kind == CM_DREQ) {
		message->qp_number = load_be32(data + DREQ_QP) >> 8;
	}
}

bool cm_message_parse(const struct frame *frame, const struct packet *packet,
                      struct cm_message *message)
{
	struct roce_packet roce;

	if (!packet_is_roce(frame, packet) || frame->stored + ICRC_BYTES < packet->end ||
	    roce_parse(frame, packet, true, NULL, &roce) != ROCE_SOUND ||
	    roce.opcode != OPCODE_UD_SEND_ONLY || roce.qp_number != CM_QP_NUMBER ||
	    roce.payload_bytes != CM_MAD_BYTES || load_be32(roce.bth + BTH_BYTES) != GSI_Q_KEY)
		return false;

	const uint8_t *mad = roce.bth + BTH_BYTES + DETH_BYTES;
	uint16_t attribute = load_be16(mad + MAD_ATTRIBUTE);

	if (load_be32(mad) != MAD_CM_SEND || attribute < CM_REQ || attribute > CM_DREP)
		return false;
	*message = (struct cm_message){.kind = attribute,
	                               .transaction = load_be64(mad + MAD_TRANSACTION),
	                               .source = packet_source(frame, packet),
	                               .destination = packet_destination(frame, packet)};
	parse_data(mad + MAD_HEADER_BYTES, message);
	return true;
}

/* The modified EUI-64 of the MAC address, as RoCE devices use. */
static void write_guid(uint8_t *at, const struct mac_addr *mac)
{
	memcpy(at, mac->bytes, 3);
	at[0] ^= 2;
	store_be16(at + 3, 0xfffe);
	memcpy(at + 5, mac->bytes + 3, 3);
}

/* Unlike in a GID, an IPv4 address has only zeros before it. */
static void write_service_address(uint8_t *at, const struct ip_addr *ip)
{
	unsigned skip = ip_is_v4(ip) ? 12 : 0;

	memcpy(at + skip, ip->bytes + skip, sizeof(*ip) - skip);
}

static void write_request(uint8_t *data, const struct cm_message *message)
{
	uint32_t entropy = (uint32_t)hash_mix(ip_hash(&message->source) + message->qp_number);

	store_be64(data + REQ_SERVICE, TCP_PORT_SPACE << 16 | (uint16_t)message->port);
	store_be32(data + REQ_QP, message->qp_number << 8 | message->reads_served);
	data[REQ_INITIATOR_DEPTH] = message->reads_issued;
	data[REQ_TRANSPORT] = CM_TIMEOUT_EXPONENT << 3 | !message->reliable << 1;
	store_be32(data + REQ_PSN, message->psn << 8 | CM_TIMEOUT_EXPONENT << 3 | MOST_QP_RETRIES);
	store_be16(data + REQ_PKEY, DEFAULT_PKEY);
	data[REQ_MTU] = (uint8_t)(message->mtu_code << 4 | message->rnr_retries);
	data[REQ_CM_RETRIES] = CM_RETRIES << 4;
	store_be32(data + REQ_LIDS, PERMISSIVE_LIDS);
	memcpy(data + REQ_SOURCE_GID, &message->source, sizeof(message->source));
	memcpy(data + REQ_DESTINATION_GID, &message->destination, sizeof(message->destination));
	store_be32(data + REQ_FLOW_LABEL, entropy << 12);
	data[REQ_TRAFFIC_CLASS] = message->traffic_class;
	data[REQ_HOP_LIMIT] = DEFAULT_HOP_LIMIT;
	data[REQ_ACK_TIMEOUT] = ACK_TIMEOUT_EXPONENT << 3;
	data[REQ_IP_VERSION] = ip_is_v4(&message->source) ? 0x40 : 0x60;
	store_be16(data + REQ_SOURCE_PORT, (uint16_t)(0x8000 | entropy >> 16));
	write_service_address(data + REQ_SOURCE_IP, &message->source);
	write_service_address(data + REQ_DESTINATION_IP, &message->destination);
}

static void write_reply(uint8_t *data, const struct cm_message *message)
{
	store_be32(data + REP_QP, message->qp_number << 8);
	store_be32(data + REP_PSN, message->psn << 8);
	data[REP_RESPONDER_RESOURCES] = message->reads_served;
	data[REP_INITIATOR_DEPTH] = message->reads_issued;
	data[REP_ACK_DELAY] = ACK_DELAY_EXPONENT << 3;
	data[REP_RNR_RETRIES] = (uint8_t)(message->rnr_retries << 5);
}

static void write_rejection(uint8_t *data, const struct cm_message *message)
{
	unsigned which = message->rejected == CM_REQ ? 0 : (message->rejected == CM_REP ? 1 : 2);

	data[REJ_MESSAGE] = (uint8_t)(which << 6);
	store_be16(data + REJ_REASON, message->reason);
	if (message->reason == CM_REASON_INVALID_MTU) {
		data[REJ_INFO_LENGTH] = 1 << 1;
		data[REJ_INFO] = (uint8_t)(message->mtu_code << 4);
	}
}

void cm_message_write(struct frame *frame, const struct link_header *link, uint8_t traffic_class,
                      uint32_t psn, const struct cm_message *message)
{
	uint8_t body[DETH_BYTES + CM_MAD_BYTES] = {0};
	uint8_t *mad = body + DETH_BYTES, *data = mad + MAD_HEADER_BYTES;

	store_be32(body, GSI_Q_KEY);
	store_be32(body + 4, CM_QP_NUMBER);
	store_be32(mad, MAD_CM_SEND);
	store_be64(mad + MAD_TRANSACTION, message->transaction);
	store_be16(mad + MAD_ATTRIBUTE, message->kind);
	store_be32(data + SENDER_ID, message->sender_id);
	store_be32(data + RECEIVER_ID, message->receiver_id);
	if (message->kind == CM_REQ) {
		write_request(data, message);
		write_guid(data + REQ_GUID, &link->source);
	} else if (message->kind == CM_REP) {
		write_reply(data, message);
		write_guid(data + REP_GUID, &link->source);
	} else if (message->kind == CM_REJ) {
		write_rejection(data, message);
	} else if (message->kind == CM_DREQ) {
		store_be32(data + DREQ_QP, message->qp_number << 8);
	}
	whole_frame_write(frame, &(struct whole_frame){.link = *link,
	                                               .source = message->source,
	                                               .destination = message->destination,
	                                               .traffic_class = traffic_class,
	                                               .opcode = OPCODE_UD_SEND_ONLY,
	                                               .qp_number = CM_QP_NUMBER,
	                                               .psn_word = psn & PSN_MASK,
	                                               .body = body,
	                                               .body_bytes = sizeof(body)});
}
