//! What the Crossplane components have in common: reading a repository's objects, and making namespaced twins.

pub mod beside;
pub mod family;
pub mod field_path;
pub mod kinds;
pub mod kustomize;
mod mask;
pub mod object;
pub mod path;
pub mod policy;
pub mod repository;
pub mod reshape;

use regraft_sdk::{Edit, Fix, Patch, Safety, setting, target};

pub use mask::MASK;

pub const MANIFEST_FILES: [&str; 3] = ["**/*.yaml", "**/*.yml", "**/*.json"];
pub const PAUSED: &str = "crossplane.io/paused";
pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";
/// Ends the name of each new file, composition and connection secret.
pub const NEW_SUFFIX: &str = "-v2";

/// The error is why there is no patch, and the next step.
pub type Refusable<T> = Result<T, String>;

/// A patch in the making.
#[derive(Clone, Default)]
pub struct Draft {
    pub edits: Vec<Edit>,
    pub notes: Vec<String>,
    /// What only a look at the cluster can rule out. Any of them makes the patch unsafe.
    pub doubts: Vec<String>,
}

impl Draft {
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn doubt(&mut self, doubt: String) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for edit in other.edits {
            if !self.edits.contains(&edit) {
                self.edits.push(edit);
            }
        }
        other.notes.into_iter().for_each(|note| self.note(note));
        other.doubts.into_iter().for_each(|doubt| self.doubt(doubt));
    }
}

impl From<Edit> for Draft {
    fn from(edit: Edit) -> Self {
        Self {
            edits: vec![edit],
            ..Self::default()
        }
    }
}

pub fn fix(draft: Refusable<Draft>, safety: Safety) -> Fix {
    match draft {
        Ok(Draft {
            edits,
            notes,
            doubts,
        }) => {
            let safety = if doubts.is_empty() {
                safety
            } else {
                Safety::Unsafe
            };
            Fix::Patch(Patch {
                safety,
                edits,
                notes: [doubts, notes].concat(),
            })
        }
        Err(reason) => Fix::Blocked(reason),
    }
}

pub fn wants_namespaced() -> bool {
    setting("crossplane.namespaced").is_some_and(|value| value == "true")
}

pub fn asked_for_version_2() -> bool {
    target("crossplane").is_some_and(|version| version.major >= 2)
}

/// Namespaced objects are never written on a guess about the version.
pub fn consent() -> Refusable<()> {
    asked_for_version_2()
        .then_some(())
        .ok_or("Namespaced resources need Crossplane 2. Pass `--to crossplane@2`.".into())
}

/// Where an object that had no namespace goes.
pub fn default_namespace() -> String {
    setting("crossplane.namespace").unwrap_or_else(|| "default".to_owned())
}

/// `stem`, `stem-2`, `stem-3` and so on, of which a caller takes the first that is free.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| {
        if number == 1 {
            stem.to_owned()
        } else {
            format!("{stem}-{number}")
        }
    })
}

fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// A name as a label's value. One that has to be changed gets a digest, so that it stays unique.
pub fn label_value(name: &str) -> String {
    let plain = name.replace(
        |it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it),
        "-",
    );
    let plain = plain.trim_matches(|it: char| !it.is_ascii_alphanumeric());
    match plain == name && name.len() <= 63 {
        true => name.to_owned(),
        false => format!(
            "{}-{:08x}",
            &plain[..plain.len().min(54)],
            hash(name) as u32
        )
        .trim_start_matches('-')
        .into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_values_are_valid_and_stay_apart() {
        assert_eq!(label_value("subnet.a_1"), "subnet.a_1");
        assert!(label_value("my subnet/a").starts_with("my-subnet-a-"));
        assert_ne!(label_value("a b"), label_value("a/b"));
        assert_eq!(label_value(&"x".repeat(80)).len(), 63);
    }
}
