//! Whether a read shows the object that was stored, or a namesake in another account or region.

use super::Write;
use super::library::merged;
use crate::Schema;
use crate::host::{Field, Kind, Primitive, Role};

/// Whether both states have a `stable` result that could tell two objects apart, and differ in none.
pub fn has_same_stable_value<Spec: Schema, State: Schema>(one: &State, other: &State) -> bool {
    let Some(ty) = merged::<Spec, State>() else {
        return false;
    };
    let (one, other) = (one.to_value(), other.to_value());
    let is_stable_result = |field: &&Field| field.stable && field.role == Role::Computed;
    let is_in_both = |field: &&Field| {
        [&one, &other]
            .iter()
            .all(|it| !it.get(field.name).is_blank())
    };
    let shown = Vec::from_iter(
        ty.fields()
            .iter()
            .filter(is_stable_result)
            .filter(is_in_both),
    );

    // Another object with this name has the same ID and arguments, so a result that only repeats
    // one of those can't tell the two apart.
    let is_repeat = |result: &Field| {
        let is_given = |field: &&Field| field.role != Role::Computed || field.name == "id";
        let mut given = ty.fields().iter().filter(is_given);
        given.any(|field| one.get(field.name) == one.get(result.name))
    };
    shown
        .iter()
        .all(|it| one.get(it.name) == other.get(it.name))
        && shown.iter().any(|it| can_tell_apart(it) && !is_repeat(it))
}

/// Whether `seen` has the arguments of `stored`, in any known spelling and with any additions.
pub fn has_stored_arguments<Spec: Schema, State: Schema>(
    stored: &State,
    seen: &State,
) -> Option<bool> {
    let write = Write::create(&merged::<Spec, State>()?, &stored.to_value());
    Some(write.differences(&seen.to_value()).is_empty())
}

/// `read` may have copied a secret from the stored state, and any two objects may share a flag or
/// one of a few choices.
fn can_tell_apart(field: &Field) -> bool {
    let is_text_or_number = matches!(
        field.ty.kind,
        Kind::Scalar(Primitive::String | Primitive::Number, _)
    );
    is_text_or_number && field.ty.choices.is_empty() && !field.sensitive
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Schema)]
    struct Spec {
        name: String,
    }

    #[derive(Default, Schema)]
    struct State {
        name: String,
        #[schema(stable)]
        id: String,
        #[schema(stable)]
        label: String,
        #[schema(stable)]
        encrypted: bool,
        #[schema(stable, sensitive)]
        secret: Option<String>,
        #[schema(stable)]
        created: Option<u64>,
        #[schema(stable)]
        address: Option<String>,
    }

    fn web(created: Option<u64>, address: Option<&str>) -> State {
        State {
            name: "web".into(),
            id: "7".into(),
            label: "web".into(),
            encrypted: true,
            secret: Some("carried forward".into()),
            created,
            address: address.map(Into::into),
        }
    }

    #[test]
    fn only_a_value_that_the_api_made_up_is_proof() {
        let is_proof = |one, other| has_same_stable_value::<Spec, State>(&one, &other);
        assert!(is_proof(web(Some(1), None), web(Some(1), Some("a"))));
        assert!(!is_proof(web(None, None), web(None, None)));
        assert!(!is_proof(web(Some(1), None), web(None, None)));
        assert!(!is_proof(web(Some(1), Some("a")), web(Some(2), Some("a"))));
    }

    #[test]
    fn stored_arguments_may_be_spelt_the_users_way() {
        let named = |name: &str| State {
            name: name.into(),
            ..State::default()
        };
        let agrees = |seen| has_stored_arguments::<Spec, State>(&named("Web"), &named(seen));
        assert_eq!((agrees("web"), agrees("shop")), (Some(true), Some(false)));
    }
}
