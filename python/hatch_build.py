"""Compiles the mmp command into the wheel, for the platform that GOOS and GOARCH select."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

REPOSITORY = Path(__file__).resolve().parents[1]

# The binary is static, so it suits any Linux. Go 1.27 needs macOS 13.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


def get_version() -> str:
    """Return 1.2.3 at the tag v1.2.3, and for any other commit a local version that names it."""
    command = ["git", "describe", "--tags", "--always", "--dirty"]
    description = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False).stdout.strip()
    tag = re.match(r"v(\d+(?:\.\d+)*)-?", description)
    release, suffix = (tag[1], description[tag.end() :]) if tag else ("0", description)
    return f"{release}+{suffix}" if suffix else release


class BinaryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building mmp needs Go 1.27 on the PATH; or install a wheel, which needs no Go")
        self.output_directory = tempfile.TemporaryDirectory()
        subprocess.run(
            ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", self.output_directory.name, "./cmd/mmp"],
            cwd=REPOSITORY,
            env=os.environ | {"CGO_ENABLED": "0"},
            check=True,
        )
        (binary,) = Path(self.output_directory.name).iterdir()
        if version == "editable":  # the package is then imported from src
            destination = Path(self.root, "src", "mmp", binary.name)
            destination.unlink(missing_ok=True)  # a running program cannot be overwritten
            shutil.copy(binary, destination)
        else:
            build_data["force_include"][str(binary)] = f"mmp/{binary.name}"
        build_data["extra_metadata"][str(REPOSITORY / "LICENSE")] = "LICENSE"
        build_data["pure_python"] = False
        target = "/".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
        if target in PLATFORM_TAGS:
            build_data["tag"] = f"py3-none-{PLATFORM_TAGS[target]}"
        else:
            build_data["infer_tag"] = True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.output_directory.cleanup()
