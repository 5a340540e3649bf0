//! Typed access to the keys of one TOML table, used by all the parsers in this directory.
//!
//! [`Fields`] records which keys were requested. After parsing, [`Fields::finish`] rejects any
//! other key and suggests the closest known one, so a typo is never silently ignored.

use std::cell::RefCell;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Value<'t> = Spanned<DeValue<'t>>;
pub type Parsed<T = ()> = Result<T, ParseError>;

pub struct ParseError {
    /// The byte offset of the error in the TOML text.
    pub offset: usize,
    pub message: String,
}

/// A TOML table, its offset in the text, and the keys requested from it so far.
pub struct Fields<'t> {
    table: &'t DeTable<'t>,
    start: usize,
    requested_keys: RefCell<Vec<&'static str>>,
}

/// A function that parses one TOML value, such as those in the `values` module.
pub trait Reader<'t, T>: Fn(&'t Value<'t>) -> Parsed<T> {}

impl<'t, T, F: Fn(&'t Value<'t>) -> Parsed<T>> Reader<'t, T> for F {}

impl ParseError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { offset, message }
    }
}

/// Returns an error located at a key or a value.
pub fn fail<T, U>(at: &Spanned<U>, message: impl Into<String>) -> Parsed<T> {
    Err(ParseError::new(at.span().start, message))
}

pub fn as_table<'t>(value: &'t Value<'t>) -> Parsed<&'t DeTable<'t>> {
    match value.get_ref().as_table() {
        Some(table) => Ok(table),
        None => fail(value, "expected a table"),
    }
}

/// Reads one value, or a list of them.
pub fn one_or_more<'t, T>(value: &'t Value<'t>, read: impl Reader<'t, T>) -> Parsed<Vec<T>> {
    match value.get_ref() {
        DeValue::Array(items) if items.is_empty() => fail(value, "the list is empty"),
        DeValue::Array(items) => items.iter().map(read).collect(),
        _ => Ok(vec![read(value)?]),
    }
}

impl<'t> Fields<'t> {
    pub fn new(table: &'t DeTable<'t>, start: usize) -> Self {
        let requested_keys = RefCell::default();
        Self {
            table,
            start,
            requested_keys,
        }
    }

    pub fn of(value: &'t Value<'t>) -> Parsed<Self> {
        Ok(Self::new(as_table(value)?, value.span().start))
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub fn optional<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<Option<T>> {
        self.requested_keys.borrow_mut().push(key);
        match self.table.get(key).map(read) {
            Some(Ok(value)) => Ok(Some(value)),
            Some(Err(error)) => Err(ParseError::new(
                error.offset,
                format!("`{key}`: {}", error.message),
            )),
            None => Ok(None),
        }
    }

    pub fn or_default<T: Default>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<T> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }

    /// Parses a key that must be present. If it is missing, the error points at a likely
    /// misspelling.
    pub fn required<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<T> {
        if let Some(value) = self.optional(key, read)? {
            return Ok(value);
        }
        for other in self.table.keys() {
            let name = other.get_ref();
            // Count a key as a misspelling if it is one insertion, deletion, substitution or swap
            // away.
            if !self.is_requested(name) && strsim::osa_distance(name, key) <= 1 {
                return fail(
                    other,
                    format!("there is no key `{name}`; did you mean `{key}`?"),
                );
            }
        }
        Err(ParseError::new(self.start, format!("`{key}` is missing")))
    }

    /// Parses one value or a list of values. An omitted key yields an empty list.
    pub fn list<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<Vec<T>> {
        self.or_default(key, |value| one_or_more(value, &read))
    }

    pub fn required_list<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<Vec<T>> {
        self.required(key, |value| one_or_more(value, &read))
    }

    /// Lists the tables under `[[key]]`.
    pub fn tables(&self, key: &'static str) -> Parsed<&'t [Value<'t>]> {
        self.or_default(key, |value| match value.get_ref() {
            DeValue::Array(items) => Ok(&items[..]),
            _ => fail(value, format!("write it as `[[{key}]]`")),
        })
    }

    /// Lists the tables under all of these keys in the order of the file, each with its key.
    pub fn tables_in_order(
        &self,
        keys: &[&'static str],
    ) -> Parsed<Vec<(&'static str, &'t Value<'t>)>> {
        let mut keyed_tables = Vec::new();
        for key in keys {
            for table in self.tables(key)? {
                keyed_tables.push((*key, table));
            }
        }
        keyed_tables.sort_by_key(|(_, table)| table.span().start);
        Ok(keyed_tables)
    }

    /// Returns an error at the start of the table unless `is_valid` is true.
    pub fn check(&self, is_valid: bool, message: &str) -> Parsed {
        if !is_valid {
            return Err(ParseError::new(self.start, message));
        }
        Ok(())
    }

    /// Returns an error if the table has a key that was never requested.
    pub fn finish(&self) -> Parsed {
        let Some(key) = self
            .table
            .keys()
            .find(|key| !self.is_requested(key.get_ref()))
        else {
            return Ok(());
        };

        let requested_keys = self.requested_keys.borrow();
        let name = key.get_ref();
        let hint = match requested_keys
            .iter()
            .min_by_key(|known_key| strsim::osa_distance(known_key, name))
        {
            Some(nearest) if strsim::osa_distance(nearest, name) <= 2 => {
                format!("did you mean `{nearest}`?")
            }
            _ => format!("the keys here are {}", requested_keys.join(", ")),
        };
        fail(key, format!("there is no key `{name}`; {hint}"))
    }

    fn is_requested(&self, key: &str) -> bool {
        self.requested_keys.borrow().contains(&key)
    }
}
