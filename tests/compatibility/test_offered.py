"""Nothing that a release has offered disappears or changes."""

import json

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

from compatibility import command_interface, scene
from compatibility.proto_interface import descriptor_set, promises
from compatibility.releases import DATABASES, LISTS, RELEASES

# No header or doc has shown it. Only liblikwid called it, which comes with the marker library.
INTERNAL = {"libhwtally-marker.so.1 hwtally_marker_refuse_file_@HWTALLY_MARKER_1"}


def assert_kept(name, offered):
    promised = {line for release in RELEASES for line in (release / f"{name}.txt").read_text().splitlines()}
    assert promised
    assert sorted(promised - set(offered) - INTERNAL) == []


@pytest.mark.parametrize("name", LISTS)
def test_every_listed_name_is_still_offered(tree, name):
    assert_kept(name, LISTS[name](tree))


def test_every_field_of_the_reports_is_still_there(registers, tree, shared_daemon, cgroups, scratch):
    left = json.loads(DATABASES[-1].with_suffix(".json").read_text())["registers_left"]
    node = scene.open_database(scene.machine(registers), DATABASES[-1], left)
    offered = set(command_interface.fields(node, tree, cgroups, scratch))
    # What is not measured on this machine may be of any type.
    unknown = [line.removesuffix("null") for line in offered if line.endswith(" is null")]
    offered |= {start + kind for start in unknown for kind in command_interface.TYPES.values()}
    assert_kept("fields", offered)


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_api_keeps_every_call_field_and_value(tree, release):
    promised = set(promises((release / "api.binpb").read_bytes()))
    assert sorted(promised - set(promises(descriptor_set(tree)))) == []


@pytest.mark.parametrize(
    "change", [{"name": "other"}, {"number": 999}, {"type": FieldDescriptorProto.TYPE_BYTES}, {"label": 3}]
)
def test_a_changed_field_would_be_noticed(change):
    released = (RELEASES[0] / "api.binpb").read_bytes()
    changed = FileDescriptorSet.FromString(released)
    message = next(kind for file in changed.file for kind in file.message_type if kind.name == "Obstacle")
    message.field[1].MergeFrom(FieldDescriptorProto(**change))
    (lost,) = set(promises(released)) - set(promises(changed.SerializeToString()))
    assert "Obstacle.cause = 2" in lost
