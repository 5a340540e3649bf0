#!/usr/bin/env python3
"""Checks and fixes every repository of corpus.tsv, as it is and with the flags of its upgrade.

Exits 1 if a run fails, a rule crashes, a file stops parsing, or a second `fix` changes anything. Errors are counted by rule,
for a person to judge.

usage: bench/corpus.py [PART_OF_A_NAME]
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from common import REGRAFT, TERRAFORM, Repository, corpus, git, prepare, run


def regraft(folder: Path, *arguments: str) -> str:
    done = run([REGRAFT, *arguments], folder)
    if done.status not in (0, 1) or "crashed" in done.stdout:
        sys.exit(f"regraft {' '.join(arguments)} failed in {folder}: {done.stderr}")
    return done.stdout


def unparsable(folder: Path, paths: list[str]) -> set[str]:
    """By Terraform and by PyYAML, and not by regraft."""
    present = [path for path in paths if (folder / path).exists()]
    code = [path for path in present if path.endswith(".tf")]
    errors = (
        run([TERRAFORM, "fmt", "-no-color", "-write=false", *code], folder).stderr
        if code
        else ""
    )
    faulty = {path for path in code if f"on {path} line" in errors}
    for path in (path for path in present if path.endswith((".yaml", ".yml"))):
        try:
            list(yaml.compose_all((folder / path).read_text()))
        except yaml.YAMLError:
            faulty.add(path)
    return faulty


def trial(repository: Repository, flags: list[str]) -> bool:
    folder = repository.checkout()
    findings: list[dict[str, Any]] = json.loads(
        regraft(folder, "check", "--format=json", *flags)
    )["findings"]
    errors = Counter(
        finding["rule"] for finding in findings if finding["severity"] == "error"
    )
    regraft(folder, "fix", "--unsafe", *flags)
    changed = [
        entry[3:]
        for entry in git(folder, "status", "--porcelain", "-z", "-uall").split("\0")
        if entry
    ]
    broken, again = (
        unparsable(folder, changed),
        regraft(folder, "fix", "--unsafe", "--diff", *flags),
    )
    broken -= unparsable(repository.checkout(), changed)
    print(
        f"{repository.name} {' '.join(flags)}: {len(findings)} findings, {len(changed)} files fixed",
        flush=True,
    )
    for rule, count in sorted(errors.items()):
        print(f"  {count} errors of {rule}")
    for fault in [f"{path} no longer parses" for path in sorted(broken)] + [
        "a second fix changes it"
    ] * bool(again):
        print(f"  FAILED: {fault}")
    return not broken and not again


def main() -> None:
    prepare()
    wanted = [
        repository
        for repository in corpus()
        if "".join(sys.argv[1:]) in repository.name
    ]
    results = [
        trial(repository, flags)
        for repository in wanted
        for flags in ([[], repository.flags] if repository.flags else [[]])
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
