//! The live reads with which a visit begins.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::action::Action;
use super::events::Events;
use super::inputs::Inputs;
use super::interruption::Interruption;
use super::memory::Memory;
use super::output::Output;
use super::recorder::Recorder;
use super::storage::Storage;
use super::writer::Writer;
use crate::api::Lane;
use crate::catalog::{Kind, Name};
use crate::conditions;
use crate::leader::Leader;
use crate::object::Object;
use crate::problem::{Problem, VisitError};

/// All that a visit has read before it acts.
pub(super) struct Survey {
    pub recorder: Arc<Recorder>,
    /// None for an action that calls no provider.
    pub inputs: Result<Option<Inputs>, Problem>,
}

/// Returns nothing if the resource is gone, or is not for this term to act on.
pub(super) async fn survey(
    leader: &Arc<Leader>,
    kind: &Arc<Kind>,
    name: &Name,
    memory: &mut Memory,
) -> Result<Option<Survey>, VisitError> {
    let host = &leader.host;
    let path = host.catalog.path(&kind.plural, name);
    let Some(object) = host.api.get::<Object>(Lane::Background, &path).await? else {
        return Ok(None);
    };
    if leader.term.only_deletes && !object.metadata.is_deleting() {
        return Ok(None);
    }
    if object.epoch() > leader.term.epoch() {
        leader.term.note_higher_epoch(object.epoch());
        return Err(VisitError::Overtaken);
    }
    if memory.uid != object.metadata.uid {
        *memory = Memory {
            uid: object.metadata.uid.clone(),
            unstored: memory.unstored.take(),
            ..Memory::default()
        };
    }
    let action = match Action::for_object(host, kind, &object).await {
        Err(VisitError::Problem(problem)) => Err(problem),
        action => Ok(action?),
    };
    let events = Events::new(
        host.clone(),
        kind.name,
        &object.metadata,
        memory.warnings.clone(),
    );
    let cancel = leader.term.work.child_token();
    let interruption = Arc::new(Interruption::new(cancel.clone(), kind.is_untraceable()));
    let mut storage = Storage::new(
        &host.catalog,
        kind.clone(),
        Writer::new(leader.clone(), kind.clone(), object, interruption.clone()),
    );
    let inputs = match &action {
        Ok(action) if action.needs_provider() => {
            read_inputs(leader, kind, &mut storage, *action, memory)
                .await
                .map(Some)
        }
        Ok(_) => Ok(None),
        Err(problem) => Err(problem.clone().into()),
    };
    let inputs = match inputs {
        Err(VisitError::Problem(problem)) => Err(problem),
        inputs => Ok(inputs?),
    };
    let recorder = Arc::new(Recorder {
        storage: storage.into(),
        events,
        cancel,
        interruption,
        action: action.unwrap_or(Action::Pause),
        metrics: host.metrics.clone(),
        place: Mutex::default(),
        failing: watch::Sender::default(),
    });
    Ok(Some(Survey { recorder, inputs }))
}

async fn read_inputs(
    leader: &Leader,
    kind: &Kind,
    storage: &mut Storage,
    action: Action,
    memory: &Memory,
) -> Result<Inputs, VisitError> {
    let object = &storage.writer.object;
    let inputs = Inputs::read(leader, kind, object, action).await?;
    if action == Action::Manage {
        storage.spec = object.spec_digest(kind);
    }
    storage.output = Output::read(&leader.host, kind, object).await?;
    if let Some(output) = &mut storage.output {
        output.unsaved.clone_from(&memory.unsaved);
    }
    Ok(inputs)
}

/// Whether the status says that all is well, and nothing that the visit has read says otherwise.
pub(super) fn is_at_rest(kind: &Kind, action: Action, storage: &Storage, inputs: &Inputs) -> bool {
    let (writer, status) = (&storage.writer, &storage.writer.object.status);
    let Some((entry, record)) = writer.entry().zip(writer.record()) else {
        return false;
    };
    let has_its_spec = action == Action::Observe
        || (record.progress().revision() == Some(&inputs.arguments.revision)
            && entry.fixed == inputs.fixed);
    has_its_spec
        && record.progress().place() == Some(inputs.place.fingerprint())
        && writer.object.is_ready()
        && conditions::unsynced_reason(&status.conditions).is_none()
        && writer.is_protected()
        && record.unfinished().is_none()
        && entry.schema_version == kind.versions.current
        && status
            .observed_generation
            .is_none_or(|observed| observed == writer.object.metadata.generation)
        && storage
            .output
            .as_ref()
            .is_none_or(|output| output.is_current(&entry, &record))
}
