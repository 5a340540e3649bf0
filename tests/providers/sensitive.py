#!/usr/bin/env python3
"""Writes each provider's list of sensitive arguments from its real schemas. With --check, compares them instead."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from upgrades import REPOSITORY, UPGRADES, Provider

KUBERNETES = [Provider("kubernetes", "2.38.0"), Provider("kubernetes", "3.1.0")]
HEADER = "# What the provider's schemas mark as sensitive or write-only. Written by tests/providers/sensitive.py.\n"


def in_block(block: dict[str, Any]) -> Iterator[str]:
    """The dotted paths of the sensitive arguments that code can set."""
    for name, attribute in block.get("attributes", {}).items():
        if not (attribute.get("required") or attribute.get("optional")):
            continue
        if attribute.get("sensitive") or attribute.get("write_only"):
            yield name
        elif nested := attribute.get("nested_type"):
            yield from below(name, nested, nested["nesting_mode"])
    for name, nested in block.get("block_types", {}).items():
        yield from below(name, nested["block"], nested["nesting_mode"])


def below(name: str, block: dict[str, Any], nesting: str) -> Iterator[str]:
    # A path cannot name a map's keys, so it ends at the map.
    for path in in_block(block):
        yield name if nesting == "map" else f"{name}.{path}"


def in_provider(provider: Provider, folder: Path) -> Iterator[str]:
    provider.prepare(folder)
    (schema,) = json.loads(provider.run(folder, "providers", "schema", "-json"))["provider_schemas"].values()
    types = [(provider.name, schema["provider"])]
    for kind in ("resource_schemas", "data_source_schemas", "ephemeral_resource_schemas", "action_schemas"):
        types += schema.get(kind, {}).items()
    for name, body in types:
        yield from (f"{name}.{path}" for path in in_block(body["block"]))


def listing(name: str, arguments: list[str]) -> tuple[Path, str]:
    """Where the list belongs, and its text. Only Kubernetes has no table."""
    if name == "kubernetes":
        return REPOSITORY / "components/kubernetes/sensitive.txt", HEADER + "".join(
            f"{argument}\n" for argument in arguments
        )
    lines = "".join(f'  "{argument}",\n' for argument in arguments)
    table = REPOSITORY / "providers" / name / "sensitive.toml"
    return table, f'{HEADER}provider = "hashicorp/{name}"\nsensitive = [\n{lines}]\n'


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a list is stale")
    options = parser.parse_args()

    releases = {release for upgrade in UPGRADES for release in (upgrade.old, upgrade.new)} | set(KUBERNETES)
    arguments: dict[str, set[str]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        for number, release in enumerate(releases):
            arguments.setdefault(release.name, set()).update(in_provider(release, Path(temporary) / str(number)))

    for name, found in arguments.items():
        path, text = listing(name, sorted(found))
        if not options.check:
            path.write_text(text)
        elif path.read_text() != text:
            raise SystemExit(f"{path} is not what the schemas give. Run this without --check.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
