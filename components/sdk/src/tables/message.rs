//! The words of a finding.

use super::entry::{Condition, Entry, IndexChange, Operation, Redirect, Reshape, Shape, Test};
use crate::IndirectRead;

/// Says what has changed, and why.
///
/// `provider` is the provider's name, and `target` is what the table calls the block.
pub fn finding(entry: &Entry, provider: &str, target: &str) -> String {
    let words = Words { entry, provider };
    let predicate = words.predicate();
    let reason = entry.reason.trim_end_matches('.');
    format!(
        "{} {}. {reason}",
        subject(entry, target),
        predicate.trim_end_matches(',')
    )
}

/// Says why there is no patch, and what to do.
pub fn manual_step(entry: &Entry, cause: &str) -> String {
    let step = entry.step.clone().unwrap_or_else(|| default_step(entry));
    format!("{cause} {step}").trim_start().to_owned()
}

/// Says what to do about a read whose value no attribute gives any more.
pub fn broken_read(entry: &Entry) -> String {
    match (&entry.operation, &entry.step) {
        (Operation::Move(moved), _) => {
            format!("Work the value out from `{}` by hand.", moved.to[0])
        }
        (Operation::Flag | Operation::Reference(_), Some(step)) => step.clone(),
        _ => "Read the value from somewhere else, or take this use out.".to_owned(),
    }
}

/// Says what to do about a read that no patch reaches from the file `from`. `old` has its steps,
/// and `new` is its new form if it has one.
pub fn indirect_read(read: &IndirectRead, from: &str, old: &str, new: Option<String>) -> String {
    let IndirectRead { path, source } = read;
    let step = match new {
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

/// Says what a condition asks of its path, as in "is not set".
pub fn condition(condition: &Condition) -> String {
    let (is, starts) = if condition.is_negated {
        ("is not", "does not start")
    } else {
        ("is", "starts")
    };
    match &condition.test {
        Test::HasItems => "has an item".to_owned(),
        Test::NoBlankItem => "holds no empty string".to_owned(),
        Test::Blank => format!("{is} blank"),
        Test::StartsWith(starts_of) => format!("{starts} with {}", one_of(starts_of)),
        Test::OneOf(values) if values == &["null"] && condition.is_negated => "is set".to_owned(),
        Test::OneOf(values) if values == &["null"] => "is not set".to_owned(),
        Test::OneOf(values) => format!("{is} {}", one_of(values)),
    }
}

fn one_of(values: &[String]) -> String {
    let mut shown = Vec::new();
    for value in values {
        shown.push(if value.is_empty() { "\"\"" } else { value });
    }
    format!("`{}`", shown.join("` or `"))
}

fn subject(entry: &Entry, target: &str) -> String {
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

/// Says what an entry does to its subject.
struct Words<'e> {
    entry: &'e Entry,
    provider: &'e str,
}

impl Words<'_> {
    fn predicate(&self) -> String {
        let entry = self.entry;
        let fate = self.fate();
        let from = self.since("from");
        match &entry.operation {
            Operation::Move(moved) if moved.to == [entry.path.as_str()] => self.fate_of_form(),
            Operation::Move(moved) => format!("{fate}; use `{}`", moved.to.join("` and `")),
            Operation::Drop | Operation::Flag if !entry.when.is_empty() => self.fate_of_form(),
            Operation::Drop | Operation::Flag => fate,
            Operation::Ensure(_) if entry.changed.is_some() => format!("has another default{from}"),
            Operation::Ensure(_) => format!("is required{from}"),
            Operation::Decode => format!("is no longer taken as base64{from}"),
            Operation::Reshape(reshape) => self.new_shape(reshape),
            Operation::Reference(redirect) => self.new_attribute(redirect),
            Operation::Retype(new) => format!("{fate}; use `{}`", new.to),
            Operation::Extract(new) => format!("{fate}; use the resource `{}`", new.to),
        }
    }

    fn new_shape(&self, Reshape { to, shape, .. }: &Reshape) -> String {
        let fate = self.fate();
        let from = self.since("from");
        match shape {
            Shape::Object if *to == self.entry.path => format!("is an object, not a block,{from}"),
            Shape::List if *to == self.entry.path => {
                format!("is a list of objects, not blocks,{from}")
            }
            Shape::Object => format!("{fate}; use the object `{to}`"),
            Shape::List => format!("{fate}; use the list `{to}`"),
            Shape::Blocks { .. } => format!("{fate}; use `{to}` blocks"),
        }
    }

    fn new_attribute(
        &self,
        Redirect {
            to,
            index,
            consumers,
            ..
        }: &Redirect,
    ) -> String {
        let from = self.since("from");
        match index {
            _ if to.is_empty() => self.fate(),
            IndexChange::Add => format!("is a list, not one object,{from}"),
            IndexChange::Remove => format!("is one object, not a list,{from}"),
            IndexChange::Unordered => format!("is a set, not a list,{from}"),
            IndexChange::Keep if consumers.is_empty() => format!("{}; use `{to}`", self.fate()),
            IndexChange::Keep => format!("does not fit here{from}; use `{to}`"),
        }
    }

    /// Says what becomes of the path itself.
    fn fate(&self) -> String {
        let entry = self.entry;
        if entry.removed.is_some() && entry.readable {
            format!("is read-only{}", self.since("from"))
        } else if entry.removed.is_some() {
            format!("is removed{}", self.since("in"))
        } else if entry.changed.is_some() {
            format!("changes its meaning{}", self.since("in"))
        } else if entry.deprecated.is_some() {
            format!("is deprecated{}", self.since("from"))
        } else {
            "is outdated".to_owned()
        }
    }

    /// The same, where the path stays and only some of its values go.
    fn fate_of_form(&self) -> String {
        if self.entry.removed.is_none() {
            return self.fate();
        }
        format!("is not accepted in this form{}", self.since("from"))
    }

    /// Names the release, as in " from aws 6.0". An entry with none gives the empty text.
    fn since(&self, preposition: &str) -> String {
        match self.entry.release() {
            Some(release) => format!(" {preposition} {} {release}", self.provider),
            None => String::new(),
        }
    }
}
