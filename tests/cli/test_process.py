"""What only a real process shows: imports, pipes, signals and terminals."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES
from tests.support.small_models import AWKWARD_NAMES, fork, joining, saved


def start(*words, before="", env=None, **streams):
    """`before` is Python that runs first, in the same process."""
    command = [sys.executable, "-c", f"{before}\nfrom groupinfo.cli import main; main()", *map(str, words)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | (env or {}), **streams)


def finish(process):
    out, err = process.communicate(timeout=300)
    return process.returncode, out, err


def on_terminal(*words, **options):
    reader, writer = pty.openpty()
    process = start(*words, stdout=writer, stderr=writer, **options)
    os.close(writer)
    shown = b""
    with suppress(OSError):  # How Linux says that a terminal has closed.
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    assert process.wait() == 0
    return shown


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["analyze", "--help"], {"numpy", "networkx", "google"}),
        (["analyze", SAMPLES / "fire.onnx"], {"networkx", "pandas", "matplotlib", "onnx"}),
    ],
)
def test_heavy_packages_are_left_alone(words, unwanted):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    code, _, modules = finish(start(*words, before=listing))
    assert code == 0 and "click" in modules.decode().split()
    assert not unwanted.intersection(modules.decode().split())


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("analyze", SAMPLES / "fire.onnx", "--json", stdout=writer)
    os.close(writer)
    assert finish(process) == (141, None, b"")


def test_an_unwritable_stdout_is_refused():
    with Path(os.devnull).open("rb") as read_only:
        code, _, message = finish(start("analyze", SAMPLES / "fire.onnx", stdout=read_only))
    assert code == 2 and message.startswith(b"Error: cannot write the output") and message.count(b"\n") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_is_quiet_and_keeps_the_old_file(tmp_path, number):
    (tmp_path / "plan.h").write_text("old")
    interrupting = f"""
import signal, groupinfo.exporters.header as header
signal.signal(signal.SIGINT, signal.default_int_handler)
header.write_header = lambda study, stream, prefix: (stream.write(b"half"), signal.raise_signal({int(number)}))
"""
    process = start("export", SAMPLES / "fire.onnx", "-o", tmp_path / "plan.h", before=interrupting)
    assert finish(process) == (128 + number, b"", b"")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("plan.h", "old")]


def test_a_terminal_that_lacks_a_character_gets_its_escape(tmp_path):
    model = saved(joining(AWKWARD_NAMES), tmp_path / "模型.onnx")
    shown = on_terminal("explain", model, "joined", env={"PYTHONIOENCODING": "latin-1", "NO_COLOR": "1"})
    assert rb"\u5377\u79ef" in shown and rb"\x1b[31mred" in shown and b"\x1b" not in shown


def test_a_terminal_gets_colour_and_progress():
    words = "analyze", SAMPLES / "fire.onnx"
    before = "import groupinfo.analysis; groupinfo.analysis._SLOW_OPERATORS = 0"
    shown = on_terminal(*words, before=before, env={"TERM": "xterm", "NO_COLOR": ""})
    assert b"planning" in shown and b"\x1b[1m" in shown
    code, out, err = finish(start(*words, before=before))
    assert (code, err) == (0, b"") and b"\x1b" not in out


@pytest.mark.parametrize("words", [(), ("--json", "--advice", "--target", "npu")])
def test_the_same_input_gives_the_same_bytes(words):
    settings = {"PYTHONHASHSEED": "1", "COLUMNS": "40"}, {"PYTHONHASHSEED": "2", "COLUMNS": "200", "LC_ALL": "C"}
    first, second = map(finish, [start("analyze", SAMPLES / "inception.pb", *words, env=env) for env in settings])
    assert first == second and first[0] == 0


def test_it_works_without_stderr():
    code, out, _ = finish(start("analyze", SAMPLES / "fire.onnx", "--csv", preexec_fn=lambda: os.close(2)))
    assert code == 0 and out.startswith(b"name,kind,bytes")


@pytest.mark.parametrize("name", ["it's $(wide)", "it's\\ \x1b[1m\n"])
def test_the_command_for_open_dimensions_runs_in_a_shell(tmp_path, name):
    model = saved(fork(shape=(1, name)), tmp_path / "my model.onnx")
    code, _, message = finish(start("analyze", model, "--csv"))
    command = message.decode().splitlines()[-1].replace("=N", "=16")
    script = f'groupinfo() {{ "{sys.executable}" -m groupinfo "$@"; }}; {command}'
    pasted = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, check=True)
    assert code == 2 and b"joined,concat,192" in pasted.stdout
