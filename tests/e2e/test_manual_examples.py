"""The manual's examples, run page by page as an unprivileged reader would; and its links."""

import os
import re
import tomllib

import pytest

from support.counting import CPUS
from support.daemon import running_daemon
from support.examples import Desk, danger_in, lenient_server
from support.manual import PAGES, blocks, help_texts, prose, unknown_words
from support.paths import SANITIZED, SOURCE
from support.simulation.register_node import MISC_ENABLE, PREFETCH_CONTROL, register_node

NOBODY = 65534
TWO = ",".join(map(str, CPUS[:2]))

# By how they start. Of these, only hwtally's commands and options are checked.
NOT_RUN = {
    "they change the host, or need its services": (
        "sudo ",
        "systemctl enable --now hwtally-export",
        "(umask 077; openssl rand",
        "journalctl ",
        "busctl call ",
        "ln -s /opt/hwtally/",
        "pip install ./client/python",
    ),
    "they reach other hosts, or open a fixed port": (
        "hwtally mpirun -H a,b",
        "hwtally export --listen 9870",
        "grpcurl -cacert",
    ),
    "they build hwtally": (
        "tests/run",
        "tests/guests/shell ",
        "HWTALLY_LOAD_SECONDS=600 tests/run",
        "./run --version && scripts/package",
        "scripts/package --portable",
        "cmake ",
    ),
    "tests/roots/run uses the archive": ("tar -xf build/packages/", "hwtally-0.2.0/bin/"),
    "it needs real counters on two sockets": ("hwtally validate -g MEM -c S1:0",),
    "test_containers.py makes the same namespaces": ("apptainer exec ", "docker run ", "podman run "),
    "test_manual.py loads the module": ("module load", "HWTALLY_LIKWID_NAMES=1 module load"),
    "test_scheduler_hooks.py runs the hook": ("export HWTALLY_SOCKET=", "timeout 1 hwtally job start"),
}
NEVER = tuple(start for starts in NOT_RUN.values() for start in starts)

# Examples are cut down to two CPUs, to little time, and to the test's own files.
AS_RUN = {
    r"(?<=-[cC] )0-[37]\b": TWO,
    r"S0:0-[37]": "S0:0-1",
    r"profile -g \w+": "profile -g SW",  # a simulated daemon has no rings to hand over
    r"scatter:8": "scatter:2",
    r"(?<= )-(n|np) (4|8|64)\b": r"-\1 2",
    r"(?<=mpirun )(.*)-t (8|16)": r"\1-t 2",
    r"mpirun -p ": "mpirun -p --topology 'pack:2 numa:2 core:8 pu:1' ",
    r"PE=8": "PE=1",
    r"-w (\w+):1GB(\S*)": r"-i 1 -w \1:4MB\2",
    r"1:S1": "1:S0",
    r"bench map": "bench map --max 16kB -s 1ms --no-numa",
    r"-([Sd]) \d+s": r"-\1 100ms",
    r" --every \d+s": "",
    r"-p 1234": "-p $$",
    r"--topology node.xml": "--topology 'pack:2 core:4 pu:2'",
    r"calibrate --if-idle": r"\g<0> --only sharing",
    r"calibrate check .*": r"\g<0> | grep -E 'healthy|degraded|too busy to tell'",
    r"CPU time=5%": "page-faults=5%",  # the times of a short run on a busy machine really differ
    r"--uid alice": f"--uid {NOBODY}",
    r"^\./run ": "hwtally ",
    r"if=/dev/zero": "if=/dev/null",
    r"/shared/|/var/lib/prometheus/node-exporter/": "./",
}


# The tests' node is busy, and the reader's is not.
AS_IF_IDLE = """hwtally calibrate export | sed 's/"trusted": false/"trusted": true/' >idle.json
hwtally calibrate import idle.json"""


def to_run(block):
    return [command for command in block.commands() if not command.startswith(NEVER)]


def cut_down(text, paths):
    for pattern, replacement in (AS_RUN | paths).items():
        text = re.sub(pattern, str(replacement), text)
    return text


@pytest.fixture(scope="module")
def simulated_socket(tree, api):
    with register_node(tree, api, lenient_server()) as node:
        node.devices.add_msr(range(8), MISC_ENABLE, 0x850089)
        node.devices.add_msr(range(8), PREFETCH_CONTROL, 0)
        node.devices.add_cpufreq(node.machine.cpus_by(1))
        yield node.start().root / "accessd.sock"


@pytest.fixture
def desk(tree, shared_daemon, simulated_socket, scratch):
    if SANITIZED or len(CPUS) < 2 or CPUS[1] > 7:
        pytest.skip("needs a build without sanitizers, and two of the CPUs 0 to 7")
    rights = 'rights = {count_whole_cpus = ["everyone"], administer = ["everyone"]}'
    scratch.chmod(0o777)
    with running_daemon(tree, rights) as daemon:
        user = daemon.client.under("taskset", "-c", TWO).as_user(NOBODY if os.geteuid() == 0 else None)
        yield Desk(user, scratch, simulated_socket)


def words_of(line):
    """Of a heading, all. Of a row with figures, whose other cells depend on the machine, the first."""
    words = re.findall(r"[A-Za-z]+", line)
    return set(words[:1] if re.search(r"(^|\s)\d", line) else words)


def check_shown_output(shown, printed):
    real = [set(re.findall(r"[A-Za-z]+", line)) for line in printed.splitlines()]
    for line in shown.splitlines():
        assert any(words_of(line) <= words for words in real), f"{line}\nis not in\n{printed}"


def load_cpu_description(text, request):
    (name,) = tomllib.loads(text)
    node = request.getfixturevalue("simulate")(lenient_server(), site={"own.toml": text})
    assert node.tree.json("groups", "show", "L2", "--arch", name)["events"]


def work_through(page, desk, request, leaving_out=()):
    """Gives all that was printed."""
    if any("hwtally job " in command for block in blocks(page) for command in to_run(block)):
        cgroups = request.getfixturevalue("cgroups")
        desk.own_paths["/sys/fs/cgroup/batch/42"] = cgroups.child("42")
        desk.shell(f"hwtally job start 4711 --cgroup {cgroups.child('4711')}")
    printed = []
    for block in blocks(page):
        if block.kind == "sh":
            commands = [cut_down(c, desk.own_paths) for c in to_run(block) if c not in leaving_out]
            printed.append("".join(map(desk.type_in, commands)))
            if any(re.search(r"hwtally calibrate( --|$)", command) for command in commands):
                desk.shell(AS_IF_IDLE)
        elif block.kind == "output":
            check_shown_output(block.text, printed[-1])
        elif block.kind == "toml" and "match =" in block.text:
            load_cpu_description(block.text, request)
        elif block.kind != "text":
            desk.try_out(block.kind, cut_down(block.text, desk.own_paths))
    return "".join(printed)


def has_examples(page):
    return any(to_run(block) or block.kind not in ("sh", "text") for block in blocks(page))


@pytest.mark.parametrize("page", filter(has_examples, sorted(set(PAGES) - {"tutorial.md", "calibrate.md"})))
def test_the_examples_work(page, desk, request):
    work_through(page, desk, request)


def test_the_tutorial_leads_to_a_roofline_and_the_examples_of_calibration_work(desk, request):
    """Together, since a calibration takes ten seconds."""
    printed = work_through("tutorial.md", desk, request)
    # After ten steps, by an exact calculation with fractions.
    assert set(re.findall(r"(\S+) degrees", printed)) == {"38.331032"}
    assert "B: sweep" in re.search(r"<svg.*</svg>", (desk.folder / "change.html").read_text(), re.S)[0]
    work_through("calibrate.md", desk, request, leaving_out=["hwtally calibrate"])


def test_what_is_not_run_is_listed_and_no_more():
    commands = [command for page in PAGES for block in blocks(page) for command in block.commands()]
    assert [start for start in NEVER if not any(command.startswith(start) for command in commands)] == []
    assert [pattern for pattern in AS_RUN if not any(re.search(pattern, c) for c in commands)] == []
    for page in PAGES:
        for block in blocks(page):
            if block.kind in ("text", "output"):
                assert not re.search(r"^(\$|sudo|hwtally|likwid-\w+) ", block.text, re.M), block.text


@pytest.mark.parametrize(
    "command",
    [
        "hwtally stat sudo true",
        "hwtally mpirun -H a ./app",
        "hwtally export -o /etc/x",
        "hwtally status && rm x",
        "cc $(curl a)",
        "HWTALLY_SOCKET= hwtally status",
    ],
)
def test_an_unlisted_command_that_reaches_out_would_not_be_run(command):
    assert danger_in(command, [], is_shell=True)


def test_commands_options_and_cpu_expressions_exist_as_written(tree):
    helps = help_texts(tree)
    assert unknown_words("sudo hwtally job start --none; hwtally nothing", helps) == {"--none", "nothing"}
    daemon_help = tree.execute(tree.prefix / "sbin/hwtally-accessd", "--help").stdout
    expressions = set()
    for page in PAGES:
        lines = [command for block in blocks(page) for command in block.commands()]
        for line in lines + re.findall(r"`((?:hwtally)[ -][^`]*)`", prose(page).replace("\n", " ")):
            if not line.startswith(("module ", "HWTALLY_LIKWID_NAMES")):
                assert not unknown_words(line, helps), f"{page}: {line}"
            for option in re.findall(r"--[\w-]+", line.partition("hwtally-accessd ")[2]):
                assert f"  {option} " in daemon_help, f"{page}: {line}"
        expressions |= set(re.findall(r" -[cC] ([0-9A-Z]\S*)", "\n".join(lines)))
    for expression in expressions:
        tree.run("pin", "-p", "-c", expression, "--topology", "pack:2 numa:2 l3:1 core:16 pu:2")


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page, path in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = path.parent / file if file else path
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(target.name).lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    page,
                    anchor,
                )
    assert set(re.findall(r"^\| \[[\w-]+\]\(docs/(.*?)\)", prose("README.md"), re.M)) == set(PAGES) - {
        "README.md"
    }
    folders = ["client", "common", "daemon", "docs", "groups", "kernels", "packaging", "proto"]
    for file in (file for folder in folders for file in (SOURCE / folder).rglob("*.[cht]*")):
        assert set(re.findall(r"\bdocs/([\w-]+\.md)", file.read_text(errors="replace"))) <= set(PAGES), file
