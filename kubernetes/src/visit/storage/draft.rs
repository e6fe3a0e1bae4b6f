//! Takes a record apart into what is public and what is secret, and puts it together again.

use crudline::{Record, host};
use crudline_schema::Value;
use crudline_schema::host::json;
use serde_json::Value as Json;

use crate::catalog::{Catalog, Kind};
use crate::driver::FullRecord;
use crate::masking;
use crate::object::{Object, Status};
use crate::problem::{Problem, Reason};
use crate::stored::{self, Entry, FORMAT, PublicRecord, stored_size};
use crate::values::results::{self, Outputs};
use crate::values::shown;
use crate::visit::fence;
use crate::visit::output::Output;

/// A larger state is left to the next read, since a status too large for etcd would cost the ID.
const LARGEST_STATE: usize = 256 * 1024;

/// What etcd takes, less room for the conditions, the backup and the API server's own fields.
const LARGEST_RESOURCE: usize = 1400 * 1024;

/// How large a state this resource can hold. It is in `atProvider`, and during an update twice in the
/// record, where escaping its quotes may double it.
pub(super) fn room_for_state(object: &Object, catalog: &Catalog) -> usize {
    let backup = catalog.backup_annotation();
    let annotations = object
        .metadata
        .annotations
        .iter()
        .filter(|(key, _)| **key != backup);
    let taken = stored_size(&object.spec.for_provider.to_string())
        + annotations
            .map(|(_, text)| stored_size(text))
            .sum::<usize>();
    LARGEST_STATE.min(LARGEST_RESOURCE.saturating_sub(taken) / 5)
}

/// A record in the parts that are written.
pub(super) struct Draft {
    pub entry: Entry,
    pub record: PublicRecord,
    at_provider: Option<Json>,
    pub outputs: Outputs,
    /// With its secrets.
    pub state: Option<Value>,
}

impl Draft {
    /// `earlier` is the state before, for the fields that are kept when the API leaves them out.
    pub fn new(kind: &Kind, record: &FullRecord, earlier: Option<Value>, room: usize) -> Self {
        let ty = &kind.state;
        let state = record.state().map(|state| match &earlier {
            Some(earlier) => results::kept(ty, state, earlier),
            None => state.clone(),
        });
        // The order of a HashSet is no change.
        let state = state.map(|state| ty.conform_reported(state.clone()).unwrap_or(state));
        state.iter().for_each(|state| masking::learn(ty, state));
        let public_part = |state: &Value| {
            let public = json::to_json(&results::redacted(ty, state));
            (stored_size(&public.to_string()) <= room).then_some(public)
        };
        let public = state.as_ref().and_then(public_part);
        let at_provider = public
            .as_ref()
            .and(state.as_ref())
            .map(|state| shown(ty, state));
        let before = record.state_before().and_then(public_part);
        let unmasked = with_states(record, public, before);
        let entry = Entry {
            record: stored::text(&unmasked),
            schema_version: kind.versions.current,
            ..Entry::default()
        };
        Self {
            record: entry.open().unwrap_or(unmasked),
            entry,
            at_provider,
            outputs: state
                .as_ref()
                .map(|state| results::outputs(ty, state))
                .unwrap_or_default(),
            state,
        }
    }

    pub fn apply(draft: Option<&Self>, status: &mut Status) {
        let stored = status.crudline.get_or_insert_default();
        let entry = draft.map(|draft| draft.entry.clone());
        // The API server rounds wide numbers, which must not look like a change at every resync.
        if stored.entry != entry || status.at_provider.is_none() {
            status.at_provider = draft.and_then(|draft| draft.at_provider.clone());
        }
        (stored.format, stored.entry) = (FORMAT, entry);
        status.id = draft.and_then(|draft| draft.record.id().cloned());
        status.request_key = draft
            .map(|draft| &draft.record)
            // The API server allows any edit while it is absent, such as of a name that was refused.
            .filter(|record| !fence::has_made_nothing(record))
            .map(|record| record.key().to_string());
    }
}

/// The stored record, with the secrets of its state.
pub(crate) fn put_together(
    kind: &Kind,
    entry: &Entry,
    output: Option<&Output>,
) -> Result<FullRecord, Problem> {
    let stored = entry.open()?;
    let copy = output.and_then(|output| output.entry_for(&stored));
    let copy = copy.and_then(|entry| Some((entry.schema_version, entry.open().ok()?)));
    // A crash may have come between the Secret and the ID, and a restore may have no state.
    let with_id = copy
        .as_ref()
        .map(|(_, copy)| copy)
        .filter(|copy| stored.id().is_none() && copy.id().is_some());
    let state = (stored.state().map(|state| (entry.schema_version, state))).or_else(|| {
        copy.as_ref()
            .and_then(|(version, copy)| Some((*version, copy.state()?)))
    });
    let whole = |(version, state)| -> Result<_, Problem> {
        let Some(public) = upgraded(kind, version, state)? else {
            return Ok(None);
        };
        let values = output.and_then(|output| output.values_for(&stored));
        let whole = values.map(|values| results::joined(&kind.state, &public, values));
        // The next read gives a state in place of one that doesn't fit.
        Ok(whole.into_iter().chain([public]).find(kind.is_state))
    };
    let before = stored
        .state_before()
        .map(|before| (entry.schema_version, before));
    let (state, before) = (
        state.map_or(Ok(None), whole)?,
        before.map_or(Ok(None), whole)?,
    );
    state
        .iter()
        .for_each(|state| masking::learn(&kind.state, state));
    Ok(with_states(with_id.unwrap_or(&stored), state, before))
}

/// The same record, with this state, and this one from before an unfinished update.
fn with_states<Old, New>(
    record: &Record<String, Old>,
    state: Option<New>,
    before: Option<New>,
) -> Record<String, New> {
    let record = host::erase(record, |_| None);
    let record = state.into_iter().fold(record, Record::with_state);
    before.into_iter().fold(record, Record::with_state_before)
}

/// A state that was stored under an earlier version of the schema, in the shape of the present one.
fn upgraded(kind: &Kind, version: u32, state: &Json) -> Result<Option<Value>, Problem> {
    let Ok(Value::Map(attributes)) = json::from_json(state) else {
        return Ok(None);
    };
    let attributes = kind
        .versions
        .upgrade(version, attributes)
        .map_err(|error| {
            Reason::UnreadableRecord.because(format!(
                "The stored state can't be upgraded from version {version} of its schema: {error}"
            ))
        })?;
    Ok(kind.state.conform_reported(Value::Map(attributes)).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::catalog;
    use crate::values::versions::Versions;

    #[test]
    fn a_stored_state_goes_through_each_upgrade_that_it_has_missed() {
        let versions = Versions {
            current: 2,
            hook: |from, state| {
                let (old, new) = [("body", "content"), ("content", "text")][from as usize];
                let value = state.remove(old).ok_or("it is missing")?;
                state.insert(new.to_owned(), value);
                Ok(())
            },
        };
        let kind = Kind {
            versions,
            ..Kind::clone(&catalog().kinds[1])
        };
        let state = |name: &str| json!({ name: "hello" });
        for (version, name) in [(0, "body"), (1, "content"), (2, "text")] {
            assert_eq!(
                upgraded(&kind, version, &state(name)),
                Ok(json::from_json(&state("text")).ok())
            );
        }
        let failed = upgraded(&kind, 0, &state("text")).unwrap_err();
        assert!(failed.message.contains("it is missing"));
    }
}
