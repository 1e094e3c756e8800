"""--help, man pages, completion and the module file, for every command that the source defines."""

import os
import pty
import re
import select

import pytest

from support.manual import help_texts, options_in, unknown_words
from support.tree import TIMEOUT_S


@pytest.fixture(scope="module")
def helps(tree):
    return help_texts(tree)


def test_every_command_has_examples_whose_options_exist(helps):
    for name, text in helps.items():
        examples = text.partition("\nExamples:\n")[2]
        assert f"hwtally {name}" in examples, name
        for example in examples.splitlines():
            assert not unknown_words(example, helps), example


@pytest.mark.needs("groff")
def test_every_command_has_a_man_page_with_its_options(tree, helps):
    pages = tree.prefix / "share" / "man"
    for name, text in helps.items():
        done = tree.execute(
            "groff",
            "-man",
            "-ww",
            "-Tascii",
            "-P-cbou",
            "-rLL=300n",
            pages / "man1" / f"hwtally-{name.replace(' ', '-')}.1",
        )
        assert done.stderr == ""
        assert options_in(text) <= set(re.findall(r"--?[\w-]+", done.stdout)), name
        assert text.strip().splitlines()[-1].strip() in done.stdout
    for page, part in (("man1/hwtally.1", "hwtally-report(1)"), ("man8/hwtally-accessd.8", "--config FILE")):
        done = tree.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", pages / page)
        assert done.stderr == "" and part in done.stdout


@pytest.mark.needs("groff")
def test_likwids_names_have_man_pages_beside_them(tree):
    for tool in tree.likwid_bin.iterdir():
        page = tree.likwid_bin.parent / "share" / "man" / "man1" / f"{tool.name}.1"
        done = tree.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", page)
        text = tree.execute(tool, "-h").stdout
        assert done.stderr == "" and text.splitlines()[-1].strip() in done.stdout
        assert {"-h", "-V"} < options_in(text) <= set(re.findall(r"--?[\w-]+", done.stdout))


def test_bash_completes(served, helps, scratch):
    (scratch / "my run.json").touch()
    expected = {
        "calib": ["calibrate"],
        "calibrate ch": ["check"],
        "groups sh": ["show"],
        "report --detail my": ["my run.json"],
        "stat --output = my": ["my run.json"],
        "stat -m -g TIM": ["TIME"],
        "stat -C S0 : 0-3 --mark": ["--markers"],
        "stat -g SW -- slee": ["sleep"],
        "stat sleep --mark": [],
        "bench -t gauss": ["gauss_seidel2d", "gauss_seidel3d"],
        "stat -t my": [],
    }
    expected |= {f"{name} -": sorted(options_in(text)) for name, text in helps.items()}
    script = [f"source {served.prefix}/share/bash-completion/completions/hwtally"]
    for line in expected:
        script += [
            f"COMP_WORDS=({served.hwtally} {line}) COMP_CWORD={len(line.split())}; _hwtally",
            '(IFS=,; echo "${COMPREPLY[*]}")',
        ]
    answers = served.execute("bash", "-c", "\n".join(script), cwd=scratch).stdout.splitlines()
    assert (
        dict(zip(expected, (sorted(set(answer.split(",")) - {""}) for answer in answers), strict=True))
        == expected
    )


@pytest.mark.needs("zsh")
def test_zsh_completes(served, helps, scratch):
    (scratch / "result.json").touch()
    (scratch / ".zshrc").write_text(
        f"fpath=({served.prefix}/share/zsh/site-functions $fpath); path=({served.prefix}/bin $path)\n"
        "autoload compinit; compinit -u -D; bindkey -e; PS1='ready>'\n"
        'tell() { print -r -- "<<$BUFFER>>"; BUFFER= }; zle -N tell; bindkey "^Y" tell\n'
    )
    expected = {
        "calib": "calibrate",
        "calibrate ch": "check",
        "report --detail res": "result.json",
        "stat -g TIM": "TIME",
    }
    expected |= {
        "stat -C S0:0 --mark": "--markers",
        "stat -m slee": "sleep",
        "groups sh": "show",
        "bench map --no-nu": "--no-numa",
    }
    expected |= {f"{name} --hel": "--help" for name in helps}
    ours, theirs = pty.openpty()

    def read_until(pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([ours], [], [], TIMEOUT_S)[0], shown
            shown += os.read(ours, 4096).decode()
        return found

    user = served.with_variables(ZDOTDIR=scratch, TERM="vt100")
    with user.spawn(
        "setsid", "-c", "zsh", "-d", "-i", stdin=theirs, stdout=theirs, stderr=theirs, cwd=scratch
    ) as shell:
        try:
            read_until(r"ready>[\s\S]*\x1b\[\?2004h")
            for typed, word in expected.items():
                os.write(ours, f"hwtally {typed}\t\x19".encode())
                assert read_until("<<(.*)>>")[1].split() == ["hwtally", *typed.split()[:-1], word]
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.needs("modulecmd")
def test_the_module_file_works_through_a_link_and_unloads(tree, scratch):
    (scratch / "hwtally").mkdir()
    (scratch / "hwtally" / "0.1").symlink_to(tree.prefix / "share" / "modulefiles" / "hwtally")
    script = """
        module() { eval "$(modulecmd bash "$@")"; }
        before=$PATH
        module load hwtally
        command -v hwtally
        pkg-config --exists hwtally-marker
        /usr/bin/python3 -B -c 'import hwtally; print(hwtally.__file__)'
        [[ $PATH != *likwid* ]]
        module unload hwtally
        HWTALLY_LIKWID_NAMES=1 module load hwtally
        command -v likwid-pin
        module unload hwtally
        [[ $PATH == "$before" ]]"""
    found = (
        tree.with_variables(MODULEPATH=scratch, PATH="/usr/bin").execute("bash", "-ec", script).stdout.split()
    )
    files = [
        "bin/hwtally",
        "share/hwtally/python/hwtally/__init__.py",
        "libexec/hwtally/likwid/bin/likwid-pin",
    ]
    assert found == [str(tree.prefix / file) for file in files]
