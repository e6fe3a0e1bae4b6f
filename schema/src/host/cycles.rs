//! Finds types that contain themselves by way of others, which a derive can't see.

use std::any::type_name;
use std::cell::RefCell;

use super::{Field, Type};

thread_local! {
    /// The types whose descriptions are being built, outermost first.
    static ENCLOSING: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// Leaves the innermost type, also if an author's `default` expression panics.
struct LeaveGuard;

impl Drop for LeaveGuard {
    fn drop(&mut self) {
        ENCLOSING.with_borrow_mut(Vec::pop);
    }
}

impl Type {
    /// The description of the author's type `T`, or a stand-in if this is inside another `T`.
    pub fn named<T>(describe: fn() -> Self) -> Self {
        let name = type_name::<T>();
        let cycle = ENCLOSING.with_borrow_mut(|enclosing| {
            let start = enclosing.iter().position(|outer| *outer == name);
            enclosing.push(name);
            start.map(|start| enclosing[start..].join("` contains `"))
        });
        let _leave = LeaveGuard;
        match cycle {
            None => describe(),
            cycle => Self {
                cycle,
                ..Self::object(Vec::new())
            },
        }
    }

    fn find_cycle(&self) -> Option<&str> {
        match (&self.cycle, self.element()) {
            (Some(cycle), _) => Some(cycle),
            (None, Some(element)) => element.find_cycle(),
            (None, None) => self.fields().iter().find_map(|field| field.ty.find_cycle()),
        }
    }
}

/// The error tells the resource's author what to change.
pub(super) fn refuse(fields: &[Field]) -> Result<(), String> {
    match fields.iter().find_map(|field| field.ty.find_cycle()) {
        Some(cycle) => Err(format!(
            "A schema can't contain itself, but `{cycle}`. Flatten these types, or leave \
             one of the fields out with #[schema(skip)]."
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use crate::host::layout;
    use crate::{Attribute, Schema};

    fn mistake<Spec: Schema, State: Schema>() -> String {
        let mistake = layout::merge(Spec::fields(), State::fields()).unwrap_err();
        mistake.replace(concat!(module_path!(), "::"), "")
    }

    #[derive(Schema)]
    struct Rule {
        any_of: Option<Box<Group>>,
    }

    #[derive(Schema)]
    struct Group {
        rules: Vec<Rule>,
    }

    #[derive(Attribute)]
    struct Tree(Vec<Tree>);

    #[derive(Schema)]
    struct Pair<T> {
        left: T,
        right: T,
    }

    #[test]
    fn structs_that_contain_each_other_are_named() {
        let cycle = "`Group` contains `Rule` contains `Group`";
        assert!(mistake::<Rule, ()>().contains(cycle));
        assert!(mistake::<(), Rule>().contains(cycle));
    }

    #[test]
    fn a_newtype_that_contains_itself_is_named() {
        assert!(mistake::<Pair<Tree>, ()>().contains("`Tree` contains `Tree`"));
    }

    #[test]
    fn a_type_may_be_used_twice_and_with_other_parameters() {
        let fields = layout::merge(Pair::<Pair<Pair<u8>>>::fields(), Vec::new()).unwrap();
        assert_eq!(fields[1].ty.fields()[1].ty.fields().len(), 2);
    }
}
