//! One struct as both spec and state.

use crudline_schema::host::{Role, Type, change, layout, marks, protection};
use crudline_schema::{Attribute, Schema};

use super::{problems, value};

#[derive(Debug, PartialEq, Schema)]
struct User {
    name: String,
    #[schema(result)]
    serial: u64,
    #[schema(unreported, sensitive)]
    password: String,
    #[schema(create_only, default)]
    welcome: bool,
    #[schema(never_sent, deletion_protection, default = true)]
    protected: bool,
}

#[derive(Schema)]
struct Team {
    users: Vec<User>,
}

fn merged<T: Schema>() -> Type {
    Type::object(layout::merge(T::fields(), T::fields()).unwrap())
}

#[test]
fn each_field_is_on_the_side_that_its_mark_says() {
    let ty = merged::<User>();
    let sides = ty.fields().iter().map(|it| (it.name, it.role, it.reported));
    assert!(sides.eq([
        ("name", Role::Argument, true),
        ("password", Role::Argument, false),
        ("welcome", Role::Argument, false),
        ("protected", Role::Argument, false),
        ("serial", Role::Computed, true),
    ]));
    let state = layout::state::<(), Team>();
    let nested = state.fields()[0].ty.fields().iter();
    assert!(nested.map(|field| field.name).eq(["name", "serial"]));
}

#[test]
fn a_user_must_give_what_is_unreported_and_no_result() {
    assert_eq!(
        problems::<User>(r#"{"name": "a"}"#),
        "password: It is required, and must not be null."
    );
}

#[test]
fn a_spec_has_a_blank_result_and_a_state_never_does() {
    let unseen = value(r#"{"name": "a", "serial": "?"}"#);
    assert_eq!(User::from_value(&unseen).unwrap().serial, 0);
    assert!(User::from_state(&unseen).is_err());
    let seen = User::from_state(&value(r#"{"name": "a", "serial": 7}"#)).unwrap();
    assert_eq!((seen.serial, &*seen.password), (7, ""));
}

#[test]
fn an_update_hears_only_of_what_it_can_send() {
    let ty = merged::<User>();
    let before = value(r#"{"name": "a", "password": "b", "welcome": true, "protected": true}"#);
    let after = value(r#"{"name": "a", "password": "c", "welcome": false, "protected": false}"#);
    let fields = ty.fields().iter();
    let changed = fields.filter(|it| change::differs(it, before.get(it.name), after.get(it.name)));
    assert!(changed.map(|field| field.name).eq(["password"]));
    assert!(marks::for_update(&ty, &after).get("welcome").is_null());
}

#[test]
fn protection_follows_the_flag_or_else_its_default() {
    let ty = merged::<User>();
    let forbids = |text| protection::forbidding(&ty, &value(text), None).is_some();
    assert!(forbids("{}") && forbids(r#"{"protected": true}"#));
    assert!(!forbids(r#"{"protected": false}"#));
}

#[test]
fn a_mark_that_nothing_would_act_on_is_refused() {
    let nested = layout::merge(Team::fields(), Vec::new()).unwrap_err();
    assert!(nested.contains("no effect inside `users`"), "{nested}");
    let result = layout::refuse_unused::<User, ()>().unwrap_err();
    assert!(result.contains("the state has no such field"), "{result}");
    let flag = layout::refuse_unused::<(), User>().unwrap_err();
    assert!(
        flag.contains("`deletion_protection` has no effect"),
        "{flag}"
    );
}
