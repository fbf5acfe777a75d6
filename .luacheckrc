std = "lua52"
max_line_length = 100
read_globals = {
    "DissectorTable", "Field", "Pref", "Proto", "ProtoExpert", "ProtoField", "base", "expert",
}
