//! Fits a schema to what Terraform can express.

use crudline_schema::host::{Field, Role, Type, layout};

use super::{lists, write_only};
use crate::Schema;

pub(crate) use layout::{inherit_sensitive, refuse_unused, state};

/// The fields of `arguments`, followed by those that only `reported` has, as computed ones.
///
/// The error tells the provider's author what to change.
pub(crate) fn merge(arguments: Vec<Field>, mut reported: Vec<Field>) -> Result<Vec<Field>, String> {
    write_only::refuse(&arguments)?;
    write_only::omit(&mut reported);
    merge_resource(arguments, reported)
}

/// The same for a managed resource, which alone may have write-only arguments.
pub(crate) fn merge_resource(spec: Vec<Field>, state: Vec<Field>) -> Result<Vec<Field>, String> {
    refuse_env(&spec)?;
    lay_out(spec, state)
}

/// The fields of the `provider` block.
pub(crate) fn config<Config: Schema>() -> Result<Vec<Field>, String> {
    refuse_replacement::<Config>()?;
    write_only::refuse(&Config::fields())?;
    let fields = lay_out(Config::fields(), Vec::new())?;
    check_env(&fields)?;
    Ok(fields)
}

/// For arguments that have no object to replace.
pub(crate) fn refuse_replacement<Arguments: Schema>() -> Result<(), String> {
    let option = match Arguments::fields()
        .iter()
        .find(|field| field.replace_if.is_some())
    {
        Some(field) => format!("The `replace_if` of `{}`", field.name),
        None if Arguments::REPLACE_FAILED => "`replace_failed`".to_owned(),
        None if Arguments::DISPOSABLE => "`disposable`".to_owned(),
        None => return Ok(()),
    };
    Err(format!(
        "{option} has no effect, as only a resource is replaced. Remove it."
    ))
}

fn check_env(fields: &[Field]) -> Result<(), String> {
    fields
        .iter()
        .try_for_each(|field| match field.ty.element() {
            _ if !field.env.is_empty() && !field.ty.is_scalar() => Err(format!(
                "`{}` can't have `env`: a variable holds one string, number or bool.",
                field.name
            )),
            Some(element) => refuse_env(element.fields()),
            None => check_env(field.ty.fields()),
        })
}

fn refuse_env(fields: &[Field]) -> Result<(), String> {
    fields.iter().try_for_each(|field| match field.env {
        [] => refuse_env(field.ty.fields()),
        _ => Err(format!(
            "`{}` can't have `env`, which is for the provider's own arguments, outside any collection.", field.name
        )),
    })
}

fn lay_out(arguments: Vec<Field>, reported: Vec<Field>) -> Result<Vec<Field>, String> {
    let mut fields = layout::merge(arguments, reported)?;
    for field in &mut fields {
        write_only::fit(field)?;
        finish(field, true)?;
    }
    Ok(fields)
}

/// Refuses fields whose names Terraform or crudline uses at the top of this kind of block.
pub(crate) fn refuse_names(fields: &[Field], reserved: &[&str]) -> Result<(), String> {
    match fields.iter().find(|field| reserved.contains(&field.name)) {
        Some(Field { name, .. }) => Err(format!(
            "The name `{name}` is reserved. Give the field another with #[terraform(rename = \"…\")]."
        )),
        None => Ok(()),
    }
}

/// Hands `sensitive` down to a block's fields, and refuses what the protocol can't express.
fn finish(field: &mut Field, in_block: bool) -> Result<(), String> {
    let name = field.name;
    lists::check(field)?;
    if field.block && !(in_block && field.ty.is_nested()) {
        return Err(format!(
            "`{name}` can't be a block. A block is a struct, or a list, set or map of structs, \
             and whatever encloses it must be a block too."
        ));
    }
    if !field.ty.is_nested() {
        // Objects in a collection of collections have no flags of their own.
        field.sensitive |= field.ty.any_field(|inner| inner.sensitive);
        let half_computed = field.ty.any_field(|inner| inner.role != Role::Argument);
        if field.role != Role::Computed && half_computed {
            return Err(format!(
                "`{name}` is a collection of collections, whose objects can't have computed fields."
            ));
        }
        forget_defaults(&mut field.ty);
    }
    for inner in field.ty.fields_mut() {
        inner.sensitive |= field.sensitive && field.block;
        finish(inner, field.block)?;
    }
    Ok(())
}

/// Keeps defaults out of the plan. They still apply when the Rust value is built.
fn forget_defaults(ty: &mut Type) {
    for field in ty.fields_mut() {
        field.ty.nullable |= field.default.take().is_some();
        forget_defaults(&mut field.ty);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use crate::Schema;
    use crate::schema::layout;

    #[derive(Schema)]
    struct Key {
        name: String,
    }

    #[derive(Schema)]
    struct One<T> {
        field: T,
    }

    fn mistake<Spec: Schema, State: Schema>() -> String {
        layout::merge(Spec::fields(), State::fields()).unwrap_err()
    }

    #[test]
    fn an_option_that_its_block_would_ignore_is_a_mistake() {
        #[derive(Schema)]
        struct Variable<T> {
            #[schema(env = "ACME")]
            inner: T,
        }
        #[derive(Schema)]
        #[schema(replace_failed)]
        struct Replaced;

        assert!(layout::config::<One<Option<Variable<u8>>>>().is_ok());
        assert!(mistake::<One<Variable<u8>>, ()>().contains("the provider's own arguments"));
        assert!(
            layout::config::<One<Vec<Variable<u8>>>>()
                .unwrap_err()
                .contains("outside any collection")
        );
        assert!(
            layout::config::<Variable<Vec<u8>>>()
                .unwrap_err()
                .contains("holds one string")
        );
        assert!(
            layout::config::<Replaced>()
                .unwrap_err()
                .contains("only a resource")
        );
    }

    #[test]
    fn schemas_that_terraform_cannot_express_are_explained() {
        #[derive(Schema)]
        struct Block<T> {
            #[terraform(block)]
            inner: T,
        }
        #[derive(Schema)]
        struct Computed {
            #[terraform(computed)]
            zone: String,
        }

        assert!(mistake::<One<u8>, One<String>>().contains("`field` has one type"));
        assert!(mistake::<One<Vec<u8>>, One<BTreeSet<u8>>>().contains("`field` has one type"));
        assert!(mistake::<Block<Vec<u8>>, ()>().contains("`inner` can't be a block"));
        assert!(mistake::<One<Block<Key>>, ()>().contains("`inner` can't be a block"));
        assert!(mistake::<Computed, ()>().contains("must be an Option"));
        assert!(
            mistake::<One<Vec<Vec<()>>>, One<Vec<Vec<Key>>>>()
                .contains("collection of collections")
        );
    }

    #[test]
    fn a_secret_in_a_collection_of_collections_hides_the_whole_attribute() {
        #[derive(Schema)]
        struct Login {
            #[terraform(sensitive)]
            password: String,
        }

        let fields =
            layout::merge(One::<BTreeMap<String, Vec<Login>>>::fields(), Vec::new()).unwrap();
        assert!(fields[0].sensitive);
    }
}
