"""Python's grpcio as an independent client, with stubs generated from the installed proto files."""

import importlib
import shutil
import subprocess
import sys
from types import SimpleNamespace


def generate_stubs(tree, folder):
    protos = tree.prefix / "share" / "hwtally" / "proto"
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={folder}", f"--grpc_out={folder}"]
    subprocess.run(["protoc", "-I", protos, plugin, *outputs, *protos.rglob("*.proto")], check=True)
    sys.path.insert(0, str(folder))
    modules = ["counters_pb2", "counters_pb2_grpc", "node_pb2", "node_pb2_grpc"]
    loaded = [importlib.import_module(f"hwtally.v1.{name}") for name in modules]
    return SimpleNamespace(**{name: item for module in loaded for name, item in vars(module).items()})
