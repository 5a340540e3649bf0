//! What is known of the name that one block gives, and whether two such names may be the same.

use crate::{Expr, ExpressionKind};

#[derive(Clone)]
pub enum Name {
    Whole(String),
    /// Only its two ends are known, as in `"labels.${key}.value"`.
    Between {
        start: String,
        end: String,
    },
}

impl Name {
    /// `None` stands for a name of which nothing is known.
    pub fn of(expr: Option<&Expr>) -> Self {
        let parts = match expr {
            Some(Expr {
                kind: ExpressionKind::Text(text),
                ..
            }) => return Self::Whole(text.clone()),
            Some(Expr {
                kind: ExpressionKind::Template,
                children,
                ..
            }) => &children[..],
            _ => &[],
        };
        Self::Between {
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

    /// Returns the name with a text for its unknown middle.
    pub fn with_middle(&self, middle: &str) -> String {
        match self {
            Self::Whole(name) => name.clone(),
            Self::Between { start, end } => format!("{start}{middle}{end}"),
        }
    }

    /// Tells whether both may be one name, or one may be a path into the other.
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => {
                one == other || is_inside(one, other) || is_inside(other, one)
            }
            (Self::Whole(name), Self::Between { start, end })
            | (Self::Between { start, end }, Self::Whole(name)) => {
                let fits = name
                    .strip_prefix(start)
                    .is_some_and(|rest| rest.ends_with(end));
                fits || is_inside(start, name)
            }
            (
                Self::Between { start, end },
                Self::Between {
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

/// Tells whether a name is a path into another, as `a.b` and `a[0]` are into `a`.
fn is_inside(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.starts_with(['.', '[']))
}
