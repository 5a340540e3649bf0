"""Writes the least code that the old provider accepts and that one entry applies to.

Values are variables wherever the entry allows it. `validate` takes those as unknown, so no value has to make sense.
"""

import json
from typing import Any

from schema import Member, Schema
from upgrades import Entry, listed

Body = dict[str, "Body | str"]

PLAIN = ("string", "number", "bool")
SHARED = "".join(f'variable "{kind}" {{\n  type = {kind}\n}}\n\n' for kind in PLAIN)
SHARED += 'variable "any" {\n  type = any\n}\n'

# What a provider asks for in words that `repair` cannot follow, what only the new major asks for, and what an import
# id is made of. A key is a target, with or without the entry's path.
HINTS = {
    "aws_lakeformation_data_cells_filter": "table_data.row_filter.filter_expression table_data.column_wildcard",
    "aws_redshift_cluster.logging": "logging.bucket_name",
    "aws_rekognition_stream_processor": "input.kinesis_video_stream output.s3_destination settings.connected_home "
    + " ".join(f"regions_of_interest.bounding_box.{side}" for side in ["height", "left", "top", "width"]),
    "aws_resiliencehub_resiliency_policy": "policy.az policy.hardware policy.software policy.region.rpo policy.region.rto",
    "aws_s3_bucket": "bucket",
    "azurerm_automation_software_update_configuration": "linux.classification_included",
    "azurerm_container_registry": "encryption.enabled encryption.identity_client_id encryption.key_vault_key_id",
    "azurerm_dashboard": "dashboard_properties",
    "azurerm_eventgrid_system_topic": "source_arm_resource_id",
    "azurerm_eventhub": "namespace_name resource_group_name",
    "azurerm_kubernetes_cluster": "azure_active_directory_role_based_access_control.managed",
    "azurerm_monitor_diagnostic_setting.log": "metric",
    "azurerm_monitor_diagnostic_setting.metric": "enabled_log",
    "azurerm_mssql_database": "long_term_retention_policy.weekly_retention",
    "azurerm_mssql_managed_database": "long_term_retention_policy.weekly_retention",
    "azurerm_role_assignment": "role_definition_name",
    "azurerm_security_center_server_vulnerability_assessment": "virtual_machine_id",
    "azurerm_synapse_workspace.aad_admin": "aad_admin.login aad_admin.object_id aad_admin.tenant_id",
    "azurerm_synapse_workspace.sql_aad_admin": "sql_aad_admin.login sql_aad_admin.object_id sql_aad_admin.tenant_id",
    "data.aws_lb_listener_rule": "arn",
    "data.azurerm_batch_account": "encryption.key_vault_key_id",
    "data.azurerm_eventgrid_domain": "inbound_ip_rule.ip_mask",
}


class Fixture:
    def __init__(self, name: str, entry: Entry, entries: list[Entry], old: Schema, new: Schema) -> None:
        self.name, self.entry, self.entries, self.old, self.new = name, entry, entries, old, new
        self.blocks: dict[str, Body] = {}
        self.declare(entry.target)
        for path in HINTS.get(f"{entry.target}.{entry.path}", HINTS.get(entry.target, "")).split():
            self.put(entry.target, path)
        member = old[entry.target].at(entry.path.removesuffix("[0]"))
        parent = entry.path.rpartition(".")[0]
        if entry.operation == "ensure":
            self.put(entry.target, parent)
            self.body_at(entry.target, parent).pop(entry.path.rpartition(".")[2], None)
        elif member and member.settable and (entry.operation != "reference" or member.block):
            self.put(entry.target, entry.path.removesuffix("[0]"), entry=entry)
        for path, wanted in (entry.keys.get("when", {}) | entry.keys.get("requires", {})).items():
            self.meet(f"{parent}.{path}".lstrip("."), wanted)
        for operation in ("move", "drop"):
            for inner in entry.keys.get(operation, []):
                prefix = f"{entry.path}." if entry.operation == "move" or entry.keys.get("unwrap") else ""
                for path in (prefix + name for name in listed(inner["path"])):
                    self.put(entry.target, path, entry=Entry(operation, entry.target, path, inner))

    def declare(self, target: str) -> str:
        if target not in self.blocks:
            self.blocks[target] = {"alias": f'"{self.name}"'} if target == "provider" else {}
            self.fill(target, "")
        return f"{target}.{self.name}"

    def fill(self, target: str, path: str) -> None:
        """Adds what either major requires, unless a patch is to write it."""
        patched = [own for own in self.entries if own.target == target and own.has_patch]
        written = {to for own in patched for to in ([own.path] if own.operation == "ensure" else own.to)}
        for name, member in (self.old[target].at(path) or Member("object")).members.items():
            whole = f"{path}.{name}".lstrip(".")
            later = self.new.get(target, self.old[target]).at(whole)
            if member.required or (member.settable and later and later.required and whole not in written):
                self.put(target, whole)

    def body_at(self, target: str, path: str) -> Body:
        body = self.blocks[target]
        for name in filter(None, path.split(".")):
            inner = body[name]
            assert isinstance(inner, dict)
            body = inner
        return body

    def has(self, target: str, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        return (not parent or self.has(target, parent)) and name in self.body_at(target, parent)

    def put(self, target: str, path: str, value: str | None = None, entry: Entry | None = None) -> bool:
        """Whether that changed anything."""
        parent, _, name = path.rpartition(".")
        member = self.old[target].at(path)
        if not path or not member or not member.settable:
            return False
        self.put(target, parent)
        body = self.body_at(target, parent)
        if name in body and (isinstance(body[name], dict) or not (value or entry)):
            return False
        if member.block or member.members:
            body[name] = {}
            self.fill(target, path)
        else:
            about = (own for own in self.entries if (own.target, own.path) == (target, path))
            chosen = entry or next(
                (own for own in about if own.operation in ("move", "drop") and own.to != [path]), None
            )
            body[name] = value or self.value(member, chosen)
        return True

    def value(self, member: Member, entry: Entry | None) -> str:
        keys = entry.keys if entry else {}
        if entry and entry.operation == "decode":
            return "base64encode(var.string)"
        if "only" in keys:
            return hcl(listed(keys["only"])[0])
        if "from" in keys.get("sibling", {}):
            return f"{self.declare(listed(keys['sibling']['of'])[0])}.{listed(keys['sibling']['from'])[0]}"
        if "map" in keys and "true" not in keys["map"]:
            return hcl(next(iter(keys["map"])))
        element = f"var.{member.element}"
        kinds = {"list": f"[{element}]", "set": f"[{element}]", "map": f"{{ key = {element} }}"}
        return f"var.{member.kind}" if member.kind in PLAIN else kinds.get(member.kind, "var.any")

    def meet(self, path: str, wanted: Any) -> None:
        if wanted in ({"set": True}, {"items": "some"}):
            self.put(self.entry.target, path)
        elif isinstance(wanted, dict) and "not" in wanted:
            self.put(self.entry.target, path, "false" if wanted["not"] is True else "true")
        elif wanted != {"set": False}:
            self.put(self.entry.target, path, hcl(listed(wanted)[0]))

    def reading(self) -> str | None:
        """An expression that reads the entry's path, where the patch has to follow it."""
        entry, keys = self.entry, self.entry.keys
        if entry.operation == "retype":
            return f"{entry.target}.{self.name}.id"
        is_undone = keys.get("negate") or {"true", "false"} <= set(keys.get("map", {}))
        is_renamed = entry.to and (is_undone or not {"map", "list", "sibling", "template"} & set(keys))
        if entry.target == "provider" or not (
            entry.operation == "reference" or (entry.operation == "move" and is_renamed)
        ):
            return None
        text, member = f"{entry.target}.{self.name}", self.old[entry.target]
        closing = ""
        for name in entry.path.removesuffix("[0]").split("."):
            if member.kind == "set":
                if entry.operation == "move":
                    return None
                text, closing = f"[for item in {text} : item", f"]{closing}"
            text += f"[0].{name}" if member.kind == "list" else f".{name}"
            member = member.members[name]
        if entry.path.endswith("[0]") or keys.get("unordered"):
            text += "[0]"
        elif entry.to[0].endswith("[0]"):
            text += f".{next(iter(member.members))}"
        return text + closing

    def text(self, provider: str) -> str:
        parts = []
        for target, body in self.blocks.items():
            kind = "data" if target.startswith("data.") else "resource"
            header = f'{kind} "{target.removeprefix("data.")}" "{self.name}"'
            parts.append(block(f'provider "{provider}"' if target == "provider" else header, body))
        if reading := self.reading():
            parts.append(block(f'output "{self.name}"', {"value": reading, "sensitive": "true"}))
        return "\n".join(parts)


def hcl(value: Any) -> str:
    return str(value["hcl"]) if isinstance(value, dict) else json.dumps(value)


def block(header: str, body: Body, indent: str = "") -> str:
    inner = indent + "  "
    lines = [f"{inner}{name} = {value}\n" for name, value in body.items() if isinstance(value, str)]
    lines += [block(name, value, inner) for name, value in body.items() if isinstance(value, dict)]
    return f"{indent}{header} {{\n{''.join(lines)}{indent}}}\n"
