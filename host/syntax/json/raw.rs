//! Splits a JSON object or array into slices of its source text.
//!
//! The JSON parser uses this instead of `serde_json::Value`, which discards the positions of keys
//! and keeps only one value of a repeated key.

use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::syntax::{Label, Span};

/// One key of an object, and the text of its value.
pub(super) struct RawMember<'t> {
    /// The decoded key, with a span that includes the quotes.
    pub key: Label,
    pub json: &'t str,
}

/// Returns the members of `json`, which is a slice of `text`, or `None` if it is not an object.
///
/// Every occurrence of a repeated key is returned, because each one declares a block.
pub(super) fn object_members<'t>(text: &'t str, json: &'t str) -> Option<Vec<RawMember<'t>>> {
    serde_json::Deserializer::from_str(json)
        .deserialize_map(MemberVisitor { text })
        .ok()
}

/// Returns the items of `json`, or an empty list if it is not an array.
pub(super) fn array_items(json: &str) -> Vec<&RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

/// Returns the span of `slice` within `text`. `slice` must be a subslice of `text`.
pub(super) fn span_in(text: &str, slice: &str) -> Span {
    // Both point into the same buffer, so the distance between their addresses is the offset.
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    Span::new(start, start + slice.len())
}

struct MemberVisitor<'t> {
    /// The whole file.
    text: &'t str,
}

impl<'t> Visitor<'t> for MemberVisitor<'t> {
    type Value = Vec<RawMember<'t>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = Label {
                text: serde_json::from_str(key.get()).map_err(A::Error::custom)?,
                span: span_in(self.text, key.get()),
            };
            members.push(RawMember {
                key,
                json: value.get(),
            });
        }
        Ok(members)
    }
}
