//! Whether a reference hands on all of what it names, or the code around it picks a part.

use crate::model::{Directory, Reference};
use crate::syntax::{Body, Expr, Kind, Span, Step};

/// Functions whose result holds none of their argument's attributes.
const COUNTING: [&str; 3] = ["can", "keys", "length"];

pub fn picks_a_part(directory: &Directory, reference: &Reference) -> bool {
    let module = &directory.module;
    let local = |address: &str| Some(&module.local(address.strip_prefix("local.")?)?.1.value);
    // The first name after a call is an output, and that after an object is a key.
    let is_keyed = reference.target.starts_with("module.")
        || local(&reference.target).is_some_and(|value| matches!(value.kind(), Kind::Object(_)));
    if reference.members.len() > usize::from(is_keyed) {
        return true;
    }

    let span = reference.place.span;
    let in_block = || {
        module
            .declarations(&reference.holder)
            .find_map(|item| argument_at(&item.block.body, span))
    };
    local(&reference.holder)
        .or_else(in_block)
        .is_some_and(|argument| picks_from(argument, span))
}

fn argument_at(body: &Body, span: Span) -> Option<&Expr> {
    let mut values = body.attributes.iter().map(|attribute| &attribute.value);
    let nested = || {
        body.blocks
            .iter()
            .find_map(|block| argument_at(&block.body, span))
    };
    values
        .find(|value| value.span.contains(span))
        .or_else(nested)
}

/// Whether something on the way down to `span` keeps only a part of the value there.
fn picks_from(argument: &Expr, span: Span) -> bool {
    argument.any(&mut |expr| match expr.kind() {
        Kind::Traversal(base, steps) => base.span.contains(span) && names_an_attribute(steps),
        Kind::Call { name, .. } => expr.span.contains(span) && COUNTING.contains(&name.as_str()),
        Kind::For(each) => {
            each.collection.span.contains(span) && !uses_whole(&each.value, &each.value_name)
        }
        _ => false,
    })
}

fn uses_whole(expr: &Expr, symbol: &str) -> bool {
    if let Some((name, steps)) = expr.as_reference() {
        return name == symbol && !names_an_attribute(steps);
    }
    let mut is_used = false;
    expr.kind()
        .each_child(&mut |child| is_used |= uses_whole(child, symbol));
    is_used
}

fn names_an_attribute(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.name().is_some())
}
