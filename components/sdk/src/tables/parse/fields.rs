//! Typed access to one TOML table. It remembers which keys were asked for, so that it can refuse
//! any other.

use std::cell::RefCell;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Value<'t> = Spanned<DeValue<'t>>;
pub type Parsed<T = ()> = Result<T, ParseError>;

pub struct ParseError {
    /// In the text.
    pub offset: usize,
    pub message: String,
}

pub struct Fields<'t> {
    table: &'t DeTable<'t>,
    start: usize,
    asked: RefCell<Vec<&'static str>>,
}

/// Reads one value. The functions of `values` are such readers.
pub trait Reader<'t, T>: Fn(&'t Value<'t>) -> Parsed<T> {}

impl<'t, T, F: Fn(&'t Value<'t>) -> Parsed<T>> Reader<'t, T> for F {}

impl ParseError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { offset, message }
    }
}

/// Fails at a key or a value.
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
        let asked = RefCell::default();
        Self {
            table,
            start,
            asked,
        }
    }

    pub fn of(value: &'t Value<'t>) -> Parsed<Self> {
        Ok(Self::new(as_table(value)?, value.span().start))
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub fn optional<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<Option<T>> {
        self.asked.borrow_mut().push(key);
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

    pub fn required<T>(&self, key: &'static str, read: impl Reader<'t, T>) -> Parsed<T> {
        if let Some(value) = self.optional(key, read)? {
            return Ok(value);
        }
        for other in self.table.keys() {
            let name = other.get_ref();
            if !self.is_asked(name) && strsim::osa_distance(name, key) <= 1 {
                return fail(
                    other,
                    format!("there is no key `{name}`; did you mean `{key}`?"),
                );
            }
        }
        Err(ParseError::new(self.start, format!("`{key}` is missing")))
    }

    /// Reads one value or a list of them. A key that is left out gives none.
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
        let mut all = Vec::new();
        for key in keys {
            for table in self.tables(key)? {
                all.push((*key, table));
            }
        }
        all.sort_by_key(|(_, table)| table.span().start);
        Ok(all)
    }

    /// Fails at the start of the table unless a condition holds.
    pub fn check(&self, holds: bool, message: &str) -> Parsed {
        if !holds {
            return Err(ParseError::new(self.start, message));
        }
        Ok(())
    }

    /// Refuses any key that nothing has asked for.
    pub fn finish(&self) -> Parsed {
        let Some(key) = self.table.keys().find(|key| !self.is_asked(key.get_ref())) else {
            return Ok(());
        };

        let asked = self.asked.borrow();
        let name = key.get_ref();
        let hint = match asked
            .iter()
            .min_by_key(|known| strsim::osa_distance(known, name))
        {
            Some(nearest) if strsim::osa_distance(nearest, name) <= 2 => {
                format!("did you mean `{nearest}`?")
            }
            _ => format!("the keys here are {}", asked.join(", ")),
        };
        fail(key, format!("there is no key `{name}`; {hint}"))
    }

    fn is_asked(&self, key: &str) -> bool {
        self.asked.borrow().contains(&key)
    }
}
