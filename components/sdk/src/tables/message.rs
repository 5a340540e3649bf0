//! Builds the messages of a table's findings, and the instructions for manual fixes.
//!
//! A message consists of a subject, what happened to it in which release, and the entry's `reason`:
//!
//! ```text
//! `size` of `widget_a` is removed in widget 2.0; use `capacity`. Sizes have a unit now
//! ```

use super::entry::{Condition, Entry, IndexChange, Operation, Redirect, Reshape, Shape, Test};
use crate::IndirectRead;

/// Returns a finding's message: what changed, and why.
///
/// `provider` is the provider's name, and `target` is `provider`, `TYPE` or `data.TYPE`.
pub fn finding(entry: &Entry, provider: &str, target: &str) -> String {
    let builder = PredicateBuilder { entry, provider };
    let predicate = builder.predicate();
    let reason = entry.reason.trim_end_matches('.');
    format!(
        "{} {}. {reason}",
        subject(entry, target),
        // Drop the comma that ends "is an object, not a block," when no release follows it.
        predicate.trim_end_matches(',')
    )
}

/// Returns the text of a manual fix: the `cause` of there being no patch, then what to do.
pub fn manual_step(entry: &Entry, cause: &str) -> String {
    let step = entry.step.clone().unwrap_or_else(|| default_step(entry));
    format!("{cause} {step}").trim_start().to_owned()
}

/// Returns the instructions for a read of a value that no attribute provides any more.
pub fn broken_read(entry: &Entry) -> String {
    match (&entry.operation, &entry.step) {
        (Operation::Move(moved), _) => {
            format!("Work the value out from `{}` by hand.", moved.to[0])
        }
        (Operation::Flag | Operation::Reference(_), Some(step)) => step.clone(),
        _ => "Read the value from somewhere else, or take this use out.".to_owned(),
    }
}

/// Returns the instructions for an indirect read, which a patch in the file `from` cannot fix.
///
/// `old` is the read's traversal, such as `.size`, and `new` is its replacement if there is one.
pub fn indirect_read(read: &IndirectRead, from: &str, old: &str, new: Option<String>) -> String {
    let IndirectRead { path, source } = read;
    let step = match new {
        // `x` stands for the resource: "Write `x.capacity` there for `x.size`".
        Some(new) => format!("Write `{new}` there for `x{old}`"),
        None => "Rewrite that by hand".to_owned(),
    };
    if source.is_empty() {
        return format!("It is read in {path}, which the rule may not see. {step}.");
    }
    if path == from {
        return format!("It is read in `{source}`. {step}.");
    }
    format!("It is passed whole to {path}, which reads `{source}`. {step}.")
}

/// Describes a condition as a predicate, such as "is not set".
pub fn condition(condition: &Condition) -> String {
    let (is, starts) = if condition.is_negated {
        ("is not", "does not start")
    } else {
        ("is", "starts")
    };
    // `sites::require` completes the sentence: "The patch holds only where `tier` is not set."
    match &condition.test {
        Test::HasItems => "has an item".to_owned(),
        Test::NoBlankItem => "holds no empty string".to_owned(),
        Test::Blank => format!("{is} blank"),
        Test::StartsWith(prefixes) => format!("{starts} with {}", format_alternatives(prefixes)),
        Test::OneOf(values) if values == &["null"] && condition.is_negated => "is set".to_owned(),
        Test::OneOf(values) if values == &["null"] => "is not set".to_owned(),
        Test::OneOf(values) => format!("{is} {}", format_alternatives(values)),
    }
}

/// Formats values as alternatives, each in backticks, joined by "or".
fn format_alternatives(values: &[String]) -> String {
    let mut display_values = Vec::new();
    for value in values {
        display_values.push(if value.is_empty() { "\"\"" } else { value });
    }
    format!("`{}`", display_values.join("` or `"))
}

fn subject(entry: &Entry, target: &str) -> String {
    // Without a path, the owner starts the sentence: "The data source `a` is removed". With one, it
    // follows: "`size` of the data source `a` is removed".
    let article = if entry.path.is_empty() { "The" } else { "the" };
    let owner = match target.strip_prefix("data.") {
        Some(kind) => format!("{article} data source `{kind}`"),
        None if target == "provider" => format!("{article} provider"),
        None => format!("`{target}`"),
    };
    if entry.path.is_empty() {
        return owner;
    }
    format!("`{}` of {owner}", entry.path)
}

fn default_step(entry: &Entry) -> String {
    match &entry.operation {
        Operation::Move(moved) => format!("Set `{}` by hand.", moved.to.join("` and `")),
        Operation::Ensure(_) => format!("Set `{}` to what the live object has.", entry.path),
        Operation::Retype(new) => {
            format!(
                "Write it as `{}`, with `removed` and `import` blocks.",
                new.to
            )
        }
        Operation::Extract(new) => format!("Write the `{}` by hand, and import it.", new.to),
        Operation::Drop => "Check that nothing depends on it, and take it out.".to_owned(),
        _ => "Rewrite it by hand.".to_owned(),
    }
}

/// Builds the predicate of a message, such as "is removed in aws 6.0".
struct PredicateBuilder<'e> {
    entry: &'e Entry,
    provider: &'e str,
}

impl PredicateBuilder<'_> {
    fn predicate(&self) -> String {
        let entry = self.entry;
        let change = self.describe_change();
        // `from` has a leading space or is empty, so "is required{from}" becomes "is required from
        // aws 6.0" or "is required".
        let from = self.release_phrase("from");
        match &entry.operation {
            Operation::Move(moved) if moved.to == [entry.path.as_str()] => {
                self.describe_rejected_form()
            }
            Operation::Move(moved) => format!("{change}; use `{}`", moved.to.join("` and `")),
            Operation::Drop | Operation::Flag if !entry.when.is_empty() => {
                self.describe_rejected_form()
            }
            Operation::Drop | Operation::Flag => change,
            Operation::Ensure(_) if entry.changed.is_some() => format!("has another default{from}"),
            Operation::Ensure(_) => format!("is required{from}"),
            Operation::Decode => format!("is no longer taken as base64{from}"),
            Operation::Reshape(reshape) => self.describe_reshape(reshape),
            Operation::Reference(redirect) => self.describe_redirect(redirect),
            Operation::Retype(new) => format!("{change}; use `{}`", new.to),
            Operation::Extract(new) => format!("{change}; use the resource `{}`", new.to),
        }
    }

    fn describe_reshape(&self, Reshape { to, shape, .. }: &Reshape) -> String {
        let change = self.describe_change();
        let from = self.release_phrase("from");
        match shape {
            Shape::Object if *to == self.entry.path => format!("is an object, not a block,{from}"),
            Shape::List if *to == self.entry.path => {
                format!("is a list of objects, not blocks,{from}")
            }
            Shape::Object => format!("{change}; use the object `{to}`"),
            Shape::List => format!("{change}; use the list `{to}`"),
            Shape::Blocks { .. } => format!("{change}; use `{to}` blocks"),
        }
    }

    fn describe_redirect(
        &self,
        Redirect {
            to,
            index,
            consumers,
            ..
        }: &Redirect,
    ) -> String {
        let from = self.release_phrase("from");
        match index {
            // An empty `to` means that no attribute has the old value.
            _ if to.is_empty() => self.describe_change(),
            IndexChange::Add => format!("is a list, not one object,{from}"),
            IndexChange::Remove => format!("is one object, not a list,{from}"),
            IndexChange::Unordered => format!("is a set, not a list,{from}"),
            IndexChange::Keep if consumers.is_empty() => {
                format!("{}; use `{to}`", self.describe_change())
            }
            IndexChange::Keep => format!("does not fit here{from}; use `{to}`"),
        }
    }

    /// Describes what happens to the entry's path, such as "is deprecated from aws 5.0".
    fn describe_change(&self) -> String {
        let entry = self.entry;
        if entry.removed.is_some() && entry.readable {
            format!("is read-only{}", self.release_phrase("from"))
        } else if entry.removed.is_some() {
            format!("is removed{}", self.release_phrase("in"))
        } else if entry.changed.is_some() {
            format!("changes its meaning{}", self.release_phrase("in"))
        } else if entry.deprecated.is_some() {
            format!("is deprecated{}", self.release_phrase("from"))
        } else {
            "is outdated".to_owned()
        }
    }

    /// Describes a change that keeps the path but rejects some of its values.
    fn describe_rejected_form(&self) -> String {
        if self.entry.removed.is_none() {
            return self.describe_change();
        }
        format!(
            "is not accepted in this form{}",
            self.release_phrase("from")
        )
    }

    /// Formats the entry's release, as in " from aws 6.0". Returns an empty string if it has none.
    fn release_phrase(&self, preposition: &str) -> String {
        match self.entry.release() {
            Some(release) => format!(" {preposition} {} {release}", self.provider),
            None => String::new(),
        }
    }
}
