#!/usr/bin/env python3
"""Prints a provider family's kinds.txt, from the CRDs in its package.

usage: crossplane_kinds.py --source TEXT [--no-twin GROUP] CRD_FOLDER... > kinds.txt      (needs PyYAML)

Where several folders have one version of a kind, the first counts. docs/guides/crossplane.md gives the format.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]
Difference = tuple[str, str]

LIST, REMOVED, SECRET = "=", "-", "~"
# The component knows that every kind loses these.
COMMON = {
    "spec.deletionPolicy",
    "spec.publishConnectionDetailsTo",
    "spec.providerRef",
    "spec.providerConfigRef.policy",
    "spec.writeConnectionSecretToRef.namespace",
}
# The first has the fields of `forProvider`, and the second is Crossplane's own.
SKIPPED = {"spec.initProvider", "status.conditions", "apiVersion", "kind", "metadata"}


def differences(old: Schema, new: Schema, path: str) -> Iterator[Difference]:
    shapes = old.get("type"), new.get("type")
    if shapes == ("array", "object") and old["items"].get("type") == "object":
        yield LIST, path
        yield from differences(old["items"], new, f"{path}[]")
    elif shapes[0] != shapes[1]:
        yield REMOVED, path
    elif shapes[0] == "array":
        yield from differences(old["items"], new["items"], f"{path}[]")
    else:
        for name, field in old.get("properties", {}).items():
            inner = f"{path}.{name}".lstrip(".")
            if inner in COMMON or inner in SKIPPED:
                continue
            if name in new.get("properties", {}):
                yield from differences(field, new["properties"][name], inner)
            else:
                yield (SECRET, path) if name == "namespace" else (REMOVED, inner)


def cells(found: list[Difference]) -> Iterator[str]:
    """A path that starts with a dot holds for both `spec.forProvider` and `status.atProvider`."""
    for mark, path in found:
        wanted = path.removeprefix("spec.forProvider")
        seen = path.removeprefix("status.atProvider")
        if wanted != path and (mark == SECRET or (mark, f"status.atProvider{wanted}") in found):
            yield mark + wanted
        elif wanted != path:
            yield from (mark + path, f"{mark}spec.initProvider{wanted}")
        elif seen == path or (mark, f"spec.forProvider{seen}") not in found:
            yield mark + path


def load(path: Path) -> Schema:
    spec: Schema = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)["spec"]
    return spec


def rows(folder: Path) -> Iterator[tuple[tuple[str, str, str, str], str]]:
    for path in sorted(folder.glob("*.m.*.yaml")):
        original = path.with_name(path.name.replace(".m.", ".", 1))
        if not original.exists():
            continue
        old, new = load(original), load(path)
        kind = old["names"]["kind"]
        if kind != "ProviderConfig" and "managed" not in old["names"].get("categories", []):
            continue
        for version in old["versions"]:
            options = [
                (twin["name"], list(differences(version["schema"]["openAPIV3Schema"], twin["schema"]["openAPIV3Schema"], "")))
                for twin in new["versions"]
                if twin["served"]
            ]
            closest, found = min(options, key=lambda option: len(option[1]))
            yield (old["group"], new["group"], kind, version["name"]), " ".join([closest, *cells(found)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", required=True, help="the repositories and commits that the CRDs are from")
    parser.add_argument("--no-twin", action="append", default=[], help="the end of groups that have no twin")
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    table: dict[tuple[str, str, str, str], str] = {}
    for folder in reversed(arguments.folders):
        table.update(rows(folder))
    print(f"# Written by components/tools/crossplane_kinds.py, from the CRDs of {arguments.source} (Apache-2.0).")
    for group in arguments.no_twin:
        print(f"@ {group}")
    heading = None
    for (group, twin, kind, version), rest in sorted(table.items()):
        if heading != group:
            heading = group
            print(f"@ {group} {twin}")
        print(kind, version, rest)


if __name__ == "__main__":
    main()
