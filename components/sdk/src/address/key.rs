//! The instance key of a resource or a module call, such as the `0` in `aws_instance.web[0]`.
//!
//! Unlike the host's [`InstanceKey`], a [`Key`] can be a wildcard that matches many instances. Each
//! segment of an address pattern has one.

use std::fmt;

use crate::{Expansion, Expr, ExpressionKind, InstanceKey, quote};

/// The bracketed part of an address, or a wildcard for it.
///
/// The order of the variants matters: the index of `moved` blocks finds the constants that a
/// wildcard may match with a range query from `None` to that wildcard.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    None,
    Number(i64),
    Text(String),
    /// An expression, as HCL.
    Computed(String),
    /// Any index of a block with `count`.
    AnyNumber,
    /// Any key of a block with `for_each`.
    AnyText,
    /// Any key, or no key at all.
    Any,
}

impl Key {
    /// Converts a string or a whole number to a key.
    pub fn from_value(value: &Expr) -> Option<Self> {
        match &value.kind {
            ExpressionKind::Text(text) => Some(Self::Text(text.clone())),
            ExpressionKind::Number(number) if number.fract() == 0.0 => {
                Some(Self::Number(*number as i64))
            }
            _ => None,
        }
    }

    /// Converts a key from the host. A computed key becomes [`Key::Any`].
    pub fn from_instance_key(key: InstanceKey) -> Self {
        match key {
            InstanceKey::Number(number) => Self::Number(number),
            InstanceKey::Text(text) => Self::Text(text),
            InstanceKey::Computed => Self::Any,
        }
    }

    /// Converts a constant key to the host's type. Returns `None` for any other key.
    pub(super) fn to_instance_key(&self) -> Option<InstanceKey> {
        match self {
            Self::Number(number) => Some(InstanceKey::Number(*number)),
            Self::Text(text) => Some(InstanceKey::Text(text.clone())),
            _ => None,
        }
    }

    /// Returns the key that matches every instance of a block with this expansion.
    pub fn wildcard(expansion: Expansion) -> Self {
        match expansion {
            Expansion::Single => Self::None,
            Expansion::Count => Self::AnyNumber,
            Expansion::ForEach => Self::AnyText,
        }
    }

    /// Returns whether the key identifies exactly one statically known instance.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::None | Self::Number(_) | Self::Text(_))
    }

    /// Returns whether a block with this expansion can have such a key.
    pub fn is_valid_for(&self, expansion: Expansion) -> bool {
        match self {
            Self::None => expansion == Expansion::Single,
            Self::Number(_) | Self::AnyNumber => expansion == Expansion::Count,
            Self::Text(_) | Self::AnyText => expansion == Expansion::ForEach,
            Self::Computed(_) => expansion != Expansion::Single,
            Self::Any => true,
        }
    }

    /// Returns whether this is a wildcard that matches the key `exact`.
    pub fn may_stand_for(&self, exact: &Self) -> bool {
        matches!(
            (self, exact),
            (Self::Any, _) | (Self::AnyNumber, Self::Number(_)) | (Self::AnyText, Self::Text(_))
        )
    }
}

/// Writes the key as HCL, with its brackets. A wildcard is written as nothing.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "[{number}]"),
            Self::Text(text) => write!(out, "[{}]", quote(text)),
            Self::Computed(source) => write!(out, "[{source}]"),
            Self::None | Self::AnyNumber | Self::AnyText | Self::Any => Ok(()),
        }
    }
}
