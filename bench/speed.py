#!/usr/bin/env python3
"""Measures regraft beside its peers, and prints ratios. Exits 1 if a bar is missed.

See docs/development/measurements.md.

usage: bench/speed.py [small | large | cold | base | growth | table]...
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
from common import PARSE, REGRAFT, TERRAFORM, TFLINT, Run, corpus, prepare, run

CHECK = [REGRAFT, "check", "--format=json"]
LINT = [TFLINT, "--call-module-type=none"]
ENGINE = "--engine=terraform@1.13.5"

# What was measured, and whether it meets its bar.
Result = tuple[str, bool]


def medians(times: int, *measures: Callable[[], Run]) -> list[Run]:
    """The programs take turns, so that a busy moment hits them alike. The first round warms the caches."""
    rounds = [[measure() for measure in measures] for _ in range(times + 1)]
    return [
        sorted(runs, key=lambda measured: measured.seconds)[times // 2]
        for runs in zip(*rounds[1:], strict=True)
    ]


def fixable(checked: Run, prefix: str) -> int:
    """Fails unless the run gave a whole report."""
    if checked.status not in (0, 1):
        sys.exit(f"regraft failed: {checked.stderr}")
    findings = json.loads(checked.stdout)["findings"]
    resources = (
        finding
        for finding in findings
        if not (finding.get("address") or "").startswith("data.")
    )
    return sum(
        finding["rule"].startswith(prefix) and finding["fix"]["status"] == "available"
        for finding in resources
    )


def checkout(name: str) -> Path:
    return next(
        repository for repository in corpus() if repository.name.endswith(name)
    ).checkout()


def show(measured: Run) -> str:
    return f"{measured.seconds:.3f} s, {measured.mebibytes:.0f} MiB"


def copy_code(source: Path, target: Path) -> Path:
    for path in source.rglob("*"):
        if path.suffix in (".tf", ".hcl") and path.is_file():
            (target / path.relative_to(source)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, target / path.relative_to(source))
    return target


def write(files: inputs.Files, folder: Path) -> Path:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def small(scratch: Path) -> Iterator[Result]:
    folder = copy_code(checkout("infrastructure-modules"), scratch)
    ours, floor = medians(
        9, lambda: run([*CHECK, ENGINE], folder), lambda: run([PARSE], folder)
    )
    [peer] = medians(3, lambda: run([*LINT, "--recursive"], folder))
    ratio = peer.seconds / ours.seconds
    yield (
        f"infrastructure-modules: regraft {show(ours)}; tflint {show(peer)}; parsing {show(floor)}",
        True,
    )
    yield (
        f"  {ratio:.0f} times faster (bar: 50), {fixable(ours, 'kubernetes/')} fixable",
        ratio >= 50,
    )


def large(_: Path) -> Iterator[Result]:
    folder = checkout("cloud-platform-environments")
    commands = [[*CHECK, ENGINE], [TERRAFORM, "fmt", "-check", "-recursive"], [PARSE]]
    ours, peer, floor = medians(
        3, *(partial(run, command, folder) for command in commands)
    )
    ratio, count = (
        peer.seconds / ours.seconds,
        fixable(ours, "kubernetes/unversioned-type"),
    )
    yield (
        f"cloud-platform-environments: regraft {show(ours)}; fmt {show(peer)}; parsing {show(floor)}",
        True,
    )
    yield f"  {ratio:.1f} times faster (bar: 3)", ratio >= 3
    yield f"  {ours.mebibytes:.0f} MiB (bar: 1024)", ours.mebibytes <= 1024
    yield f"  {count} resources fixable (bar: 5700)", count >= 5700


def cold(scratch: Path) -> Iterator[Result]:
    root = checkout("govuk-infrastructure") / "terraform/deployments/cluster-services"
    folder = copy_code(root, scratch / "root")
    ours, warm, peer = medians(
        9,
        lambda: run([*CHECK, ENGINE], folder, Path(tempfile.mkdtemp(dir=scratch))),
        lambda: run([*CHECK, ENGINE], folder),
        lambda: run(LINT, folder),
    )
    ratio = ours.seconds / peer.seconds
    yield (
        f"one root: regraft {show(ours)} with an empty cache, else {show(warm)}; tflint {show(peer)}",
        True,
    )
    yield (
        f"  {ratio:.2f} times tflint's time (bar: 2), {fixable(ours, 'kubernetes/')} fixable",
        ratio <= 2,
    )


def base(_: Path) -> Iterator[Result]:
    folder = checkout("cloud-platform-environments")
    command = [*CHECK, ENGINE]
    plain, based = medians(
        3, lambda: run(command, folder), lambda: run([*command, "--base=HEAD"], folder)
    )
    ratio = based.seconds / plain.seconds
    yield (
        f"with --base: {show(based)}, {ratio:.2f} times the time without (bar: 1.5)",
        ratio <= 1.5,
    )


def growth(scratch: Path) -> Iterator[Result]:
    # An address that is much deeper passes the limits on one expression, and its patch would be refused and not timed.
    shapes = [
        (inputs.resources, 1000),
        (inputs.roots, 100),
        (inputs.depth, 25),
        (inputs.documents, 1000),
    ]
    for make, count in shapes:
        folders = [
            write(make(size), scratch / f"{make.__name__}-{size}")
            for size in (count, count * 10)
        ]
        command = [*CHECK, "--to=crossplane@2"]
        one, ten = medians(3, *(partial(run, command, folder) for folder in folders))
        time, memory, patched = (
            ten.seconds / one.seconds,
            ten.mebibytes / one.mebibytes,
            fixable(ten, ""),
        )
        yield (
            f"{make.__name__}, {count} to {count * 10}: {show(one)} to {show(ten)}, {patched} fixable",
            patched > 0,
        )
        yield (
            f"  {time:.1f} times the time, {memory:.1f} times the memory (bar: 12)",
            max(time, memory) <= 12,
        )


def table(scratch: Path) -> Iterator[Result]:
    short, long = (
        write(inputs.table(entries), scratch / str(entries)) for entries in (1, 500)
    )
    command = [*CHECK, "--rule=widget.toml"]
    one, many = medians(9, lambda: run(command, short), lambda: run(command, long))
    ratio, patched = many.seconds / one.seconds, fixable(many, "widget/")
    yield (
        f"a table on 300 roots: 1 entry {show(one)}; 500 entries {show(many)}, {patched} fixable",
        patched == 300,
    )
    yield f"  {ratio:.2f} times the time (bar: 2)", ratio <= 2


def main() -> None:
    parts = {part.__name__: part for part in (small, large, cold, base, growth, table)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    prepare()
    missed = False
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for line, holds in parts[name](Path(scratch)):
                print(line if holds else f"{line}  MISSED", flush=True)
                missed |= not holds
    sys.exit(missed)


if __name__ == "__main__":
    main()
