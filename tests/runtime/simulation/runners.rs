//! The one place that is generic over the kind of resource, and calls the runtime.

use std::pin::Pin;

use crudline::{CancellationToken, Failure, Op, Runner, Settings, Store, Wanted};

use crate::api::{Id, Record, Spec, State};
use crate::model::Model;
use crate::rules::{self, RUN};
use crate::world::Shared;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Start(Op),
    Resume(Op),
    Adopt(Id),
    Import(Id),
    Abandon,
    ConvergeToPresent,
    ConvergeToAbsent,
}

impl Action {
    pub fn converges(self) -> bool {
        matches!(self, Self::ConvergeToPresent | Self::ConvergeToAbsent)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Start(op) => op.as_str(),
            Self::Resume(_) => "resume",
            Self::Adopt(_) => "adopt",
            Self::Import(_) => "import",
            Self::Abandon => "abandon",
            Self::ConvergeToPresent | Self::ConvergeToAbsent => "converge",
        }
    }
}

/// One call of the runtime.
#[derive(Clone)]
pub struct Order {
    pub run: usize,
    pub action: Action,
    pub spec: Spec,
    pub revision: String,
    pub settings: Settings,
    pub token: CancellationToken,
    /// A process of its own shares nothing with the others.
    pub is_another_process: bool,
}

pub type Performing<'a> = Pin<Box<dyn Future<Output = Result<(), Failure>> + 'a>>;

pub trait Perform {
    fn perform<'a>(&'a self, order: Order, slot: &'a mut Option<Record>) -> Performing<'a>;
}

pub fn runner(kind: usize, world: &Shared) -> Box<dyn Perform> {
    fn of<const KIND: usize>(world: &Shared) -> Box<dyn Perform> {
        let traffic = world.lock().draw_traffic();
        Box::new(Runner::new(Model::<KIND>(world.clone())).with_traffic(traffic))
    }
    [
        of::<0>, of::<1>, of::<2>, of::<3>, of::<4>, of::<5>, of::<6>, of::<7>,
    ][kind](world)
}

impl<const KIND: usize> Perform for Runner<Model<KIND>> {
    fn perform<'a>(&'a self, order: Order, slot: &'a mut Option<Record>) -> Performing<'a> {
        let (world, run) = (self.resource().0.clone(), order.run);
        let (clock, observer) = (world.clone(), world.clone());
        let runner = match order.is_another_process {
            true => Runner::new(Model(world.clone())),
            false => self.clone(),
        };
        let runner = runner
            .with_settings(|_| order.settings)
            .with_seed(world.lock().dice.0.u64(..))
            .with_cancellation(order.token.clone())
            .with_wall_clock(move || clock.lock().wall_clock())
            .with_observer(move |event| rules::on_event(&mut observer.lock(), run, event));
        if world.lock().has_store {
            Box::pin(RUN.scope(run, carry_out(runner.with_store(world), order, slot)))
        } else {
            Box::pin(RUN.scope(run, carry_out(runner, order, slot)))
        }
    }
}

async fn carry_out<const KIND: usize>(
    runner: Runner<Model<KIND>, impl Store<Id, State>>,
    order: Order,
    slot: &mut Option<Record>,
) -> Result<(), Failure> {
    let (spec, revision) = (&order.spec, &order.revision);
    match (order.action, &mut *slot) {
        (Action::ConvergeToPresent, _) => {
            runner
                .converge(Wanted::Present { spec, revision }, slot)
                .await?;
        }
        (Action::ConvergeToAbsent, _) => {
            runner
                .converge(Wanted::Absent { spec: Some(spec) }, slot)
                .await?;
        }
        (Action::Adopt(id), _) => *slot = Some(runner.adopt(id).await?),
        (Action::Import(id), _) => *slot = Some(runner.import(&id.to_string()).await?),
        (_, None) => match runner.create(spec).await {
            Ok(record) => *slot = Some(record),
            Err(failure) => {
                let (record, failure) = failure.into_parts();
                *slot = record;
                return Err(failure);
            }
        },
        (Action::Abandon, Some(record)) => {
            runner.abandon(record).await?;
            *slot = None;
        }
        (Action::Resume(_), Some(record)) => runner.resume(record, spec).await?,
        (Action::Start(Op::Update), Some(record)) => runner.update(record, spec).await?,
        (Action::Start(Op::Delete), Some(record)) => runner.delete_with(record, spec).await?,
        (Action::Start(_), Some(record)) => drop(runner.read(record).await?),
    }
    Ok(())
}
