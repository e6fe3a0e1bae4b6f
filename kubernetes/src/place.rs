//! Fingerprints of where a ProviderConfig leads. The runtime stores one in each record, and stops
//! wherever it is given another. They must stay the same in every release.

use crudline::host::Place;
use crudline_schema::Value;
use crudline_schema::host::{Type, change};
use serde_json::{Map, Value as Json};

use crate::util::digest;
use crate::values::arguments::in_order;
use crate::values::shown;

/// Tells a fingerprint of settings from one of an account.
const SETTINGS_PREFIX: &str = "settings-";

/// The fingerprint of an account that the author has named.
pub(crate) fn of_account(name: &str) -> String {
    digest(name, 12)
}

/// Whether the fingerprint is of a named account. Two of those that differ mean two accounts,
/// whereas different settings may lead to the same one.
pub(crate) fn is_of_account(fingerprint: &str) -> bool {
    !fingerprint.starts_with(SETTINGS_PREFIX)
}

/// `written` is the config's spec as its user has it, perhaps in an earlier release's names.
pub(crate) fn of_config(
    ty: &Type,
    settings: &Value,
    written: &Json,
    account: Option<&str>,
) -> Place {
    // A release that adds a setting with a default moves nothing, and neither does a new token.
    let settings = ty.conform(settings.clone()).unwrap_or_default();
    let public = shown(ty, &change::without_defaults(ty, &settings));
    let public = public.as_object().cloned().unwrap_or_default();
    let before_renaming = under_written_names(&public, written);
    let place = Place::of_settings(of_settings(public)).also_known_as(of_settings(before_renaming));
    account.into_iter().fold(place, Place::named)
}

fn of_settings(public: Map<String, Json>) -> String {
    let text = in_order(public.into()).to_string();
    format!("{SETTINGS_PREFIX}{}", digest(&text, 6))
}

/// The same values as the release saw them that the config was written for.
fn under_written_names(public: &Map<String, Json>, written: &Json) -> Map<String, Json> {
    let mut old_names = written.as_object().cloned().unwrap_or_default();
    old_names.retain(|name, _| !public.contains_key(name));
    let mut renamed = Map::new();
    for (name, value) in public {
        let is_old_name = |old: &&String| written.get(name).is_none() && old_names[*old] == *value;
        let name = old_names.keys().find(is_old_name).unwrap_or(name).clone();
        old_names.remove(&name);
        renamed.insert(name, value.clone());
    }
    renamed
}

/// The annotation's value with which a user says that an object is now here. It names both ends,
/// so one that is left in a manifest confirms no other move.
pub(crate) fn confirmation(from: &str, to: &Place) -> String {
    format!("{from}:{}", to.fingerprint())
}

/// The place, with the objects that this [`confirmation`] brings to it.
pub(crate) fn confirmed(place: Place, confirmation: Option<&str>) -> Place {
    match confirmation.and_then(|text| text.split_once(':')) {
        Some((from, to)) if to == place.fingerprint() => place.moved_from(from),
        _ => place,
    }
}

#[cfg(test)]
mod tests {

    use crudline_schema::host::json::from_json;
    use serde_json::json;

    use super::*;
    use crate::Schema;
    use crate::values::arguments::describe;

    #[derive(Schema)]
    struct Config {
        region: String,
        #[schema(default = 3)]
        retries: u32,
        #[schema(sensitive)]
        token: Option<String>,
    }

    fn fingerprint(settings: Json, account: Option<&str>) -> String {
        let ty = describe(Config::fields(), Vec::new()).unwrap();
        let place = of_config(&ty, &from_json(&settings).unwrap(), &settings, account);
        place.fingerprint().to_owned()
    }

    #[test]
    fn only_public_settings_that_are_not_their_defaults_make_the_place() {
        let eu = fingerprint(json!({ "region": "eu" }), None);
        assert_eq!(eu, "settings-8d92cf62e5a3");
        let harmless = json!({ "region": "eu", "retries": 3, "token": "new" });
        assert_eq!(fingerprint(harmless, None), eu);
        assert_ne!(fingerprint(json!({ "region": "us" }), None), eu);
        assert!(!is_of_account(&eu));
    }

    #[test]
    fn an_account_has_the_fingerprint_that_format_1_stored_whatever_the_settings() {
        let east = fingerprint(json!({ "region": "us" }), Some(&of_account("east")));
        assert_eq!(east, "6bdb262b0201799aefb0ae41");
        assert!(is_of_account(&east));
    }

    #[test]
    fn a_renamed_setting_is_known_by_its_value() {
        let public = json!({ "backup": "eu", "project": "eu", "region": "eu" });
        let written = json!({ "mirror": "eu", "project": "eu", "zone": "eu", "retries": 3 });
        assert_eq!(
            json!(under_written_names(public.as_object().unwrap(), &written)),
            json!({ "mirror": "eu", "project": "eu", "zone": "eu" })
        );
    }

    #[test]
    fn a_confirmation_holds_only_for_the_place_that_it_names() {
        let [here, there] = ["here", "there"].map(Place::of_settings);
        let text = confirmation("before", &here);
        assert_eq!(
            confirmed(here.clone(), Some(&text)),
            here.moved_from("before")
        );
        assert_eq!(confirmed(there.clone(), Some(&text)), there);
        assert_eq!(confirmed(there.clone(), Some("true")), there);
    }
}
