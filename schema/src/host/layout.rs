//! Lays out one schema from two structs: what the user writes, and what the API reports.

use super::{Field, Kind, Role, Type, cycles, marks, protection, write_only};
use crate::Schema;

/// The fields of `arguments`, followed by those that only `reported` has, as computed ones.
///
/// The error tells the resource's author what to change.
pub fn merge(arguments: Vec<Field>, mut reported: Vec<Field>) -> Result<Vec<Field>, String> {
    cycles::refuse(&arguments)?;
    cycles::refuse(&reported)?;
    protection::refuse_nested(&arguments)?;
    marks::keep_reported(&mut reported);
    let mut fields = merge_fields(arguments, reported)?;
    fields.iter_mut().try_for_each(finish)?;
    Ok(fields)
}

/// A state's type taken alone, with every field computed.
pub fn reported(mut fields: Vec<Field>) -> Type {
    marks::keep_reported(&mut fields);
    fields.iter_mut().for_each(make_computed);
    Type::object(fields)
}

/// Marks each field sensitive or write-only, at any depth, whose namesake in `others` is.
pub fn inherit_sensitive(fields: &mut [Field], others: &[Field]) {
    for field in fields {
        if let Some(other) = others.iter().find(|other| other.name == field.name) {
            field.sensitive |= other.sensitive;
            field.write_only = field.write_only.or(other.write_only);
            inherit_sensitive(field.ty.fields_mut(), other.ty.fields());
        }
    }
}

/// A resource's [`reported`] type. What is a secret as an argument is one when the API shows it.
pub fn state<Spec: Schema, State: Schema>() -> Type {
    let mut fields = State::fields();
    inherit_sensitive(&mut fields, &Spec::fields());
    reported(fields)
}

/// Refuses an option on a state that only a spec's could act on, unless the spec has it too, as when
/// one struct is both.
pub fn refuse_unused<Spec: Schema, State: Schema>() -> Result<(), String> {
    let unused = |what: &str| {
        Err(format!(
            "{what} has no effect on the state. Put it on the spec, or remove it."
        ))
    };
    if State::REPLACE_FAILED && !Spec::REPLACE_FAILED {
        return unused("`replace_failed`");
    }
    if State::DISPOSABLE && !Spec::DISPOSABLE {
        return unused("`disposable`");
    }
    if State::DEPRECATED.is_some() && Spec::DEPRECATED.is_none() {
        return unused("A struct's `deprecated`");
    }
    let (arguments, results) = (Spec::fields(), State::fields());
    for Field { name, role, .. } in &arguments {
        if *role == Role::Computed && results.iter().all(|result| result.name != *name) {
            return Err(format!(
                "`{name}` is a `result`, but the state has no such field. Move it there."
            ));
        }
    }
    let protects = |fields: &[Field]| fields.iter().any(|field| field.protects);
    if protects(&results) && !protects(&arguments) {
        return unused("`deletion_protection`");
    }
    for Field {
        name,
        argument_options,
        ..
    } in results
    {
        let argument = arguments.iter().find(|argument| argument.name == name);
        let used = argument.map_or(&[][..], |argument| argument.argument_options);
        if let Some(option) = argument_options
            .iter()
            .find(|option| !used.contains(option))
        {
            return unused(&format!("The `{option}` of `{name}`"));
        }
    }
    Ok(())
}

fn merge_fields(mut fields: Vec<Field>, reported: Vec<Field>) -> Result<Vec<Field>, String> {
    // The state has each result again, if one struct is both.
    let is_repeated = |field: &Field| reported.iter().any(|seen| seen.name == field.name);
    fields.retain(|field| field.role != Role::Computed || !is_repeated(field));
    for mut seen in reported {
        let Some(field) = fields.iter_mut().find(|field| field.name == seen.name) else {
            make_computed(&mut seen);
            fields.push(seen);
            continue;
        };
        if field.is_write_only() || seen.is_write_only() {
            // Whatever the API shows of it, there is nothing stored to compare that with.
            write_only::check_namesake(field, &seen)?;
            continue;
        }
        if field.reach != marks::Reach::Full {
            continue;
        }
        field.reported = true;
        field.sensitive |= seen.sensitive;
        field.replace |= seen.replace;
        field.stable |= seen.stable;
        field.keep |= seen.keep;
        field.as_list |= seen.as_list;
        field.same = field.same.or(seen.same);
        field.deprecated = field.deprecated.or(seen.deprecated);
        if field.description.is_empty() {
            field.description = seen.description;
        }
        // If the user may leave it out and the API always has one, the API must be choosing it.
        let chosen = field.ty.nullable && !seen.ty.nullable && seen.ty.element().is_none();
        if chosen && field.default.is_none() && !field.block {
            field.role = Role::Either;
        }
        field.ty.always_reported = chosen && field.block && field.role == Role::Argument;
        merge_types(field.name, &mut field.ty, seen.ty)?;
    }
    Ok(fields)
}

fn merge_types(name: &str, argument: &mut Type, seen: Type) -> Result<(), String> {
    match (&mut argument.kind, seen.kind) {
        (Kind::Scalar(ours, _), Kind::Scalar(theirs, _)) if *ours == theirs => Ok(()),
        (Kind::List(ours), Kind::List(theirs))
        | (Kind::Set(ours), Kind::Set(theirs) | Kind::List(theirs))
        | (Kind::Map(ours), Kind::Map(theirs)) => merge_types(name, ours, *theirs),
        (Kind::Object(ours), Kind::Object(theirs)) => {
            *ours = merge_fields(std::mem::take(ours), theirs)?;
            Ok(())
        }
        _ => Err(format!(
            "`{name}` has one type as an argument and another as the API reports it. \
             Give both fields the same type, or rename one."
        )),
    }
}

fn make_computed(field: &mut Field) {
    field.role = Role::Computed;
    field.reported = true;
    field.default = None;
    field.replace = false;
    field.block = false;
    field.protects = false;
    field.replace_if = None;
    field.relations.clear();
    field.env = &[];
    forget_rules(&mut field.ty);
    // A value that never changes can't have become null.
    field.keep |= field.stable;
    field.ty.fields_mut().iter_mut().for_each(make_computed);
}

fn forget_rules(ty: &mut Type) {
    ty.rules.clear();
    ty.element_mut().into_iter().for_each(forget_rules);
}

/// Hands `stable` down to nested fields, and refuses options that contradict each other.
fn finish(field: &mut Field) -> Result<(), String> {
    if field.role == Role::Either && !field.ty.nullable {
        return Err(format!(
            "`{}` is marked `computed`, so its type must be an Option.",
            field.name
        ));
    }
    let default = field
        .default
        .as_ref()
        .filter(|_| !field.ty.rules.is_empty());
    if let Some(problem) = default.and_then(|default| field.ty.validate(default).pop()) {
        return Err(format!(
            "The default of `{}` breaks its own rule. {}",
            field.name, problem.reason
        ));
    }
    for inner in field.ty.fields_mut() {
        inner.stable |= field.stable;
        finish(inner)?;
    }
    Ok(())
}
