//! Where a provider block's objects live, and what to tell a user whose objects are elsewhere.

use std::ffi::OsString;

use crudline::host::Place;

use crate::diagnostic::Diagnostic;
use crate::journal::Fingerprint;
use crate::schema::{Type, object};
use crate::value::Value;

const MOVED: &str = "CRUDLINE_MOVED";

/// Each of these doubles the fingerprints that earlier releases may have made.
const MOST_NEW_SETTINGS: usize = 8;

/// The moves that the user has confirmed, from one fingerprint to another. Each names both ends,
/// so a variable that is left set confirms nothing about a later change, or another provider's.
#[derive(Debug, Default)]
pub(crate) struct Moves(Vec<(String, String)>);

impl Moves {
    pub fn find(variable: impl Fn(&'static str) -> Option<OsString>) -> Result<Self, Diagnostic> {
        let text = variable(MOVED).unwrap_or_default();
        let text = text.to_string_lossy().to_lowercase();
        let words = text.split(|c: char| c.is_whitespace() || ",\"'".contains(c));
        let parse = |word: &str| match word.split_once(':') {
            Some((from, to)) if Fingerprint::is_short(from) && Fingerprint::is_short(to) => {
                Ok((from.to_owned(), to.to_owned()))
            }
            _ => Err(Diagnostic::error(
                format!("Invalid value for {MOVED}"),
                format!(
                    "{word:?} is not a move, like 9c01f2aa:d4e8b6c0. Copy that from the error."
                ),
            )),
        };
        let moves = words.filter(|word| !word.is_empty()).map(parse);
        moves.collect::<Result<_, _>>().map(Self)
    }
}

/// `config` is the `provider` block without its timeouts, and `endpoint` is the author's.
pub(crate) fn of(ty: &Type, config: &Value, endpoint: Option<&str>, moves: &Moves) -> Place {
    let fingerprint = |settings: &Value| Fingerprint::of_public(ty, settings).short();
    let settings = object(ty.fields(), |field| {
        field.or_default(config.get(field.name)).clone()
    });
    let mut place = Place::of_settings(fingerprint(&settings));
    if let Some(endpoint) = endpoint {
        place = place.named(Fingerprint::of(&endpoint.into()).short());
    }
    let earlier = before_settings_were_added(ty, settings);
    let here = place.fingerprint().to_owned();
    let confirmed = moves.0.iter().filter(|(_, to)| *to == here);
    let place = (earlier.iter().map(fingerprint)).fold(place, Place::also_known_as);
    confirmed.fold(place, |place, (from, _)| place.moved_from(from))
}

/// A release that adds a setting with a default has moved nothing, unlike one that changes a
/// default. So any setting that is at its default may have been missing from an earlier fingerprint.
fn before_settings_were_added(ty: &Type, settings: Value) -> Vec<Value> {
    let at_default = (ty.fields().iter().rev()).filter(|field| {
        !field.sensitive && field.default.as_ref() == Some(settings.get(field.name))
    });
    let mut all = vec![settings.clone()];
    for field in at_default.take(MOST_NEW_SETTINGS) {
        let mut without = all.clone();
        without
            .iter_mut()
            .for_each(|it| it.set(field.name, Value::Null));
        all.extend(without);
    }
    all.split_off(1)
}

/// For an object that was made under the fingerprint `made_in`.
pub(crate) fn stop(type_name: &str, id: Option<&str>, made_in: &str, here: &Place) -> Diagnostic {
    let object = id.map_or_else(
        || format!("A {type_name}"),
        |id| format!("{type_name} {id:?}"),
    );
    let here = here.fingerprint();
    Diagnostic::error(
        format!("{object} was made under other provider settings"),
        format!(
            "The provider's endpoint, region, account or another of its settings has changed. Under \
             the new ones the object could look deleted, and its ID could be a stranger's. Nothing \
             was done to it, and it stays in state. To go on, do one of these:\n\n\
             - If the change was a mistake, restore the earlier settings.\n\n\
             - If the new settings reach the same objects, apply once with {MOVED}={made_in}:{here}\n\
             That takes along each object that is found there with the arguments that state has. \
             Remove any other from state, and import it if it exists.\n\n\
             - To leave the object where it is and make a new one here, run `terraform state rm \
             {type_name}.<name>`. To delete it first, destroy it under the earlier settings."
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moves(text: &str) -> Result<Vec<(String, String)>, Diagnostic> {
        Moves::find(|_| Some(text.into())).map(|moves| moves.0)
    }

    #[test]
    fn moves_are_read_as_people_paste_them() {
        let pair = |from: &str, to: &str| (from.to_owned(), to.to_owned());
        assert_eq!(
            moves(" \"9C01F2AA:d4e8b6c0\", 00000000:11111111\n").unwrap(),
            [pair("9c01f2aa", "d4e8b6c0"), pair("00000000", "11111111")],
        );
        assert_eq!(moves("").unwrap(), []);
        for bad in ["1", "9c01f2aa", "9c01f2aa:d4e8", "eu-west1:us-east1"] {
            assert!(moves(bad).unwrap_err().detail.contains("is not a move"));
        }
    }

    /// State holds these, so a change to how they are made would stop every user's next plan.
    #[test]
    fn fingerprints_never_change() {
        #[derive(crate::Schema)]
        struct Config {
            region: String,
        }
        let ty = Type::object(<Config as crate::Schema>::fields());
        let config = object(ty.fields(), |_| "eu".into());
        let place = |endpoint| of(&ty, &config, endpoint, &Moves::default());
        assert_eq!(place(None).fingerprint(), "a45b5150");
        assert_eq!(place(Some("eu")).fingerprint(), "95c1cbf9");
    }
}
