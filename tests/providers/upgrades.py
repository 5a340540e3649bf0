"""The upgrades, their tables, and the real providers on both sides of each."""

import json
import os
import subprocess
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from schema import Schema, load

REPOSITORY = Path(__file__).resolve().parents[2]
LAB = Path(os.environ.get("LAB_DIR", Path.home() / ".cache/regraft-lab"))


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Entry:
    """One entry of a table, for one of its targets and one of its paths."""

    operation: str
    target: str
    path: str
    keys: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.operation} {self.target} {self.path}".strip()

    @property
    def has_patch(self) -> bool:
        if self.operation == "flag" or self.keys.get("lost"):
            return False
        return self.operation != "ensure" or bool({"value", "block"} & set(self.keys))

    @property
    def to(self) -> list[str]:
        return listed(self.keys.get("to"))

    @property
    def also_drop(self) -> list[str]:
        return listed(self.keys.get("also_drop"))


@dataclass(frozen=True)
class Provider:
    name: str
    version: str
    switch: str | None = None
    """The variable that makes this release act as the next major."""

    def requirement(self, constraint: str) -> str:
        entry = f'{self.name} = {{ source = "hashicorp/{self.name}", version = "{constraint}" }}'
        return f"terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n"

    def run(self, folder: Path, *arguments: str) -> str:
        """Runs Terraform with the lab's mirror as its only source, and with no credentials in its environment."""
        environment = {"HOME": str(folder), "TF_CLI_CONFIG_FILE": str(LAB / "cli.tfrc"), "CHECKPOINT_DISABLE": "1"}
        environment |= {self.switch: "true"} if self.switch else {}
        command = [str(LAB / "bin/terraform-1.13.5"), *arguments]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if result.returncode and not (arguments[0] == "validate" and result.stdout):
            raise SystemExit(f"`terraform {arguments[0]}` failed in {folder}:\n{result.stderr}")
        return result.stdout

    def prepare(self, folder: Path) -> None:
        if not (LAB / "done" / f"terraform-provider-{self.name}={self.version}").exists():
            wanted = {"LAB_PROVIDERS": f"{self.name}={self.version}"}
            subprocess.run([REPOSITORY / "tests/lab/lab.sh", "install"], env=os.environ | wanted, check=True)
        folder.mkdir(parents=True)
        (folder / "versions.tf").write_text(self.requirement(self.version))
        self.run(folder, "init")

    def schema(self, folder: Path) -> Schema:
        (folder / "schema.json").write_text(self.run(folder, "providers", "schema", "-json"))
        return load(folder / "schema.json")

    def errors(self, folder: Path) -> list[dict[str, Any]]:
        found = json.loads(self.run(folder, "validate", "-json"))["diagnostics"]
        return [diagnostic for diagnostic in found if diagnostic["severity"] == "error"]


@dataclass(frozen=True)
class Upgrade:
    major: int
    old: Provider
    new: Provider

    def __str__(self) -> str:
        return f"{self.old.name}@{self.major}"

    @property
    def changes_file(self) -> Path:
        return Path(__file__).parent / "changes" / f"{self.old.name}-{self.major}.tsv"

    def entries(self) -> Iterator[Entry]:
        """Those of each table whose name starts with this major, or with no major."""
        for path in sorted((REPOSITORY / "providers" / self.old.name).glob("*.toml")):
            if path.name != "Cargo.toml" and (path.name[0] == str(self.major) or not path.name[0].isdigit()):
                table = tomllib.loads(path.read_text())
                table.pop("first-update", None)
                for operation, tables in table.items():
                    for keys in tables if isinstance(tables, list) and isinstance(tables[0], dict) else []:
                        for target in listed(keys["on"]):
                            yield from (Entry(operation, target, path, keys) for path in listed(keys.get("path", "")))


UPGRADES = [
    Upgrade(3, Provider("helm", "2.17.0"), Provider("helm", "3.1.2")),
    Upgrade(6, Provider("aws", "5.100.0"), Provider("aws", "6.46.0")),
    Upgrade(4, Provider("azurerm", "3.62.1"), Provider("azurerm", "4.74.0")),
    Upgrade(5, Provider("azurerm", "4.74.0"), Provider("azurerm", "4.74.0", "ARM_FIVEPOINTZERO_BETA")),
    Upgrade(3, Provider("azuread", "2.53.1"), Provider("azuread", "3.8.0")),
]
