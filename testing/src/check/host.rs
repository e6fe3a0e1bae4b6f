//! Runs `converge`, and recovers as a host would.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use crudline::host::{Parts, Wrapped};
use crudline::{
    BoxError, CancellationToken, Failure, FailureKind, Handler, Op, Record, Resource, Runner,
    Store, Traffic, Wanted, format_duration,
};
use tokio::time::{Instant, sleep, sleep_until};

use super::RecordOf;
use super::fault::{Fault, Stage};
use super::hook::catch;
use super::ledger::Role;
use super::problem;
use super::session::{Session, Stop};
use super::spy::Spy;
use super::trace::Reply;

/// What a host keeps for one object.
pub(super) struct Owner<R: Resource> {
    pub(super) role: Role,
    pub(super) spec: usize,
    revision: u32,
    pub(super) wants_object: bool,
    pub(super) record: Option<RecordOf<R>>,
    /// Shared by owners whose operations run at once.
    pub(super) traffic: Option<Traffic>,
}

impl<R: Resource> Owner<R> {
    pub(super) fn new(role: Role, spec: usize) -> Self {
        Self {
            role,
            spec,
            revision: 1,
            wants_object: true,
            record: None,
            traffic: None,
        }
    }

    pub(super) fn edit(&mut self, spec: usize) {
        self.spec = spec;
        self.revision += 1;
    }

    pub(super) fn id(&self) -> Option<&R::Id> {
        self.record.as_ref()?.id()
    }

    pub(super) fn name(&self) -> String {
        self.id().map(ToString::to_string).unwrap_or_default()
    }

    pub(super) fn state(&self) -> Option<&R::State> {
        self.record.as_ref()?.state()
    }
}

/// All that survives a crash.
struct Disk<Id, State>(Mutex<Option<Record<Id, State>>>);

impl<Id, State> Disk<Id, State> {
    fn replace(&self, record: Option<Record<Id, State>>) -> Option<Record<Id, State>> {
        let mut stored = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut stored, record)
    }
}

impl<Id, State> Store<Id, State> for Disk<Id, State>
where
    Id: Clone + Send + Sync,
    State: Clone + Send + Sync,
{
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        self.replace(Some(record.clone()));
        Ok(())
    }

    async fn remove(&self, _: &Record<Id, State>) -> Result<(), BoxError> {
        self.replace(None);
        Ok(())
    }
}

impl<R: Resource> Session<'_, R> {
    pub(super) fn spy(&self, role: Role, spec: usize) -> Spy<'_, R> {
        // To the resource, a hang only means that the API's work is over before the next call.
        let usual = self.usual(self.stage().op()).unwrap_or_default();
        Spy {
            resource: self.resource(),
            log: &self.log,
            role,
            spec,
            spec_name: self.spec_name(spec),
            wanted: self.spec(spec),
            spec_sequence: (0..self.check.specs.len())
                .map(|it| self.spec(it))
                .collect(),
            is_probe: false,
            is_keyless: self.is_keyless(),
            hang: (!self.is_paused).then_some(usual),
            max_objects: self.check.max_objects,
            max_at_once: self.check.max_at_once,
        }
    }

    /// A runner that has just started, and whose waits are the same in every run of the check.
    pub(super) fn runner(&self, owner: &Owner<R>) -> Runner<Wrapped<Spy<'_, R>>> {
        let (began, cancel) = (self.began, CancellationToken::new());
        self.log().cancel = cancel.clone();
        let settings = Op::ALL.into_iter().fold(self.check.settings, |all, op| {
            all.with_timeout(op, self.timeout(op))
        });
        let some_day = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        Runner::new(Wrapped(self.spy(owner.role, owner.spec)))
            .with_settings(|_| settings)
            .with_traffic(owner.traffic.clone().unwrap_or_default())
            .with_cancellation(cancel)
            .with_seed(1)
            .with_wall_clock(move || some_day + began.elapsed())
    }

    /// Awaits calls to the spy. `None` means that the host has crashed.
    pub(super) async fn until_halt<T>(
        &self,
        work: Pin<Box<impl Future<Output = T>>>,
    ) -> Result<Option<T>, Stop> {
        let halt = {
            let mut log = self.log();
            if log.halt.is_cancelled() {
                log.halt = CancellationToken::new();
            }
            log.halt.clone()
        };
        let outcome = tokio::select! {
            biased;
            () = halt.cancelled() => None,
            outcome = work => Some(outcome),
        };
        self.log().stop.take().map_or(Ok(outcome), Err)
    }

    /// Converges until the owner has what it wants, or meets a failure that no fault excuses.
    pub(super) async fn pursue(&self, owner: &mut Owner<R>) -> Result<Result<(), Failure>, Stop> {
        let mut retries_left = 2;
        loop {
            let disk = Arc::new(Disk(Mutex::new(owner.record.clone())));
            let outcome = self
                .until_halt(Box::pin(self.converge(owner, &disk)))
                .await?;
            let is_cancelled = self.log().cancel.is_cancelled();
            match outcome {
                Some(Ok(())) => return Ok(Ok(())),
                Some(Err(_)) if is_cancelled => self.remark("the host tries again"),
                Some(Err(failure)) if retries_left > 0 && self.is_excused(&failure).await? => {
                    retries_left -= 1;
                    self.remark(format!("{}, and the host tries again", ending(&failure)));
                    let rest = self.usual(Op::Create).unwrap_or_default();
                    sleep(rest.max(self.consistency())).await;
                }
                Some(Err(failure)) => {
                    self.remark(ending(&failure));
                    return Ok(Err(failure));
                }
                None => self.restart(owner, disk.replace(None)).await?,
            }
        }
    }

    async fn converge(
        &self,
        owner: &mut Owner<R>,
        disk: &Arc<Disk<R::Id, R::State>>,
    ) -> Result<(), Failure> {
        let (spec, revision) = (self.spec(owner.spec), &owner.revision.to_string());
        let wanted = match owner.wants_object {
            true => Wanted::Present { spec, revision },
            false => Wanted::Absent { spec: Some(spec) },
        };
        let runner = self.runner(owner);
        let stored = runner.clone().with_store(Arc::clone(disk));
        // `read_many` is called only when two reads fall due together.
        let batches = R::CAPABILITIES.has_read_many() && self.stage() == Stage::Refresh;
        let stranger = self.strangers.first().filter(|_| batches);
        let read_stranger = async {
            if let Some(mut record) = stranger.and_then(|stranger| stranger.record.clone()) {
                drop(runner.read(&mut record).await);
            }
        };
        let converge = stored.converge(wanted, &mut owner.record);
        tokio::join!(converge, read_stranger).0.map(drop)
    }

    /// Whether a resource that is right can fail like this, and succeed at the next try.
    async fn is_excused(&self, failure: &Failure) -> Result<bool, Stop> {
        Ok(match (failure.kind(), self.fired()) {
            // A lagging read may still show the last case's object.
            (FailureKind::Conflict, _) => match failure.taken_id() {
                Some(name) => !self.census().await?.contains(name),
                None => false,
            },
            (_, None) => false,
            (_, Some(Fault::NotFound)) => true,
            (FailureKind::TimedOut, _) => !self.has_overshot(failure),
            (FailureKind::OutcomeUnknown, _) => self.can_look() || self.can_resend(),
            // Many APIs refuse to delete an object that they are still making.
            (_, Some(Fault::CrashThenDelete)) => failure.op() == Op::Delete,
            _ => false,
        })
    }

    pub(super) fn can_look(&self) -> bool {
        R::CAPABILITIES.has_find() || R::CAPABILITIES.has_name()
    }

    pub(super) fn can_resend(&self) -> bool {
        R::CAPABILITIES.is_create_idempotent()
    }

    /// Whether an update that took effect twice has left the object off its spec. A third might
    /// correct that, but Terraform would have failed by then.
    fn has_overshot(&self, failure: &Failure) -> bool {
        let usual = self.usual(Op::Update).unwrap_or_default();
        self.repeated_write() == Some(Handler::Update)
            && self
                .calls()
                .last()
                .is_some_and(|it| it.reply == Reply::Unsettled)
            && failure.timeout() > 3 * (usual + self.check.settings.attempt())
    }

    async fn restart(&self, owner: &mut Owner<R>, stored: Option<RecordOf<R>>) -> Result<(), Stop> {
        const DAY: Duration = Duration::from_secs(24 * 3600);

        owner.record = (stored.as_ref().map(|record| self.reload(record)))
            .transpose()
            .map_err(|error| problem::record_unreadable(&error))?;
        self.rebuild_resource()?;
        match self.fired() {
            Some(Fault::CrashThenDelete) => {
                owner.wants_object = false;
                self.remark("it restarts, and no longer wants the object");
            }
            Some(Fault::Outage) => {
                let outage = self.check.settings.key_lifetime().min(DAY) / 10 * 9;
                self.remark(format!("it restarts {} later", format_duration(outage)));
                // The check must learn the ID while the API still knows the operation.
                let (ends, mark) = (Instant::now() + outage, self.mark());
                self.resolve_unanswered_writes().await?;
                self.rewind(mark);
                sleep_until(ends).await;
            }
            _ => self.remark("it restarts from the stored record"),
        }
        Ok(())
    }

    /// A new process has a new value, which knows nothing of what the last one did.
    pub(super) fn rebuild_resource(&self) -> Result<(), Stop> {
        if let Some(build) = &self.check.build {
            let resource = catch(build).map_err(|m| problem::hook_panicked("from_fn", &m))?;
            self.resource.replace(Arc::new(resource));
        }
        Ok(())
    }

    fn reload(&self, stored: &RecordOf<R>) -> serde_json::Result<RecordOf<R>> {
        if let Some(round_trip) = self.check.round_trip {
            return round_trip(stored);
        }
        let mut parts = Parts::of(stored);
        parts.progress = serde_json::from_str(&serde_json::to_string(&parts.progress)?)?;
        Ok(parts.into_record())
    }
}

/// A failure in a few words. The calls above it say the rest.
pub(super) fn ending(failure: &Failure) -> String {
    let op = failure.op();
    match failure.kind() {
        FailureKind::TimedOut => {
            let timeout = format_duration(Duration::from_secs(failure.timeout().as_secs()));
            format!("the {op} times out after {timeout}")
        }
        FailureKind::OutcomeUnknown => format!("the {op} fails as outcome unknown"),
        _ => format!("the {op} fails"),
    }
}
