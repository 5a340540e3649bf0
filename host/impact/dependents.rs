//! Finds how an in-place update of one resource affects the resources that depend on it.
//!
//! An update can propagate in three ways: through `replace_triggered_by`, through an attribute that
//! is unknown until the apply, and through a data source whose read is deferred. `imports` and
//! `first_plan` report the results as *concerns*, the notes that make a patch unsafe. A *reader* is
//! an argument that uses a value, and a *trigger* is an argument whose change replaces its
//! resource.

use super::actions::{Event, describe_actions, describe_actions_of_readers};
use super::deferred_data::find_readers_of_deferred_data;
use super::value_flow::{Reader, Tracking, ValueFlow};
use crate::model::{CallPath, Model, Place, Reference, TopLevelBlock};

/// A resource or data source, as reached from one root module.
pub(super) struct PlannedResource<'m> {
    pub model: &'m Model,
    /// The module calls from the root to the module that declares the resource.
    path: &'m CallPath<'m>,
    /// The resource's address within that module.
    pub address: String,
}

/// An in-place update of a resource. Attributes are given as dotted paths.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub changed: &'a [String],
    /// The attributes that the plan leaves unknown until the apply.
    pub unknown: &'a [String],
}

/// An effect that an update has on another block.
pub(super) struct Consequence {
    pub place: Place,
    /// A clause that completes a sentence such as "The first plan updates X, which ...".
    pub description: String,
    /// Whether the other resource is certain to be replaced, rather than only at risk.
    pub replaces: bool,
}

impl<'m> PlannedResource<'m> {
    pub(super) fn new(
        model: &'m Model,
        path: &'m CallPath<'m>,
        declaration: TopLevelBlock,
    ) -> Self {
        Self {
            model,
            path,
            address: declaration.address(),
        }
    }

    /// Lists the references to this resource within its own module.
    pub(super) fn references(&self) -> impl Iterator<Item = &'m Reference> + use<'m> {
        self.path.end().module.references_to(&self.address)
    }

    /// Finds the arguments of other resources that use the value of any of `attributes`.
    pub(super) fn readers_of(&self, attributes: &[String]) -> Vec<Reader> {
        let mut flow = ValueFlow::new(self.model, self.path.top, Tracking::AnyPart);
        for reference in self.references() {
            if reads_any(reference, attributes) {
                flow.follow_reference(self.path.end(), reference, &self.address);
            }
        }
        flow.into_readers()
    }

    /// Finds the arguments of other resources that use this resource as a whole object.
    pub(super) fn readers_of_whole(&self) -> Vec<Reader> {
        let mut flow = ValueFlow::new(self.model, self.path.top, Tracking::WholeValue);
        for reference in self.references() {
            flow.follow_reference(self.path.end(), reference, &self.address);
        }
        flow.into_readers()
    }

    /// Returns a concern for the first of `readers` that is a trigger, if any.
    ///
    /// `cause` is what can change a part of the resource, such as "an import".
    pub(super) fn describe_trigger_on_whole(
        &self,
        readers: &[Reader],
        cause: &str,
    ) -> Option<String> {
        let trigger = readers.iter().find(|reader| reader.is_trigger)?;

        Some(format!(
            "The trigger of `{}` reads all of `{}` ({}), and {cause} can change some of that. \
             Check that the plan replaces nothing.",
            trigger.holder,
            self.address,
            self.model.format_place(&trigger.place)
        ))
    }

    /// Returns the concern that an update might replace another resource, if there is one.
    pub(super) fn describe_replacement_risk(&self, update: Update) -> Option<String> {
        let mut consequences = self.triggered_replacements(update.changed);
        for reader in self.readers_of(update.unknown) {
            consequences.push(consequence_of_unknown_value(reader));
        }
        consequences.extend(self.deferred_reads());

        let consequence = most_severe(consequences.iter())?;
        Some(format!(
            "The first plan updates `{}` in place, which {} ({}). \
             Check that the plan replaces nothing.",
            self.address,
            consequence.description,
            self.model.format_place(&consequence.place)
        ))
    }

    /// Returns a concern for each resource whose actions an update would fire.
    ///
    /// This covers both the resource itself and the resources that depend on it.
    pub(super) fn describe_fired_actions(&self, update: Update) -> Vec<String> {
        let model = self.model;
        let directory = self.path.end();
        let mut concerns = Vec::new();

        if let Some(concern) = describe_actions(model, directory, &self.address, Event::Update) {
            concerns.push(concern);
        }
        for trigger in self.replacement_triggers(update.changed) {
            let event = Event::UpdateOrReplacement;
            if let Some(concern) = describe_actions(model, directory, &trigger.holder, event) {
                concerns.push(concern);
            }
        }

        // Terraform reads a data source only during the apply if it depends on a resource with a
        // pending change, so the data source's results are unknown in the plan.
        let deferred_readers = find_readers_of_deferred_data(model, self.path, &self.address);
        concerns.extend(describe_actions_of_readers(model, &deferred_readers));
        concerns.extend(describe_actions_of_readers(
            model,
            &self.readers_of(update.unknown),
        ));
        concerns
    }

    /// Lists the replacements that an update of these attributes causes by `replace_triggered_by`.
    pub(super) fn triggered_replacements(&self, attributes: &[String]) -> Vec<Consequence> {
        let mut consequences = Vec::new();
        for trigger in self.replacement_triggers(attributes) {
            let holder = &trigger.holder;
            consequences.push(Consequence {
                place: trigger.place.clone(),
                description: format!("replaces `{holder}`, through `replace_triggered_by`"),
                replaces: true,
            });
        }
        consequences
    }

    /// Lists the consequences of the data source reads that any change to this resource defers.
    pub(super) fn deferred_reads(&self) -> Vec<Consequence> {
        find_readers_of_deferred_data(self.model, self.path, &self.address)
            .into_iter()
            .map(consequence_of_deferred_read)
            .collect()
    }

    /// Lists the items of `replace_triggered_by` that an update of these attributes fires.
    fn replacement_triggers(&self, attributes: &[String]) -> Vec<&'m Reference> {
        self.references()
            .filter(|reference| reference.argument == "lifecycle.replace_triggered_by")
            .filter(|reference| reads_any(reference, attributes))
            .collect()
    }
}

/// Returns the first consequence that is a replacement, or the first consequence if none is.
pub(super) fn most_severe<'c>(
    consequences: impl Iterator<Item = &'c Consequence>,
) -> Option<&'c Consequence> {
    // `false` sorts before `true`, and `min_by_key` returns the first of equal items.
    consequences.min_by_key(|consequence| !consequence.replaces)
}

/// Returns whether a reference reads one of `attributes`, a part of one, or an object that contains
/// one.
///
/// For example, the attribute `spec.size` is read by `a.b.spec.size`, `a.b.spec` and `a.b`.
pub(super) fn reads_any(reference: &Reference, attributes: &[String]) -> bool {
    // Append a dot to both paths, so that `spec` matches `spec.size` but not `special`.
    let read_path = format!("{}.", reference.members.join("."));
    // A reference to the whole resource, such as `a.b`, has no members.
    let reads_everything = read_path == ".";

    for attribute in attributes {
        let attribute = format!("{attribute}.");
        if reads_everything
            || read_path.starts_with(&attribute)
            || attribute.starts_with(&read_path)
        {
            return true;
        }
    }
    false
}

fn consequence_of_unknown_value(reader: Reader) -> Consequence {
    let holder = &reader.holder;
    let description = if reader.is_trigger {
        format!("leaves a trigger unknown, and so replaces `{holder}`")
    } else {
        format!("leaves an argument unknown in `{holder}`")
    };

    Consequence {
        place: reader.place,
        description,
        replaces: reader.is_trigger,
    }
}

fn consequence_of_deferred_read(reader: Reader) -> Consequence {
    let holder = &reader.holder;
    let description = match &reader.source {
        Some(data) if reader.is_trigger => {
            format!("delays the read of `{data}`, and so replaces `{holder}`")
        }
        Some(data) => {
            format!("delays the read of `{data}`, and so leaves an argument unknown in `{holder}`")
        }
        None => format!("delays any data source in `{holder}`, whose code was not read"),
    };

    Consequence {
        place: reader.place,
        description,
        replaces: reader.is_trigger,
    }
}
