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
  const servers = directory.blocks(["resource"], PROVIDER).filter((block) => block.nodes[0].labels[0].text === TYPE);
  const findings = servers.flatMap((server) => oldArgument(directory, server));
  return { findings, importNotes: [], notInspected: [] };
}

function oldArgument(directory, { path, nodes }) {
  const [server] = nodes;
  const old = argument(server, OLD_NAME);
  if (!old) return [];
  const address = `${TYPE}.${server.labels[1].text}`;
  // Spans count bytes of UTF-8. An attribute's span starts with its name.
  const name = { path, span: { start: old.span.start, end: old.span.start + OLD_NAME.length } };
  const uses = directory.references().filter((use) => use.target === address && use.members[0] === OLD_NAME);
  const places = [name, ...uses.map((use) => finalName(directory, use))];
  const isIgnored = nodes.some((node) => argument(node, "ignore_changes")?.source.includes(OLD_NAME));
  let fix;
  if (argument(server, NEW_NAME)) {
    fix = { tag: "manual", val: `It also sets \`${NEW_NAME}\`. Keep the value that is right.` };
  } else if (isIgnored || places.includes(undefined)) {
    fix = { tag: "manual", val: "Rename it here, in `ignore_changes`, and wherever it is read." };
  } else {
    const edits = places.map((at) => ({ tag: "replace", val: { at, text: NEW_NAME } }));
    fix = { tag: "patch", val: { safety: "safe", edits, notes: [] } };
  }
  const message = `\`${OLD_NAME}\` is deprecated; use \`${NEW_NAME}\``;
  return [{ rule: RULE, severity: "warning", message, location: name, address, related: [], fix }];
}

function argument(node, name) {
  return node.attributes.find((attribute) => attribute.name === name);
}

/** Where the old name stands, if the reference ends with it. */
function finalName(directory, { members, location }) {
  if (members.length > 1 || directory.expression(location)?.[0].kind.tag !== "member") return undefined;
  return { path: location.path, span: { start: location.span.end - OLD_NAME.length, end: location.span.end } };
}
