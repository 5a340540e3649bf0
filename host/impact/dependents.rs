//! Finds what an update in place of one resource would set off in those that depend on it.
//!
//! There are three ways: `replace_triggered_by`, an attribute that the plan leaves unknown, and a
//! data source whose read is deferred to the apply.

use super::actions::{Event, describe_actions, describe_actions_of_readers};
use super::deferred_data::find_readers_of_deferred_data;
use super::value_flow::{Reader, Tracking, ValueFlow};
use crate::model::{CallPath, Model, Place, Reference, TopLevelBlock};

/// A resource or a data source, as one root reaches it.
pub(super) struct PlannedResource<'m> {
    pub model: &'m Model,
    /// The calls from the root down to the module that declares it.
    path: &'m CallPath<'m>,
    /// Its address in that module.
    pub address: String,
}

/// An update in place. Attributes are dotted paths.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub changed: &'a [String],
    /// The attributes that the plan leaves unknown until the apply.
    pub unknown: &'a [String],
}

/// Something that an update sets off in another block.
pub(super) struct Consequence {
    pub place: Place,
    /// Continues a sentence such as "The first plan updates X, which".
    pub description: String,
    /// Whether it is a replacement, and not just the risk of one.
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

    /// Lists the references to it in its own module.
    pub(super) fn references(&self) -> impl Iterator<Item = &'m Reference> + use<'m> {
        self.path.end().module.references_to(&self.address)
    }

    /// Finds the arguments of other resources that take the value of one of these attributes.
    pub(super) fn readers_of(&self, attributes: &[String]) -> Vec<Reader> {
        let mut flow = ValueFlow::new(self.model, self.path.top, Tracking::AnyPart);
        for reference in self.references() {
            if reads_any(reference, attributes) {
                flow.follow_reference(self.path.end(), reference, &self.address);
            }
        }
        flow.into_readers()
    }

    /// Finds the arguments of other resources that take all of this one.
    pub(super) fn readers_of_whole(&self) -> Vec<Reader> {
        let mut flow = ValueFlow::new(self.model, self.path.top, Tracking::WholeValue);
        for reference in self.references() {
            flow.follow_reference(self.path.end(), reference, &self.address);
        }
        flow.into_readers()
    }

    /// Returns the concern about the first trigger among the readers of the whole resource.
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
    /// That may be this resource, or one that depends on it.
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

    /// Lists what follows from the data sources whose read any change to the resource defers.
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

/// Returns the first replacement among the consequences, or else the first of them.
pub(super) fn most_severe<'c>(
    consequences: impl Iterator<Item = &'c Consequence>,
) -> Option<&'c Consequence> {
    consequences.min_by_key(|consequence| !consequence.replaces)
}

/// Returns whether a reference reads one of these attributes, a part of one, or what holds one.
pub(super) fn reads_any(reference: &Reference, attributes: &[String]) -> bool {
    // With a dot at the end of both, `spec` is a prefix of `spec.size` and not of `special`.
    let read = format!("{}.", reference.members.join("."));
    let reads_everything = read == ".";

    for attribute in attributes {
        let attribute = format!("{attribute}.");
        if reads_everything || read.starts_with(&attribute) || attribute.starts_with(&read) {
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
