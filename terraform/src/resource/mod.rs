//! A managed resource as Terraform sees it.

mod apply;
mod create;
mod follow;
mod hold;
mod identity;
mod inherited;
mod lifecycle;
mod look;
mod metadata;
mod moves;
mod outcome;
mod packed_progress;
mod pick_up;
pub(crate) mod plan;
#[cfg(test)]
pub(crate) mod plan_tests;
mod private_state;
mod protection;
mod refresh;
mod rename;
mod settling;
mod unfinished;
mod upgrade;

use std::ops::Deref;
use std::sync::Mutex;
use std::time::Duration;

use crudline::{Capabilities, Resource, Settings};

use crate::BoxError;
use crate::journal::Journal;
use crate::schema::{Attribute, Field, IdTemplate, Role, Schema, Type, layout};
use crate::timeouts::{self, Limits};
use crate::value::{Attributes, Value};
use private_state::PrivateState;

#[cfg(feature = "forward")]
pub(crate) use inherited::equivalence::is_zero;
pub(crate) use inherited::{beside_gos_private_state, without_unfit_zeros};
pub(crate) use lifecycle::{Lifecycle, TypedLifecycle, parse_id};
pub(crate) use metadata::ATTRIBUTE as METADATA;
pub use moves::MovedState;
pub(crate) use moves::{Arrival, Convert, Source};
pub(crate) use settling::Settling;

pub(crate) const ID: &str = "id";

/// Names that Terraform or crudline gives a meaning in `resource` and `data` blocks.
pub(crate) const META_ARGUMENTS: &[&str] = &[
    "connection",
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "provider",
    "provisioner",
    timeouts::BLOCK,
];

/// A resource's schema: all that validating, planning and upgrading need.
pub(crate) struct ResourceType {
    pub name: String,
    pub description: &'static str,
    pub version: u32,
    /// The author's fields, and `id`, `timeouts` and crudline's metadata.
    pub ty: Type,
    /// How its IDs are made of its attributes, if they are.
    pub id_template: Option<IdTemplate>,
    /// The types from which a `moved` block may bring an object.
    pub sources: Vec<Source>,
    pub capabilities: Capabilities,
    /// Whether a destroy only forgets the object.
    retained: bool,
    /// Whether an object that a refresh finds failed is planned for replacement.
    pub replace_failed: bool,
    /// Whether an object holds nothing of value, so that it may be replaced though nobody edited it.
    disposable: bool,
    /// How long after a write reads may still show the object as it was.
    consistency: Duration,
    upgrade: fn(u32, &mut Attributes) -> Result<(), BoxError>,
}

/// A resource type of a configured provider, which can call the API.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub schema: &'a ResourceType,
    pub lifecycle: &'a dyn Lifecycle,
    pub limits: &'a Limits,
    pub journal: &'a Journal,
}

/// One object of that type, for the length of one call.
pub(crate) struct Instance<'a> {
    live: Live<'a>,
    private: Mutex<PrivateState>,
}

impl<'a> Deref for Instance<'a> {
    type Target = Live<'a>;

    fn deref(&self) -> &Live<'a> {
        &self.live
    }
}

impl ResourceType {
    pub fn of<R: Resource<Spec: Schema, State: Schema>>(name: &str) -> Result<Self, String> {
        if R::State::VERSION != 0 && R::State::VERSION != R::Spec::VERSION {
            return Err("`version` and `upgrade` belong on the spec, not on the state.".to_owned());
        }
        layout::refuse_unused::<R::Spec, R::State>()?;
        let ops = timeouts::operations(R::CAPABILITIES);
        let mut fields = fields(
            R::Spec::fields(),
            R::State::fields(),
            R::CAPABILITIES.has_update(),
        )?;
        fields.push(timeouts::own_block(ops, &R::SETTINGS));
        Ok(Self {
            name: name.to_owned(),
            description: R::Spec::DESCRIPTION,
            version: R::Spec::VERSION,
            ty: Type::object(fields).with_deprecation(R::Spec::DEPRECATED),
            id_template: IdTemplate::of::<R::Spec, R::State>(),
            sources: Vec::new(),
            capabilities: R::CAPABILITIES,
            retained: R::CAPABILITIES.retains(),
            replace_failed: R::Spec::REPLACE_FAILED,
            disposable: R::Spec::DISPOSABLE || is_keyless::<R>(),
            consistency: R::SETTINGS.consistency(),
            upgrade: R::Spec::upgrade,
        })
    }

    /// The fields of the author's spec.
    fn arguments(&self) -> impl Iterator<Item = &Field> {
        let fields = self.ty.fields().iter();
        fields.filter(|field| field.role != Role::Computed && field.name != timeouts::BLOCK)
    }

    /// Gives an imported object the arguments that are in its ID, and that no read has told.
    fn fill_from_id(&self, state: &mut Value, id: &str) {
        let parts = self.id_template.map(|it| it.parse(id, self.ty.fields()));
        let parts = parts.and_then(Result::ok).unwrap_or_default();
        for field in self.arguments() {
            if let Some(part) = parts
                .get(field.name)
                .filter(|_| state.get(field.name).is_null())
            {
                state.set(field.name, part.clone());
            }
        }
    }

    /// Whether a read may omit an argument whose change forces a replacement.
    fn may_omit_what_replaces(&self) -> bool {
        (self.arguments()).any(|field| field.may_replace() && !field.is_always_shown())
    }
}

/// `idempotent_create(keyless)` is a key that never expires.
fn is_keyless<R: Resource>() -> bool {
    let never = Settings::new()
        .with_key_lifetime(Duration::MAX)
        .key_lifetime();
    R::CAPABILITIES.is_create_idempotent() && R::SETTINGS.key_lifetime() == never
}

fn fields(
    mut spec: Vec<Field>,
    mut state: Vec<Field>,
    mutable: bool,
) -> Result<Vec<Field>, String> {
    for argument in &mut spec {
        if !mutable && argument.replace_if.is_some() {
            return Err(format!(
                "The `replace_if` of `{}` is never asked: without an `update` handler, every change replaces the object.",
                argument.name
            ));
        }
        argument.replace |= !mutable && !argument.is_write_only() && !argument.needs_no_update();
    }
    // A state may repeat the ID, as the API's own struct often does.
    state.retain(|field| field.name != ID);
    spec.retain(|field| field.name != ID || field.role != Role::Computed);
    let mut fields = layout::merge_resource(spec, state)?;
    layout::refuse_names(&fields, META_ARGUMENTS)?;
    layout::refuse_names(&fields, &[ID, metadata::ATTRIBUTE])?;
    for (name, about) in [
        (ID, "The object's ID, by which it can be imported."),
        (metadata::ATTRIBUTE, metadata::DESCRIPTION),
    ] {
        let mut field = Field::new(name, about, String::ty()).stable();
        field.role = Role::Computed;
        fields.push(field);
    }
    Ok(fields)
}
