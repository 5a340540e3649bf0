//! Implements the `retype` operation, which changes the type of a resource or data source.
//!
//! This module applies the nested entries to the block and to references to it. It then emits an
//! *intent*, a request for the host to change the type and migrate the state. The *route* is how
//! the state is migrated: by a `moved` block or by an import.

use super::{NoPatch, PatchResult, Rewrite, data_sources, misfit, sites};
use crate::tables::entry::{Entry, ImportEffects, Release, Retype};
use crate::tables::forms::Forms;
use crate::tables::pending;
use crate::tables::reading::Reading;
use crate::tables::timing::{count_before, count_passed};
use crate::{Edit, HclChange, Read, Route};

/// Applies a `retype` entry, and marks the patch unsafe if its import may have side effects.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry, retype: &Retype) -> PatchResult {
    if sites::find_all(rewrite, entry)?.is_empty() {
        return Ok(());
    }

    let route = choose_route(rewrite, retype);
    if let (Some(release), Route::Import(_)) = (entry.removed, &route) {
        stay_on_old_major(rewrite, release)?;
    }
    if route != Route::Moved {
        mark_unsafe_if_import_modifies(rewrite, entry, &retype.import);
        mark_unsafe_if_altered_is_read(rewrite, entry, &retype.import);
    }

    rewrite.apply_inner(entry)?;
    if !entry.inner.is_empty() {
        rewrite_reads(rewrite, entry, &retype.to)?;
    }

    if let (Some(since), Route::Moved) = (retype.moved, &route) {
        let provider = &rewrite.context.head.provider;
        rewrite
            .intents
            .push(Edit::require_provider(provider, since.version()));
    }
    rewrite
        .intents
        .push(Edit::retype(rewrite.block.address(), &retype.to, route));
    Ok(())
}

/// Marks the patch unsafe if a root module runs a provider release whose import modifies the live
/// object.
///
/// A root is assumed to run the newest release that its version range allows.
pub fn mark_unsafe_if_import_modifies(
    rewrite: &mut Rewrite,
    entry: &Entry,
    import: &ImportEffects,
) {
    let Some((first_affected, first_fixed)) = import.unsafe_between else {
        return;
    };
    let versions = &rewrite.context.provider.versions;
    if !versions.iter().any(|range| {
        range.reaches(first_affected.version()) && !range.reaches(first_fixed.version())
    }) {
        return;
    }

    rewrite.concern = Some(format!(
        "`{}`: From {} {first_affected} and before {first_fixed}, the first apply may change \
         the live object. {}",
        rewrite.block.address(),
        rewrite.context.head.provider_name(),
        entry.step.as_deref().unwrap_or("Read its plan.")
    ));
}

/// Chooses how to migrate the state.
///
/// Prefers a `moved` block to an import if every root module's provider version supports one. A
/// data source has no state to migrate.
fn choose_route(rewrite: &mut Rewrite, retype: &Retype) -> Route {
    if rewrite.block.is_data_source() {
        return Route::Undeployed;
    }
    let versions = &rewrite.context.provider.versions;
    let can_move = retype
        .moved
        .is_some_and(|since| count_passed(versions, since) == versions.len());
    match &retype.id {
        Some(id) if !can_move => Route::Import(Some(data_sources::name_data_sources(rewrite, id))),
        // Either every root supports `moved`, or the entry has no `id` and so no other route.
        _ => Route::Moved,
    }
}

/// Blocks the upgrade to `release`, which removes the old type, until the retype has been applied.
///
/// A provider cannot remove a type that it does not know from the state, so the import must run on
/// the old major version. This adds a `# regraft:pending` comment to the block, and fails if a root
/// module has upgraded already.
fn stay_on_old_major(rewrite: &mut Rewrite, release: Release) -> PatchResult {
    let (context, block) = (rewrite.context, rewrite.block);
    let provider = &context.provider;
    let has_upgrade_target = provider.target.is_some();
    // With `--to`, `versions` reflects the requested upgrade, and not what is deployed.
    let deployed_versions = if has_upgrade_target {
        &provider.previous
    } else {
        &provider.versions
    };
    if count_passed(deployed_versions, release) > 0 {
        return Err(NoPatch::Blocked(format!(
            "{} {release} cannot read the state of this type. Hold the provider below that \
             release, run `regraft fix`, apply, run `regraft cleanup`, and then upgrade.",
            context.head.provider_name()
        )));
    }

    if has_upgrade_target && provider.may_reach(release.version()) {
        let step = "Take its retype first: apply that on the old major, run `regraft cleanup`, \
                    and then upgrade.";
        let header = block.at(block.header);
        rewrite.hold = Some(pending::finding(
            context,
            release,
            header,
            &block.address(),
            step,
        ));
    }
    let mark = HclChange::AddComment(pending::mark(context, release));
    rewrite.edit(&rewrite.parsed().body.path, &[], mark)
}

/// Marks the patch unsafe if any code reads an attribute whose value the import may change.
fn mark_unsafe_if_altered_is_read(rewrite: &mut Rewrite, entry: &Entry, import: &ImportEffects) {
    let provider = &rewrite.context.provider;
    for (attribute, since) in &import.altered {
        // A nested `reference` entry rewrites readers to get the value from before that release. In
        // that case, what matters is the version that each root was last applied with.
        let is_redirected = entry.inner.iter().any(|inner| inner.path == *attribute);
        let versions = if is_redirected {
            &provider.previous
        } else {
            &provider.versions
        };
        if count_before(versions, *since) == versions.len() {
            continue;
        }

        let reads = rewrite.context.reads_of(rewrite.block);
        if let Some(read) = reads
            .iter()
            .find(|read| Reading::new(read, "").reads(&[attribute]))
        {
            rewrite.concern = Some(format!(
                "`{attribute}` of `{}` may get another value, and {} reads it. Look for that in \
                 the plan.",
                rewrite.block.address(),
                file_of(read)
            ));
        }
    }
}

/// Applies the nested entries to every expression that reads the resource.
///
/// Fails if an affected expression has no equivalent on the new type, or cannot be edited.
fn rewrite_reads(rewrite: &mut Rewrite, entry: &Entry, new_type: &str) -> PatchResult {
    let context = rewrite.context;
    let forms = Forms::of(&rewrite.parsed().body);
    for read in context.reads_of(rewrite.block) {
        let path = &read.location.path;
        let text = context.text(path);
        let old = Reading::new(&read, &text).with_forms(&forms);
        let is_editable = read.indirect.is_none() && !read.is_mixed;

        match old.after_all(&entry.inner) {
            Some(new) if new.render() == old.render() => {}
            Some(new) if is_editable => {
                let changes = new.changes(&read, &text, &[]);
                rewrite
                    .intents
                    .extend(changes.iter().map(|change| change.to_edit(path)));
            }
            // The new type has no equivalent, or the read would have to change but is not editable.
            _ => {
                let source = match &read.indirect {
                    Some(indirect) => indirect.source.clone(),
                    None => context.excerpt(&read.location),
                };
                let file = file_of(&read);
                return misfit(format!(
                    "{file} reads `{source}`, which `{new_type}` does not have."
                ));
            }
        }
    }
    Ok(())
}

/// Returns the file that contains the reading expression, which may be in another module.
fn file_of(read: &Read) -> &str {
    match &read.indirect {
        Some(indirect) => &indirect.path,
        None => &read.location.path,
    }
}
