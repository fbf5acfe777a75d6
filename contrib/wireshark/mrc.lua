-- Wireshark dissector for OCP's Multipath Reliable Connection (MRC) 1.0, an extension of RoCEv2.
-- Sections and tables are those of its specification. Lua 5.2 has no bitwise operators and 5.3
-- prints floats differently, so bits are read with bitfield() and all arithmetic is on integers.

local mrc = Proto("mrc", "Multipath Reliable Connection")

-- Table 7-9 gives RoCEv2's port, and section 7.5.5.2 the other.
local ROCE_PORT, MRC_PORT = 4791, 4971
local FIRST_OPCODE, LAST_OPCODE = 0xC0, 0xDF
local UDP_BYTES, ICRC_BYTES = 8, 4
local PSN_SPACE = 0x1000000

local NACK_REASONS = {
    [0x01] = "TRIMMED",
    [0x02] = "TRIMMED_LASTHOP",
    [0x06] = "NO_BITMAP",
    [0x07] = "NO_PKT_BUFFER",
    [0x0A] = "NO_RESOURCE",
    [0x0B] = "PSN_OOR_WINDOW",
    [0x19] = "UNEXP_EVENT",
}
local TRIM_REASONS = { [0x01] = true, [0x02] = true }
local PATH_MARKS = { [0] = "NONE", [1] = "SKIP_ONCE", [2] = "ALWAYS_SKIP" }
local OPERATIONS = { [0] = "Port status update", [1] = "EV probe" }
local RESOLUTIONS = { [0] = "128 ns", [1] = "Implementation defined" }
local ACK_KINDS = { [0] = "ACK", [3] = "NAK" }
local NAK_CODES = {
    [1] = "Invalid request",
    [2] = "Remote access error",
    [3] = "Remote operational error",
}

-- Table 6-2. A WRITE's stack also has a TSETH after the METH if its BTH says so.
local WRITE, WRITE_IMMEDIATE = { "meth", "reth" }, { "meth", "reth", "immdt" }
local PACKETS = {
    [0xC6] = { name = "WRITE First", stack = WRITE, data = true },
    [0xC7] = { name = "WRITE Middle", stack = WRITE, data = true },
    [0xC8] = { name = "WRITE Last", stack = WRITE, data = true },
    [0xC9] = { name = "WRITE Last Imm", stack = WRITE_IMMEDIATE, data = true },
    [0xCA] = { name = "WRITE Only", stack = WRITE, data = true, only = true },
    [0xCB] = { name = "WRITE Only Imm", stack = WRITE_IMMEDIATE, data = true, only = true },
    [0xD1] = { name = "Acknowledge", stack = { "aeth" } },
    [0xD8] = { name = "Endpoint request", stack = { "erth" } },
    [0xD9] = { name = "Endpoint response", stack = { "eeth" } },
    [0xDC] = { name = "SACK", stack = { "sack", "cc" } },
    [0xDD] = { name = "NACK", stack = { "nack" } },
    [0xDE] = { name = "Probe", stack = { "probe" } },
}
local OPCODE_NAMES = {}
for opcode, packet in pairs(PACKETS) do
    OPCODE_NAMES[opcode] = packet.name
end

mrc.prefs.trimmed_dscp = Pref.uint("Trimmed DSCP", 47,
    "The DSCP that switches give to trimmed frames. A value above 63 matches none.")
mrc.prefs.trimmed_last_hop_dscp = Pref.uint("Trimmed DSCP, last hop", 46,
    "The DSCP that the last switch gives to trimmed frames. A value above 63 matches none.")

-- Fields and expert information -------------------------------------------------------------------

local fields, experts = {}, {}

local function declare(kind, name, label, ...)
    fields[name] = ProtoField[kind]("mrc." .. name, label, ...)
end

local function declare_expert(name, text, group, severity)
    experts[name] = ProtoExpert.new("mrc.expert." .. name, text, expert.group[group],
        expert.severity[severity])
end

-- Each row is an offset, a size in bytes, a name and a label. `bits` is the first bit, counted from
-- the most significant, and the width. A `manual` field is shown by its header's function.
local HEADERS = {
    bth = {
        title = "Base Transport Header", size = 12,
        { 0, 1, "opcode", "Opcode", hex = true, names = OPCODE_NAMES },
        { 1, 1, "se", "Solicited event", bits = { 0, 1 } },
        { 1, 1, "migreq", "MigReq", bits = { 1, 1 } },
        { 1, 1, "pad", "Pad count", bits = { 2, 2 } },
        { 1, 1, "tver", "Header version", bits = { 4, 4 } },
        { 2, 2, "pkey", "Partition key", hex = true },
        { 5, 3, "dest_qp", "Destination QP", hex = true },
        { 8, 1, "ack_req", "Acknowledge request", bits = { 0, 1 } },
        { 8, 1, "rtx", "Retransmission", bits = { 2, 1 } },
        { 8, 1, "tseth", "TSETH present", bits = { 3, 1 } },
        { 9, 3, "psn", "PSN" },
    },
    meth = {
        title = "Message Extended Transport Header", size = 4,
        { 0, 2, "rqmsn", "Receive queue MSN" },
        { 2, 2, "msn", "MSN" },
    },
    tseth = {
        title = "Timestamp Extended Header", size = 4,
        { 0, 2, "timestamp", "Transmit timestamp" },
        { 2, 2, "tsr", "Resolution", bits = { 0, 1 }, names = RESOLUTIONS },
        { 2, 2, "ftype", "Type", bits = { 12, 4 } },
    },
    reth = {
        title = "RDMA Extended Transport Header", size = 16,
        { 0, 8, "va", "Virtual address", hex = true },
        { 8, 4, "rkey", "Remote key", hex = true },
        { 12, 4, "dma_length", "Message length" },
    },
    immdt = {
        title = "Immediate Data", size = 4,
        { 0, 4, "value", "Value", hex = true },
    },
    aeth = {
        title = "ACK Extended Transport Header", size = 4,
        { 0, 1, "syndrome", "Syndrome", hex = true },
        { 0, 1, "kind", "Kind", bits = { 1, 2 }, names = ACK_KINDS },
        { 0, 1, "credits", "Credit field", bits = { 3, 5 }, hex = true, manual = true },
        { 0, 1, "nak_code", "NAK code", bits = { 3, 5 }, names = NAK_CODES, manual = true },
        { 1, 3, "msn", "MSN" },
    },
    sack = {
        title = "SACK Extended Transport Header", size = 28,
        { 1, 1, "m", "Path mark", bits = { 1, 2 }, names = PATH_MARKS },
        { 1, 1, "pr", "Probe response", bits = { 6, 1 } },
        { 2, 2, "ack_psn_offset", "Triggering PSN's offset", signed = true, manual = true },
        { 2, 2, "probe_id", "Probe identifier", manual = true },
        { 4, 4, "entropy", "Echoed entropy", hex = true },
        { 8, 2, "spdcid", "Source PDC", hex = true },
        { 10, 2, "dpdcid", "Destination PDC", hex = true },
        { 13, 3, "cack_psn", "Cumulative PSN" },
        { 16, 1, "cc_type", "CC type", bits = { 0, 4 } },
        { 16, 1, "cc_flags", "CC flags", bits = { 4, 4 }, hex = true },
        { 17, 1, "mpr", "Maximum PSN range, in 128 packets" },
        { 18, 2, "offset", "Bitmap's offset", signed = true },
        { 20, 8, "bitmap", "Bitmap", hex = true },
    },
    cc = {
        title = "Congestion Control State", size = 8,
        { 0, 2, "timestamp", "Echoed timestamp" },
        { 2, 2, "ooo_count", "Packets out of order", bits = { 1, 15 } },
        { 4, 1, "restore_cwnd", "Restore the window", bits = { 0, 1 } },
        { 4, 1, "rcv_cwnd_pen", "Receiver's penalty", bits = { 1, 7 } },
        { 5, 3, "rcvd_bytes", "Received, in 256 bytes" },
    },
    nack = {
        title = "NACK Extended Transport Header", size = 20,
        { 2, 1, "reason", "Reason", hex = true, names = NACK_REASONS },
        { 3, 1, "vendor_info", "Vendor's information", hex = true },
        { 4, 4, "entropy", "Echoed entropy", hex = true },
        { 8, 2, "spdcid", "Source PDC", hex = true },
        { 10, 2, "dpdcid", "Destination PDC", hex = true },
        { 13, 3, "psn", "Refused PSN" },
        { 16, 1, "cc_type", "CC type", bits = { 0, 4 } },
        { 16, 1, "cc_flags", "CC flags", bits = { 4, 4 }, hex = true },
        { 18, 2, "timestamp", "Echoed timestamp" },
    },
    probe = {
        title = "Probe Extended Transport Header", size = 16,
        { 3, 1, "vendor_info", "Vendor's information", hex = true },
        { 4, 2, "id", "Probe identifier" },
        { 8, 2, "spdcid", "Source PDC", hex = true },
        { 10, 2, "dpdcid", "Destination PDC", hex = true },
        { 12, 2, "timestamp", "Transmit timestamp" },
        { 14, 2, "tsr", "Resolution", bits = { 0, 1 }, names = RESOLUTIONS },
        { 14, 2, "ftype", "Type", bits = { 12, 4 } },
    },
    erth = {
        title = "Endpoint Request Header", size = 16,
        { 1, 1, "op", "Operation", bits = { 6, 2 }, names = OPERATIONS },
        { 3, 1, "vendor_info", "Vendor's information", hex = true },
        { 4, 4, "port_mask", "Reachable ports", hex = true },
        { 12, 2, "timestamp", "Transmit timestamp" },
        { 14, 2, "tsr", "Resolution", bits = { 0, 1 }, names = RESOLUTIONS },
        { 14, 2, "ftype", "Type", bits = { 12, 4 } },
    },
    eeth = {
        title = "Endpoint Response Header", size = 36,
        { 1, 1, "op", "Operation", bits = { 4, 2 }, names = OPERATIONS },
        { 28, 2, "timestamp", "Echoed timestamp" },
    },
}

local function power_of_two(exponent)
    return exponent == 0 and 1 or 2 * power_of_two(exponent - 1)
end

local function declare_row(name, row)
    local width, label = 8 * row[2], row[4]
    local first, count = table.unpack(row.bits or {})
    local mask = count and (power_of_two(count) - 1) * power_of_two(width - first - count)
    if count == 1 and not row.names then
        declare("bool", name, label, width, nil, mask)
    else
        local kind = (row.signed and "int" or "uint") .. width
        declare(kind, name, label, row.hex and base.HEX or base.DEC, row.names, mask)
    end
end

for name, header in pairs(HEADERS) do
    declare("none", name, header.title)
    for _, row in ipairs(header) do
        row.field = name .. "." .. row[3]
        declare_row(row.field, row)
    end
end
declare("uint24", "sack.ack_psn", "Triggering PSN")
declare("uint24", "sack.base_psn", "Bitmap's base PSN")
declare("uint24", "sack.acked_psn", "PSN in the bitmap")
declare("uint16", "nack.original_length", "Trimmed frame's UDP length")
declare("uint16", "endpoint_id", "Request identifier")
declare("bytes", "payload", "Payload")
declare("uint32", "payload_length", "Payload length as sent")
declare("bytes", "padding", "Padding")
declare("uint32", "icrc", "Invariant CRC", base.HEX)
declare("bool", "trimmed", "Trimmed")
declare("bool", "trimmed_last_hop", "Trimmed on the last hop")

declare_expert("short", "The frame ends within its headers or ICRC", "MALFORMED", "ERROR")
declare_expert("length", "The lengths disagree", "MALFORMED", "ERROR")
declare_expert("opcode", "MRC does not define this opcode", "MALFORMED", "ERROR")
declare_expert("value", "A field has a value that MRC does not allow", "PROTOCOL", "WARN")
declare_expert("trimmed", "A switch trimmed this frame", "SEQUENCE", "NOTE")
declare_expert("retransmission", "Retransmission", "SEQUENCE", "NOTE")
declare_expert("refused", "The responder refused a packet", "SEQUENCE", "NOTE")

mrc.fields = fields
mrc.experts = experts

local udp_length_field = Field.new("udp.length")
local dscp_fields = { Field.new("ip.dsfield.dscp"), Field.new("ipv6.tclass.dscp") }

-- What each header means --------------------------------------------------------------------------

local function say(frame, format, ...)
    frame.info[#frame.info + 1] = format:format(...)
end

local function derive(tree, name, range, value)
    tree:add(fields[name], range, value):set_generated()
end

local function expect(condition, tree, text)
    if not condition then
        tree:add_proto_expert_info(experts.value, text)
    end
end

local function malformed(frame, name, ...)
    frame.tree:add_proto_expert_info(experts[name], ...)
    say(frame, "[malformed]")
end

-- The bitmap is one big-endian number, whose least significant bit stands for the base.
local function bitmap_psns(bitmap, base_psn)
    local psns = {}
    for bit = 0, 63 do
        if bitmap:bitfield(63 - bit, 1) == 1 then
            psns[#psns + 1] = (base_psn + bit) % PSN_SPACE
        end
    end
    return psns
end

-- For example "100,102-105".
local function as_runs(psns)
    local runs, first = {}, nil
    for i, psn in ipairs(psns) do
        first = first or psn
        if psns[i + 1] ~= psn + 1 then
            runs[#runs + 1] = (first == psn and "%d" or "%d-%d"):format(first, psn)
            first = nil
        end
    end
    return table.concat(runs, ",")
end

-- Each takes the frame, and the header's values, bytes and subtree.
local explain = {}

function explain.bth(frame, bth, _, tree)
    local packet = frame.packet
    frame.bth = bth
    say(frame, "QP=0x%06x", bth.dest_qp)
    expect(bth.tver == 0, tree, "The header version must be 0")
    if packet and packet.data then
        say(frame, "PSN=%d", bth.psn)
        if bth.rtx == 1 then
            tree:add_proto_expert_info(experts.retransmission)
        end
    end
end

function explain.meth(frame, meth)
    say(frame, "MSN=%d", meth.msn)
end

function explain.reth(frame, reth)
    frame.message_length = reth.dma_length
end

function explain.aeth(frame, aeth, range, tree)
    say(frame, "PSN=%d MSN=%d", frame.bth.psn, aeth.msn)
    if ACK_KINDS[aeth.kind] == "ACK" then
        tree:add(fields["aeth.credits"], range(0, 1))
        expect(aeth.credits == 0x1F, tree, "The credit field must be 0x1F") -- 6.4
    elseif ACK_KINDS[aeth.kind] == "NAK" then
        tree:add(fields["aeth.nak_code"], range(0, 1))
        tree:add_proto_expert_info(experts.refused)
        expect(NAK_CODES[aeth.nak_code], tree, "MRC has no such NAK")
        say(frame, "[NAK: %s]", NAK_CODES[aeth.nak_code] or aeth.nak_code)
    else
        expect(false, tree, "MRC has only ACK and NAK syndromes")
    end
end

function explain.sack(frame, sack, range, tree)
    frame.cc_type = sack.cc_type
    say(frame, "Cumulative=%d", sack.cack_psn)
    if sack.pr == 1 then
        tree:add(fields["sack.probe_id"], range(2, 2))
        say(frame, "Probe=%d", sack.probe_id)
    else
        local trigger = (sack.cack_psn + sack.ack_psn_offset) % PSN_SPACE
        tree:add(fields["sack.ack_psn_offset"], range(2, 2))
        derive(tree, "sack.ack_psn", range(2, 2), trigger)
        say(frame, "Trigger=%d", trigger)
        expect(frame.bth.psn == sack.cack_psn, tree, "The BTH must hold the cumulative PSN")
    end

    local base_psn = (sack.cack_psn + sack.offset) % PSN_SPACE
    local psns = bitmap_psns(range(20, 8), base_psn)
    derive(tree, "sack.base_psn", range(18, 2), base_psn)
    for _, psn in ipairs(psns) do
        derive(tree, "sack.acked_psn", range(20, 8), psn)
    end
    if #psns > 0 then
        say(frame, "Bitmap=%s", as_runs(psns))
    end

    expect(PATH_MARKS[sack.m], tree, "This path mark is reserved")
    if sack.m ~= 0 and PATH_MARKS[sack.m] then
        say(frame, "[%s]", PATH_MARKS[sack.m])
    end
end

function explain.nack(frame, nack, range, tree)
    say(frame, "PSN=%d %s", nack.psn, NACK_REASONS[nack.reason] or ("0x%02x"):format(nack.reason))
    tree:add_proto_expert_info(experts.refused)
    expect(NACK_REASONS[nack.reason], tree, "This reason is reserved")
    expect(frame.bth.psn == nack.psn, tree, "The BTH must hold the refused PSN")
    frame.trim_nack = TRIM_REASONS[nack.reason]
    if frame.trim_nack then -- 7.5.5.6
        derive(tree, "nack.original_length", range(0, 0), frame.claimed + UDP_BYTES)
    end
end

function explain.probe(frame, probe)
    say(frame, "Id=%d", probe.id)
end

function explain.erth(frame, header, _, tree)
    local id = frame.bth.psn % 0x10000
    derive(tree, "endpoint_id", frame.tvb(10, 2), id)
    say(frame, "Id=%d %s", id, OPERATIONS[header.op] or "Unknown operation")
    expect(OPERATIONS[header.op], tree, "This operation is reserved")
    expect(frame.bth.dest_qp == 2, tree, "Endpoint operations must use QP 2") -- 7.3
end
explain.eeth = explain.erth

-- Walking a frame ---------------------------------------------------------------------------------

local function read(range, row)
    if row.bits then
        return range:bitfield(row.bits[1], row.bits[2])
    elseif row.signed then
        return range:int()
    end
    return row[2] == 8 and range:uint64() or range:uint()
end

-- Returns false if the header is not all there.
local function add_header(frame, name)
    local header = HEADERS[name]
    if frame.at + header.size > frame.tvb:len() then
        return false
    end
    local range = frame.tvb(frame.at, header.size)
    local tree = frame.tree:add(fields[name], range)
    frame.at = frame.at + header.size
    if name == "cc" and frame.cc_type ~= 0 then
        tree:append_text(" (of an unknown type)") -- 7.5.5.4 defines only type 0
        return true
    end

    local values = {}
    for _, row in ipairs(header) do
        local bytes = range(row[1], row[2])
        values[row[3]] = read(bytes, row)
        if not row.manual then
            tree:add(fields[row.field], bytes)
        end
    end
    if explain[name] then
        explain[name](frame, values, range, tree)
    end
    return true
end

-- Returns the names of the headers after the BTH, and the size of all headers.
local function stack_of(frame)
    local stack, size = { table.unpack(frame.packet.stack) }, HEADERS.bth.size
    if frame.packet.data and frame.bth.tseth == 1 then
        table.insert(stack, 2, "tseth")
    end
    for _, name in ipairs(stack) do
        size = size + HEADERS[name].size
    end
    return stack, size
end

-- Any IP header counts: under SRv6, the switch marks the outer one.
local function has_dscp(value)
    for _, field in ipairs(dscp_fields) do
        for _, dscp in ipairs({ field() }) do
            if dscp.value == value then
                return true
            end
        end
    end
    return false
end

-- Wireshark's IP and UDP dissectors pass on what there is of a frame that claims to be longer.
-- `present` is that much, and `claimed` is what the UDP header says.
local function mark_if_trimmed(frame)
    local last_hop = has_dscp(mrc.prefs.trimmed_last_hop_dscp)
    frame.trimmed = last_hop or has_dscp(mrc.prefs.trimmed_dscp) or frame.claimed > frame.present
    if frame.trimmed then
        derive(frame.tree, "trimmed", frame.tvb(0, 0), true)
        if last_hop then
            derive(frame.tree, "trimmed_last_hop", frame.tvb(0, 0), true)
        end
        frame.tree:add_proto_expert_info(experts.trimmed)
        frame.trim_note = last_hop and "[trimmed, last hop]" or "[trimmed]"
    end
end

-- Adds as much of the next `size` bytes as was captured.
local function add_bytes(frame, name, size)
    local captured = math.min(size, frame.tvb:len() - frame.at)
    if captured > 0 then
        frame.tree:add(fields[name], frame.tvb(frame.at, captured))
    end
    frame.at = frame.at + size
end

local function add_payload(frame, size)
    local length = size - frame.bth.pad
    if length < 0 then
        if not frame.trimmed then
            malformed(frame, "length", "The pad count exceeds the payload")
        end
        return
    end
    derive(frame.tree, "payload_length", frame.tvb(0, 0), length)
    say(frame, "Len=%d", length)
    if frame.whole_headers then
        add_bytes(frame, "payload", length)
        add_bytes(frame, "padding", frame.bth.pad)
    end
    if frame.trimmed or not frame.message_length then
        return
    elseif size % 4 ~= 0 then
        malformed(frame, "length", "The payload is not padded to 4 bytes")
    elseif length > frame.message_length or frame.packet.only and length < frame.message_length then
        malformed(frame, "length", "The payload does not fit the RETH's length") -- Table 6-14
    end
end

local function add_body(frame)
    local stack, header_bytes = stack_of(frame)
    for _, name in ipairs(stack) do
        frame.whole_headers = add_header(frame, name)
        if not frame.whole_headers then
            break
        end
    end

    local least = header_bytes + ICRC_BYTES
    local size = frame.packet.data and frame.claimed or frame.present
    if size < least and not frame.trimmed then
        return malformed(frame, "short")
    elseif frame.packet.data then
        add_payload(frame, size - least)
    elseif size > least then
        malformed(frame, "length", "A control packet has bytes after its headers")
    elseif frame.whole_headers and frame.claimed > size and not frame.trim_nack then
        malformed(frame, "length", "The UDP length exceeds the packet")
    end
    if not frame.trimmed and size <= frame.tvb:len() then
        frame.tree:add(fields.icrc, frame.tvb(size - ICRC_BYTES, ICRC_BYTES))
    end
end

local function add_packet(frame, quoted)
    if frame.packet and frame.packet.data and not quoted then
        mark_if_trimmed(frame)
    end
    if not add_header(frame, "bth") then
        if frame.present < HEADERS.bth.size then
            malformed(frame, "short")
        end
        return
    elseif not frame.packet then
        return malformed(frame, "opcode")
    end
    add_body(frame)
    if frame.bth.ack_req == 1 then
        say(frame, "[AckReq]")
    end
    if frame.bth.rtx == 1 then
        say(frame, "[rtx]")
    end
    if frame.trimmed then
        say(frame, frame.trim_note)
    end
end

local udp_ports = DissectorTable.get("udp.port")
local infiniband = udp_ports:get_dissector(ROCE_PORT)

function mrc.dissector(tvb, pinfo, root)
    local opcode = tvb:len() > 0 and tvb(0, 1):uint() or 0
    if opcode < FIRST_OPCODE or opcode > LAST_OPCODE then
        if not infiniband or (pinfo.dst_port ~= ROCE_PORT and pinfo.src_port ~= ROCE_PORT) then
            return 0
        end
        -- call() throws on a malformed frame, which the callee has reported already.
        pcall(infiniband.call, infiniband, tvb, pinfo, root)
        return tvb:len()
    end

    local udp_lengths = { udp_length_field() }
    local udp_length = udp_lengths[#udp_lengths]
    local packet = PACKETS[opcode]
    local frame = {
        tvb = tvb,
        tree = root:add(mrc, tvb()),
        at = 0,
        packet = packet,
        present = tvb:reported_len(),
        claimed = udp_length and udp_length.value - UDP_BYTES or tvb:reported_len(),
        info = { packet and packet.name or ("Opcode 0x%02x"):format(opcode) },
    }
    -- An ICMP error quotes only the start of a frame, which is no sign of trimming.
    add_packet(frame, pinfo.in_error_pkt)

    local info = table.concat(frame.info, " ")
    frame.tree:append_text(", " .. info)
    pinfo.cols.protocol = "MRC"
    pinfo.cols.info = info
    return tvb:len()
end

-- The InfiniBand dissector takes its port back whenever one of its preferences changes.
function mrc.init()
    if tostring(udp_ports:get_dissector(ROCE_PORT)) == tostring(infiniband) then
        udp_ports:add(ROCE_PORT, mrc)
    end
end

udp_ports:add(ROCE_PORT, mrc)
udp_ports:add(MRC_PORT, mrc)
