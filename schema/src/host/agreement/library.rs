//! The comparison for a resource that a program runs itself, with no host to keep a [`Memory`].
//!
//! Nothing says which habits the API has, so every known spelling and addition agrees.

use crudline::__private::schemas::{HasSchemas, Types};
use crudline::host::Schemas;
use crudline::{Capabilities, Error};

use super::{Convergence, Memory, Write, has_same_stable_value, shown};
use crate::host::{Field, Type, change, layout, secrets};
use crate::{Schema, Value};

pub struct ThisCrate;

impl<Spec: Schema, State: Schema> HasSchemas<ThisCrate, Spec, State> for Types<Spec, State> {
    fn schemas(&self) -> Option<Schemas<Spec, State>> {
        Some(Schemas {
            check,
            differences,
            same_arguments: |one, other| {
                let ty = merged::<Spec, State>()?;
                Some(shown::same_arguments(
                    &ty,
                    &one.to_value(),
                    &other.to_value(),
                ))
            },
            unchanged_arguments,
            has_same_stable_value: has_same_stable_value::<Spec, State>,
            missing_secret: |state| {
                secrets::missing(&merged::<Spec, State>()?, None, &state.to_value()).pop_first()
            },
            settled_as_shown,
        })
    }
}

/// `None` for types that no host would serve, and that can't be compared.
pub(super) fn merged<Spec: Schema, State: Schema>() -> Option<Type> {
    let fields = layout::merge(Spec::fields(), State::fields());
    fields.ok().map(Type::object)
}

fn check<Spec: Schema, State: Schema>(spec: &Spec, seen: Option<&State>) -> Result<(), Error> {
    let spec = spec.to_value();
    validate(&Spec::ty(), &spec)?;
    let Some((ty, seen)) = merged::<Spec, State>().zip(seen) else {
        return Ok(());
    };
    let updatable = Capabilities::new().update();
    let convergence = Convergence::new(&ty, updatable, &spec, "", Memory::default());
    match convergence.mismatch(&seen.to_value()) {
        Some(field) => Err(Error::fatal(format!(
            "only a new object can go from its `{}` to the spec's. Give the spec the object's value, \
             or delete the object and create another",
            field.name
        ))),
        None => Ok(()),
    }
}

fn validate(ty: &Type, spec: &Value) -> Result<(), Error> {
    // A struct doesn't say whether a default was set or left out, so either reading will do.
    let mut problems = ty.validate(spec);
    if !problems.is_empty() {
        let if_left_out = ty.validate(&change::without_defaults(ty, spec));
        problems.retain(|problem| if_left_out.contains(problem));
    }
    let Some(problem) = problems.first() else {
        return Ok(());
    };
    // An author's function may quote the value.
    secrets::learn(ty, spec);
    let reason = secrets::masked(problem.reason.trim_end_matches('.'));
    Err(Error::fatal(format!(
        "`{}` is invalid: {reason}",
        problem.path
    )))
}

fn differences<Spec: Schema, State: Schema>(spec: &Spec, seen: &State) -> Vec<String> {
    let Some(ty) = merged::<Spec, State>() else {
        return Vec::new();
    };
    let differences = Write::create(&ty, &spec.to_value()).differences(&seen.to_value());
    differences.iter().map(ToString::to_string).collect()
}

fn unchanged_arguments<Spec: Schema, State: Schema>(
    spec: &Spec,
    before: &State,
) -> Vec<&'static str> {
    let Some(ty) = merged::<Spec, State>() else {
        return Vec::new();
    };
    let (spec, before) = (spec.to_value(), before.to_value());
    let write = Write::create(&ty, &spec);
    // A value that is left to the API may have been given last time.
    let may_be_cleared =
        |field: &Field| field.is_left_to_api(spec.get(field.name)) && !field.is_pinned();
    let known = (write.agreeing_with(&before)).filter(|field| {
        field.needs_no_update() || (field.is_always_shown() && !may_be_cleared(field))
    });
    known.map(|field| field.name).collect()
}

fn settled_as_shown<Spec: Schema, State: Schema>(
    spec: &Spec,
    earlier: &[&Spec],
    seen: &State,
    settled: &dyn Fn(&Spec) -> bool,
) -> bool {
    let Some(ty) = merged::<Spec, State>() else {
        return settled(spec);
    };
    let (sent, seen) = (spec.to_value(), seen.to_value());
    let has_replaced = |earlier: &&Spec| {
        let earlier = earlier.to_value();
        let memory = Write::create(&ty, &earlier).succeeded(&earlier);
        let update = Write::update(&ty, memory, [&sent; 2], [&earlier; 2]);
        update.differences(&seen).is_empty()
    };
    let agrees = Write::create(&ty, &sent).differences(&seen).is_empty();
    match agrees && earlier.iter().all(has_replaced) {
        true => shown::is_settled(&ty, spec, &seen, settled),
        false => settled(spec),
    }
}
