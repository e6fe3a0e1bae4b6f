//! One ephemeral object from its open to its close.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crudline::host::Wrapped;
use crudline::{Failure, FailureKind, Op, Record, RequestKey, Runner, Wanted};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::adapter::Adapter;
use super::wording::{self, Left};
use super::{Ephemeral, step};
use crate::BoxFuture;
use crate::diagnostic::Diagnostic;
use crate::latest_state::LatestState;
use crate::query::QueryType;
use crate::schema::{Attribute, Field, Role, Type};
use crate::served::Served;
use crate::timeouts::{self, Limits};
use crate::value::Value;

/// A configured ephemeral resource, with its Rust types erased.
pub(crate) trait Opener: Send + Sync {
    /// For the block with this configuration. Nothing is sent yet.
    fn lease(
        &self,
        schema: &QueryType,
        config: &Value,
        limits: &Limits,
    ) -> Result<Arc<dyn Lease>, Diagnostic>;
}

/// One ephemeral object, with its Rust types erased.
pub(crate) trait Lease: Send + Sync {
    /// Gives the results. A failure first closes whatever it can of what was made.
    fn open<'a>(&'a self, stop: &'a CancellationToken) -> BoxFuture<'a, Result<Value, Diagnostic>>;

    fn renew<'a>(&'a self, stop: &'a CancellationToken) -> BoxFuture<'a, Result<(), Diagnostic>>;

    /// Nothing interrupts it, since a run that is interrupted must still leave nothing open.
    fn close(&self) -> BoxFuture<'_, Result<(), Diagnostic>>;

    /// How long from now the next renewal is due, if there is to be one.
    fn renewal_due(&self) -> Option<Duration>;
}

pub(crate) fn opener<E: Ephemeral>(handlers: E) -> Arc<dyn Opener> {
    Arc::new(Configured(Arc::new(handlers)))
}

struct Configured<E>(Arc<E>);

impl<E: Ephemeral> Opener for Configured<E> {
    fn lease(
        &self,
        schema: &QueryType,
        config: &Value,
        limits: &Limits,
    ) -> Result<Arc<dyn Lease>, Diagnostic> {
        let spec = E::Spec::from_value(config)
            .map_err(|reason| Diagnostic::error("Invalid arguments", reason))?;
        let mut fields = schema.ty.fields().to_vec();
        hide_results(&mut fields);
        Ok(Arc::new(Typed {
            name: schema.name,
            adapter: Arc::new(Adapter::new(self.0.clone(), spec)),
            masked: Arc::new(Type::object(fields)),
            config: config.clone(),
            limits: limits.clone(),
            key: OnceLock::new(),
        }))
    }
}

/// Terraform never shows an ephemeral value, so an author has no cause to mark one `sensitive`.
/// All text that the API chose is therefore masked. Numbers and enums would only shred messages.
fn hide_results(fields: &mut [Field]) {
    fn is_text(ty: &Type) -> bool {
        ty.element().map_or(ty.free_text, is_text)
    }
    for field in fields {
        field.sensitive |= field.role != Role::Argument && is_text(&field.ty);
        hide_results(field.ty.fields_mut());
    }
}

struct Typed<E: Ephemeral> {
    name: &'static str,
    adapter: Arc<Adapter<E>>,
    /// The schema, with every result that is to be masked marked `sensitive`.
    masked: Arc<Type>,
    config: Value,
    limits: Limits,
    /// That of the open that succeeded.
    key: OnceLock<RequestKey>,
}

type Operations<E> = Runner<Wrapped<Served<Adapter<E>>>>;

impl<E: Ephemeral> Typed<E> {
    fn timeout(&self, op: Op) -> Duration {
        timeouts::in_block(&self.config, step(op)).unwrap_or(E::SETTINGS.timeout(op))
    }

    fn runner(&self, op: Op, stop: &CancellationToken) -> Operations<E> {
        let resource = Served::wrap(&self.adapter, &LatestState::new(&self.masked), None);
        (self.limits.bound(self.name, Runner::new(resource)))
            .with_timeout(op, self.timeout(op))
            .with_cancellation(stop.clone())
    }

    /// The record of whatever exists.
    fn record(&self) -> Option<Record<RequestKey, E::Opened>> {
        let key = self.key.get().copied().unwrap_or_else(RequestKey::random);
        Some(Record::new(key).with_state(self.adapter.existing()?))
    }

    /// `None` if `find` turned the object up without its reply, and it has been closed again.
    async fn try_open(
        &self,
        runner: &Operations<E>,
        stop: &CancellationToken,
    ) -> Result<Option<Value>, Diagnostic> {
        let timeout = self.timeout(Op::Create);
        let (mut record, failure) = match runner.create(&Arc::new(())).await {
            Ok(record) => match self.adapter.whole() {
                Some((opened, _)) => {
                    self.key.get_or_init(|| record.key());
                    return Ok(Some(opened.to_value()));
                }
                None => (Some(record), None),
            },
            Err(failure) => {
                let (record, failure) = failure.into_parts();
                (record, Some(failure))
            }
        };
        let interrupted = stop.is_cancelled();
        match (failure, self.clean_up(&mut record).await) {
            (None, Left::Nothing) => Ok(None),
            (None, left) => Err(wording::reply_lost(self.name, &left)),
            (Some(failure), left) => Err(wording::failure(
                self.name,
                &failure,
                timeout,
                interrupted,
                Some(&left),
            )),
        }
    }

    /// Closes what a failed open has made. If that is in doubt, the runtime first finds out.
    async fn clean_up(&self, record: &mut Option<Record<RequestKey, E::Opened>>) -> Left {
        if E::CAPABILITIES.retains() {
            return Left::Nothing;
        }
        let runner = self.runner(Op::Delete, &CancellationToken::new());
        let spec = Arc::new(());
        let settled = runner.converge(Wanted::Absent { spec: Some(&spec) }, record);
        let doubt = match settled.await {
            Err(failure) if failure.kind() == FailureKind::OutcomeUnknown => Some(failure.key()),
            Err(failure) => return Left::Open(failure),
            Ok(_) => None,
        };
        // What the handler saved is in no record if the runtime knows of no object.
        match (self.delete().await, doubt) {
            (Err(failure), _) => Left::Open(failure),
            (Ok(()), Some(key)) => Left::Unknown(key),
            (Ok(()), None) => Left::Nothing,
        }
    }

    async fn delete(&self) -> Result<(), Failure> {
        let Some(mut record) = self.record() else {
            return Ok(());
        };
        let runner = self.runner(Op::Delete, &CancellationToken::new());
        runner.delete(&mut record).await
    }

    /// How long the object lasts, and how much of that has passed.
    fn life(&self) -> Option<(Duration, Duration)> {
        let (opened, sent_at) = self.adapter.whole()?;
        let lifetime = self.adapter.handlers.lifetime(&opened)?;
        // To APIs, a lifetime of zero means that there is no limit.
        (!lifetime.is_zero()).then(|| (lifetime, sent_at.elapsed()))
    }
}

impl<E: Ephemeral> Lease for Typed<E> {
    fn open<'a>(&'a self, stop: &'a CancellationToken) -> BoxFuture<'a, Result<Value, Diagnostic>> {
        Box::pin(async move {
            let (began, runner) = (Instant::now(), self.runner(Op::Create, stop));
            if let Some(results) = self.try_open(&runner, stop).await? {
                return Ok(results);
            }
            // The first may only have been slow, so the second is given all the time that is left.
            let left = self.timeout(Op::Create).saturating_sub(began.elapsed());
            let second = match left {
                Duration::ZERO => None,
                left => {
                    let patient = (runner.with_timeout(Op::Create, left))
                        .with_settings(|settings| settings.with_attempt(left));
                    self.try_open(&patient, stop).await?
                }
            };
            second.ok_or_else(|| wording::reply_lost(self.name, &Left::Nothing))
        })
    }

    fn renew<'a>(&'a self, stop: &'a CancellationToken) -> BoxFuture<'a, Result<(), Diagnostic>> {
        Box::pin(async move {
            let Some((mut record, (lifetime, _))) = self.record().zip(self.life()) else {
                return Ok(());
            };
            // Half of the lifetime is left, in which a call that hangs must be cut off and repeated.
            let attempt = (lifetime / 6).clamp(Duration::from_nanos(1), E::SETTINGS.attempt());
            let runner = (self.runner(Op::Update, stop))
                .with_settings(|settings| settings.with_attempt(attempt));
            let renewed = runner.update(&mut record, &Arc::new(())).await;
            // No later call may come, to learn what this one returned.
            if let Some(renewed) = record.state() {
                LatestState::new(&self.masked).try_add(renewed);
            }
            renewed.map_err(|failure| {
                let timeout = failure.timeout();
                wording::failure(self.name, &failure, timeout, stop.is_cancelled(), None)
            })
        })
    }

    fn close(&self) -> BoxFuture<'_, Result<(), Diagnostic>> {
        Box::pin(async {
            self.delete().await.map_err(|failure| {
                wording::failure(self.name, &failure, failure.timeout(), false, None)
            })
        })
    }

    fn renewal_due(&self) -> Option<Duration> {
        let (lifetime, age) = self.life()?;
        Some((lifetime / 2).saturating_sub(age))
    }
}
