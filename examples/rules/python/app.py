"""Rules for regraft. The `wit_world` package is generated from wit/rule.wit when the component is built."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import extract_tb

import wit_world
from componentize_py_types import Err
from wit_world.imports import catalog, host, results, syntax

PROVIDER = "acme/acme"
OLD_TYPE = "acme_queue"
NEW_TYPE = "acme_message_queue"

OLD_QUEUE = "my-rules/old-queue"
OLD_QUEUE_PAGE = f"""A queue has the deprecated type `{OLD_TYPE}`

The provider takes no `moved` block to `{NEW_TYPE}`, so the patch forgets the old address and imports the queue by name.
"""

OLD_ARGUMENT = "my-rules/old-argument"
OLD_ARGUMENT_PAGE = """A topic sets the deprecated argument `ttl`

The provider now calls it `retention`. The values are the same, so the patch leaves the plan as it was.
"""


class WitWorld(wit_world.WitWorld):
    def describe(self) -> catalog.Description:
        return catalog.Description(
            name="my-rules",
            rules=[rule_info(OLD_QUEUE, OLD_QUEUE_PAGE), rule_info(OLD_ARGUMENT, OLD_ARGUMENT_PAGE)],
            interests=[catalog.Interest_Provider(PROVIDER)],
            settings=[],
            successors=[],
            first_updates=[],
            sensitive_arguments=[],
            schemas=[],
            commands=[],
            tables=[],
        )

    def check(self, directory: host.Directory) -> results.Outcome:
        findings = []
        with reporting_errors():
            for block in directory.blocks(["resource"], PROVIDER):
                resource = block.nodes[0]
                resource_type = resource.labels[0].text
                has_ttl = any(attribute.name == "ttl" for attribute in resource.attributes)

                if resource_type == OLD_TYPE:
                    findings.append(old_queue(block))
                if resource_type == "acme_topic" and has_ttl:
                    findings.append(old_argument(directory, block))
        return results.Outcome(findings=findings, import_notes=[], not_inspected=[])


def old_queue(block: syntax.FlatBlock) -> results.Finding:
    # An intent: regraft renames every reference, and writes an import in each root. `self` is the resource.
    retype = results.Retype(resource=address_of(block), new_type=NEW_TYPE, route=results.Route_Import("self.name"))
    fix = results.Fix_Patch(results.Patch(results.Safety.STATE, [results.Edit_Retype(retype)], notes=[]))
    return warning(OLD_QUEUE, block, f"`{OLD_TYPE}` is deprecated; use `{NEW_TYPE}`", fix)


def old_argument(directory: host.Directory, block: syntax.FlatBlock) -> results.Finding:
    fix: results.Fix
    try:
        # This renames the argument, its item in `ignore_changes`, and whatever reads it.
        edits = directory.rename_argument(address_of(block), "ttl", "retention")
        fix = results.Fix_Patch(results.Patch(results.Safety.SAFE, edits, notes=[]))
    except Err as refusal:
        fix = results.Fix_Manual(f"{refusal.value.cause} {refusal.value.next_step}")
    return warning(OLD_ARGUMENT, block, "`ttl` is deprecated; use `retention`", fix)


def rule_info(rule: str, page: str) -> catalog.RuleInfo:
    return catalog.RuleInfo(id=rule, summary=page.splitlines()[0], page=page)


def address_of(block: syntax.FlatBlock) -> str:
    return ".".join(label.text for label in block.nodes[0].labels)


def warning(rule: str, block: syntax.FlatBlock, message: str, fix: results.Fix) -> results.Finding:
    return results.Finding(
        rule=rule,
        severity=results.Severity.WARNING,
        message=message,
        location=syntax.Location(block.path, block.nodes[0].header),
        address=address_of(block),
        related=[],
        fix=fix,
    )


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Tells the user what was raised. They would otherwise see only a trap."""
    try:
        yield
    except Exception as error:
        frame = extract_tb(error.__traceback__)[-1]
        host.stop(f"{error!r} at {frame.filename}:{frame.lineno}")
        raise
