"""Rules for regraft. The `wit_world` package is generated from wit/rule.wit when the component is built."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import extract_tb

import wit_world
from wit_world.imports import catalog, host, results, syntax

PROVIDER = "acme/acme"
RULE = "my-rules/old-queue"
OLD_TYPE = "acme_queue"
NEW_TYPE = "acme_message_queue"
SUMMARY = f"A queue has the deprecated type `{OLD_TYPE}`"
PAGE = f"""{SUMMARY}

The provider takes no `moved` block to `{NEW_TYPE}`, so the patch forgets the old address and imports the queue by name.
"""


class WitWorld(wit_world.WitWorld):
    def describe(self) -> catalog.Description:
        return catalog.Description(
            name="my-rules",
            rules=[catalog.RuleInfo(id=RULE, summary=SUMMARY, page=PAGE)],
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
        with reporting_errors():
            blocks = directory.blocks(["resource"], PROVIDER)
            findings = [old_queue(block) for block in blocks if block.nodes[0].labels[0].text == OLD_TYPE]
        return results.Outcome(findings=findings, import_notes=[], not_inspected=[])


def old_queue(block: syntax.FlatBlock) -> results.Finding:
    top = block.nodes[0]
    address = f"{OLD_TYPE}.{top.labels[1].text}"
    # An intent: regraft renames every reference, and writes an import in each root. `self` is the resource.
    retype = results.Retype(resource=address, new_type=NEW_TYPE, route=results.Route_Import("self.name"))
    return results.Finding(
        rule=RULE,
        severity=results.Severity.WARNING,
        message=f"`{OLD_TYPE}` is deprecated; use `{NEW_TYPE}`",
        location=syntax.Location(block.path, top.header),
        address=address,
        related=[],
        fix=results.Fix_Patch(results.Patch(results.Safety.STATE, [results.Edit_Retype(retype)], notes=[])),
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
