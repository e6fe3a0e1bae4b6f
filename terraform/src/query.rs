//! What data sources and ephemeral resources share: a block of arguments, which the provider
//! completes with results.

use crate::diagnostic::Diagnostic;
use crate::resource::{META_ARGUMENTS, plan};
use crate::schema::{Field, Schema, Type, compare, layout, lists};
use crate::value::Value;
use crate::{explain, secrets};

/// The schema of a data source or an ephemeral resource.
pub(crate) struct QueryType {
    pub name: &'static str,
    pub description: &'static str,
    pub ty: Type,
}

impl QueryType {
    /// `About` is the struct whose doc comment and deprecation are the whole type's.
    pub fn new<About: Schema>(
        name: &'static str,
        arguments: Vec<Field>,
        results: Vec<Field>,
        timeouts: Field,
    ) -> Result<Self, String> {
        let mut fields = layout::merge(arguments, results)?;
        layout::refuse_names(&fields, META_ARGUMENTS)?;
        fields.push(timeouts);
        Ok(Self {
            name,
            description: About::DESCRIPTION,
            ty: Type::object(fields).with_deprecation(About::DEPRECATED),
        })
    }

    /// The configuration as the user wrote it, with its defaults and the results filled in.
    pub fn complete(&self, config: &Value, results: Value) -> Result<Value, Diagnostic> {
        let results = self.ty.conform(results).map_err(explain::unfit_state)?;
        secrets::learn(&self.ty, &results);
        let planned = plan::for_create(&self.ty, config);
        let object = compare::resolve(&self.ty, &planned, &results);
        Ok(lists::wrap(&self.ty, object))
    }
}
