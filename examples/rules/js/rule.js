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
    sensitiveArguments: [],
    schemas: [],
    commands: [],
  };
}

export function check(directory) {
  const servers = directory.blocks(["resource"], PROVIDER).filter((block) => block.nodes[0].labels[0].text === TYPE);
  return { findings: servers.flatMap(oldArgument), importNotes: [] };
}

function oldArgument({ path, nodes: [server] }) {
  const argument = (name) => server.attributes.find((attribute) => attribute.name === name);
  const old = argument(OLD_NAME);
  if (!old) return [];
  // Spans count bytes of UTF-8. An attribute's span starts with its name.
  const at = { path, span: { start: old.span.start, end: old.span.start + OLD_NAME.length } };
  const fix = argument(NEW_NAME)
    ? { tag: "manual", val: `It also sets \`${NEW_NAME}\`. Keep the value that is right.` }
    : { tag: "patch", val: { safety: "safe", edits: [{ tag: "replace", val: { at, text: NEW_NAME } }], notes: [] } };
  return [
    {
      rule: RULE,
      severity: "warning",
      message: `\`${OLD_NAME}\` is deprecated; use \`${NEW_NAME}\``,
      location: at,
      address: `${TYPE}.${server.labels[1].text}`,
      related: [],
      fix,
    },
  ];
}
