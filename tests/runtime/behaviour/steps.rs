//! Guarantee 6: a change may take several steps, and succeeds only if the object shows it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{BoxError, Cx, EventKind, Store, resource};
use tokio::time::{Instant, sleep};

use crate::support::{
    Error, FailureKind, Operation, OperationStatus, Runner, Status, Wanted, assert_says,
    cancel_after, kill_after, span,
};

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
struct Machine {
    fields: [u32; 3],
    running: bool,
    uptime: u64,
}

type Record = crudline::Record<u32, Machine>;

const OLD: Machine = Machine {
    fields: [0; 3],
    running: true,
    uptime: 0,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Write {
    Set(usize, u32),
    Stop,
    Start,
}

struct Work {
    write: Write,
    ends_at: Instant,
    ending: OperationStatus,
    has_effect: bool,
}

/// An API that takes one write at a time.
#[derive(Default)]
struct Cloud {
    takes: Duration,
    has_operations: bool,
    shows_uptime: bool,
    needs_stop: bool,
    fails_first_start: bool,
    /// How the first writes end, none of which has any effect.
    endings: Vec<OperationStatus>,
    work: Mutex<Vec<Work>>,
}

impl Cloud {
    fn with_operations(takes: &str) -> Self {
        Self {
            has_operations: true,
            ..Self::silent(takes)
        }
    }

    fn silent(takes: &str) -> Self {
        Self {
            takes: span(takes),
            ..Self::default()
        }
    }

    fn machine(&self) -> Machine {
        let (mut machine, work) = (OLD, self.work.lock().unwrap());
        for work in work
            .iter()
            .filter(|work| work.has_effect && work.ends_at <= Instant::now())
        {
            match work.write {
                Write::Set(field, value) => machine.fields[field] = value,
                write => machine.running = write == Write::Start,
            }
        }
        if let Some(first) = work.first().filter(|_| self.shows_uptime) {
            machine.uptime = (Instant::now() + self.takes - first.ends_at).as_millis() as u64;
        }
        machine
    }

    async fn send(&self, write: Write) -> Result<Option<Operation>, Error> {
        let mut work = self.work.lock().unwrap();
        if let Some(last) = work.last().filter(|last| Instant::now() < last.ends_at) {
            assert_eq!(last.write, write, "a step was sent beside another");
            return Err(Error::conflict("busy"));
        }
        let is_first_start = write == Write::Start && work.iter().all(|it| it.write != write);
        let ending = match self.fails_first_start && is_first_start {
            true => Some(OperationStatus::Failed("no capacity".into())),
            false => self.endings.get(work.len()).cloned(),
        };
        work.push(Work {
            write,
            ends_at: Instant::now() + self.takes,
            has_effect: ending.is_none(),
            ending: ending.unwrap_or(OperationStatus::Done),
        });
        Ok(self
            .has_operations
            .then(|| Operation::new((work.len() - 1).to_string())))
    }

    async fn poll(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        let work = &self.work.lock().unwrap()[operation.as_str().parse::<usize>().unwrap()];
        Ok(match Instant::now() < work.ends_at {
            true => OperationStatus::Running,
            false => work.ending.clone(),
        })
    }

    async fn send_next(
        &self,
        fields: &[u32; 3],
        cx: &Cx<Machine>,
    ) -> Result<Option<Operation>, Error> {
        let (now, before) = (cx.last_state().unwrap(), cx.state_before().unwrap());
        let Some(field) = (0..3).find(|&field| now.fields[field] != fields[field]) else {
            return match before.running && !now.running {
                true => self.send(Write::Start).await,
                false => Ok(None),
            };
        };
        if self.needs_stop {
            cx.call_again();
        }
        match self.needs_stop && now.running {
            true => self.send(Write::Stop).await,
            false => self.send(Write::Set(field, fields[field])).await,
        }
    }

    fn writes(&self) -> Vec<Write> {
        self.work
            .lock()
            .unwrap()
            .iter()
            .map(|work| work.write)
            .collect()
    }
}

/// Declares a resource whose create makes a machine with no fields set.
macro_rules! machines {
    ($make:ident: $name:ident { $($handlers:tt)* }) => {
        struct $name(Arc<Cloud>);

        fn $make(cloud: Cloud) -> (Arc<Cloud>, Runner<$name>) {
            let cloud = Arc::new(cloud);
            (cloud.clone(), Runner::new($name(cloud)))
        }

        #[resource(timeouts(default = "90m"), retain)]
        impl $name {
            async fn create(&self, _: &[u32; 3]) -> Result<u32, Error> {
                Ok(1)
            }

            async fn read(&self, _: &u32) -> Result<Status<Machine>, Error> {
                Ok(Status::Ready(self.0.machine()))
            }

            async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
                self.0.poll(operation).await
            }

            fn settled(fields: &[u32; 3], seen: &Machine) -> bool {
                *fields == seen.fields
            }

            $($handlers)*
        }
    };
}

machines!(updatable: Updatable {
    async fn update(&self, _: &u32, fields: &[u32; 3], cx: &Cx<Machine>) -> Result<Option<Operation>, Error> {
        self.0.send_next(fields, cx).await
    }
});

machines!(configurable: Configurable {
    async fn configure(&self, _: &u32, fields: &[u32; 3], _: &Machine, cx: &Cx<Machine>) -> Result<Option<Operation>, Error> {
        self.0.send_next(fields, cx).await
    }
});

/// Keeps the record as JSON, which is all that survives a crash.
#[derive(Clone, Default)]
struct Disk(Arc<Mutex<String>>);

impl Store<u32, Machine> for Disk {
    async fn save(&self, record: &Record) -> Result<(), BoxError> {
        *self.0.lock().unwrap() = serde_json::to_string(record)?;
        Ok(())
    }

    async fn remove(&self, _: &Record) -> Result<(), BoxError> {
        Err("the object was given up".into())
    }
}

impl Disk {
    fn load(&self) -> Option<Record> {
        serde_json::from_str(&self.0.lock().unwrap()).ok()
    }
}

fn old_record() -> Record {
    Record::new(1).with_state(OLD)
}

fn wanted(fields: &[u32; 3]) -> Wanted<'_, [u32; 3]> {
    Wanted::Present {
        spec: fields,
        revision: "2",
    }
}

#[track_caller]
fn assert_took(began: Instant, least: &str, most: &str) {
    let took = began.elapsed();
    assert!((span(least)..=span(most)).contains(&took), "{took:?}");
}

const THREE_WRITES: [Write; 3] = [Write::Set(0, 1), Write::Set(1, 2), Write::Set(2, 3)];

#[tokio::test(start_paused = true)]
async fn three_fields_take_three_operations_and_no_warning() {
    let ((cloud, runner), began) = (updatable(Cloud::with_operations("5m")), Instant::now());
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let runner = runner.with_observer(move |event| {
        if matches!(
            event.kind,
            EventKind::Step { .. } | EventKind::Retry { .. } | EventKind::Warning(_)
        ) {
            heard.lock().unwrap().push(event.kind.to_string());
        }
    });
    runner.update(&mut old_record(), &[1, 2, 3]).await.unwrap();
    assert_eq!(cloud.writes(), THREE_WRITES);
    assert_eq!(
        *events.lock().unwrap(),
        ["step 2 of `update`", "step 3 of `update`"]
    );
    assert_took(began, "15m", "15m45s");
}

#[tokio::test(start_paused = true)]
async fn without_operations_a_step_is_over_once_the_object_has_changed_and_stays_so() {
    let ((cloud, runner), began) = (updatable(Cloud::silent("5m")), Instant::now());
    runner.update(&mut old_record(), &[1, 2, 3]).await.unwrap();
    assert_eq!(cloud.writes(), THREE_WRITES);
    assert_took(began, "16m", "17m");
}

#[tokio::test(start_paused = true)]
async fn a_crash_or_cancel_at_any_point_ends_with_every_step_made_once() {
    for (seconds, has_operations) in (1..900)
        .step_by(13)
        .flat_map(|at| [(at, true), (at, false)])
    {
        let (cloud, runner) = updatable(Cloud {
            has_operations,
            ..Cloud::silent("5m")
        });
        let (disk, at) = (Disk::default(), format!("{seconds}s"));
        let runner = runner.with_store(disk.clone());
        let mut record = Some(old_record());
        if seconds % 2 == 0 {
            kill_after(&at, runner.converge(wanted(&[1, 2, 3]), &mut record)).await;
        } else {
            let runner = runner.clone().with_cancellation(cancel_after(&at));
            runner
                .converge(wanted(&[1, 2, 3]), &mut record)
                .await
                .unwrap_err();
        }
        runner
            .converge(wanted(&[1, 2, 3]), &mut disk.load())
            .await
            .unwrap();
        assert_eq!(cloud.writes(), THREE_WRITES, "at {at}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_is_stopped_for_a_resize_runs_again_also_after_a_crash() {
    for (seconds, has_operations) in (1..180).step_by(7).flat_map(|at| [(at, true), (at, false)]) {
        let (cloud, runner) = updatable(Cloud {
            has_operations,
            needs_stop: true,
            ..Cloud::silent("1m")
        });
        let disk = Disk::default();
        let runner = runner.with_store(disk.clone());
        kill_after(
            &format!("{seconds}s"),
            runner.converge(wanted(&[1, 0, 0]), &mut Some(old_record())),
        )
        .await;
        let mut record = disk.load();
        runner
            .converge(wanted(&[1, 0, 0]), &mut record)
            .await
            .unwrap();
        sleep(span("1m")).await;
        assert_eq!(
            cloud.writes(),
            [Write::Stop, Write::Set(0, 1), Write::Start],
            "at {seconds}s"
        );
        assert!(cloud.machine().running);
        assert_eq!(record.unwrap().state_before(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_was_stopped_before_its_resize_stays_stopped() {
    let (cloud, runner) = updatable(Cloud {
        needs_stop: true,
        ..Cloud::with_operations("1m")
    });
    cloud.send(Write::Stop).await.unwrap();
    sleep(span("1m")).await;
    let mut record = Record::new(1).with_state(cloud.machine());
    runner.update(&mut record, &[1, 0, 0]).await.unwrap();
    assert_eq!(cloud.writes(), [Write::Stop, Write::Set(0, 1)]);
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_says_try_again_is_sent_again_within_the_deadline() {
    let later = OperationStatus::Retry("try again later".into());
    let (cloud, runner) = updatable(Cloud {
        endings: vec![later.clone(); 2],
        ..Cloud::with_operations("1m")
    });
    runner.update(&mut old_record(), &[1, 0, 0]).await.unwrap();
    assert_eq!(cloud.writes(), [Write::Set(0, 1); 3]);

    let (_, runner) = updatable(Cloud {
        endings: vec![later; 1000],
        ..Cloud::with_operations("1m")
    });
    let failure = runner
        .update(&mut old_record(), &[1, 0, 0])
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_says(&failure, &["try again later"]);
}

#[tokio::test(start_paused = true)]
async fn the_first_of_two_steps_fails_with_its_reason() {
    let endings = vec![OperationStatus::Failed("no quota".into())];
    let (cloud, runner) = updatable(Cloud {
        endings,
        ..Cloud::with_operations("1m")
    });
    let failure = runner
        .update(&mut old_record(), &[1, 2, 0])
        .await
        .unwrap_err();
    assert_says(&failure, &["no quota"]);
    assert_eq!(cloud.writes(), [Write::Set(0, 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_finished_step_that_changes_nothing_fails_after_consistency() {
    let endings = vec![OperationStatus::Done];
    let (cloud, runner) = updatable(Cloud {
        endings,
        ..Cloud::with_operations("1m")
    });
    let (mut record, began) = (old_record(), Instant::now());
    let failure = runner.update(&mut record, &[1, 0, 0]).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::NotApplied);
    assert_took(began, "1m30s", "1m40s");

    runner.resume(&mut record, &[1, 0, 0]).await.unwrap();
    assert_eq!(cloud.writes().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn repeats_back_off_if_only_an_uptime_changes() {
    let endings = vec![OperationStatus::Done; 1000];
    let (cloud, runner) = updatable(Cloud {
        endings,
        shows_uptime: true,
        ..Cloud::with_operations("10ms")
    });
    let failure = runner
        .update(&mut old_record(), &[1, 0, 0])
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    // 90 minutes, at 15s to 30s apart.
    assert!(
        (180..380).contains(&cloud.writes().len()),
        "{}",
        cloud.writes().len()
    );
}

#[tokio::test(start_paused = true)]
async fn configure_is_called_until_the_new_object_is_settled() {
    for cloud in [Cloud::with_operations("2m"), Cloud::silent("2m")] {
        let (cloud, runner) = configurable(cloud);
        let record = runner.create(&[1, 2, 3]).await.unwrap();
        assert_eq!(
            (record.state().unwrap().fields, cloud.writes()),
            ([1, 2, 3], THREE_WRITES.into())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_fails_and_keeps_its_record_if_configure_never_lands() {
    let (_, runner) = configurable(Cloud {
        endings: vec![OperationStatus::Done],
        ..Cloud::silent("1s")
    });
    let (record, failure) = runner.create(&[1, 0, 0]).await.unwrap_err().into_parts();
    assert_says(&failure, &["timed out", "never matched the spec"]);
    assert_eq!(record.unwrap().id(), Some(&1));
}

#[tokio::test(start_paused = true)]
async fn without_configure_an_update_brings_a_new_object_to_its_spec() {
    let (cloud, runner) = updatable(Cloud::with_operations("5m"));
    drop(runner.create(&[1, 2, 3]).await.unwrap());
    assert_eq!(cloud.writes(), THREE_WRITES);

    let (cloud, runner) = updatable(Cloud::with_operations("5m"));
    drop(runner.create(&[0, 0, 0]).await.unwrap());
    assert_eq!(cloud.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn that_update_gets_only_consistency_to_show_an_effect() {
    let (cloud, runner) = updatable(Cloud {
        endings: vec![OperationStatus::Done],
        ..Cloud::silent("1s")
    });
    let began = Instant::now();
    let (record, failure) = runner.create(&[1, 0, 0]).await.unwrap_err().into_parts();
    assert_eq!(
        (failure.kind(), cloud.writes().len()),
        (FailureKind::NotApplied, 1)
    );
    assert_says(&failure, &["doesn't match the spec", "keep its record"]);
    assert_took(began, "30s", "31s");

    runner
        .resume(&mut record.unwrap(), &[1, 0, 0])
        .await
        .unwrap();
    assert_eq!(cloud.machine().fields, [1, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_new_machine_that_is_stopped_for_a_step_runs_again_also_after_a_crash() {
    for seconds in (1..180).step_by(7) {
        let cloud = || Cloud {
            needs_stop: true,
            ..Cloud::with_operations("1m")
        };
        create_across_a_crash(updatable(cloud()), seconds).await;
        create_across_a_crash(configurable(cloud()), seconds).await;
    }
}

async fn create_across_a_crash<R>((cloud, runner): (Arc<Cloud>, Runner<R>), seconds: u32)
where
    R: crudline::Resource<Id = u32, Spec = [u32; 3], State = Machine>,
{
    let (disk, at, spec) = (Disk::default(), format!("{seconds}s"), [1, 0, 0]);
    let runner = runner.with_store(disk.clone());
    kill_after(&at, runner.converge(wanted(&spec), &mut None)).await;
    let mut record = disk.load();
    runner.converge(wanted(&spec), &mut record).await.unwrap();
    sleep(span("1m")).await;
    let writes = [Write::Stop, Write::Set(0, 1), Write::Start];
    assert_eq!(cloud.writes(), writes, "at {at}");
    assert_eq!(record.unwrap().state_before(), None);
}

#[tokio::test(start_paused = true)]
async fn a_new_machine_whose_start_has_failed_is_started_when_its_create_is_resumed() {
    let (cloud, runner) = updatable(Cloud {
        needs_stop: true,
        fails_first_start: true,
        ..Cloud::with_operations("1m")
    });
    let (record, failure) = runner.create(&[1, 0, 0]).await.unwrap_err().into_parts();
    assert_says(&failure, &["no capacity"]);
    let mut record = record.unwrap();
    runner.resume(&mut record, &[1, 0, 0]).await.unwrap();
    assert!(cloud.machine().running);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_undoes_an_interrupted_one_sees_what_that_has_done() {
    let (cloud, runner) = updatable(Cloud::with_operations("5m"));
    let mut record = old_record();
    let cancelled = runner.clone().with_cancellation(cancel_after("1m"));
    cancelled.update(&mut record, &[1, 0, 0]).await.unwrap_err();
    runner.update(&mut record, &[0, 0, 0]).await.unwrap();
    assert_eq!(cloud.writes(), [Write::Set(0, 1), Write::Set(0, 0)]);
    assert_eq!(cloud.machine().fields, [0, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn an_uptime_does_not_keep_a_step_from_ending_on_an_api_that_says_nothing() {
    let ((cloud, runner), began) = (
        updatable(Cloud {
            shows_uptime: true,
            ..Cloud::silent("10s")
        }),
        Instant::now(),
    );
    runner.update(&mut old_record(), &[1, 2, 3]).await.unwrap();
    assert_eq!(cloud.writes(), THREE_WRITES);
    assert_took(began, "1m", "2m");
}
