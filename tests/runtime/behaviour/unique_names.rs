//! A name that is unique beside an ID that the server chooses.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::{Done, resource};
use crudline_test::Check;
use tokio::time::{Instant, sleep};

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    RequestLost,
    ReplyLost,
    Hangs,
    /// Someone else takes the name just before the create arrives.
    Overtaken,
}

#[derive(Default)]
struct Server {
    teams: BTreeMap<u32, String>,
    last_id: u32,
    /// What befalls the next create.
    mishap: Option<Mishap>,
    /// A deleted team, which lookups by name still show until this time.
    ghost: Option<(u32, String, Instant)>,
    creates: usize,
    /// Whether `import` has the mistake of finding no name.
    is_blind: bool,
}

impl Drop for Server {
    fn drop(&mut self) {
        let has_met_it = self.mishap.is_none() || std::thread::panicking();
        assert!(has_met_it, "the mishap never happened");
    }
}

impl Server {
    fn add(&mut self, name: &str) -> Result<u32, Error> {
        if self.teams.values().any(|taken| taken == name) {
            return Err(Error::conflict("the name is taken"));
        }
        self.last_id += 1;
        self.teams.insert(self.last_id, name.to_owned());
        Ok(self.last_id)
    }
}

#[derive(Clone, Default)]
struct Teams(Arc<Mutex<Server>>);

#[resource(timeouts(default = "10m"))]
impl Teams {
    fn unique_name(name: &str) -> String {
        name.to_owned()
    }

    async fn import(&self, text: &str) -> Result<u32, Error> {
        let server = self.server();
        let ghost = server.ghost.iter().filter(|ghost| Instant::now() < ghost.2);
        let mut listed = ghost.map(|(id, name, _)| (id, name)).chain(&server.teams);
        let found = listed.find(|(_, name)| *name == text && !server.is_blind);
        let found = found.map(|(id, _)| *id).or(text.parse().ok());
        found.ok_or(Error::not_found("no team has that name"))
    }

    async fn create(&self, name: &str) -> Result<u32, Error> {
        self.post(name).await
    }

    async fn read(&self, id: &u32) -> Result<Status<String>, Error> {
        let team = self.server().teams.get(id).cloned();
        Ok(team.map_or(Status::Gone, Status::Ready))
    }

    async fn delete(&self, id: &u32) -> Result<(), Error> {
        let mut server = self.server();
        let name = server.teams.remove(id).ok_or(Error::not_found("no team"))?;
        server.ghost = Some((*id, name, Instant::now() + span("10s")));
        Ok(())
    }
}

impl Teams {
    fn with(mishap: Mishap) -> Self {
        let teams = Self::default();
        teams.server().mishap = Some(mishap);
        teams
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }

    async fn post(&self, name: &str) -> Result<u32, Error> {
        let mishap = self.server().mishap.take();
        self.server().creates += 1;
        match mishap {
            Some(Mishap::RequestLost) => return Err(Error::ambiguous("reset")),
            Some(Mishap::Overtaken) => drop(self.server().add(name)),
            _ => {}
        }
        let id = self.server().add(name)?;
        match mishap {
            Some(Mishap::ReplyLost) => return Err(Error::ambiguous("reset")),
            Some(Mishap::Hangs) => sleep(span("1h")).await,
            _ => {}
        }
        Ok(id)
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_in_doubt_ends_with_one_object() {
    for (mishap, creates) in [
        (Mishap::ReplyLost, 1),
        (Mishap::Hangs, 1),
        (Mishap::RequestLost, 2),
    ] {
        let teams = Teams::with(mishap);
        let record = Runner::new(teams.clone()).create("dev").await.unwrap();
        assert_eq!(
            (record.id(), record.progress().unique_name()),
            (Some(&1), None)
        );
        let server = teams.server();
        assert_eq!((server.teams.len(), server.creates), (1, creates));
    }
}

#[tokio::test(start_paused = true)]
async fn a_strangers_object_is_never_taken_for_ours() {
    let (before, between) = (Teams::default(), Teams::with(Mishap::Overtaken));
    before.server().add("dev").unwrap();
    for (teams, creates, taken_id) in [(before, 0, Some("1")), (between, 1, None)] {
        let created = Runner::new(teams.clone()).create("dev").await;
        let (record, failure) = created.unwrap_err().into_parts();
        assert_eq!((record, failure.kind()), (None, FailureKind::Conflict));
        assert_eq!(
            (teams.server().creates, failure.taken_id()),
            (creates, taken_id)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_the_search_is_for_the_name_that_was_sent() {
    let teams = Teams::with(Mishap::Hangs);
    teams.server().add("ops").unwrap();
    let (runner, mut slot) = (Runner::new(teams.clone()), None);
    let wanted = Wanted::Present {
        spec: "dev",
        revision: "1",
    };
    kill_after("5s", runner.converge(wanted, &mut slot)).await;
    let mut slot = serde_json::from_value(serde_json::to_value(slot).unwrap()).unwrap();
    // The spec has since been edited to the stranger's name.
    runner
        .converge(Wanted::Absent { spec: Some("ops") }, &mut slot)
        .await
        .unwrap();
    assert!(teams.server().teams.values().eq(["ops"]));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_was_never_seen_free_proves_nothing() {
    let teams = Teams::default();
    teams.server().add("dev").unwrap();
    let mut record = crudline::Record::in_doubt(crudline::RequestKey::random());
    let failure = Runner::new(teams)
        .resume(&mut record, "dev")
        .await
        .unwrap_err();
    assert_eq!(
        (record.id(), failure.kind()),
        (None, FailureKind::OutcomeUnknown)
    );
}

#[tokio::test(start_paused = true)]
async fn a_replacement_outwaits_a_list_that_still_shows_the_old_object() {
    let teams = Teams::default();
    let runner = Runner::new(teams.clone());
    let mut old = runner.create("dev").await.unwrap();
    runner.delete(&mut old).await.unwrap();
    teams.server().mishap = Some(Mishap::ReplyLost);
    assert_eq!(runner.create("dev").await.unwrap().id(), Some(&2));
    assert_eq!(teams.server().creates, 2);
}

#[tokio::test(start_paused = true)]
async fn the_check_passes_a_right_lookup_and_blames_a_wrong_one() {
    for is_blind in [false, true] {
        let teams = Teams::default();
        teams.server().is_blind = is_blind;
        let check = Check::from_fn(|| teams.clone())
            .specs(["dev"])
            .strangers(["ops"]);
        let census = async || Vec::from_iter(teams.server().teams.keys().copied());
        match check.census(census).run().await {
            Ok(report) => assert!(!is_blind && report.notes().is_empty(), "{report}"),
            Err(findings) => {
                assert!(is_blind, "{findings}");
                assert_says(&findings, &["by its `unique_name`"]);
            }
        }
    }
}

/// The same teams, which can be renamed, and are busy at the first try.
struct Renamed(Teams, AtomicBool);

#[resource(timeouts(default = "10m"), retain)]
impl Renamed {
    fn unique_name(name: &str) -> String {
        name.to_owned()
    }

    async fn import(&self, name: &str) -> Result<u32, Error> {
        self.0.import(name).await
    }

    async fn create(&self, name: &str) -> Result<u32, Error> {
        self.0.post(name).await
    }

    async fn read(&self, id: &u32) -> Result<Status<String>, Error> {
        self.0.read(id).await
    }

    async fn update(&self, id: &u32, name: &str) -> Result<Done<String>, Error> {
        let teams = &mut self.0.server().teams;
        let is_taken = teams.iter().any(|it| it.0 != id && it.1 == name);
        if is_taken || !self.1.swap(true, Ordering::Relaxed) {
            return Err(Error::conflict("409 Conflict"));
        }
        teams.insert(*id, name.to_owned());
        Ok(Done(name.to_owned()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_rename_to_a_taken_name_fails_at_once_but_a_busy_object_is_waited_for() {
    for (name, failure) in [
        ("dev", Some(FailureKind::Conflict)),
        ("ops", None),
        ("qa", None),
    ] {
        let teams = Teams::default();
        teams.server().add("dev").unwrap();
        let runner = Runner::new(Renamed(teams.clone(), false.into()));
        let mut record = runner.create("ops").await.unwrap();
        let began = Instant::now();
        let outcome = runner.update(&mut record, name).await;
        assert_eq!(outcome.err().map(|it| it.kind()), failure, "{name}");
        assert!(began.elapsed() < span("5s"));
        assert_eq!(teams.server().teams[&2], failure.map_or(name, |_| "ops"));
    }
}
