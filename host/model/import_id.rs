//! The id that an object is imported by, where that is not its `id` attribute.

use crate::syntax::{Expr, Kind, Step, parse_expr};

/// A template over the attributes of one object, such as `"${self.zone}/${self.name}"`.
pub struct ImportId(Vec<Part>);

enum Part {
    Text(String),
    Attribute(String),
    /// What the object does not hold, such as an attribute of a data source.
    Other,
}

impl ImportId {
    pub fn parse(template: &str) -> Option<Self> {
        let template = parse_expr(template, 0)?;
        Some(Self(match template.kind() {
            Kind::Template(parts) => parts.iter().map(Part::of).collect(),
            _ => vec![Part::of(&template)],
        }))
    }

    /// The id of the object with these attributes. Its own `id` supplies the parts that no attribute does.
    pub fn of<'a>(&self, attribute: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        // The known text between those parts.
        let mut pieces = vec![String::new()];
        for part in &self.0 {
            match part {
                Part::Text(text) => pieces.last_mut()?.push_str(text),
                Part::Attribute(name) => pieces.last_mut()?.push_str(attribute(name)?),
                Part::Other => pieces.push(String::new()),
            }
        }
        if pieces.len() == 1 {
            pieces.pop()
        } else {
            respelt(attribute("id")?, &pieces)
        }
    }
}

impl Part {
    fn of(expr: &Expr) -> Self {
        match expr.kind() {
            Kind::String(text) => Self::Text(text.clone()),
            Kind::Traversal(base, steps) => match (base.kind(), &steps[..]) {
                (Kind::Name(name, _), [Step::Attr(attribute, _)]) if name == "self" => {
                    Self::Attribute(attribute.clone())
                }
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }
}

/// An id that consists of these pieces with anything between them, in the case that the pieces have.
/// Two types may spell the fixed words of one path differently.
fn respelt(id: &str, pieces: &[String]) -> Option<String> {
    let lowered = id.to_ascii_lowercase();
    let (mut result, mut position) = (String::new(), 0);
    for (index, piece) in pieces.iter().enumerate() {
        let (rest, wanted) = (&lowered[position..], piece.to_ascii_lowercase());
        let gap = if index == 0 {
            rest.starts_with(&wanted).then_some(0)?
        } else if index + 1 == pieces.len() {
            rest.strip_suffix(&wanted)?.len()
        } else {
            rest.find(&wanted)?
        };
        result += &id[position..position + gap];
        result += piece;
        position += gap + piece.len();
    }
    Some(result)
}
