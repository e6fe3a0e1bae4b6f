//! Lets what a Go provider stored stand, for as long as the configuration means the same.
//!
//! crudline stores arguments as they are configured. Go's SDK stores `""` for what is unset, the
//! API's spelling, or a hash. Such an object is first *restated* as crudline would have stored it,
//! and is planned and applied like any other. Then the stored values are put back wherever nothing
//! has changed, so that neither the plan nor anything that refers to them shows a difference.

pub(super) mod equivalence;
mod private;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use self::equivalence::Doubt;
use super::metadata::{self, Metadata};
use super::plan::{self, Plan};
use super::{Instance, ResourceType};
use crate::diagnostic::Diagnostic;
use crate::schema::{Field, compare, lists, write_only};
use crate::value::Value;

pub(crate) use equivalence::without_unfit_zeros;
pub(crate) use private::beside_gos_private_state;

/// The arguments whose stored values may be another provider's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Inherited {
    /// Nothing has been applied since that provider wrote the state.
    All,
    /// Those that the last apply left otherwise than as configured.
    Only(BTreeSet<String>),
}

/// A stored or planned object, beside its configuration.
pub(crate) struct Restated<'a> {
    schema: &'a ResourceType,
    original: &'a Value,
    config: &'a Value,
    /// `None` for an object whose values are all crudline's.
    inherited: Option<Inherited>,
    /// The object, if it differs from the original.
    restated: Option<Value>,
    /// The arguments that the configuration doesn't change.
    unedited: BTreeSet<&'static str>,
    /// The `replace` arguments that were given the benefit of the doubt.
    doubted: BTreeSet<&'static str>,
}

impl ResourceType {
    /// Marks state that another provider has written.
    pub(super) fn inherit(state: &mut Value) {
        let metadata = Metadata {
            inherited: Some(Inherited::All),
            ..Metadata::default()
        };
        state.set(metadata::ATTRIBUTE, metadata.to_value());
    }

    /// `stored` as crudline would have stored it.
    pub fn restate<'a>(
        &'a self,
        stored: &'a Value,
        config: &'a Value,
    ) -> Result<Restated<'a>, Diagnostic> {
        let inherited = Metadata::of(stored)?
            .inherited
            .filter(|_| !config.is_null());
        Ok(Restated::new(self, stored, config, inherited))
    }
}

impl<'a> Restated<'a> {
    fn new(
        schema: &'a ResourceType,
        original: &'a Value,
        config: &'a Value,
        inherited: Option<Inherited>,
    ) -> Self {
        let mut this = Self {
            schema,
            original,
            config,
            inherited,
            restated: None,
            unedited: BTreeSet::new(),
            doubted: BTreeSet::new(),
        };
        if this.inherited.is_none() {
            return this;
        }
        let public = write_only::without(&schema.ty, config);
        let wanted = schema.tidy(plan::if_unchanged(&schema.ty, &public, original));
        let mut restated = original.clone();
        for field in Vec::from_iter(this.arguments()) {
            let [wanted, stored] = [&wanted, original].map(|whole| whole.get(field.name));
            // An argument that was removed is an edit, even if its default resembles what is stored.
            let has_default = field.default.is_some() && config.get(field.name).is_null();
            let doubt = match schema.disposable || has_default {
                true => Doubt::Refused,
                false => Doubt::Allowed,
            };
            let (value, is_doubted) = equivalence::restated(field, wanted, stored, doubt);
            let value = field.ty.conform(value.clone()).unwrap_or(value);
            this.unedited
                .extend((value == *wanted).then_some(field.name));
            this.doubted.extend(is_doubted.then_some(field.name));
            restated.set(field.name, value);
        }
        this.restated = Some(schema.tidy(restated)).filter(|restated| restated != original);
        this
    }

    pub fn object(&self) -> &Value {
        self.restated.as_ref().unwrap_or(self.original)
    }

    fn arguments(&self) -> impl Iterator<Item = &'a Field> {
        (self.schema.arguments()).filter(|field| match &self.inherited {
            None => false,
            Some(Inherited::All) => true,
            Some(Inherited::Only(names)) => names.contains(field.name),
        })
    }

    fn is_restated(&self, field: &Field) -> bool {
        self.object().get(field.name) != self.original.get(field.name)
    }

    /// What is still another provider's if the original is stored.
    fn remainder(&self) -> Option<Inherited> {
        let restated = self.arguments().filter(|field| self.is_restated(field));
        let names = BTreeSet::from_iter(restated.map(|field| field.name.to_owned()));
        (!names.is_empty()).then_some(Inherited::Only(names))
    }

    /// Puts the stored values back into a plan that was made for [`object`](Self::object).
    ///
    /// Says whether core must judge the plan as it does one of Go's SDK. From any other provider it
    /// refuses a value or a block that the configuration leaves out.
    pub fn let_stand(&self, plan: &mut Plan, warnings: &mut Vec<Diagnostic>) -> bool {
        let has_computed_block = self.schema.ty.any_field(lists::is_computed_block);
        if self.inherited.is_none() || !plan.replace.is_empty() {
            return has_computed_block;
        }
        let mut planned = plan.planned.clone();
        for field in self.arguments() {
            let [config, stored, wanted] =
                [self.config, self.original, &plan.planned].map(|whole| whole.get(field.name));
            let value = match self.unedited.contains(field.name) && self.is_restated(field) {
                true => stored.clone(),
                false => equivalence::kept(field, wanted, stored),
            };
            planned.set(field.name, equivalence::undecided(field, config, value));
        }
        let mut planned = self.schema.tidy(planned);
        let is_lenient = has_computed_block || planned != plan.planned;

        let after = Restated::new(self.schema, &planned, self.config, self.inherited.clone());
        let metadata_changes = !self.config.is_known() || after.remainder() != self.inherited;
        if planned != *self.original && metadata_changes {
            planned.set(metadata::ATTRIBUTE, Value::Unknown);
        }
        plan.planned = planned;
        warnings.extend(self.doubted.iter().map(|name| self.doubt_warning(name)));
        is_lenient
    }

    fn doubt_warning(&self, argument: &str) -> Diagnostic {
        let name = &self.schema.name;
        let id = metadata::id_of(self.original).unwrap_or_default();
        Diagnostic::warning(
            format!("The stored {argument} of {name} {id:?} is taken to be the configured one"),
            format!(
                "State has {argument} in another spelling than the configuration, or with more in \
                 it. An earlier release of the provider may have stored it that way, so this object \
                 is kept.\n\nIf you have just edited {argument}, your edit will not be applied \
                 unless you apply with -replace={name}.<name>. If you haven't, configure the value \
                 that is in state to end this warning."
            ),
        )
    }
}

impl Instance<'_> {
    /// [`apply`](Self::apply), for an object that may have another provider's values.
    pub async fn apply_restated(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        hung_up: &CancellationToken,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let inherited = Metadata::of(state)?.inherited;
        if inherited.is_none() || planned.is_null() {
            return self.apply(state, planned, config, hung_up, warnings).await;
        }
        let stored = state.clone();
        let [before, after] = [&stored, planned]
            .map(|object| Restated::new(self.schema, object, config, inherited.clone()));
        state.clone_from(before.object());
        let applied = (self.apply(state, after.object(), config, hung_up, warnings)).await;

        for field in before.arguments() {
            let [stored, planned, reached] =
                [&stored, planned, &*state].map(|whole| whole.get(field.name));
            let value = match applied {
                Ok(()) => compare::resolve(&field.ty, planned, reached),
                Err(_) if reached == before.object().get(field.name) => stored.clone(),
                Err(_) => equivalence::kept(field, reached, stored),
            };
            state.set(field.name, value);
        }
        if applied.is_ok() && !planned.get(metadata::ATTRIBUTE).is_known() {
            let metadata = Metadata {
                inherited: after.remainder(),
                ..Metadata::of(state)?
            };
            state.set(metadata::ATTRIBUTE, metadata.to_value());
        }
        applied
    }
}
