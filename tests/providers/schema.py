#!/usr/bin/env python3
"""Compares two results of `terraform providers schema -json`, and prints what can break the code of the older.

    schema.py OLD.json NEW.json

Each line has a target (`provider`, `TYPE` or `data.TYPE`), a dotted path and the kind of change.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


@dataclass
class Member:
    """An argument, an attribute or a block. A whole type is a block."""

    kind: str
    """`string`, `number`, `bool`, `dynamic`, `list`, `set`, `map` or `object`."""
    element: str = "string"
    block: bool = False
    settable: bool = True
    required: bool = False
    computed: bool = False
    members: dict[str, "Member"] = field(default_factory=dict)

    def at(self, path: str) -> "Member | None":
        name, _, rest = path.partition(".")
        if not name:
            return self
        return self.members[name].at(rest) if name in self.members else None


Schema = dict[str, Member]


class Change(NamedTuple):
    target: str
    path: str
    kind: str


def load(path: Path) -> Schema:
    (provider,) = json.loads(path.read_text())["provider_schemas"].values()
    schema = {"provider": block(provider["provider"])}
    for prefix, key in [("", "resource_schemas"), ("data.", "data_source_schemas")]:
        schema |= {prefix + name: block(body) for name, body in provider[key].items()}
    return schema


def block(body: dict[str, Any]) -> Member:
    members = {name: attribute(schema) for name, schema in body["block"].get("attributes", {}).items()}
    members |= {name: block(schema) for name, schema in body["block"].get("block_types", {}).items()}
    kind = body.get("nesting_mode", "single").replace("single", "object")
    return Member(kind, block=True, required=body.get("min_items", 0) > 0, members=members)


def attribute(body: dict[str, Any]) -> Member:
    required = body.get("required", False)
    settable = required or body.get("optional", False)
    if nested := body.get("nested_type"):
        members = {name: attribute(schema) for name, schema in nested["attributes"].items()}
        member = Member(nested["nesting_mode"].replace("single", "object"), members=members)
    else:
        member = typed(body["type"], settable)
    member.settable, member.required, member.computed = settable, required, body.get("computed", False)
    return member


def typed(kind: str | list[Any], settable: bool) -> Member:
    if isinstance(kind, str):
        return Member(kind, settable=settable)
    if kind[0] == "object":
        return Member(
            "object", settable=settable, members={name: typed(inner, settable) for name, inner in kind[1].items()}
        )
    element = typed(kind[1], settable)
    return Member(kind[0], element.kind, settable=settable, members=element.members)


def changes(old: Schema, new: Schema) -> Iterator[Change]:
    for target in sorted(old):
        if target in new:
            yield from (Change(target, path, kind) for path, kind in differences(old[target], new[target]))
        else:
            yield Change(target, "", "removed type")


def differences(old: Member, new: Member) -> Iterator[tuple[str, str]]:
    for name in sorted(old.members | new.members):
        before, after = old.members.get(name), new.members.get(name)
        if before and not after:
            yield name, "removed " + ("block" if before.block else "argument" if before.settable else "attribute")
        elif before and after and before.settable and not after.settable:
            # Every type has an `id`, and older SDKs marked it as optional.
            if name != "id":
                yield name, "read-only"
        elif after:
            if after.required and not (before and before.required):
                yield name, "required"
            if before and (kind := reshaped(before, after)):
                yield name, kind
            if before:
                yield from ((f"{name}.{path}", kind) for path, kind in differences(before, after))


def reshaped(old: Member, new: Member) -> str | None:
    """Terraform converts between plain values, and reads a set wherever it read a list, except by index."""
    old_kind, new_kind = (
        "plain" if member.kind in ("string", "number", "bool") else member.kind for member in (old, new)
    )
    if old.block and not new.block and not (new.kind in ("list", "set") and new.element == "object"):
        return "block to argument"
    return None if old_kind == new_kind or (old_kind, new_kind) == ("set", "list") else f"{old_kind} to {new_kind}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for change in changes(load(Path(sys.argv[1])), load(Path(sys.argv[2]))):
        print(*change, sep="\t")
