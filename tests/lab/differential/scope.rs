//! What an expression may refer to. The generator never evaluates code: these kinds keep it valid
//! by construction.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One to seven lowercase letters and digits.
    Text,
    /// 0, 1 or 2.
    Number,
    Bool,
    /// A few texts, unsorted and with repeats, so that a missed conversion to a set shows.
    List,
    Set,
    /// From text to text.
    Map,
    /// A map of objects with a text `tag` and a number `size`.
    Records,
    /// A namespace that exists, or null.
    Namespace,
    /// The name of another object, which is too long for a text.
    Name,
}

#[derive(Clone)]
pub struct Value {
    pub code: String,
    pub kind: Kind,
    /// Sensitive, or unknown until the first apply, so unfit for an instance key.
    pub opaque: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    values: Vec<Value>,
}

impl Value {
    pub fn plain(kind: Kind, code: impl Into<String>) -> Value {
        Value {
            code: code.into(),
            kind,
            opaque: false,
        }
    }
}

impl Scope {
    pub fn add(&mut self, value: Value) {
        self.values.push(value);
    }

    /// The scope inside a block or a `for` that binds `names`, which hide whatever they meant
    /// outside.
    pub fn binding(&self, names: &[&str], values: impl IntoIterator<Item = Value>) -> Scope {
        let mentions = |value: &Value| {
            value
                .code
                .split(|c: char| !c.is_alphanumeric())
                .any(|w| names.contains(&w))
        };
        let hidden = |value: &Value| {
            names.contains(&&*value.code) || (names.contains(&"each") && mentions(value))
        };
        Scope {
            values: self
                .values
                .iter()
                .filter(|value| !hidden(value))
                .cloned()
                .chain(values)
                .collect(),
        }
    }

    /// Favours the latest values, which makes long chains of references.
    pub fn pick(&self, rng: &mut Rng, kind: Kind, allow_opaque: bool) -> Option<&Value> {
        let fit: Vec<_> = self
            .values
            .iter()
            .filter(|v| v.kind == kind && (allow_opaque || !v.opaque))
            .collect();
        (!fit.is_empty()).then(|| fit[rng.usize(..fit.len()).max(rng.usize(..fit.len()))])
    }
}

/// Hands out each name once. Every module draws on the same few, so levels shadow each other.
pub struct Names(Vec<&'static str>);

impl Names {
    pub fn new(rng: &mut Rng, pool: &[&'static str]) -> Names {
        let mut pool = pool.to_vec();
        rng.shuffle(&mut pool);
        Names(pool)
    }

    pub fn take(&mut self) -> &'static str {
        self.0.pop().expect("the pool is larger than any module")
    }
}

pub fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}
