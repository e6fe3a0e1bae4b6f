//! The async side: it carries out the steps that [`crate::decide`] asks for, and decides nothing.

mod batch;
mod call;
mod clock;
mod driver;
mod guard;

use std::pin::pin;

use tracing::Span;
use tracing::field::display;

pub(crate) use self::call::Handlers;
use self::clock::Clock;
use self::driver::Driver;
use crate::decide::{Found, Goal, Input, Job, Machine, Start, Step};
use crate::options::Options;
use crate::record::{Epoch, Moment};
use crate::{Event, EventKind, Failure, Handler, Record, Resource, Store};

pub(crate) async fn drive<R: Resource>(
    goal: Goal,
    start: Start<'_>,
    handlers: Handlers<'_, R>,
    options: &Options,
    store: Option<&impl Store<R::Id, R::State>>,
    record: &mut Record<R::Id, R::State>,
) -> Result<Found, Failure> {
    let span = tracing::info_span!(
        target: "crudline",
        "operation",
        resource = options.name,
        op = goal.op().as_str(),
        key = %record.key(),
        id = record.id().map(display),
    );
    let job = Job {
        goal,
        start,
        resource: options.name,
        capabilities: R::CAPABILITIES,
        settings: &options.settings,
        has_spec: handlers.spec.is_some(),
        has_store: store.is_some(),
        epoch: Epoch(Moment::of(options.wall_clock())),
        seed: options.seed.unwrap_or(record.key().entropy()),
        report: &|event| report(event, options, &span),
    };
    let token = options.cancellation.as_ref();
    let cancelled = pin!(token.map(|token| token.cancelled()));
    let mut clock = Clock::start(token, cancelled);
    let premises = handlers.premises(goal, record.state());
    let machine = Machine::new(&job, record, premises, clock.time());
    let mut driver = Driver::new(machine, clock, &handlers, options, &span);

    loop {
        // The rarer steps are boxed, so that each operation doesn't carry room for the largest.
        let input = match driver.next_step() {
            Step::Lock(keys) => Box::pin(driver.lock(keys)).await,
            Step::Queue { until, .. } if driver.reads_in_batch() => {
                Box::pin(driver.board(until)).await
            }
            Step::Queue { handler, .. } if driver.try_turn(handler) => {
                driver.machine.hear(Input::Admitted);
                continue;
            }
            Step::Queue { handler, until } => Box::pin(driver.queue(handler, until)).await,
            Step::Store { write, until } => Box::pin(driver.store(store, write, until)).await,
            Step::Send { attempt, until } => {
                driver.send(attempt);
                driver.wait(until).await
            }
            Step::Call(call) if call.handler == Handler::Reauthenticate => {
                Box::pin(driver.reauthenticate(call.until)).await
            }
            Step::Call(call) if driver.seat.is_some() => Box::pin(driver.read_in_batch(call)).await,
            Step::Call(call) => driver.call(call).await,
            Step::Wait { until } => {
                driver.give_up_turn();
                driver.wait(until).await
            }
            Step::End(outcome) => return outcome,
        };
        driver.end_step(input);
    }
}

fn report(event: &Event<'_>, options: &Options, span: &Span) {
    // An observer's panic, such as `println!` on a closed pipe, must not take the ID with it. The
    // panic hook has reported it.
    let _ = guard::catch(|| {
        if let (EventKind::Identified { .. }, Some(id)) = (event.kind, event.id) {
            span.record("id", display(id));
        }
        event.trace(span);
        if let Some(observer) = &options.observer {
            observer(event);
        }
    });
}
