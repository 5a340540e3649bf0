#!/usr/bin/env python3
"""Prints the provider rows of docs/development/measurements.md. With --check, fails if the page lacks one."""

import sys
from collections import Counter, defaultdict

from upgrades import REPOSITORY, UPGRADES, Entry, Upgrade

LEAST_FIXED = 0.79
OUTCOMES = ["fixed", "unsafe", "by hand", "needs a value", "gone"]


def outcome(entries: list[Entry]) -> str:
    """The best that the entries for one change can do."""
    patched = [
        entry for entry in entries if entry.has_patch and (entry.operation != "drop" or "when" not in entry.keys)
    ]
    if patched:
        return "fixed" if any(entry.keys.get("safety", "unsafe") != "unsafe" for entry in patched) else "unsafe"
    if all(entry.operation == "ensure" or entry.keys.get("may_harm") for entry in entries):
        return "needs a value"
    return "gone" if all(map(is_gone, entries)) else "by hand"


def is_gone(entry: Entry) -> bool:
    """A retired service, or an attribute that nothing replaces. A refused value is not, as another takes its place."""
    is_retired = any(word in entry.keys["reason"] for word in ["retired", "shut down", "is ending", "no longer offers"])
    is_dropped = any(words in entry.keys.get("step", "") for words in ["destroy it", "Take this use out"])
    return "when" not in entry.keys and (is_retired or is_dropped)


def row(upgrade: Upgrade) -> tuple[str, float]:
    by_change: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    entries = list(upgrade.entries())
    successors = {(entry.target, to) for entry in entries if entry.operation == "move" for to in entry.to}
    dropped = {(entry.target, path): entry for entry in entries for path in entry.also_drop}
    for entry in entries:
        # That the new name is required is part of a rename, and so is an argument that the rename takes out.
        if entry.has_patch or entry.operation != "ensure" or (entry.target, entry.path) not in successors:
            by_change[entry.target, entry.path].append(dropped.get((entry.target, entry.path), entry))
    counts = Counter(outcome(change) for change in by_change.values())
    share = counts["fixed"] / (len(by_change) - counts["needs a value"] - counts["gone"])
    cells = [len(by_change), *(counts[name] for name in OUTCOMES), f"{share:.0%}"]
    return f"| `{upgrade}` | {' | '.join(map(str, cells))} |", share


if __name__ == "__main__":
    page = (REPOSITORY / "docs/development/measurements.md").read_text()
    for text, share in map(row, UPGRADES):
        print(text)
        if "--check" in sys.argv and (text not in page or share < LEAST_FIXED):
            sys.exit("docs/development/measurements.md lacks this row, or too few of its changes are fixed.")
