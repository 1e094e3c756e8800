"""What the libraries export and the headers declare, one fact a line."""

import re
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

LIBRARIES = ("lib/libhwtally.so.1", "lib/libhwtally-marker.so.1", "libexec/hwtally/likwid/lib/liblikwid.so.5")
# A program that links the markers statically speaks these two formats for ever.
FORMATS = ("side_socket.h", "marker_memory.h")
OURS = re.compile("hwtally|likwid|side_|marker_", re.IGNORECASE)
# Both sides of those formats, and callers, make arrays of these.
NEVER_GROW = re.compile("side_|marker_|hwtally_change$")


def symbols(tree):
    for library in LIBRARIES:
        for line in tree.execute("nm", "-D", "--defined-only", tree.prefix / library).stdout.splitlines():
            # Whether a version is the default one is no promise.
            yield f"{Path(library).name} {line.split()[-1].replace('@@', '@')}"


def declarations(tree):
    """Prototypes, macros, the layout of structs and the values of enums, as GCC sees them."""
    headers = [
        *sorted(tree.prefix.glob("include/hwtally/*.h")),
        *(tree.prefix / "share/hwtally/proto" / name for name in FORMATS),
        tree.prefix / "libexec/hwtally/likwid/include/likwid.h",
    ]
    with tempfile.TemporaryDirectory() as name:
        source, prototypes, built = (Path(name, file) for file in ("all.c", "prototypes", "all.o"))
        source.write_text("".join(f'#include "{header}"\n' for header in headers))
        gcc = ["gcc", "-DLIKWID_PERFMON", "-I", tree.prefix / "include", "-I", headers[-1].parent, source]
        tree.execute(
            *gcc, "-c", "-g", "-fno-eliminate-unused-debug-types", "-aux-info", prototypes, "-o", built
        )
        yield from re.findall(
            rf"^/\* {re.escape(str(tree.prefix))}.*?\*/ extern (.*?;)", prototypes.read_text(), re.M
        )
        for macro, text in re.findall(r"^#define (\w+)(.*)", tree.execute(*gcc, "-E", "-dM").stdout, re.M):
            if macro.isupper() and OURS.match(macro) and not macro.endswith("_H"):
                is_constant = re.fullmatch(r' (\d\w*|".*")', text)
                yield f"#define {macro}{text if is_constant else ''}"
        with built.open("rb") as file:
            for unit in ELFFile(file).get_dwarf_info().iter_CUs():
                for entry in unit.get_top_DIE().iter_children():
                    yield from _layout(entry)


def bindings(tree):
    """The names that C++ adds, and Fortran's procedures with their arguments."""
    text = (tree.prefix / "include/hwtally/marker.hpp").read_text()
    yield from re.findall(r"^using \w+|^#define \w+_SCOPE", text, re.M)
    for module in sorted(tree.prefix.rglob("*.f90")):
        text = re.sub(r"&\s+", "", module.read_text())
        for name, arguments in re.findall(r"^ *(?:subroutine|function) (\w+)(\(.*?\))", text, re.M):
            yield f"{module.name} {name}{arguments}"


def _layout(entry):
    if entry.tag == "DW_TAG_structure_type" and NEVER_GROW.match(_name(entry)):
        yield f"{_name(entry)} has {entry.attributes['DW_AT_byte_size'].value} bytes"
    for part in entry.iter_children():
        if part.tag == "DW_TAG_enumerator" and OURS.match(_name(part)):
            yield f"{_name(part)} = {part.attributes['DW_AT_const_value'].value}"
        elif part.tag == "DW_TAG_member" and OURS.match(_name(entry)):
            offset = part.attributes.get("DW_AT_data_member_location")
            yield f"{_name(entry)}.{_name(part)}: {_type_of(part)} at {offset.value if offset else 0}"


def _name(entry):
    return entry.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in entry.attributes else ""


def _type_of(entry):
    if "DW_AT_type" not in entry.attributes:
        return "void"
    kind = entry.get_DIE_from_attribute("DW_AT_type")
    return _name(kind) or _type_of(kind) + {"DW_TAG_pointer_type": "*", "DW_TAG_array_type": "[]"}.get(
        kind.tag, ""
    )
