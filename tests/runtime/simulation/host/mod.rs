//! A host that keeps one object. It runs random operations in rough weather, and then converges.

mod choose;
mod run;
mod settle;

use std::time::Duration;

use crudline::{Op, RequestKey, Settings};
use tokio::time::sleep;

use crate::api::{Id, Record, Spec};
use crate::rules::{self, Deadline};
use crate::runners::{Action, Perform};
use crate::world::{Shared, Weather};

pub struct Host<'a> {
    index: usize,
    world: &'a Shared,
    runner: &'a dyn Perform,
    settings: Settings,
    record: Option<Record>,
    /// When the run began that made the record.
    key_made_at: Duration,
    spec: Spec,
    /// Part of the revision, which otherwise comes back whenever the spec does.
    lost_writes: u32,
    /// The spec was edited during an unfinished operation, so `resume` can't be given its spec.
    edited_midway: bool,
    /// The last run was reported as outcome unknown.
    in_doubt: bool,
    /// The last run, if it was an interrupted `converge`.
    interrupted: Option<(Action, Deadline)>,
    abandoned: Vec<RequestKey>,
}

impl<'a> Host<'a> {
    pub fn new(index: usize, world: &'a Shared, runner: &'a dyn Perform) -> Self {
        Self {
            index,
            world,
            runner,
            settings: world.lock().settings,
            record: None,
            key_made_at: Duration::ZERO,
            spec: Spec {
                name: 100 * index as Id,
                size: 0,
                password: 0,
            },
            lost_writes: 0,
            edited_midway: false,
            in_doubt: false,
            interrupted: None,
            abandoned: Vec::new(),
        }
    }

    pub async fn live(&mut self) {
        let (steps, converging) = {
            let dice = &mut self.world.lock().dice;
            (2 + dice.below(10), dice.pick(&[0.0, 0.5, 1.0]))
        };
        for _ in 0..steps {
            self.let_others_act().await;
            let action = match self.interrupted {
                Some((action, _)) if self.world.lock().dice.chance(0.7) => action,
                _ => {
                    self.interrupted = None;
                    self.draw_timeouts();
                    self.choose(converging).await
                }
            };
            self.run(action).await;
            let pause = self.world.lock().dice.between(0.001, 100.0);
            sleep(pause).await;
            self.check_accounts();
        }
    }

    fn draw_timeouts(&mut self) {
        let mut world = self.world.lock();
        let shortest = if world.weather == Weather::OneHang {
            40.0
        } else {
            1.0
        };
        for op in Op::ALL {
            self.settings = self
                .settings
                .with_timeout(op, world.dice.between(shortest, 2000.0));
        }
    }

    fn check_accounts(&self) {
        let mut world = self.world.lock();
        rules::check_accounts(
            &mut world,
            self.index,
            self.record.as_ref(),
            &self.abandoned,
        );
    }
}
