"""Runs the mmp binary: Python values become flags, and its messages become exceptions and warnings."""

import inspect
import os
import re
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

FilePath: TypeAlias = str | os.PathLike[str]

PACKAGE_DIRECTORY = Path(__file__).parent
BINARY = PACKAGE_DIRECTORY / ("mmp.exe" if os.name == "nt" else "mmp")

# Flags whose parameter is not simply the same name with underscores.
RENAMED_FLAGS = {"from": "from_model", "valid": "X_val"}


class MMPError(ValueError):
    """mmp rejected the data or a parameter."""


class MMPWarning(UserWarning):
    """mmp found something unusual in the data, such as a leak, an outlier or an unknown category."""


def start_process(
    arguments: Iterable[str], directory: Path, stdin: int = subprocess.PIPE, **variables: str
) -> subprocess.Popen[bytes]:
    """Start mmp with pipes for its output and its messages, and with more environment variables."""
    environment = os.environ | variables
    # joblib and Dask divide the cores among their processes through this variable.
    if thread_count := environment.get("OMP_NUM_THREADS"):
        environment.setdefault("GOMAXPROCS", thread_count)
    pipe = subprocess.PIPE
    return subprocess.Popen([BINARY, *arguments], cwd=directory, env=environment, stdin=stdin, stdout=pipe, stderr=pipe)


def run_command(arguments: Iterable[str], directory: Path, ignored_prefixes: tuple[str, ...] = ()) -> bytes:
    """Run mmp in directory and return its output. Each message becomes a warning, unless it has an ignored prefix."""
    # mmp exits when this pipe closes, which it also does if Python is killed.
    read_end, write_end = os.pipe()
    with (
        open(read_end, "rb"),
        open(write_end, "wb"),
        start_process(arguments, directory, read_end, MMP_EXIT_WITH_PARENT="1") as process,
    ):
        try:
            output, messages = process.communicate()
        finally:
            process.kill()  # so that KeyboardInterrupt stops the training
    if process.returncode != 0:
        raise build_error(messages, process.returncode)
    for message in messages.decode().splitlines():
        if not message.startswith(ignored_prefixes):
            emit_warning(message)
    return output


def build_error(messages: bytes, exit_status: int) -> Exception:
    """Return the exception for a process that failed after writing messages to standard error."""
    if failure := re.search(rb"^mmp: (.*?)(; see mmp .*--help)?\n\Z", messages, re.MULTILINE):
        error = MMPError(translate_message(failure[1].decode()))
        for warning in messages[: failure.start()].decode().splitlines():
            error.add_note(translate_message(warning))
        return error
    return RuntimeError(f"mmp ended with exit status {exit_status}\n{messages.decode(errors='replace')}")


def emit_warning(message: str) -> None:
    """Issue an MMPWarning at the first caller outside this package."""
    stack_level, frame = 1, inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).parent == PACKAGE_DIRECTORY:
        stack_level, frame = stack_level + 1, frame.f_back
    warnings.warn(translate_message(message), MMPWarning, stacklevel=stack_level)


def translate_message(message: str) -> str:
    """Replace each flag, such as --max-bytes, by the name of its parameter. Quoted text is the user's, and stays."""

    def replace_flag(match: re.Match[str]) -> str:
        return f"`{RENAMED_FLAGS.get(match[1], match[1].replace('-', '_'))}`" if match[1] else match[0]

    message = message.replace("pass --task regress", "use MMPRegressor").replace(
        "pass --task classify", "use MMPClassifier"
    )
    return re.sub(r'"(?:[^"\\]|\\.)*"|(?<!\S)--([a-z]+(?:-[a-z]+)*)', replace_flag, message)


def resolve_path(path: FilePath) -> Path:
    return Path(path).expanduser().resolve()


def format_flags(options: Mapping[str, object]) -> list[str]:
    """Return the flags for keyword arguments. None and False give no flag, and a list gives one for each item."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or isinstance(value, bool | np.bool_):
            flags += [flag] if value else []
        elif isinstance(value, Mapping):
            flags.append(f"{flag}=" + ",".join(f"{column}={amount}" for column, amount in value.items()))
        elif isinstance(value, list):
            flags += [f"{flag}=" + str(item).replace(",", r"\,") for item in value]
        else:
            flags.append(f"{flag}={value}")
    return flags
