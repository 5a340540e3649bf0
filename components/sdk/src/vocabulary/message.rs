//! The words of a finding.

use super::entry::{Entry, Index, Operation, Shape};
use super::uses::Indirect;

/// `provider` is the provider's name, and `target` what the table calls the block.
pub fn of(entry: &Entry, provider: &str, target: &str) -> String {
    let owner = match (target, target.strip_prefix("data.")) {
        ("provider", _) => "the provider".to_owned(),
        (_, Some(kind)) => format!("the data source `{kind}`"),
        (kind, None) => format!("`{kind}`"),
    };
    let subject = match entry.path.as_str() {
        "" => owner.replacen("the ", "The ", 1),
        path => format!("`{path}` of {owner}"),
    };
    let at = |word: &str| {
        entry.release().map_or(String::new(), |release| {
            format!(" {word} {provider} {release}")
        })
    };
    let fate = match (entry.removed, entry.changed, entry.deprecated) {
        (Some(_), ..) if entry.readable => format!("is read-only{}", at("from")),
        (Some(_), ..) => format!("is removed{}", at("in")),
        (_, Some(_), _) => format!("changes its meaning{}", at("in")),
        (.., Some(_)) => format!("is deprecated{}", at("from")),
        _ => "is outdated".to_owned(),
    };
    let refused = || match entry.removed {
        Some(_) => format!("is not accepted in this form{}", at("from")),
        None => fate.clone(),
    };
    let predicate = match &entry.operation {
        Operation::Move { to, .. } if to[..] == [entry.path.clone()] => refused(),
        Operation::Move { to, .. } => format!("{fate}; use `{}`", to.join("` and `")),
        Operation::Drop | Operation::Flag if !entry.when.is_empty() => refused(),
        Operation::Drop | Operation::Flag => fate,
        Operation::Ensure { .. } if entry.changed.is_some() => {
            format!("has another default{}", at("from"))
        }
        Operation::Ensure { .. } => format!("is required{}", at("from")),
        Operation::Decode => format!("is no longer taken as base64{}", at("from")),
        Operation::Reshape { to, shape, .. } => match shape {
            Shape::Object if *to == entry.path => {
                format!("is an object, not a block,{}", at("from"))
            }
            Shape::List if *to == entry.path => {
                format!("is a list of objects, not blocks,{}", at("from"))
            }
            Shape::Object => format!("{fate}; use the object `{to}`"),
            Shape::List => format!("{fate}; use the list `{to}`"),
            Shape::Blocks { .. } => format!("{fate}; use `{to}` blocks"),
        },
        Operation::Reference { to, .. } if to.is_empty() => fate,
        Operation::Reference {
            index: Index::Add, ..
        } => format!("is a list, not one object,{}", at("from")),
        Operation::Reference {
            index: Index::Remove,
            ..
        } => format!("is one object, not a list,{}", at("from")),
        Operation::Reference {
            index: Index::Unordered,
            ..
        } => format!("is a set, not a list,{}", at("from")),
        Operation::Reference { to, consumers, .. } if !consumers.is_empty() => {
            format!("does not fit here{}; use `{to}`", at("from"))
        }
        Operation::Reference { to, .. } | Operation::Retype { to, .. } => {
            format!("{fate}; use `{to}`")
        }
        Operation::Extract { to, .. } => format!("{fate}; use the resource `{to}`"),
    };
    format!(
        "{subject} {}. {}",
        predicate.trim_end_matches(','),
        entry.reason.trim_end_matches('.')
    )
}

/// What to do about a reading that no patch reaches from the file `from`. `new` is its new form, if it has one.
pub fn indirect(used: &Indirect, from: &str, new: Option<String>) -> String {
    let step = new.map_or("Rewrite that by hand".to_owned(), |new| {
        format!("Write `{new}` there for `x{}`", used.tail)
    });
    match used.path == from {
        true => format!("It is read in `{}`. {step}.", used.expression),
        false => format!(
            "It is passed whole to {}, which reads `{}`. {step}.",
            used.path, used.expression
        ),
    }
}

/// Why there is no patch, and what to do.
pub fn step(entry: &Entry, misfit: &str) -> String {
    let step = entry
        .step
        .clone()
        .unwrap_or_else(|| match &entry.operation {
            Operation::Move { to, .. } => format!("Set `{}` by hand.", to.join("` and `")),
            Operation::Ensure { .. } => {
                format!("Set `{}` to what the live object has.", entry.path)
            }
            Operation::Retype { to, .. } => {
                format!("Write it as `{to}`, with `removed` and `import` blocks.")
            }
            Operation::Extract { to, .. } => format!("Write the `{to}` by hand, and import it."),
            Operation::Drop => "Check that nothing depends on it, and take it out.".to_owned(),
            _ => "Rewrite it by hand.".to_owned(),
        });
    format!("{misfit} {step}").trim_start().to_owned()
}
