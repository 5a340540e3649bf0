//! Constant-folds string templates and string functions.
//!
//! `format` and `join` are rewritten as templates, so they are simplified even if some arguments
//! are unknown. The other functions are evaluated only for literal arguments.
//!
//! ```text
//! "${"app"}-${1}-${var.env}"       =>  "app-1-${var.env}"
//! format("%s-logs", var.env)       =>  "${var.env}-logs"
//! join("/", ["a", var.env])        =>  "a/${var.env}"
//! trimprefix("app-web", "app-")    =>  "web"
//! ```

use super::ConstantFolder;
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind};
use crate::workspace::path;

/// The maximum length in bytes of a folded string. Without a limit, a string could double in length
/// at every step.
const MAX_TEXT_LENGTH: usize = 1 << 20;

impl ConstantFolder<'_> {
    /// Merges the parts of a template, and unwraps the template if only one string remains.
    pub(super) fn fold_template(&mut self, parts: &[Expr]) -> Expr {
        let parts = merge_parts(parts);

        if parts
            .iter()
            .filter_map(Expr::as_str)
            .any(|text| text.len() > MAX_TEXT_LENGTH)
        {
            self.fuel = 0;
        }

        match &parts[..] {
            [] => Expr::string(""),
            [only] if only.as_str().is_some() => only.clone(),
            // Inside `try`, keep the template: interpolating null is an error, but the bare value
            // is not.
            [only] if self.in_try => {
                ExprKind::Template(vec![only.clone(), Expr::string("")]).into()
            }
            // Unwrap only a string. For any other type, the template is what converts it.
            [only] if self.type_of(only) == Type::String => only.clone(),
            _ => ExprKind::Template(parts).into(),
        }
    }

    /// Folds `join` to a template. The separator must be a literal string.
    pub(super) fn fold_join(&mut self, separator: &Expr, list: &Expr) -> Option<Expr> {
        let mut parts = Vec::new();
        for item in self.known_values(list)? {
            if !parts.is_empty() {
                parts.push(separator.clone());
            }
            parts.push(item);
        }
        Some(self.fold(ExprKind::Template(parts)))
    }

    /// Folds `format` to a template, if `%s` is the only verb in the pattern.
    pub(super) fn fold_format(&mut self, pattern: &Expr, values: &[Expr]) -> Option<Expr> {
        let literals: Vec<&str> = pattern.as_str()?.split("%s").collect();
        let has_other_verb = literals.iter().any(|literal| literal.contains('%'));
        // Splitting at n verbs leaves n + 1 pieces of text, so this checks for one value each.
        if has_other_verb || literals.len() != values.len() + 1 {
            return None;
        }

        let mut parts = Vec::new();
        for (index, literal) in literals.into_iter().enumerate() {
            parts.push(Expr::string(literal));
            parts.push(match values.get(index) {
                Some(value) => value.clone(),
                None => Expr::string(""),
            });
        }
        Some(self.fold(ExprKind::Template(parts)))
    }
}

/// Turns a literal number or boolean into a string, and leaves any other expression as it is.
pub(in crate::lift) fn scalar_to_string(expr: Expr) -> Expr {
    match expr.scalar_text() {
        Some(text) => Expr::string(text),
        None => expr,
    }
}

/// Evaluates a string function whose arguments are all literal strings.
///
/// Only ASCII arguments are accepted, because Terraform and Rust may handle other text differently.
pub(super) fn fold_string_function(name: &str, args: &[Expr]) -> Option<Expr> {
    let mut texts = Vec::new();
    for arg in args {
        texts.push(arg.as_str().filter(|text| text.is_ascii())?);
    }

    let result = match (name, &texts[..]) {
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("trimspace", [text]) => text.trim().to_owned(),
        ("trimprefix", [text, prefix]) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
        ("trimsuffix", [text, suffix]) => text.strip_suffix(suffix).unwrap_or(text).to_owned(),
        ("replace", [text, old, new]) => replace(text, old, new)?,
        ("basename", [path]) => basename(path)?.to_owned(),
        ("split", [separator, text]) => return split(separator, text),
        _ => return None,
    };
    Some(Expr::string(result))
}

/// Flattens nested templates, drops `tostring` calls and empty text, and joins adjacent literals.
fn merge_parts(parts: &[Expr]) -> Vec<Expr> {
    let mut merged_parts: Vec<Expr> = Vec::new();
    // A stack, reversed so that parts are popped in their written order.
    let mut pending_parts: Vec<Expr> = parts.iter().rev().cloned().collect();

    while let Some(part) = pending_parts.pop() {
        if let ExprKind::Template(inner) = part.kind() {
            pending_parts.extend(inner.iter().rev().cloned());
            continue;
        }
        if let Some([value]) = part.as_call_to("tostring") {
            pending_parts.push(value.clone());
            continue;
        }

        let Some(mut text) = part.scalar_text() else {
            merged_parts.push(part);
            continue;
        };
        if text.is_empty() {
            continue;
        }

        if let Some(previous) = merged_parts.last().and_then(Expr::as_str) {
            text = format!("{previous}{text}");
            merged_parts.pop();
        }
        merged_parts.push(Expr::string(text));
    }

    merged_parts
}

/// Evaluates `replace` for a plain, non-empty search string, unless the result could be too long.
fn replace(text: &str, old: &str, new: &str) -> Option<String> {
    // Slashes around the pattern make it a regular expression.
    let is_regex = old.starts_with('/') && old[1..].ends_with('/');
    if old.is_empty() || is_regex || text.len() * new.len() >= MAX_TEXT_LENGTH {
        return None;
    }
    Some(text.replace(old, new))
}

/// Evaluates `basename`, except for the edge cases of an empty path, a trailing slash, or a
/// platform-dependent backslash.
fn basename(path: &str) -> Option<&str> {
    if path.is_empty() || path.ends_with('/') || path.contains('\\') {
        return None;
    }
    Some(path::name(path))
}

fn split(separator: &str, text: &str) -> Option<Expr> {
    // With an empty separator, Rust adds an empty string at each end, and Terraform does not.
    if separator.is_empty() {
        return None;
    }

    let items = ExprKind::Tuple(text.split(separator).map(Expr::string).collect());
    Some(Expr::call(marker::LIST, vec![items.into()]))
}
