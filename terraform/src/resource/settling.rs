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
}

impl Settling {
    pub fn new(ty: &Type, write: Write, edited: Vec<&'static str>) -> Arc<Self> {
        let ty = ty.clone();
        Arc::new(Self { ty, write, edited })
    }

    /// Asks the author's own `settled`, once there are no differences.
    pub fn is_settled<Spec: Schema>(
        &self,
        spec: &Spec,
        seen: &Value,
        settled: impl Fn(&Spec) -> bool,
    ) -> bool {
        agreement::is_settled(&self.ty, spec, seen, settled)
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
