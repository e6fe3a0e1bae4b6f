//! A second model, in which IDs don't stay put. Under default settings, resources pass a few names
//! around and are replaced under the same ID, parents are renamed, another account has namesakes,
//! one replica in three lags, and runs are killed. The user does only what a stop says. After the next
//! whole apply, each resource must have its own object, and no other may exist.
//!
//! It takes the same `CRUDLINE_SEEDS` as `model.rs`.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::cloud::{Api, Kill, LAG};
use super::model::seeds;
use super::process::{Created, Process, Site};
use crate::value::Value;

const STEPS: usize = 4;
const NAMES: [&str; 3] = ["a", "b", "c"];

/// One resource block, and its entry in state.
struct Block {
    name: &'static str,
    state: Value,
}

struct World {
    rng: Rng,
    site: Site,
    blocks: [Block; 2],
    story: Vec<String>,
}

#[test]
fn every_resource_ends_with_its_own_object_and_no_other_is_left() {
    let (mut stories, mut stale_reads) = (String::new(), 0);
    for seed in seeds() {
        let api = [Api::NamedWithDefaults, Api::Defaults][usize::from(seed % 3 == 0)];
        let site = Site::new(api).with(|site| site.token = Some("ours"));
        site.cloud().lags = true;
        let mut world = World {
            rng: Rng::with_seed(seed),
            site,
            blocks: ["a", "b"].map(|name| Block {
                name,
                state: Value::Null,
            }),
            story: vec![format!("seed {seed}, {api:?}")],
        };
        (0..STEPS).for_each(|_| world.step());
        stories += &world.story.join("\n");
        stale_reads += world.site.cloud().stale_reads;
    }
    if seeds().start == 0 {
        assert!(stale_reads > 0);
        for event in [
            "Followed",
            "Picked up",
            "recover ",
            "replace ",
            "retake ",
            "parent ",
            "namesake ",
            "AfterShutdown",
        ] {
            assert!(stories.contains(event), "no seed met {event:?}");
        }
    }
}

impl World {
    /// Each block is edited and applied in a run that may be killed. Then all is applied again.
    fn step(&mut self) {
        let before = [0, 1].map(|at| self.serial(at));
        let mut is_replaced = [false; 2];
        for at in [0, 1] {
            is_replaced[at] = self.edit(at);
            let kills = [
                Kill::After(self.rng.usize(1..12)),
                Kill::InFlight(1),
                Kill::AtTheEnd,
                Kill::AfterShutdown,
                Kill::Never,
            ];
            let (site, kill) = (self.site.clone(), self.rng.choice(kills).unwrap());
            self.apply(at, &site, is_replaced[at], kill);
            match self.rng.u8(..3) {
                0 => self.rename_parent(),
                1 => self.visit_namesake(at),
                _ => {}
            }
        }
        // The first round meets the lag, and so may still see an object that has been deleted.
        for _ in 0..2 {
            [0, 1].into_iter().for_each(|at| self.settle(at));
            self.site.cloud().clock += 2 * LAG;
        }

        let after = [0, 1].map(|at| self.serial(at));
        let objects = self.site.cloud().objects.clone();
        let existing = BTreeSet::from_iter(objects.values().map(|object| Some(object.serial)));
        self.check(existing == after.into(), "an object is lost or duplicated");
        self.check(after[0] != after[1], "an object is in two places");
        for at in [0, 1] {
            let is_kept = before[at].is_none() || before[at] == after[at];
            self.check(is_kept || is_replaced[at], "a resource has another object");
        }
        if self.site.api == Api::Defaults {
            self.start_over();
        }
    }

    /// Returns whether the object is to be replaced.
    fn edit(&mut self, at: usize) -> bool {
        if self.blocks[at].state.is_null() {
            return false;
        }
        if self.rng.u8(..3) == 0 {
            self.story.push(format!("replace {at}"));
            return true;
        }
        // The other block's old name is free once its rename has landed, whatever state says.
        let (taken, other) = (self.site.cloud().objects.clone(), &self.blocks[1 - at]);
        let free = NAMES
            .into_iter()
            .filter(|it| !taken.contains_key(*it) && *it != other.name);
        if let Some(name) = self.rng.choice(Vec::from_iter(free)) {
            let is_retaken = other.state.get("id").as_str() == Some(name);
            self.story.push(format!(
                "{} {name} for {at}",
                if is_retaken { "retake" } else { "take" }
            ));
            self.blocks[at].name = name;
        }
        false
    }

    /// Applies until it succeeds. The objects are the user's own, so a stop is answered by recovering.
    fn settle(&mut self, at: usize) {
        let site = self.site.clone();
        let mut applied = self.apply(at, &site, false, Kill::Never);
        if let Some(word) = applied
            .as_ref()
            .filter(|it| it.state.is_null())
            .and_then(Created::word)
        {
            self.story.push(format!("recover {word}"));
            applied = self.apply(at, &site.recovering(&word), false, Kill::Never);
        }
        self.check(
            applied.is_some_and(|it| it.id().is_some()),
            "there is no way on",
        );
    }

    /// A plan and an apply of one block. Core may lose what a killed run gave it.
    fn apply(&mut self, at: usize, site: &Site, replace: bool, kill: Kill) -> Option<Created> {
        let Block { name, state } = &self.blocks[at];
        let mut current = state.clone();
        if !current.is_null() {
            let refreshed = site.refresh(state);
            self.story.push(format!(
                "refresh {at}: {:?} {}",
                refreshed.id(),
                refreshed.said
            ));
            current = refreshed.state;
        }
        let states = self.blocks.iter().map(|block| block.state.clone());
        site.plan(&Vec::from_iter(states.filter(|state| !state.is_null())));
        let work = async |process: &Process| {
            if replace {
                current = process.destroy(&current).await.state;
            }
            match current.get("name").as_str() {
                None if site.api == Api::Defaults => process.create(at as i64 + 1).await,
                None => process.create_named(name, 1).await,
                Some(old) if old != *name && site.api != Api::Defaults => {
                    process.rename(&current, name).await
                }
                Some(_) => Created {
                    state: current,
                    said: String::new(),
                },
            }
        };
        let applied = site.run(kill, work);
        let is_stored = kill == Kill::Never || self.rng.bool();
        let outcome = applied.as_ref().map(|it| (it.id(), &it.said));
        self.story.push(format!(
            "apply {at}, killed {kill:?}, stored: {is_stored}, {outcome:?}"
        ));
        if let Some(applied) = applied.as_ref().filter(|_| is_stored) {
            self.blocks[at].state = applied.state.clone();
        }
        applied
    }

    /// Moves the disks that only the journal knows. Their old IDs are not found any more.
    fn rename_parent(&mut self) {
        let ids = Vec::from_iter(self.site.cloud().objects.keys().cloned());
        for id in ids.iter().filter(|_| self.site.api == Api::Defaults) {
            if !self
                .blocks
                .iter()
                .any(|it| it.state.get("id").as_str() == Some(id))
            {
                self.story.push(format!("parent of {id} is renamed"));
                self.site.cloud().move_object(id, &format!("new/{id}"));
            }
        }
    }

    /// Another account's state, with each of our IDs in it, is planned from our folder.
    fn visit_namesake(&mut self, at: usize) {
        let theirs = self.site.in_own_account();
        (theirs.cloud().made, theirs.cloud().lags) = (1000, true);
        let mut ids = BTreeSet::from_iter(self.site.cloud().objects.keys().cloned());
        ids.insert(self.blocks[at].name.to_owned());
        self.story.push(format!("namesake of {ids:?}"));
        let state = ids.iter().map(|id| {
            theirs.cloud().put(id, 1, None, "ours");
            theirs.elsewhere().import(id)
        });
        theirs.plan(&Vec::from_iter(state));
    }

    /// Deletes the disks by hand, once a plan has seen them in state.
    fn start_over(&mut self) {
        let state = [0, 1].map(|at| std::mem::take(&mut self.blocks[at].state));
        self.site.plan(&state);
        self.site.cloud().objects.clear();
    }

    /// That of the object which has the ID in the block's state.
    fn serial(&self, at: usize) -> Option<usize> {
        let id = self.blocks[at].state.get("id").as_str()?;
        Some(self.site.cloud().objects.get(id)?.serial)
    }

    #[track_caller]
    fn check(&self, holds: bool, otherwise: &str) {
        assert!(holds, "{otherwise}\n{}", self.story.join("\n"));
    }
}
