//! Writes that one apply begins and another ends.

use std::sync::{Arc, Mutex, MutexGuard};

use crudline::{Cx, Error, Status, resource};

use super::core::{Action, Core, value};
use crate::Schema;

#[derive(Schema)]
struct MachineSpec {
    size: u32,
    #[terraform(sensitive)]
    password: Option<String>,
}

/// It reports the size under another name, so only `settled` can compare the two.
#[derive(Clone, Default, PartialEq, Schema)]
struct Machine {
    cores: u32,
    running: bool,
}

#[derive(Default)]
struct Host {
    machine: Machine,
    is_booting: bool,
    password: Option<String>,
    /// Every read after this call is refused.
    breaks_at: Option<&'static str>,
    is_broken: bool,
    /// A resize is taken at once, and shows after this many reads.
    reads_per_resize: u32,
    resizing: Option<(u32, u32)>,
    writes: Vec<&'static str>,
}

#[derive(Clone, Default)]
struct Machines(Arc<Mutex<Host>>);

#[resource(timeouts(default = "20m"))]
impl Machines {
    fn host(&self) -> MutexGuard<'_, Host> {
        self.0.lock().unwrap()
    }

    async fn write(&self, call: &'static str, change: impl FnOnce(&mut Host)) -> Result<(), Error> {
        let mut host = self.host();
        host.writes.push(call);
        change(&mut host);
        host.is_broken = host.breaks_at.take_if(|at| *at == call).is_some();
        Ok(())
    }

    async fn create(&self, spec: &MachineSpec) -> Result<u32, Error> {
        let (cores, running) = (spec.size, true);
        self.write("create", |host| host.machine = Machine { cores, running })
            .await?;
        Ok(1)
    }

    async fn read(&self, _: &u32) -> Result<Status<Machine>, Error> {
        let mut host = self.host();
        match host.resizing.take() {
            Some((cores, 0)) => host.machine.cores = cores,
            resizing => host.resizing = resizing.map(|(cores, reads)| (cores, reads - 1)),
        }
        match (host.is_broken, host.is_booting) {
            (true, _) => Err(Error::fatal("the API is down")),
            (_, true) => Ok(Status::Pending(host.machine.clone())),
            _ => Ok(Status::Ready(host.machine.clone())),
        }
    }

    async fn update(&self, _: &u32, spec: &MachineSpec, cx: &Cx<Machine>) -> Result<(), Error> {
        let (now, before) = (cx.last_state().unwrap(), cx.state_before().unwrap());
        let resize = |host: &mut Host| host.resizing = Some((spec.size, host.reads_per_resize));
        if cx.changes("password") {
            self.host().password.clone_from(&spec.password);
        }
        if now.cores != spec.size {
            cx.call_again();
            match now.running {
                true => {
                    self.write("stop", |host| host.machine.running = false)
                        .await
                }
                false => self.write("resize", resize).await,
            }
        } else if before.running && !now.running {
            self.write("start", |host| host.machine.running = true)
                .await
        } else {
            Ok(())
        }
    }

    fn settled(spec: &MachineSpec, seen: &Machine) -> bool {
        spec.size == seen.cores
    }

    async fn delete(&self, _: &u32) -> Result<(), Error> {
        self.write("delete", |_| {}).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_a_failed_apply_left_stopped_is_started_by_the_next() {
    for call in ["stop", "resize"] {
        let machines = Machines::default();
        let mut core = Core::serving(machines.clone());
        core.apply(&value!({ "size": 1 })).await;
        machines.host().breaks_at = Some(call);
        let larger = value!({ "size": 2 });
        core.try_apply(&larger, &larger).await.unwrap_err();
        assert!(!machines.host().machine.running);

        machines.host().is_broken = false;
        core.refresh().await;
        assert_eq!(core.apply(&larger).await, Action::Update);
        assert_eq!(
            machines.host().writes,
            ["create", "stop", "resize", "start"]
        );

        // The next update begins from what it finds.
        machines.host().machine.running = false;
        core.apply(&value!({ "size": 3 })).await;
        assert_eq!(machines.host().writes[4..], ["resize"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_password_that_a_failed_update_may_have_set_can_be_reverted() {
    let machines = Machines::default();
    let mut core = Core::serving(machines.clone());
    let (old, new) = (
        value!({ "size": 1, "password": "old-one" }),
        value!({ "size": 2, "password": "new-one" }),
    );
    core.apply(&old).await;
    machines.host().breaks_at = Some("stop");
    core.try_apply(&new, &new).await.unwrap_err();
    assert_eq!(machines.host().password.as_deref(), Some("new-one"));

    machines.host().is_broken = false;
    core.apply(&old).await;
    assert_eq!(machines.host().password.as_deref(), Some("old-one"));
    assert!(machines.host().machine.running);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_create_leaves_what_was_edited_to_an_update() {
    let machines = Machines::default();
    let sized = |size: u32| value!({ "size": size, "timeouts": { "fail_on_timeout": false } });
    let mut core = Core::serving(machines.clone());
    machines.host().is_booting = true;
    core.apply(&sized(1)).await;
    assert!(core.warnings[0].summary.ends_with("is not finished"));

    // That is longer than a create waits for the effect of an update.
    machines.host().reads_per_resize = 30;
    machines.host().is_booting = false;
    assert_eq!(core.apply(&sized(2)).await, Action::Update);
    assert_eq!(
        machines.host().writes,
        ["create", "stop", "resize", "start"]
    );
    assert_eq!(core.plan(&sized(2)).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_the_api_does_not_apply_is_not_blamed_on_time() {
    #[derive(Clone, Schema)]
    struct Disk {
        size: u32,
    }
    let mut core = Core::new::<Disk, Disk>(|_| value!({ "size": 8 }));
    let config = value!({ "size": 5 });
    let error = core.try_apply(&config, &config).await.unwrap_err();
    assert!(
        error.detail.contains("likely to differ in the same way"),
        "{error:?}"
    );

    // As that says: the value that the API shows, and `untaint`.
    core.apply(&value!({ "size": 8 })).await;
    assert_eq!(core.plan(&value!({ "size": 8 })).await, Action::Nothing);

    core.cloud().replies = true;
    let error = core.try_apply(&config, &config).await.unwrap_err();
    assert!(
        error.detail.contains("more time would not help"),
        "{error:?}"
    );
    assert!(!error.detail.contains("CRUDLINE_TIMEOUT"));
}

#[tokio::test(start_paused = true)]
async fn a_password_that_a_failed_update_left_alone_is_not_sent_by_the_next() {
    let machines = Machines::default();
    let mut core = Core::serving(machines.clone());
    let sized = |size: u32| value!({ "size": size, "password": "first-one" });
    core.apply(&sized(1)).await;
    machines.host().password = Some("chosen-since".into());
    machines.host().breaks_at = Some("stop");
    core.try_apply(&sized(2), &sized(2)).await.unwrap_err();

    machines.host().is_broken = false;
    core.apply(&sized(2)).await;
    assert_eq!(machines.host().machine.cores, 2);
    assert_eq!(machines.host().password.as_deref(), Some("chosen-since"));
}
