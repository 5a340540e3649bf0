//! Expands the `raise-engine` intent, which raises the version of the *engine* (Terraform or
//! OpenTofu).
//!
//! The version is set by a *pin*, such as `.terraform-version`, or by a `required_version`
//! constraint. A rule cannot make this edit itself: it may only edit its own directory, and a pin
//! can be anywhere in the repository, such as in a CI workflow.

use super::parse_wanted_version;
use crate::model::{Directory, EngineBound, Model, Place};
use crate::patch::edit_set::RaisedPin;
use crate::patch::editable::prepare_edit;
use crate::patch::{EditSet, Refusal};
use crate::pins::raise_pin_text;
use crate::report::RefusalKind;
use crate::rules::wit::results::EngineRaise;
use crate::syntax::Span;
use crate::workspace::path;

/// Raises one engine pin or constraint that applies to `directory`, and marks the patch unsafe.
pub(in crate::patch) fn raise_engine(
    model: &Model,
    directory: &Directory,
    intent: &EngineRaise,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let place = Place::from(&intent.at);
    let version = parse_wanted_version(&intent.version)?;
    let Some(bound) = find_bound(model, directory, &place) else {
        return Err(Refusal::rule_error(&format!(
            "raises a version in {}, which is not one of its engine's",
            place.path
        )));
    };

    let file_text = model.tree.text(&place.path).unwrap_or_default();
    let source_text = file_text.get(place.span.range()).unwrap_or_default();
    let text = source_text.trim_matches('"');
    let citation = model.format_place(&place);

    // Treat a pin like a constraint if it selects exactly one release. Where `1.5` means `1.5.0`
    // only, the new version must be written with all its components.
    let is_constraint = !bound.pin || bound.range.single_version().is_some();
    let obstacle = if is_followed_by_digest(file_text, place.span) {
        Some("also pins the image's digest")
    } else if raise_pin_text(text, version, is_constraint).is_none() {
        Some("does not hold a plain version")
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        let refusal = Refusal::new(
            RefusalKind::Version,
            // For example: "PLACE also pins the image's digest."
            format!("{citation} {obstacle}."),
            format!("Raise it to {version} by hand."),
        );
        return Err(refusal.with_related(&place, "the engine's version is set here"));
    }

    // Edit only the text between the quotes, if there are any.
    let is_quoted = text.len() < source_text.len();
    let start = place.span.start + usize::from(is_quoted);
    let unquoted_place = Place {
        path: place.path,
        span: Span::new(start, start + text.len()),
    };
    let place = prepare_edit(model, &unquoted_place, edit_set)?;

    edit_set
        .directories
        .insert(path::parent(&place.path).to_owned());
    edit_set.mark_unsafe(format!(
        "It changes the engine for everything that {citation} governs. \
         Read the upgrade notes, and plan each root."
    ));
    edit_set.raised_pins.push(RaisedPin {
        place,
        text: text.to_owned(),
        is_constraint,
        version,
    });
    Ok(())
}

/// Finds the pin or constraint at `place`, among those of the root modules that use `directory`.
fn find_bound(model: &Model, directory: &Directory, place: &Place) -> Option<EngineBound> {
    model
        .directories_that_run(directory)
        .into_iter()
        .flat_map(|root| model.engine_bounds(root))
        .find(|bound| bound.place.as_ref() == Some(place))
}

/// Returns whether a version is an image's tag before a digest, as in `terraform:1.5@sha256:...`.
fn is_followed_by_digest(file_text: &str, version: Span) -> bool {
    let rest = file_text.get(version.end..).unwrap_or_default();
    let next_word = rest.split_whitespace().next().unwrap_or_default();
    next_word.contains("@sha")
}
