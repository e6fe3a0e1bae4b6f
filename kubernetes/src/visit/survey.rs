//! The live reads with which a visit begins.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::storage::Storage;

use super::action::Action;
use super::events::Events;
use super::inputs::Inputs;
use super::memory::Memory;
use super::output::Output;
use super::recorder::Recorder;
use super::writer::Writer;
use crate::api::Lane;
use crate::catalog::{Kind, Name};
use crate::leader::Leader;
use crate::object::Object;
use crate::problem::{Problem, Reason, Setback};

/// All that a visit has read before it acts.
pub(super) struct Survey {
    pub recorder: Arc<Recorder>,
    /// None for an action that calls no provider.
    pub inputs: Result<Option<Inputs>, Problem>,
}

/// Returns nothing if the resource is gone.
pub(super) async fn survey(
    leader: &Arc<Leader>,
    kind: &Arc<Kind>,
    name: &Name,
    memory: &mut Memory,
) -> Result<Option<Survey>, Setback> {
    let host = &leader.host;
    let path = host.catalog.path(&kind.plural, name);
    let Some(object) = host.api.get::<Object>(Lane::Background, &path).await? else {
        return Ok(None);
    };
    if object.epoch() > leader.term.epoch() {
        leader.term.note_higher_epoch(object.epoch());
        return Err(Setback::Overtaken);
    }
    if memory.uid != object.metadata.uid {
        *memory = Memory {
            uid: object.metadata.uid.clone(),
            ..Memory::default()
        };
    }
    let action = Action::choose(&object, &host.catalog, &object.entry(&host.catalog, kind));
    let events = Events::new(
        host.clone(),
        kind.name,
        &object.metadata,
        memory.warnings.clone(),
    );
    let cancel = leader.term.work.child_token();
    let mut storage = Storage::new(
        kind.clone(),
        Writer::new(leader.clone(), kind.clone(), object, cancel.clone()),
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
        Err(Setback::Problem(problem)) => Err(problem),
        inputs => Ok(inputs?),
    };
    let recorder = Arc::new(Recorder {
        storage: storage.into(),
        events,
        cancel,
        action: action.unwrap_or(Action::Pause),
        metrics: host.metrics.clone(),
        place: Mutex::default(),
        has_searched: false.into(),
        is_awaiting_reply: watch::Sender::new(false),
    });
    Ok(Some(Survey { recorder, inputs }))
}

async fn read_inputs(
    leader: &Leader,
    kind: &Kind,
    storage: &mut Storage,
    action: Action,
    memory: &Memory,
) -> Result<Inputs, Setback> {
    let (object, owner) = (
        &storage.writer.object,
        storage.writer.object.metadata.full_name(),
    );
    let inputs = Inputs::read(leader, kind, object, action).await?;
    if kind.has_outputs() {
        let former = storage
            .writer
            .entry()
            .and_then(|entry| owner.beside(&entry.secret?).ok());
        let (host, name) = (leader.host.clone(), object.output_secret(kind)?);
        let mut output = Output::read(host, kind.name, owner, name, former).await?;
        output.unsaved.clone_from(&memory.unsaved);
        storage.output = Some(output);
    }
    let account = &inputs.access.connection.account;
    if storage
        .account
        .as_ref()
        .zip(account.as_ref())
        .is_some_and(|(stored, present)| stored != present)
    {
        // There the object would look deleted, and its ID may be a stranger's.
        let message = "The ProviderConfig now leads to another account than the object's. Undo that edit, or delete this resource with deletionPolicy: Orphan.";
        return Err(Reason::ProviderConfigInvalid.because(message).into());
    }
    storage.account.clone_from(account);
    Ok(inputs)
}
