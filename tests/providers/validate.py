#!/usr/bin/env python3
"""Checks the tables against the real providers. It runs only `init`, `providers schema` and `validate`.

For each entry with a patch, a generated fixture must validate on the old major, and after `fix` on the new one.
The lists in `changes/`, which `cargo test` checks the tables against, must be what the schemas give.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from fixture import SHARED, Fixture
from schema import Schema, changes
from upgrades import REPOSITORY, UPGRADES, Entry, Provider, Upgrade

MOST_REPAIRS = 5


class Trial:
    """Each fixture is a root of its own for regraft. For Terraform they share a folder, so the provider starts once."""

    def __init__(self, upgrade: Upgrade, folder: Path, regraft: Path) -> None:
        self.upgrade, self.folder, self.binary = upgrade, folder, regraft
        self.roots = folder / "roots"
        self.sides = {upgrade.old: folder / "old", upgrade.new: folder / "new"}
        for provider, side in self.sides.items():
            provider.prepare(side)
        self.old, self.new = (provider.schema(side) for provider, side in self.sides.items())
        self.shared = SHARED
        if upgrade.old.name == "azurerm":
            self.shared += '\ndata "azurerm_client_config" "current" {}\n'
        self.failures: dict[str, list[str]] = defaultdict(list)

    def errors(self, provider: Provider, texts: dict[str, str]) -> dict[str, list[str]]:
        """By fixture."""
        side, found = self.sides[provider], defaultdict(list)
        (side / "shared.tf").write_text(self.shared)
        texts = dict(texts)
        while texts:
            for stale in side.glob("f*.tf"):
                stale.unlink()
            for name, text in texts.items():
                (side / f"{name}.tf").write_text(text)
            errors = provider.errors(side)
            for error in errors:
                name = error.get("range", {}).get("filename", "").removesuffix(".tf")
                if name not in texts:
                    raise SystemExit(f"{self.upgrade}: an error belongs to no fixture: {error}")
                found[name].append(f"{error['summary']}: {error['detail']}")
            # An error in reading the code ends the run before the other fixtures are looked at.
            if all("address" in error for error in errors) or not errors:
                break
            texts = {name: text for name, text in texts.items() if name not in found}
        return found

    def make_valid(self, fixtures: dict[str, Fixture]) -> dict[str, str]:
        """A schema does not say which arguments need each other, so the provider's complaints are followed."""
        open_names = list(fixtures)
        errors: dict[str, list[str]] = {}
        for _ in range(MOST_REPAIRS):
            found = self.errors(
                self.upgrade.old, {name: fixtures[name].text(self.upgrade.old.name) for name in open_names}
            )
            errors |= {name: found.get(name, []) for name in open_names}
            open_names = [name for name, texts in found.items() if repair(fixtures[name], texts)]
        self.failures |= {name: [f"before: {text}" for text in texts] for name, texts in errors.items() if texts}
        return {
            name: fixture.text(self.upgrade.old.name) for name, fixture in fixtures.items() if name not in self.failures
        }

    def regraft(self, *arguments: str) -> None:
        result = subprocess.run([self.binary, *arguments], cwd=self.roots, capture_output=True, text=True, check=False)
        if result.returncode > 1:
            raise SystemExit(f"`regraft {arguments[0]}` failed:\n{result.stderr}")

    def read(self, name: str) -> str:
        return "\n".join(file.read_text() for file in sorted((self.roots / name).glob("*.tf")) if file.stem != "shared")

    def check(self, texts: dict[str, str]) -> None:
        old = self.upgrade.old
        requirement = old.requirement(f"~> {old.version.rpartition('.')[0]}")
        for name, text in texts.items():
            (self.roots / name).mkdir(parents=True)
            (self.roots / name / "main.tf").write_text(text)
            (self.roots / name / "shared.tf").write_text(
                f'{requirement}\n{self.shared}\nterraform {{\n  backend "local" {{}}\n}}\n'
            )
        fix = ["fix", "--unsafe", "--select", old.name, "--to", str(self.upgrade)]
        self.regraft(*fix)
        is_held = {name: requirement in (self.roots / name / "shared.tf").read_text() for name in texts}
        results = {name: self.read(name) for name in texts}
        staged = {name: text for name, text in results.items() if is_held[name] and "regraft:pending" in text}
        self.note("between the steps", self.errors(old, staged))
        if staged:
            self.regraft("cleanup", "--applied", *staged)
            self.regraft(*fix, *staged)
            results |= {name: self.read(name) for name in staged}
        for name, before in texts.items():
            if requirement in (self.roots / name / "shared.tf").read_text():
                self.failures[name].append("the bump is held")
            elif results[name].split() == before.split():
                self.failures[name].append("`fix` changed nothing")
        self.note(
            "after", self.errors(self.upgrade.new, {n: text for n, text in results.items() if n not in self.failures})
        )

    def note(self, when: str, errors: dict[str, list[str]]) -> None:
        for name, texts in errors.items():
            self.failures[name] += [f"{when}: {text}" for text in texts]


def repair(fixture: Fixture, errors: list[str]) -> bool:
    """Adds the arguments that the provider asks for. Of several, it takes one that no entry is about, if there is one."""
    changed = False
    for error in dict.fromkeys(errors):
        asked = re.search(r"(one|all) of `(.*)` must be specified", error.replace("\n", " "))
        if not asked:
            continue
        paths = asked[2].replace(".0.", ".").split(",")
        for target in [block for block in fixture.blocks if all(fixture.old[block].at(path) for path in paths)]:
            if asked[1] == "one":
                if any(fixture.has(target, path) for path in paths):
                    continue
                known = {own.path for own in fixture.entries if own.target == target and own.operation != "ensure"}
                paths = [min(paths, key=lambda path: path in known)]
            changed |= sum(fixture.put(target, path) for path in paths) > 0
    return changed


def is_known(entry: Entry, old: Schema, new: Schema) -> bool:
    """False for a change from an upgrade guide whose old or new form the providers at hand do not have."""
    if entry.target not in old or (
        entry.operation != "ensure" and not old[entry.target].at(entry.path.removesuffix("[0]"))
    ):
        return False
    if not entry.keys.get("changed", ".0").endswith(".0"):
        return False
    if entry.operation in ("retype", "extract"):
        return entry.to[0] in old
    paths = [entry.path] if entry.operation == "ensure" else entry.to
    return all(new.get(entry.target, old[entry.target]).at(path.removesuffix("[0]")) for path in paths)


def passes(upgrade: Upgrade, folder: Path, options: argparse.Namespace) -> bool:
    trial = Trial(upgrade, folder, options.regraft.resolve())
    listing = "".join("\t".join(change) + "\n" for change in changes(trial.old, trial.new))
    if options.update:
        upgrade.changes_file.write_text(listing)
    elif upgrade.changes_file.read_text() != listing:
        raise SystemExit(f"{upgrade.changes_file} is not what the schemas give. Run this with --update.")
    entries = list(upgrade.entries())
    patched = [entry for entry in entries if entry.has_patch]
    known = [entry for entry in patched if is_known(entry, trial.old, trial.new)]
    chosen = list(enumerate(known))[:: options.every]
    fixtures = {f"f{number}": Fixture(f"f{number}", entry, entries, trial.old, trial.new) for number, entry in chosen}
    trial.check(trial.make_valid(fixtures))
    for name, errors in trial.failures.items():
        print(f"FAILED {name}, {fixtures[name].entry}", *dict.fromkeys(errors), sep="\n  ")
    print(
        f"{upgrade}: {len(fixtures) - len(trial.failures)} of {len(fixtures)} fixtures pass.",
        f"{len(patched) - len(known)} of {len(patched)} patches concern forms that these releases do not have.",
        flush=True,
    )
    return not trial.failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upgrade", nargs="*", help="such as aws@6; the default is all")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth fixture")
    parser.add_argument("--update", action="store_true", help="rewrite the lists in changes/")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it")
    parser.add_argument("--regraft", type=Path, default=REPOSITORY / "target/debug/regraft", metavar="FILE")
    options = parser.parse_args()
    known = {str(upgrade): upgrade for upgrade in UPGRADES}
    if unknown := set(options.upgrade) - set(known):
        parser.error(f"there is no upgrade {unknown.pop()}; there are {', '.join(known)}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        results = [passes(known[name], folder / name, options) for name in options.upgrade or known]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
