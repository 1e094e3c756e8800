# What the preloaded library and the launcher both need.
add_library(hwtally_pin_protocol STATIC program_file.c)
hwtally_without_sanitizers(hwtally_pin_protocol)
