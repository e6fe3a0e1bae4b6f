//! Answers the runtime's questions about one create or update, by the shared comparison.

use std::sync::Arc;

use crate::schema::agreement::{self, Write};
use crate::schema::{Schema, Type};
use crate::value::Value;

pub(crate) struct Settling {
    ty: Type,
    pub write: Write,
    /// The arguments that an update changes, whether or not a read reports them.
    edited: Vec<&'static str>,
    /// For a create that an earlier run began, the arguments that state has.
    begun_with: Option<Value>,
}

impl Settling {
    pub fn new(ty: &Type, write: Write, edited: Vec<&'static str>) -> Arc<Self> {
        let (ty, begun_with) = (ty.clone(), None);
        Arc::new(Self {
            ty,
            write,
            edited,
            begun_with,
        })
    }

    /// For the rest of the create of `stored`. What has been edited since is left to an update.
    pub fn resuming(ty: &Type, write: Write, stored: &Value) -> Arc<Self> {
        let (ty, edited, begun_with) = (ty.clone(), Vec::new(), Some(stored.clone()));
        Arc::new(Self {
            ty,
            write,
            edited,
            begun_with,
        })
    }

    /// Asks the author's own `settled`, once there are no differences.
    pub fn is_settled<Spec: Schema>(
        &self,
        spec: &Spec,
        seen: &Value,
        settled: impl Fn(&Spec) -> bool,
    ) -> bool {
        let is_settled = |spec: &Spec| agreement::is_settled(&self.ty, spec, seen, &settled);
        let as_begun = |stored| Spec::from_value(&self.write.without_edits(stored)).ok();
        is_settled(spec)
            || (self.begun_with.as_ref().and_then(as_begun)).is_some_and(|it| is_settled(&it))
    }

    pub fn differences(&self, seen: &Value) -> Vec<String> {
        let differences = self.write.differences(seen);
        differences.iter().map(ToString::to_string).collect()
    }

    pub fn unchanged_arguments(&self, before: &Value) -> Vec<&'static str> {
        let names = self.write.agreeing_with(before).map(|field| field.name);
        names.filter(|name| !self.edited.contains(name)).collect()
    }
}
