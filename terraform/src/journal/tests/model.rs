//! A team that does everything at random, and three things that must hold whatever it does: no
//! object ends in two places, none in a state is deleted, and none is duplicated without a word.
//!
//! `CRUDLINE_SEEDS=5000` runs more seeds, and `CRUDLINE_SEEDS=17..18` one. A seed fixes what the
//! team does, but not how a process's threads interleave.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use crudline::RequestKey;
use fastrand::Rng;
use futures_util::future::join_all;

use super::cloud::{Api, Kill};
use super::process::{Created, Site, text_of};
use crate::journal::folder;
use crate::value::Value;

const SEEDS: u64 = 45;
const STEPS: usize = 16;
const STRANGERS_SIZE: i64 = 9;

/// A root module.
struct Module {
    site: Site,
    /// Objects as stored, by the serial of the one that each ID meant at the time.
    state: BTreeMap<usize, Value>,
    cache: Option<Site>,
    /// The objects that its creates have made, and whose entries the team hasn't thrown away.
    made: BTreeSet<usize>,
    /// The runs whose logs came with a copy of another module.
    inherited: String,
}

struct Team {
    rng: Rng,
    modules: Vec<Module>,
    story: Vec<String>,
}

pub fn seeds() -> Range<u64> {
    let seeds = env::var("CRUDLINE_SEEDS").unwrap_or(SEEDS.to_string());
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_object_is_shared_deleted_or_silently_duplicated() {
    let mut stories = String::new();
    for seed in seeds() {
        let api = [Api::Searchable, Api::Idempotent, Api::Untraceable][seed as usize % 3];
        let site = Site::new(api);
        // Without `find`, nothing tells a create's object from an identical one with its ID.
        site.cloud().reuses_ids = api == Api::Searchable;
        let mut team = Team {
            rng: Rng::with_seed(seed),
            modules: vec![Module::new(site)],
            story: vec![format!("seed {seed}, {api:?}")],
        };
        (0..STEPS).for_each(|_| team.step());
        stories += &team.story.join("\n");
    }
    if seeds().start == 0 {
        for outcome in [
            "Picked up",
            "AfterShutdown",
            "is a copy",
            "was given its ID",
            "no way to tell",
            "recover ",
            "dismiss ",
        ] {
            assert!(stories.contains(outcome), "no seed met {outcome:?}");
        }
    }
}

impl Module {
    fn new(site: Site) -> Self {
        Self {
            inherited: format!("{:?}", site.files()),
            site,
            state: BTreeMap::new(),
            cache: None,
            made: BTreeSet::new(),
        }
    }

    /// Call when the team has thrown entries away.
    fn forget_unrecorded(&mut self) {
        let text = text_of(&self.site.folder());
        for object in self.site.cloud().objects.values() {
            if object
                .key
                .is_some_and(|key| !text.contains(&key.to_string()))
            {
                self.made.remove(&object.serial);
            }
        }
    }

    fn plan(&self) -> String {
        self.site
            .plan(&Vec::from_iter(self.state.values().cloned()))
    }
}

impl Team {
    fn step(&mut self) {
        let at = self.rng.usize(..self.modules.len());
        let orphan = self.rng.choice(self.orphans(at)).map(|(id, _)| id);
        let site = self.modules[at].site.clone();
        match (self.rng.u8(..12), orphan) {
            (0, _) if self.modules.len() < 3 => {
                self.tell(at, "copy");
                self.modules.push(Module::new(site.copy()));
            }
            (1, _) => {
                self.tell(at, "save the cache");
                self.modules[at].cache = Some(site.copy());
            }
            (2 | 3, _) if self.modules[at].cache.is_some() => {
                self.tell(at, "restore the cache");
                if self.rng.bool() {
                    let _ = fs::remove_dir_all(site.folder());
                }
                site.restore(self.modules[at].cache.as_ref().unwrap());
                self.modules[at].forget_unrecorded();
            }
            (4, Some(id)) => {
                self.tell(at, format!("import {id}"));
                let (unheard, stored) = (self.rng.bool(), self.rng.u8(..4) > 0);
                let imported = if unheard {
                    site.elsewhere().import(&id)
                } else {
                    site.import(&id)
                };
                if stored {
                    self.store(at, imported);
                }
                // An import that the journal never hears of is a stated limit.
                if unheard {
                    self.modules[at].plan();
                }
            }
            (5, Some(id)) => {
                self.tell(at, format!("delete {id} by hand"));
                let size = site.cloud().objects.remove(&id).unwrap().size;
                if self.rng.bool() {
                    self.tell(at, "a stranger gets its ID");
                    let size = if site.api == Api::Searchable {
                        size
                    } else {
                        STRANGERS_SIZE
                    };
                    site.cloud().put(&id, size, None, "ours");
                }
            }
            _ => self.apply(at),
        }
        let alive = BTreeSet::from_iter(site.cloud().objects.values().map(|object| object.serial));
        let mut held = self.modules.iter().flat_map(|module| module.state.keys());
        self.check(
            held.all(|serial| alive.contains(serial)),
            "an object in state was deleted",
        );
        self.check(
            site.cloud().sent_unrecorded == 0,
            "a create was sent before its key was written",
        );
    }

    fn apply(&mut self, at: usize) {
        let sizes = Vec::from_iter((0..self.rng.usize(1..4)).map(|_| self.rng.i64(1..=3) / 3 + 1));
        let kill = match self.rng.u8(..6) {
            0 | 1 => Kill::After(self.rng.usize(1..=3 * sizes.len())),
            2 => Kill::AtTheEnd,
            3 => Kill::AfterShutdown,
            _ => Kill::Never,
        };
        let site = self.modules[at].site.clone();
        let (way, said) = match self.rng.u8(..3) {
            0 => ("after a full plan", self.modules[at].plan()),
            1 => ("with -target", site.plan(&[])),
            _ => ("from a plan saved elsewhere", String::new()),
        };
        self.tell(at, format!("apply {sizes:?} {way}, killed {kill:?}"));
        let stopped = self.create(at, &site, &sizes, kill, said);

        // The user decides as the error says: by whether these objects are theirs and in no state.
        let Some(word) = stopped.filter(|_| self.rng.bool()) else {
            return;
        };
        let log =
            fs::read_to_string(site.folder().join(format!("{word}.jsonl"))).unwrap_or_default();
        let has_strangers = site
            .cloud()
            .objects
            .values()
            .any(|object| object.size == STRANGERS_SIZE);
        if has_strangers || self.modules[at].inherited.contains(&word) || log.is_empty() {
            self.tell(at, format!("dismiss {word}"));
            site.dismissing(&word).plan(&[]);
            self.modules[at].forget_unrecorded();
        } else {
            self.tell(at, format!("recover {word}"));
            let said = self.modules[at].plan();
            self.create(at, &site.recovering(&word), &sizes, Kill::Never, said);
        }
    }

    /// Runs the creates in one process. Returns a word that one of them stopped with.
    fn create(
        &mut self,
        at: usize,
        site: &Site,
        sizes: &[i64],
        kill: Kill,
        mut said: String,
    ) -> Option<String> {
        let serials =
            || BTreeSet::from_iter(site.cloud().objects.values().map(|object| object.serial));
        let (before, orphans) = (serials(), self.orphans(at));
        let recorded = text_of(&site.folder());
        let answers = Mutex::new(Vec::<Created>::new());
        let finished = slowly(site, self.rng.u8(..4) == 0, || {
            site.run(kill, async |process| {
                join_all(sizes.iter().map(async |size| {
                    let created = process.create(*size).await;
                    answers.lock().unwrap().push(created);
                }))
                .await
            })
        });
        let made = &serials() - &before;
        self.modules[at].made.extend(&made);

        let (answers, mut word) = (answers.into_inner().unwrap(), None);
        let losses = self.rng.u64(..);
        for (index, created) in answers.into_iter().enumerate() {
            self.tell(
                at,
                format!("  {:?} {}", created.id(), created.said.replace('\n', " ")),
            );
            said += &created.said;
            word = word.or(created.word());
            // Core writes state in its own time.
            if created.id().is_some() && (kill == Kill::Never || losses >> index & 1 == 0) {
                let serial = self.store(at, created.state);
                if losses >> (8 + index) & 3 == 0 {
                    self.destroy_replaced(at, serial);
                }
            }
        }

        let objects = site.cloud().objects.clone();
        for (id, serial) in orphans.into_iter().filter(|_| finished.is_some()) {
            let Some(orphan) = objects.get(&id).filter(|_| !self.is_held(serial)) else {
                continue;
            };
            // With more entries than creates, and only their keys, nothing says which were sent.
            // Carrying on one that wasn't is no new create, and the next plan reports the others.
            let is_new = |key: Option<RequestKey>| {
                key.is_some_and(|key| !recorded.contains(&key.to_string()))
            };
            let twin = objects.values().any(|new| {
                made.contains(&new.serial) && new.size == orphan.size && is_new(new.key)
            });
            let names = [
                format!("{id:?}"),
                orphan.key.unwrap().to_string(),
                "no way to tell".to_owned(),
            ];
            if names.iter().any(|name| said.contains(name)) {
                // A create warns once of an object that it can't trace. Plans go on reporting it.
                if site.api == Api::Untraceable {
                    self.modules[at].made.remove(&serial);
                }
            } else {
                self.check(!twin, &format!("{id} was duplicated without a word"));
            }
        }
        word
    }

    /// Puts an object in a module's state, and returns its serial.
    fn store(&mut self, at: usize, stored: Value) -> usize {
        let id = stored.get("id").as_str().unwrap();
        let object = self.modules[at].site.cloud().objects.get(id).cloned();
        self.check(
            object.is_some(),
            &format!("{id} entered state, but doesn't exist"),
        );
        let object = object.unwrap();
        self.check(object.key.is_some(), &format!("{id} is a stranger's"));
        self.check(
            !self.is_held(object.serial),
            &format!("{id} is in two places"),
        );
        self.modules[at].state.insert(object.serial, stored);
        object.serial
    }

    /// The second half of `create_before_destroy`, which deletes by ID.
    fn destroy_replaced(&mut self, at: usize, replacement: usize) {
        let module = &mut self.modules[at];
        let old = module.state.keys().copied().find(|old| *old != replacement);
        if let Some(stored) = old.and_then(|old| module.state.remove(&old)) {
            let id = stored.get("id").as_str().unwrap();
            module.site.cloud().objects.remove(id);
            self.tell(at, format!("  destroy {id}"));
        }
    }

    /// The objects that a module's creates have made and that no state holds.
    fn orphans(&self, at: usize) -> Vec<(String, usize)> {
        let module = &self.modules[at];
        let objects = module.site.cloud().objects.clone().into_iter();
        let objects = objects.map(|(id, object)| (id, object.serial));
        objects
            .filter(|(_, serial)| module.made.contains(serial) && !self.is_held(*serial))
            .collect()
    }

    fn is_held(&self, serial: usize) -> bool {
        self.modules
            .iter()
            .any(|module| module.state.contains_key(&serial))
    }

    fn tell(&mut self, at: usize, what: impl std::fmt::Display) {
        self.story.push(format!("module {at}: {what}"));
    }

    #[track_caller]
    fn check(&self, holds: bool, otherwise: &str) {
        assert!(holds, "{otherwise}\n{}", self.story.join("\n"));
    }
}

/// With `is_slow`, another thread holds the journal up again and again.
fn slowly<T>(site: &Site, is_slow: bool, work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(!is_slow);
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in (0..100).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let stalled = folder::lock(&site.folder());
                thread::sleep(Duration::from_millis(4));
                drop(stalled);
                thread::sleep(Duration::from_millis(1));
            }
        });
        let done = work();
        is_done.store(true, Ordering::Relaxed);
        done
    })
}
