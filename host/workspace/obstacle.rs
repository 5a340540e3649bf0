//! Why something cannot be read or followed, and what the user can do about that.

use std::borrow::Cow;
use std::fmt;

/// A cause and its next steps. Each is a clause in lower case, with no full stop.
///
/// It displays as `it does not parse (line 3); mend it`. A refusal makes sentences of the parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    cause: Cow<'static, str>,
    next_step: Option<Cow<'static, str>>,
    /// Another way out, for when the next step does not apply.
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

    /// Creates an obstacle for a constant.
    pub const fn fixed(cause: &'static str, next_step: &'static str) -> Self {
        Self {
            cause: Cow::Borrowed(cause),
            next_step: Some(Cow::Borrowed(next_step)),
            alternative: None,
        }
    }

    /// Creates an obstacle about which there is no advice to give.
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

    /// Returns a copy that offers another way out, after the next step.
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
        let steps = [self.next_step.as_deref(), self.alternative.as_deref()];
        steps.into_iter().flatten()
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
