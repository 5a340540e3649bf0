//! A provider's version in its own block, and a provider that needs a source.

use std::collections::BTreeMap;

use regraft_sdk::Edit;

use super::change::Change;
use super::module::{Member, Module};
use super::source::span;
use super::structure::Entry;

pub const ID: &str = "terraform/provider-requirement";

/// What the engines find without a source.
const OFFICIAL: &str = "ad archive aws awscc azuread azurerm azurestack boundary cloudinit consul dns external google \
    google-beta googleworkspace hcp hcs helm http kubernetes local nomad null opc oraclepaas random salesforce template \
    terraform tfe time tls vault vsphere";

#[derive(Default)]
struct Requirement<'m, 'a> {
    /// The first block that uses the provider.
    user: Option<&'m Member<'a>>,
    versions: Vec<&'m Member<'a>>,
    source: Option<String>,
}

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    let mut providers: BTreeMap<&str, Requirement> = BTreeMap::new();
    for member in &module.members {
        let Some(name) = member.top.provider(member.place.source) else {
            continue;
        };
        let requirement = providers.entry(name).or_default();
        requirement.user.get_or_insert(member);
        if member.is(&["provider"], "version") && member.entry.value.text().is_some() {
            requirement.versions.push(member);
        }
    }
    let listed = |name: &str| {
        module
            .members
            .iter()
            .find(|it| it.is(&["terraform", "required_providers"], name))
    };
    let mut movable = Vec::new();
    for (name, mut requirement) in providers {
        let official = OFFICIAL.split_whitespace().any(|it| it == name);
        let sourceless = !official && listed(name).is_none_or(|it| it.get("source").is_none());
        requirement.source = module
            .directory
            .schema(name, &[])
            .map(|it| it.provider)
            .filter(|_| sourceless);
        let mut own = Vec::new();
        for version in &requirement.versions {
            let message = format!("The version of `{name}` belongs in `required_providers`");
            own.push(version.place.warning(ID, version.entry.key.span, message));
        }
        if let Some(user) = requirement.user.filter(|_| sourceless) {
            let message =
                format!("`{name}` has no source, so the engine looks for `hashicorp/{name}`");
            let change = user.place.warning(ID, user.entry.key.span, message);
            let step = format!(
                "Add `{name} = {{ source = \"OWNER/{name}\" }}` to `required_providers`, or pass `--schema`."
            );
            match requirement.source {
                Some(_) => own.push(change.note(
                    "A state that was written before provider sources needs `terraform state replace-provider`.",
                )),
                None => changes.push(change.manual(step)),
            }
        }
        if listed(name).is_some() {
            let step =
                format!("`required_providers` has an entry for `{name}` already. Add it there.");
            changes.extend(own.into_iter().map(|change| change.manual(&step)));
        } else if !own.is_empty() {
            movable.push((name, requirement, own));
        }
    }
    // Its edits take whole lines, so it waits for the round after the layout is mended.
    let settled = module.files.iter().all(|(source, _)| source.parses)
        && module.members.iter().all(|it| it.top.is_block());
    let entries: Vec<_> = movable
        .iter()
        .map(|(name, requirement, _)| (*name, requirement))
        .collect();
    let edits = edits(module, &entries);
    for mut change in movable.into_iter().flat_map(|(.., own)| own) {
        if !settled {
            change.block(
                "It follows the patch that mends the layout. `regraft fix` makes both.".to_owned(),
            );
        }
        changes.push(change.with(edits.iter().flatten().cloned()));
    }
}

/// A module may have only one `required_providers`, so all providers move together.
fn edits(module: &Module, entries: &[(&str, &Requirement)]) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    let mut text = String::new();
    for (name, requirement) in entries {
        let mut versions: Vec<&str> = requirement
            .versions
            .iter()
            .filter_map(|it| it.entry.value.text())
            .collect();
        versions.dedup();
        text += &format!("    {name} = {{\n");
        if let Some(source) = &requirement.source {
            text += &format!(
                "      source{} = \"{source}\"\n",
                if versions.is_empty() { "" } else { " " }
            );
        }
        if !versions.is_empty() {
            text += &format!("      version = \"{}\"\n", versions.join(", "));
        }
        text += "    }\n";
        edits.extend(
            requirement
                .versions
                .iter()
                .map(|it| Edit::Remove(it.place.source.at(it.entry.span()))),
        );
    }
    let wrapped = format!("  required_providers {{\n{text}  }}\n");
    let list = module
        .members
        .iter()
        .find(|it| it.is(&["terraform"], "required_providers"));
    edits.extend(match (list, module.blocks("terraform").next()) {
        (Some(list), _) => append(list, &text),
        (_, Some(block)) if block.entry.value.children.is_empty() => append(block, &wrapped),
        (_, Some(block)) => append(block, &format!("\n{wrapped}")),
        _ => {
            let first = entries.first()?.1;
            let source = first.versions.first().copied().or(first.user)?.place.source;
            let end = source.text.len() as u32;
            let blank = if source.text.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            vec![Edit::replace(
                source.at(span(end, end)),
                format!("{blank}terraform {{\n{wrapped}}}\n"),
            )]
        }
    });
    Some(edits)
}

/// Adds whole lines at the end of a block, and opens up one that is on a single line.
fn append(block: &Member, lines: &str) -> Vec<Edit> {
    let (source, body) = (block.place.source, block.entry.value);
    let (space, indent) = (
        source.space_before(body.span.end - 1),
        "  ".repeat(block.path.len()),
    );
    if source.slice(span(0, space.start)).ends_with('\n') {
        return vec![Edit::replace(
            source.at(span(space.start, space.start)),
            lines,
        )];
    }
    let first = Entry::all(source, body).map(|entry| source.space_before(entry.key.span.start));
    let opened = first.map(|space| Edit::replace(source.at(space), format!("\n{indent}  ")));
    opened
        .chain([Edit::replace(
            source.at(space),
            format!("\n{lines}{indent}"),
        )])
        .collect()
}
