//! Represents the `name` of a `set` block, which may be only partly known, and compares two names.
//!
//! A name is a path into a chart's values, such as `image.tag`. The parent module uses the
//! comparison to detect blocks that may set the same value.

use crate::{Expr, ExpressionKind};

/// The statically known part of a block's name.
#[derive(Clone)]
pub enum Name {
    /// A name that is fully known, such as `"image.tag"`.
    Exact(String),
    /// A name of which only the prefix and suffix are known, as in `"labels.${key}.value"`. Both
    /// are empty if nothing is known.
    Partial { start: String, end: String },
}

impl Name {
    /// Extracts the known part of a name from its expression. Pass `None` for an unknown name.
    pub fn of(expr: Option<&Expr>) -> Self {
        let parts = match expr {
            Some(Expr {
                kind: ExpressionKind::Text(text),
                ..
            }) => return Self::Exact(text.clone()),
            Some(Expr {
                kind: ExpressionKind::Template,
                children,
                ..
            }) => &children[..],
            _ => &[],
        };
        Self::Partial {
            start: parts
                .first()
                .and_then(Expr::text)
                .unwrap_or_default()
                .to_owned(),
            end: parts
                .last()
                .and_then(Expr::text)
                .unwrap_or_default()
                .to_owned(),
        }
    }

    /// Returns the name with `middle` substituted for its unknown part.
    pub fn with_middle(&self, middle: &str) -> String {
        match self {
            Self::Exact(name) => name.clone(),
            Self::Partial { start, end } => format!("{start}{middle}{end}"),
        }
    }

    /// Returns whether the two names may be equal, or one may be a path inside the other.
    ///
    /// ```text
    /// "image"          and "image.tag"     ->  true
    /// "labels.${key}"  and "labels.app"    ->  true
    /// "labels.${key}"  and "ports.${key}"  ->  false
    /// ```
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exact(one), Self::Exact(other)) => {
                one == other || is_inside(one, other) || is_inside(other, one)
            }
            (Self::Exact(name), Self::Partial { start, end })
            | (Self::Partial { start, end }, Self::Exact(name)) => {
                let matches_pattern = name
                    .strip_prefix(start)
                    .is_some_and(|rest| rest.ends_with(end));
                // The exact name may also be a parent, as `labels` is of `"labels.${key}"`.
                matches_pattern || is_inside(start, name)
            }
            (
                Self::Partial { start, end },
                Self::Partial {
                    start: other_start,
                    end: other_end,
                },
            ) => {
                (start.starts_with(other_start) || other_start.starts_with(start))
                    && (end.ends_with(other_end) || other_end.ends_with(end))
            }
        }
    }
}

/// Returns whether `inner` is a path inside `outer`, as `a.b` and `a[0]` are inside `a`.
fn is_inside(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.starts_with(['.', '[']))
}
