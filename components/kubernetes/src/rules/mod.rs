//! The rules, one in each file. Beside each is the page that `regraft explain` shows for it.

pub(crate) mod old_constraint;
pub(crate) mod unsupported_move;
pub(crate) mod unversioned_type;
