//! What a host can see of a running operation.

use std::io::Write;
use std::sync::{Arc, Mutex};

use crate::support::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn an_observer_sees_attempts_retries_and_status_changes() {
    let (api, runner) = plain();
    api.read
        .answers([pending(1), pending(1), never(), busy(), ready(1)]);
    let log = Log::default();
    let writer = log.clone();
    let runner = runner
        .with_settings(|s| s.with_backoff_max(span("1ms")))
        .with_observer(move |event| writeln!(writer.clone(), "{}", event.kind).unwrap());
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(
        log.text().lines().collect::<Vec<_>>(),
        [
            "started, limit 20m",
            "calling `create`, attempt 1",
            "`create` gave the ID",
            "calling `read`, attempt 1",
            "status: pending",
            "calling `read`, attempt 1",
            "calling `read`, attempt 1",
            "`read` cut off after 30s",
            "calling `read`, attempt 2",
            "`read` failed, next call in 0s: the server is busy",
            "calling `read`, attempt 3",
            "status: ready",
            "succeeded",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn an_observers_panic_loses_nothing() {
    let (_, runner) = plain();
    let record = runner
        .with_observer(|_| panic!("a closed pipe"))
        .create(&1)
        .await
        .unwrap();
    assert_holds(&record, Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn tracing_gets_the_same_events_in_a_span_per_operation() {
    let log = Log::default();
    let writer = log.clone();
    // Global, because tracing caches across threads whether anyone is listening.
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(move || writer.clone());
    tracing::subscriber::set_global_default(subscriber.finish()).unwrap();

    let (api, runner) = plain();
    api.create.answers([accepted_with_secret()]);
    api.read.answers([busy(), ready(1)]);
    let key = runner.create(&1).await.unwrap().key();
    let span = format!(r#"operation{{resource="Plain" op="create" key={key} id={ID}}}: crudline:"#);
    assert_says(
        &log.text(),
        &[
            &format!("{span} `read` failed"),
            &format!("{span} status: ready"),
        ],
    );
    assert!(!log.text().contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn futures_are_send_for_any_resource_and_store() {
    async fn spawned<R, S>(runner: Runner<R, S>, spec: R::Spec) -> Result<(), Failure>
    where
        R: Resource<Spec: Send + Sized> + 'static,
        S: crudline::Store<R::Id, R::State> + 'static,
    {
        let life = async move {
            let mut record = runner.create(&spec).await.unwrap();
            runner.read(&mut record).await?;
            runner.update(&mut record, &spec).await?;
            runner.resume(&mut record, &spec).await?;
            let mut adopted = runner.adopt(record.id().unwrap().clone()).await?;
            runner.delete(&mut adopted).await
        };
        tokio::spawn(life).await.unwrap()
    }

    spawned(Runner::new(Quota(Api::new())).with_store(Memory::new()), 1)
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_warning_is_reported_once_in_an_operation_even_if_its_handler_fails() {
    struct Retired;

    #[crudline::resource(retain)]
    impl Retired {
        async fn create(&self, (): &(), cx: &crudline::Cx<u8>) -> Result<u8, Error> {
            cx.warn("near the quota");
            cx.warn(" \n");
            Ok(7)
        }

        async fn read(&self, _: &u8, cx: &crudline::Cx<u8>) -> Result<Status<u8>, Error> {
            cx.warn("retired");
            match cx.last_state().unwrap_or_default() {
                polls @ ..3 => Ok(Status::Pending(polls + 1)),
                _ => {
                    cx.warn("last words");
                    Err(Error::fatal("refused"))
                }
            }
        }
    }

    let log = Log::default();
    let writer = log.clone();
    let runner = Runner::new(Retired).with_observer(move |event| {
        if let crudline::EventKind::Warning(text) = event.kind {
            write!(writer.clone(), "{text};").unwrap();
        }
    });
    let (record, _) = runner.create(&()).await.unwrap_err().into_parts();
    assert_eq!(log.text(), "near the quota;retired;last words;");

    runner.read(&mut record.unwrap()).await.unwrap_err();
    assert!(log.text().ends_with("last words;retired;last words;"));
}
