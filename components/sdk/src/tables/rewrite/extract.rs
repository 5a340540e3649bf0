//! Implements the `extract` operation, which moves part of a resource into a new resource.
//!
//! The *part* is the argument or block at the entry's path. The new resource has the same name as
//! the old one, refers to it through the entry's *link* arguments, and is imported into the state.
//! For example, extracting `policy` from `widget_pool.a` adds:
//!
//! ```hcl
//! resource "widget_pool_policy" "a" {
//!   pool_id = widget_pool.a.id
//!   policy  = "open"
//! }
//! ```

use super::{PatchResult, Rewrite, data_sources, misfit, retype, sites};
use crate::tables::draft::{Draft, ParsedBlock};
use crate::tables::entry::{Entry, Extract, ImportEffects};
use crate::tables::timing::count_before;
use crate::tables::values::properties::{Chance, emptiness, nullness};
use crate::tables::values::substitute::replace_self;
use crate::{Block, Edit, HclChange, HclEdit, ParsedExpr, Span, Split, edit_hcl};

/// The meta-arguments that are copied from the old resource to the new one.
const META_ARGUMENTS: [&str; 3] = ["count", "for_each", "provider"];

/// Removes the part from the block, adds the new resource after it, and requests the import.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry, extract: &Extract) -> PatchResult {
    if sites::find_all(rewrite, entry)?.is_empty() {
        return Ok(());
    }
    check_part_always_exists(rewrite, entry, extract)?;
    check_not_managed_elsewhere(rewrite, entry, extract)?;

    let block = rewrite.block;
    let resource = new_resource(rewrite, entry, extract)?;
    rewrite.edit(&rewrite.parsed().body.path, &[&entry.path], HclChange::Cut)?;
    // An empty span at the end of the old block, where the new resource is inserted.
    let end = Span {
        start: block.span.end,
        ..block.span
    };
    rewrite
        .intents
        .push(Edit::replace(block.at(end), format!("\n\n{resource}")));

    let id = data_sources::name_data_sources(rewrite, &extract.id);
    rewrite.intents.push(Edit::Split(Split {
        resource: block.address(),
        new_type: extract.to.clone(),
        id,
    }));
    Ok(())
}

/// Returns the source of the new resource, after applying the nested entries to it.
fn new_resource(rewrite: &mut Rewrite, entry: &Entry, extract: &Extract) -> PatchResult<String> {
    let block = rewrite.block;
    let body = new_body(&rewrite.parsed(), block, entry, extract);
    let text = format!(
        "resource \"{}\" \"{}\" {{\n{body}\n}}",
        extract.to,
        block.name()
    );

    // Append the new block to the old one's text, so that the host indents both in the same style.
    // Then keep only the appended text.
    let append = HclEdit {
        path: Vec::new(),
        change: HclChange::AppendBlock(text),
    };
    let combined_text = edit_hcl(rewrite.draft.text(), &[append])?.text;
    let draft = Draft::new(
        &block.path,
        0,
        combined_text[rewrite.draft.text().len()..].trim_start(),
    );

    let mut new = Rewrite::new(rewrite.context, block, &[], draft);
    new.apply_inner(entry)?;
    let parsed = new.parsed();
    if parsed
        .body
        .members
        .iter()
        .all(|member| is_meta_argument_or_link(extract, &member.name))
    {
        let part = &entry.path;
        return misfit(format!(
            "`{part}` sets nothing, so there may be nothing to import."
        ));
    }

    ignore_unmanaged(&mut new, &extract.import)?;
    retype::mark_unsafe_if_import_modifies(&mut new, entry, &extract.import);
    if rewrite.concern.is_none() {
        rewrite.concern = new.concern;
    }
    Ok(new.draft.text().to_owned())
}

/// Builds the new resource's body as three paragraphs: meta-arguments, other arguments, and blocks.
fn new_body(old: &ParsedBlock, block: &Block, entry: &Entry, extract: &Extract) -> String {
    let mut meta_arguments = Vec::new();
    for name in META_ARGUMENTS {
        if let Some(argument) = old.body.argument(name) {
            meta_arguments.push(old.source(argument.span));
        }
    }

    let instance = old_instance_reference(old, block);
    let mut arguments = Vec::new();
    for (name, value) in &extract.links {
        arguments.push(format!("{name} = {}", replace_self(value, &instance)));
    }

    let mut blocks = Vec::new();
    for part in old.body.named(&entry.path) {
        let (span, first) = match part.bodies.first() {
            Some(contents) if extract.unwrap => (contents.span, contents.members.first()),
            _ => (part.span, Some(part)),
        };
        let text = old.source(span).trim().to_owned();
        if first.is_some_and(|member| member.is_block()) {
            blocks.push(text);
        } else {
            arguments.push(text);
        }
    }

    let paragraphs = [
        meta_arguments.join("\n"),
        arguments.join("\n"),
        blocks.join("\n\n"),
    ];
    let mut paragraphs: Vec<&str> = paragraphs.iter().map(|text| text.trim()).collect();
    paragraphs.retain(|text| !text.is_empty());
    paragraphs.join("\n\n")
}

/// Returns the expression by which the new resource refers to the matching instance of the old one,
/// such as `widget_pool.a[count.index]`.
fn old_instance_reference(old: &ParsedBlock, block: &Block) -> String {
    let address = block.address();
    if old.body.argument("count").is_some() {
        format!("{address}[count.index]")
    } else if old.body.argument("for_each").is_some() {
        format!("{address}[each.key]")
    } else {
        address
    }
}

/// Returns whether `name` is a meta-argument or a link, rather than extracted content.
fn is_meta_argument_or_link(extract: &Extract, name: &str) -> bool {
    META_ARGUMENTS.contains(&name) || extract.links.iter().any(|(link, _)| link == name)
}

/// Adds the omitted `unmanaged` arguments to the new resource's `ignore_changes`.
///
/// The old resource left their live values unchanged, whereas the new one would reset them. An
/// argument can be listed only if every root module's provider version has it. If only some do, the
/// patch is marked unsafe instead.
fn ignore_unmanaged(new: &mut Rewrite, import: &ImportEffects) -> PatchResult {
    let versions = &new.context.provider.versions;
    let parsed = new.parsed();
    let mut ignored = Vec::new();
    for (name, since) in &import.unmanaged {
        if !parsed.body.named(name).is_empty() {
            continue;
        }
        match count_before(versions, *since) {
            // No root is on a release before `since`, so all of them have the argument.
            0 => ignored.push(name.as_str()),
            older_count if older_count < versions.len() => {
                new.concern = Some(format!(
                    "`{}`: In a root on {} {since} or later, the first apply resets `{name}`. \
                     Look for that in the plan.",
                    new.block.address(),
                    new.context.head.provider_name()
                ));
            }
            // Every root is on an earlier release, which does not have the argument.
            _ => {}
        }
    }
    if ignored.is_empty() {
        return Ok(());
    }

    let lifecycle = format!(
        "lifecycle {{\n# `{}` left the live values alone here.\nignore_changes = [{}]\n}}",
        new.block.resource_type(),
        ignored.join(", ")
    );
    new.edit(&parsed.body.path, &[], HclChange::AppendBlock(lifecycle))
}

/// Fails unless every instance of the old resource is known to have the part.
///
/// The new resource gets one instance for each old instance, and each needs an object to import.
fn check_part_always_exists(rewrite: &Rewrite, entry: &Entry, extract: &Extract) -> PatchResult {
    let (context, path) = (rewrite.context, &entry.path);
    if context.is_overridden(rewrite.block, path) {
        return misfit(format!("An override file sets `{path}`."));
    }

    let parsed = rewrite.parsed();
    let parts = parsed.body.named(path);
    if parts.iter().all(|part| part.is_dynamic()) || (extract.unwrap && parts.len() > 1) {
        return misfit(format!(
            "`{path}` is dynamic, so some instances may have none."
        ));
    }

    let Some(argument) = parsed.body.argument(path) else {
        return Ok(());
    };
    if extract.unwrap {
        return misfit(format!("`{path}` is a value, and not a block."));
    }

    let value = ParsedExpr::or_unknown(&argument.source);
    if nullness(context, &value) != Chance::Never {
        return misfit(format!(
            "`{path}` may be null, so some instances may have none."
        ));
    }
    if emptiness(context, &value) == Chance::Likely {
        return misfit(format!(
            "`{path}` may be empty, which stands for none, so there may be nothing to import."
        ));
    }
    Ok(())
}

/// Fails if something else may manage the part: an external system, as `ignore_changes` suggests,
/// or an existing resource of the new type.
fn check_not_managed_elsewhere(rewrite: &Rewrite, entry: &Entry, extract: &Extract) -> PatchResult {
    let path = &entry.path;
    let parsed = rewrite.parsed();
    let ignored = parsed.ignored();
    if ignored.is_all || ignored.items.iter().any(|item| item.reading.reads(&[path])) {
        return misfit(format!(
            "Changes to `{path}` are ignored, so the live object may not match the code."
        ));
    }

    if rewrite
        .context
        .blocks
        .iter()
        .any(|other| is_conflicting_resource(other, rewrite.block, extract))
    {
        let (kind, name) = (&extract.to, rewrite.block.name());
        return misfit(format!(
            "A `{kind}` is named `{name}` or refers to this resource already."
        ));
    }
    Ok(())
}

/// Returns whether `other` is a resource of the new type that has `block`'s name or links to it.
fn is_conflicting_resource(other: &Block, block: &Block, extract: &Extract) -> bool {
    if other.kind != "resource" || other.resource_type() != extract.to {
        return false;
    }
    let address = [block.resource_type(), block.name()];
    other.name() == block.name()
        || extract
            .links
            .iter()
            .filter_map(|(name, _)| other.attribute(name))
            .any(|link| {
                ParsedExpr::or_unknown(&link.source)
                    .tree
                    .names()
                    .starts_with(&address)
            })
}
