//! Names a value within an object.

use std::fmt;

/// The way from the top of an object to a value in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Path(Vec<PathSegment>);

/// One level of a [`Path`].
#[derive(Debug, Clone, PartialEq)]
pub enum PathSegment {
    /// A field of an object.
    Name(&'static str),
    /// An entry of a map.
    Key(String),
    /// An element of a list.
    Index(usize),
    /// Some element of a set.
    Member,
}

impl Path {
    /// The whole object.
    pub fn root() -> Self {
        Self(Vec::new())
    }

    /// One of its own fields.
    pub fn name(name: &'static str) -> Self {
        Self(vec![PathSegment::Name(name)])
    }

    /// One step further in.
    pub fn join(&self, step: PathSegment) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// The steps, outermost first.
    pub fn steps(&self) -> &[PathSegment] {
        &self.0
    }

    /// The same value, as seen from one step further out.
    pub fn under(mut self, step: PathSegment) -> Self {
        self.0.insert(0, step);
        self
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the whole object");
        }
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, step)| match step {
                PathSegment::Name(name) if position == 0 => f.write_str(name),
                PathSegment::Name(name) => write!(f, ".{name}"),
                PathSegment::Key(key) => write!(f, "[{key:?}]"),
                PathSegment::Index(index) => write!(f, "[{index}]"),
                PathSegment::Member => f.write_str("[*]"),
            })
    }
}
