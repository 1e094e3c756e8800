"""Runs hwtally profile and perf, and picks figures from their reports."""

import re
from collections import Counter

from support.paths import SOURCE
from support.tree import strict_json

NO_SYMBOL = "(no symbol)"


def profile(tree, *arguments, **options):
    return strict_json(tree.run("profile", "--json", *arguments, **options).stderr)


def functions(report):
    return {function["name"]: function for function in reversed(report["functions"])}


def seconds(report, name):
    return functions(report)[name]["total"]["time_s"]


def stacks(folded):
    """The samples of each stack, which is a tuple from the outermost frame."""
    lines = (line.rpartition(" ") for line in folded.splitlines())
    return {tuple(stack.split(";")): int(samples) for stack, _, samples in lines}


def compiled(tree, folder, name, source, *options):
    """The name's suffix chooses the language. C and C++ may use tests/programs/profile/spin.h."""
    path = folder / name
    path.write_text(source)
    compiler = {".c": "cc", ".cpp": "c++", ".f90": "gfortran"}[path.suffix]
    header = ["-include", SOURCE / "tests/programs/profile/spin.h"] if compiler != "gfortran" else []
    tree.execute(compiler, "-O2", *header, path, "-o", path.with_suffix(""), *options, cwd=folder)
    return path.with_suffix("")


def shares_beside_perf(tree, folder, command):
    """Both watch the same run. Gives hwtally's and perf's shares of the user time, by object and name."""
    saved, data = folder / "profile.json", folder / "perf.data"
    record = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", 1500, "-o", data, "--"]
    tree.execute(*record, tree.hwtally, "profile", "-o", saved, *command)
    report = strict_json(saved.read_text())
    ours, theirs = Counter(), Counter()
    for function in report["functions"]:
        ours[function["object"], function["name"]] += function["samples"]
    listing = tree.execute(
        "perf", "report", "-i", data, "--stdio", "-n", "-t", "\t", "--sort", "comm,dso,sym"
    )
    for line in listing.stdout.splitlines():
        if found := re.fullmatch(r" *[\d.]+% *\t *(\d+) *\t(.*?) *\t(.*?) *\t\[.\] (.*?) *", line):
            samples, program, dso, symbol = found.groups()
            name = NO_SYMBOL if symbol.startswith("0x") else re.sub(r"\._omp_fn\.\d+$", "", symbol)
            theirs[dso, name] += 0 if program.startswith(("hwtally", "grpc", "default-")) else int(samples)
    return [{key: count / side.total() for key, count in side.most_common()} for side in (ours, theirs)]
