"""Python's messages and stubs for the API, generated from the installed proto files."""

import importlib
import shutil
import subprocess
import sys
from types import SimpleNamespace


def generate_api(prefix, folder):
    """One namespace with all of them."""
    source = prefix / "share" / "hwtally" / "proto"
    protos = sorted(source.glob("hwtally/v1/*.proto"))
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={folder}", f"--grpc_out={folder}"]
    subprocess.run(["protoc", "-I", source, plugin, *outputs, *protos], check=True)
    sys.path.insert(0, str(folder))
    names = {}
    for proto in protos:
        for suffix in ("_pb2", "_pb2_grpc"):
            names |= vars(importlib.import_module(f"hwtally.v1.{proto.stem}{suffix}"))
    return SimpleNamespace(**names)
