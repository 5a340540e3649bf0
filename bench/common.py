"""Builds regraft, installs its peers, checks out public repositories, and measures one program."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "regraft-bench"
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", TOP / "target")).resolve() / "release"
REGRAFT = str(RELEASE / "regraft")
PARSE = str(RELEASE / "examples" / "parse")
TFLINT = str(CACHE / "peers/bin/tflint")
TERRAFORM = str(CACHE / "peers/bin/terraform")
CLONE_URL = os.environ.get("CLONE_URL", "https://github.com/{owner}/{name}")


@dataclass
class Repository:
    name: str
    commit: str
    flags: list[str]

    def checkout(self) -> Path:
        """A clean checkout, which is fetched once."""
        owner, name = self.name.split("/")
        folder = CACHE / f"{name}-{self.commit[:8]}"
        if not (folder / ".git/index").exists():
            subprocess.run(["git", "init", "--quiet", folder], check=True)
            git(
                folder,
                "fetch",
                "--quiet",
                "--depth=1",
                CLONE_URL.format(owner=owner, name=name),
                self.commit,
            )
            git(folder, "checkout", "--quiet", self.commit)
        git(folder, "reset", "--quiet", "--hard")
        git(folder, "clean", "--quiet", "--force", "-dx")
        return folder


@dataclass
class Run:
    seconds: float
    mebibytes: float
    status: int
    stdout: str
    stderr: str


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def corpus() -> list[Repository]:
    rows = (
        line.split("\t")
        for line in (TOP / "bench/corpus.tsv").read_text().splitlines()[1:]
    )
    return [
        Repository(name, commit, [] if flags == "-" else flags.split())
        for name, commit, flags in rows
    ]


def prepare() -> None:
    build = [
        "cargo",
        "build",
        "--quiet",
        "--locked",
        "--release",
        "--bin=regraft",
        "--example=parse",
    ]
    subprocess.run(build, cwd=TOP, check=True)
    if not Path(TERRAFORM).exists():
        create = [
            "micromamba",
            "create",
            "-qy",
            "-c",
            "conda-forge",
            "--override-channels",
            "-p",
            str(CACHE / "peers"),
        ]
        subprocess.run(
            [*create, "tflint=0.62.1", "terraform=1.13.5"],
            check=True,
            stdout=subprocess.DEVNULL,
        )


def run(command: list[str], folder: Path, cache: Path = CACHE / "compiled") -> Run:
    """Its wall time and peak resident memory."""
    environment = {
        **os.environ,
        "REGRAFT_CACHE_DIR": str(cache),
        "CHECKPOINT_DISABLE": "1",
    }
    with tempfile.TemporaryDirectory() as scratch:
        figures, stdout, stderr = (
            Path(scratch, name) for name in ("figures", "stdout", "stderr")
        )
        measured = [
            sys.executable,
            "-S",
            str(TOP / "bench/measure.py"),
            str(figures),
            *command,
        ]
        with stdout.open("w") as out, stderr.open("w") as err:
            subprocess.run(
                measured,
                cwd=folder,
                env=environment,
                stdout=out,
                stderr=err,
                check=True,
            )
        seconds, kibibytes, status = figures.read_text().split()
        return Run(
            float(seconds),
            int(kibibytes) / 1024,
            int(status),
            stdout.read_text(),
            stderr.read_text(),
        )
