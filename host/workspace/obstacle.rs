//! Defines [`Obstacle`], the user-facing explanation of why regraft cannot read or analyze
//! something.
//!
//! Obstacles are created wherever analysis has to stop, for example at an unreadable file. They
//! appear in the report's list of what was not inspected, and in *refusals*, which explain why a
//! finding has no patch.

use std::borrow::Cow;
use std::fmt;

/// The cause of a problem, and the steps that the user can take to resolve it.
///
/// Each part is a lowercase clause without a full stop, so that a refusal can build sentences from
/// them. `Display` joins the parts with semicolons:
///
/// ```text
/// it is larger than 16 MiB; split it
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    cause: Cow<'static, str>,
    next_step: Option<Cow<'static, str>>,
    /// A second remedy, for cases where the next step does not apply.
    alternative: Option<String>,
}

impl Obstacle {
    pub fn new(
        cause: impl Into<Cow<'static, str>>,
        next_step: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            next_step: Some(next_step.into()),
            ..Self::without_step(cause)
        }
    }

    /// Creates an obstacle from string literals. Unlike [`Self::new`], this can initialize a
    /// `const`.
    pub const fn from_static(cause: &'static str, next_step: &'static str) -> Self {
        Self {
            cause: Cow::Borrowed(cause),
            next_step: Some(Cow::Borrowed(next_step)),
            alternative: None,
        }
    }

    /// Creates an obstacle that has a cause but no suggested next step.
    pub fn without_step(cause: impl Into<Cow<'static, str>>) -> Self {
        Self {
            cause: cause.into(),
            next_step: None,
            alternative: None,
        }
    }

    /// Returns a copy whose cause starts with `lead`, such as `main.tf was not read, since`.
    pub fn introduced_by(&self, lead: &str) -> Self {
        Self {
            cause: format!("{lead} {}", self.cause).into(),
            ..self.clone()
        }
    }

    /// Returns a copy that suggests an alternative remedy after the next step.
    pub fn with_alternative(&self, alternative: String) -> Self {
        Self {
            alternative: Some(alternative),
            ..self.clone()
        }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Lists the next step, and then the alternative.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        [self.next_step.as_deref(), self.alternative.as_deref()]
            .into_iter()
            .flatten()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)?;
        for step in self.steps() {
            write!(out, "; {step}")?;
        }
        Ok(())
    }
}
