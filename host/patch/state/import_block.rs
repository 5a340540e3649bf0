//! Builds the `import` block for one resource, as reached from one root module.
//!
//! An `import` block must be in the root, so the resource's id is *lifted*: rewritten from the
//! child module's terms into an expression that the root can evaluate. If that fails, the id is
//! taken from a *pulled state*, a state file that the user passed with `--state`.

use super::blocks::{ImportBlock, StateBlock, add_generated_block};
use super::engine_features::{CONDITIONAL_IMPORT, refuse_buggy_release};
use super::literal_import::build_literal_import;
use super::pulled_state::PulledStates;
use super::transfer::with_type_of;
use crate::impact::ImportEffects;
use crate::lift::{ImportOptions, LiftFailure, LiftedImport, lift_import};
use crate::model::{Address, CallPath, Directory, Model, TopLevelBlock};
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::report;
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::{Expr, print};
use crate::workspace::path;

/// The advice appended to a refusal when the id cannot be derived from the code.
const STATE_ADVICE: &str = "`--state ROOT=FILE` takes the id from a pulled state, \
                            and `--set terraform.route=state` needs none.";

/// The maximum number of references that a message lists. A longer chain is abbreviated.
const MAX_CHAIN_LENGTH: usize = 12;

/// The maximum number of related locations in a refusal.
const MAX_RELATED_PLACES: usize = 50;

/// A resource to import, as one root reaches it.
pub(super) struct ImportTarget<'m> {
    /// The calls from the root down to the module that declares the resource.
    pub path: CallPath<'m>,
    /// The resource block, from whose arguments the id is derived.
    pub resource: TopLevelBlock<'m>,
    /// The new address, relative to the root.
    pub to: Address,
}

impl ImportTarget<'_> {
    /// Rewrites the resource's id and instance keys as expressions that the root can evaluate.
    pub(super) fn lift(
        &self,
        run: &Run,
        options: &ImportOptions,
    ) -> Result<LiftedImport, LiftFailure> {
        let identities = &run.view.catalog.identities;
        lift_import(
            &run.view.model,
            identities,
            &self.path,
            self.resource,
            options,
        )
    }
}

/// Builds the `import` block for `target`, and records it in the finding's details.
pub(super) fn build_import_block(
    run: &Run,
    target: &ImportTarget,
    mut options: ImportOptions,
    states: Option<&PulledStates>,
    effects: &ImportEffects,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<ImportBlock, Refusal> {
    let already_imported = options.except.clone();

    let derived_block = if let Some(cause) = &effects.id_in_state {
        // The code has no id to compare with the state, but the instance keys must still match.
        if let Some(states) = states {
            states.compare_with_code(run, target, Some(&Expr::null()), edit_set)?;
        }
        Err(Refusal::given_by_rule(cause))
    } else {
        if let Some(states) = states {
            let absent_instances = states.compare_with_code(run, target, options.id, edit_set)?;
            options.except.extend(absent_instances);
        }
        derive_from_code(run, target, &options)
    };

    let block = match derived_block {
        Ok(block) => block,
        Err(refusal) => build_import_from_states(
            states,
            &target.to,
            &already_imported,
            options.switch,
            refusal,
            edit_set,
        )?,
    };

    record_import(target, &block, edit_set, details);
    Ok(block)
}

/// Builds the `import` block for a part that is split off a resource, and records it in the
/// finding's details.
///
/// Pulled states are not used, since they contain the id of the original resource and not that of
/// the part.
pub(super) fn build_import_of_part(
    run: &Run,
    target: &ImportTarget,
    options: &ImportOptions,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<ImportBlock, Refusal> {
    let block = derive_from_code(run, target, options)?;
    record_import(target, &block, edit_set, details);
    Ok(block)
}

/// Adds a block's concerns to the edit set, and its id to the finding's details.
fn record_import(
    target: &ImportTarget,
    block: &ImportBlock,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) {
    edit_set.add_concerns(&block.import.concerns);
    details.imports.push(report::Import {
        root: target.path.top.path().to_owned(),
        to: block.import.to.to_string(),
        id: print::flat(&block.import.shown_id),
        origin: block.id_source.clone(),
    });
}

/// Adds the block to the root's migrations file, if the root's engine can run it.
pub(super) fn add_import_block(
    model: &Model,
    target: &ImportTarget,
    block: ImportBlock,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    require_engine_accepts(model, target, &block)?;
    add_generated_block(
        model,
        target.path.top,
        StateBlock::Import(Box::new(block)),
        edit_set,
    )
}

/// Refuses the patch if the import has `for_each`, its resource is not repeated, and the root uses
/// the Terraform release that rejects this combination.
fn require_engine_accepts(
    model: &Model,
    target: &ImportTarget,
    block: &ImportBlock,
) -> Result<(), Refusal> {
    let resource = target.resource;
    let is_repeated = resource.value("count").is_some() || resource.value("for_each").is_some();
    if is_repeated || block.import.for_each.is_none() {
        return Ok(());
    }
    refuse_buggy_release(model, target.path.top, &CONDITIONAL_IMPORT)
}

/// Builds an `import` block whose id is derived from the resource's arguments.
fn derive_from_code(
    run: &Run,
    target: &ImportTarget,
    options: &ImportOptions,
) -> Result<ImportBlock, Refusal> {
    let root = target.path.top;
    let mut import = match target.lift(run, options) {
        Ok(import) => import,
        Err(failure) => return Err(explain_lift_failure(&run.view.model, root, &failure)),
    };
    // The lifted address comes from the resource block, which may still have the old type.
    import.to = with_type_of(&import.to, &target.to);

    let file = path::relative_between(root.path(), &target.resource.source.path);
    // This completes the comment above the generated block, which says where the id comes from.
    let mut id_source = format!("the arguments in {file}");
    if !import.through.is_empty() {
        id_source += &format!(", through {}", import.through.join(", "));
    }

    Ok(ImportBlock { import, id_source })
}

/// Builds an `import` block from the literal ids in the pulled states, as a fallback.
///
/// `refusal` explains why the code yields no id, and is returned if the states do not help either.
fn build_import_from_states(
    states: Option<&PulledStates>,
    to: &Address,
    already_imported: &[Address],
    switch: Option<Expr>,
    refusal: Refusal,
    edit_set: &mut EditSet,
) -> Result<ImportBlock, Refusal> {
    let Some(states) = states else {
        return Err(refusal.followed_by(STATE_ADVICE));
    };
    let Some(instances) = states.agreed_ids(already_imported) else {
        return Err(refusal.followed_by(
            "The states that were given have no one id for it. Pass one, or take the state route.",
        ));
    };

    edit_set.mark_unsafe(format!(
        "The import of `{}` has literal ids from {}, which hold for that state alone.",
        to.keyless(),
        states.names()
    ));
    Ok(ImportBlock {
        import: build_literal_import(&instances, to, switch),
        id_source: "a pulled state, and holds for that state alone".to_owned(),
    })
}

/// Builds the refusal for an id that cannot be lifted, listing the references that it depends on.
fn explain_lift_failure(model: &Model, root: &Directory, failure: &LiftFailure) -> Refusal {
    let mut links: Vec<&str> = failure
        .chain
        .iter()
        .map(|link| link.text.as_str())
        .collect();
    if links.len() > MAX_CHAIN_LENGTH {
        // Keep the first six and the last five links, which with "..." makes `MAX_CHAIN_LENGTH`.
        links = [&links[..6], &["..."], &links[links.len() - 5..]].concat();
    }

    let mut context = format!("Its import cannot be written in {}.", root.display_name());
    if !links.is_empty() {
        context += &format!(" It needs {}.", links.join(" -> "));
    }
    let mut refusal =
        Refusal::for_obstacle(RefusalKind::UnknownId, &failure.reason).preceded_by(&context);

    let links_in_files = failure
        .chain
        .iter()
        .filter(|link| model.tree.get(&link.place.path).is_some());
    for link in links_in_files.take(MAX_RELATED_PLACES) {
        refusal = refusal.with_related(&link.place, format!("needs {}", link.text));
    }
    refusal
}
