//! Finds what an in-place update would set off elsewhere.

mod actions;

use super::late_reads::{Flow, Reached};
use super::{EditSet, Refusal};
use crate::model::{CallPath, Directory, Item, Model, Place, Reference};
use actions::Event;

/// Dotted paths, as in an import note.
#[derive(Default)]
pub struct Effects {
    /// Why the code does not give the id.
    pub id_in_state: Option<String>,
    pub updates: Vec<String>,
    pub possible_updates: Vec<String>,
    pub altered: Vec<String>,
    /// Whether a component said what the import does. If none did, it may update anything.
    pub is_known: bool,
}

struct Hit {
    place: Place,
    /// What happens, as the end of a sentence.
    outcome: String,
    /// It is a replacement, and not just a risk of one.
    replaces: bool,
}

pub fn check(
    model: &Model,
    path: &CallPath,
    resource: Item,
    effects: &Effects,
    unit: &mut EditSet,
) -> Result<(), Refusal> {
    let address = resource.address();
    let references = || path.end().module.references_to(&address);
    if let Some(reader) =
        references().find(|it| it.argument != "depends_on" && reads(it, &effects.altered))
    {
        let (holder, cite) = (&reader.holder, model.cite(&reader.place));
        unit.mark_unsafe(format!(
            "An import changes `{}` of `{address}`, which `{holder}` reads ({cite}). Look for it in the plan.",
            effects.altered.join("`, `")
        ));
    }
    // An import leaves unset what only the provider knows, even where that needs no update.
    let of_whole = readers_of_whole(model, path, &address);
    trigger_on_whole(model, &of_whole, &address, "an import")
        .into_iter()
        .for_each(|risk| unit.mark_unsafe(risk));
    let updated = [&effects.updates[..], &effects.possible_updates].concat();
    let mut fired = actions_of_readers(model, &of_whole);
    fired.extend(actions_of_readers(
        model,
        &readers(model, path, &address, &effects.altered),
    ));
    if !updated.is_empty() || !effects.is_known {
        fired.extend(actions_of_update(model, path, &address, &updated, &[]));
    }
    fired
        .into_iter()
        .for_each(|action| unit.mark_unsafe(action));
    if updated.is_empty() {
        return Ok(());
    }
    let late_reads = late_reads(model, path, &address);
    for (paths, certain) in [(&effects.updates, true), (&effects.possible_updates, false)]
        .into_iter()
        .filter(|(paths, _)| !paths.is_empty())
    {
        let triggered = triggered(path, &address, paths);
        let Some(hit) = triggered
            .iter()
            .chain(&late_reads)
            .min_by_key(|hit| !hit.replaces)
        else {
            continue;
        };
        let (paths, verb) = (
            paths.join("`, `"),
            if certain { "updates" } else { "may update" },
        );
        let cause = format!(
            "The first plan {verb} `{paths}` of `{address}` in place, which {} ({}).",
            hit.outcome,
            model.cite(&hit.place)
        );
        if certain && hit.replaces {
            let step = format!(
                "Add `{paths}` to its `ignore_changes` for the migration, or make the trigger name one attribute, such as `id`."
            );
            return Err(
                Refusal::new(format!("{cause} {step}")).at(&hit.place, "this would be replaced")
            );
        }
        unit.mark_unsafe(format!("{cause} Check that the plan replaces nothing."));
        break;
    }
    Ok(())
}

/// The risk from the first trigger that reads all of a resource. `cause` is what can change a part of it.
pub fn trigger_on_whole(
    model: &Model,
    readers: &[Reached],
    address: &str,
    cause: &str,
) -> Option<String> {
    let Reached { holder, place, .. } = readers.iter().find(|reader| reader.is_trigger)?;
    Some(format!(
        "The trigger of `{holder}` reads all of `{address}` ({}), and {cause} can change some of that. Check that the plan replaces nothing.",
        model.cite(place)
    ))
}

/// The arguments of other resources that take all of this one.
pub fn readers_of_whole(model: &Model, path: &CallPath, address: &str) -> Vec<Reached> {
    let mut flow = Flow::new(model, path.top);
    flow.only_whole = true;
    for reference in path.end().module.references_to(address) {
        flow.take(path.end(), reference, address);
    }
    flow.reached
}

/// Why an update in place of the `changed` attributes might replace another resource.
pub fn risk_of_update(
    model: &Model,
    path: &CallPath,
    address: &str,
    changed: &[String],
    unknown: &[String],
) -> Option<String> {
    let unknown = readers(model, path, address, unknown).into_iter().map(
        |Reached {
             place,
             holder,
             is_trigger,
             ..
         }| {
            let outcome = match is_trigger {
                true => format!("leaves a trigger unknown, and so replaces `{holder}`"),
                false => format!("leaves an argument unknown in `{holder}`"),
            };
            Hit {
                place,
                outcome,
                replaces: is_trigger,
            }
        },
    );
    let hits = triggered(path, address, changed)
        .into_iter()
        .chain(unknown)
        .chain(late_reads(model, path, address));
    let hit = hits.min_by_key(|hit| !hit.replaces)?;
    Some(format!(
        "The first plan updates `{address}` in place, which {} ({}). Check that the plan replaces nothing.",
        hit.outcome,
        model.cite(&hit.place)
    ))
}

/// One sentence for each resource whose actions an update in place would fire: the resource itself, and its dependents.
pub fn actions_of_update(
    model: &Model,
    path: &CallPath,
    address: &str,
    changed: &[String],
    unknown: &[String],
) -> Vec<String> {
    let directory = path.end();
    let mut sentences = Vec::from_iter(action_sentence(model, directory, address, Event::Update));
    for trigger in replacement_triggers(path, address, changed) {
        sentences.extend(action_sentence(
            model,
            directory,
            &trigger.holder,
            Event::UpdateOrReplacement,
        ));
    }
    let mut delayed = Flow::new(model, path.top);
    delayed.after_change(path, address);
    sentences.extend(actions_of_readers(model, &delayed.reached));
    sentences.extend(actions_of_readers(
        model,
        &readers(model, path, address, unknown),
    ));
    sentences
}

fn actions_of_readers(model: &Model, readers: &[Reached]) -> Vec<String> {
    let sentence = |reader: &Reached| {
        action_sentence(
            model,
            model.get(&reader.directory)?,
            &reader.holder,
            Event::UpdateOrReplacement,
        )
    };
    readers.iter().filter_map(sentence).collect()
}

fn action_sentence(
    model: &Model,
    directory: &Directory,
    address: &str,
    event: Event,
) -> Option<String> {
    let fires = actions::fired(model, directory, address, event)?;
    let verb = if event == Event::Update {
        "update"
    } else {
        "change"
    };
    Some(format!(
        "The first plan may {verb} `{address}`, which {fires}. Check that it may run, or give its trigger `condition = false` for the migration."
    ))
}

/// The arguments of other resources that take the value of one of these dotted paths.
fn readers(model: &Model, path: &CallPath, address: &str, paths: &[String]) -> Vec<Reached> {
    let mut flow = Flow::new(model, path.top);
    for reference in path
        .end()
        .module
        .references_to(address)
        .filter(|reference| reads(reference, paths))
    {
        flow.take(path.end(), reference, address);
    }
    flow.reached
}

/// Whether the reference reads one of these dotted paths, a part of one, or what holds one.
fn reads(reference: &Reference, paths: &[String]) -> bool {
    let read = reference.members.join(".") + ".";
    paths.iter().any(|path| {
        read == "."
            || read.starts_with(&format!("{path}."))
            || format!("{path}.").starts_with(&read)
    })
}

/// The items of `replace_triggered_by` that an update of these dotted paths fires.
fn replacement_triggers<'m>(
    path: &CallPath<'m>,
    address: &str,
    paths: &[String],
) -> Vec<&'m Reference> {
    let references = path.end().module.references_to(address);
    references
        .filter(|it| it.argument == "lifecycle.replace_triggered_by" && reads(it, paths))
        .collect()
}

fn triggered(path: &CallPath, address: &str, paths: &[String]) -> Vec<Hit> {
    let hit = |it: &Reference| Hit {
        place: it.place.clone(),
        outcome: format!("replaces `{}`, through `replace_triggered_by`", it.holder),
        replaces: true,
    };
    replacement_triggers(path, address, paths)
        .into_iter()
        .map(hit)
        .collect()
}

fn late_reads(model: &Model, path: &CallPath, address: &str) -> Vec<Hit> {
    let mut flow = Flow::new(model, path.top);
    flow.after_change(path, address);
    let hit = |Reached {
                   place,
                   holder,
                   is_trigger,
                   data,
                   ..
               }| {
        let outcome = match data {
            Some(data) if is_trigger => {
                format!("delays the read of `{data}`, and so replaces `{holder}`")
            }
            Some(data) => format!(
                "delays the read of `{data}`, and so leaves an argument unknown in `{holder}`"
            ),
            None => format!("delays any data source in `{holder}`, whose code was not read"),
        };
        Hit {
            place,
            outcome,
            replaces: is_trigger,
        }
    };
    flow.reached.into_iter().map(hit).collect()
}
