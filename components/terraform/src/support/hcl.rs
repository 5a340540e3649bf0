//! Small helpers for reading, evaluating and editing HCL. Both the current rules and the Terraform
//! 0.11 upgrade use them.

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Block, Directory, Edit, Expr, Location, Span};

/// Removes the surrounding double quotes, without decoding escapes. Returns `None` if `source` is
/// not quoted.
pub fn strip_quotes(source: &str) -> Option<&str> {
    source.strip_prefix('"')?.strip_suffix('"')
}

/// Returns whether a character can be part of an identifier.
pub fn is_identifier_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '-'
}

/// Returns the last line of `text`, if it is only indentation.
pub fn trailing_indent(text: &str) -> Option<&str> {
    let last_line = text.rsplit('\n').next()?;
    last_line.trim().is_empty().then_some(last_line)
}

/// Returns whether `inner` is entirely inside `outer`.
pub fn span_contains(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Evaluates an expression inside the block at `address`.
pub fn evaluate_in(directory: &Directory, address: &AddressPattern, source: &str) -> Option<Expr> {
    directory
        .values_at(&address.to_address(), &[source.to_owned()])
        .pop()
}

/// Evaluates an expression at the top level of a directory.
pub fn evaluate(directory: &Directory, source: &str) -> Option<Expr> {
    evaluate_in(directory, &AddressPattern::default(), source)
}

/// Returns whether `test` is true for `expr` or any of its subexpressions.
pub fn any_subexpression(expr: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
    test(expr)
        || expr
            .children
            .iter()
            .any(|child| any_subexpression(child, test))
}

/// Returns the address of a block in its module: `module.name`, `type.name` or `data.type.name`.
pub fn local_address(block: &Block) -> String {
    if block.kind == "module" {
        format!("module.{}", block.name())
    } else {
        block.address()
    }
}

/// Returns the source text of an argument's value.
pub fn argument_source<'b>(block: &'b Block, name: &str) -> Option<&'b str> {
    Some(&block.attribute(name)?.source)
}

/// Returns the location of an argument's value, or of the block's header if the argument is not
/// set.
pub fn value_location(block: &Block, name: &str) -> Location {
    match block.attribute(name) {
        Some(attribute) => block.at(attribute.value_span),
        None => block.at(block.header),
    }
}

/// Builds an edit that inserts text at an offset in the file of `block`.
pub fn insert_at(block: &Block, offset: u32, text: String) -> Edit {
    let span = Span {
        start: offset,
        end: offset,
    };
    Edit::replace(block.at(span), text)
}
