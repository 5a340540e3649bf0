// Rules for regraft. The values are those of wit/rule.wit: names in camelCase, and a variant as `{ tag, val }`.

const PROVIDER = "acme/acme";
const RULE = "my-rules/old-argument";
const TYPE = "acme_server";
const OLD_NAME = "size";
const NEW_NAME = "machine_type";
const SUMMARY = `A server sets the deprecated argument \`${OLD_NAME}\``;
const PAGE = `${SUMMARY}

The provider now calls it \`${NEW_NAME}\`. The values are the same, so the patch leaves the plan as it was.
`;

export function describe() {
  return {
    name: "my-rules",
    rules: [{ id: RULE, summary: SUMMARY, page: PAGE }],
    interests: [{ tag: "provider", val: PROVIDER }],
    settings: [],
    successors: [],
    firstUpdates: [],
    sensitiveArguments: [],
    schemas: [],
    commands: [],
    tables: [],
  };
}

export function check(directory) {
  const findings = [];
  for (const block of directory.blocks(["resource"], PROVIDER)) {
    const [resource] = block.nodes;
    const [type, name] = resource.labels.map((label) => label.text);
    const old = resource.attributes.find((attribute) => attribute.name === OLD_NAME);
    if (type !== TYPE || !old) continue;

    const address = `${type}.${name}`;
    findings.push({
      rule: RULE,
      severity: "warning",
      message: `\`${OLD_NAME}\` is deprecated; use \`${NEW_NAME}\``,
      location: { path: block.path, span: old.span },
      address,
      related: [],
      fix: rename(directory, address),
    });
  }
  return { findings, importNotes: [], notInspected: [] };
}

/** regraft renames the argument, its item in `ignore_changes`, and whatever reads it. */
function rename(directory, address) {
  try {
    const edits = directory.renameArgument(address, OLD_NAME, NEW_NAME);
    return { tag: "patch", val: { safety: "safe", edits, notes: [] } };
  } catch (error) {
    // A refusal is thrown, as the error's `payload`.
    if (!error.payload) throw error;
    return { tag: "manual", val: `${error.payload.cause} ${error.payload.nextStep}` };
  }
}
