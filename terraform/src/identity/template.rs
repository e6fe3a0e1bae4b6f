//! How an identity's attributes make the ID that an import takes.

use crate::resource::ID;
use crate::schema::{Field, IdTemplate};
use crate::value::Value;

pub(super) enum Template {
    /// The identity's own, whose IDs are in whatever form the resource's import takes.
    Own(Plain),
    /// The one that the resource's struct declares, which also escapes and parses.
    OfId(IdTemplate),
}

impl Template {
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Own(plain) => plain.parts.iter().map(|(_, name)| name.as_str()).collect(),
            Self::OfId(template) => template.names().collect(),
        }
    }

    /// `None` if an attribute has no value.
    pub fn fill(&self, identity: &Value) -> Option<String> {
        match self {
            Self::Own(plain) => plain.fill(identity),
            Self::OfId(template) => template.format(identity),
        }
    }

    /// The parts of an object's ID, where they can be told. No read need report them.
    pub fn parts(&self, object: &Value, fields: &[Field]) -> Value {
        match (self, object.get(ID).as_str()) {
            (Self::OfId(template), Some(id)) => {
                template.parse(id, fields).map_or(Value::Null, Value::Map)
            }
            _ => Value::Null,
        }
    }
}

pub(super) struct Plain {
    /// Each attribute's name, after the text that comes before it.
    parts: Vec<(String, String)>,
    ending: String,
}

impl Plain {
    /// The error tells the provider's author what to change.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mistake = || {
            format!(
                "Its identity is {text:?}. Write the ID that an import takes, with attributes' \
                 names in braces, as in \"{{region}}/{{name}}\"."
            )
        };
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once('{') {
            let name;
            (name, rest) = after.split_once('}').ok_or_else(mistake)?;
            parts.push((before.to_owned(), name.to_owned()));
        }
        if parts.is_empty() || text.matches('}').count() != parts.len() {
            return Err(mistake());
        }
        let ending = rest.to_owned();
        Ok(Self { parts, ending })
    }

    fn fill(&self, identity: &Value) -> Option<String> {
        let parts = self
            .parts
            .iter()
            .map(|(before, name)| match identity.get(name) {
                Value::String(text) => Some(format!("{before}{text}")),
                Value::Number(number) => Some(format!("{before}{number}")),
                Value::Bool(flag) => Some(format!("{before}{flag}")),
                _ => None,
            });
        Some(parts.collect::<Option<String>>()? + &self.ending)
    }
}
