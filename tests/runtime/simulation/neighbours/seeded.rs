//! One apply for each seed: several operations at once, in an order that the seed chooses.

use std::collections::BTreeMap;
use std::time::Duration;

use crudline::host::Place;
use crudline::{FailureKind, Runner};
use tokio::time::sleep;

use super::cases::made_earlier;
use super::directory::{Directory, Kind, Record, spec};

const SCENES: [&str; 6] = [
    "a replacement",
    "a delete beside a create",
    "a create before a delete",
    "a chain of renames",
    "a parent's rename",
    "a namesake in another account",
];

struct Apply<const KIND: u8> {
    directory: Directory,
    runner: Runner<Kind<KIND>>,
}

impl<const KIND: u8> Apply<KIND> {
    fn new(seed: u64, account: &str) -> Self {
        let directory = Directory::new(seed);
        let lag = directory.state().dice.between(0.01, 25.0);
        directory.state().lag = lag;
        let runner = Runner::new(Kind(directory.clone())).with_seed(seed);
        let runner = runner.with_place(Place::of_settings("").named(account));
        Self { directory, runner }
    }

    async fn existing(&self, path: &str) -> Record {
        let place = Place::of_settings("").named("ours");
        let earlier = Runner::new(Kind::<KIND>(self.directory.clone())).with_seed(0);
        made_earlier(earlier.with_place(place), path).await
    }

    /// A host starts the operations that it runs together within a moment of each other.
    async fn soon<T>(&self, operation: impl Future<Output = T>) -> T {
        let delay = self.directory.state().dice.between(0.001, 0.15);
        sleep(delay).await;
        operation.await
    }

    /// Returns the records that are left, or `None` if this kind of API has no such scene.
    async fn play(&self, scene: &str, seed: u64) -> Option<Vec<Record>> {
        let (runner, mut old) = (&self.runner, self.existing("old/a").await);
        let new = spec("old/a", if KIND == 2 { 1 } else { 2 });
        Some(match (scene, KIND) {
            ("a replacement", _) => {
                runner.delete(&mut old).await.unwrap();
                vec![runner.create(&new).await.unwrap()]
            }
            ("a delete beside a create", _) => {
                let (deleted, created) = tokio::join!(
                    self.soon(runner.delete(&mut old)),
                    self.soon(runner.create(&new))
                );
                deleted.unwrap();
                vec![created.unwrap()]
            }
            ("a create before a delete", 2) => {
                let created = runner.create(&new).await.unwrap();
                runner.delete(&mut old).await.unwrap();
                vec![created]
            }
            ("a chain of renames", 0 | 1) => {
                let (mut other, [b, c]) = (
                    self.existing("old/b").await,
                    ["old/b", "old/c"].map(|it| spec(it, 1)),
                );
                let (first, second, created) = tokio::join!(
                    self.soon(runner.update(&mut old, &b)),
                    self.soon(runner.update(&mut other, &c)),
                    self.soon(runner.create(&new)),
                );
                first.unwrap();
                second.unwrap();
                vec![old, other, created.unwrap()]
            }
            ("a parent's rename", 0) => {
                self.directory.state().redirects = seed % 5 < 2;
                self.directory.rename_parent("old", "new");
                runner.update(&mut old, &spec("new/a", 2)).await.unwrap();
                vec![old]
            }
            ("a namesake in another account", _) => {
                let abroad = Self::new(seed, "theirs");
                drop(abroad.existing("old/a").await);
                let failure = abroad.runner.delete(&mut old).await.unwrap_err();
                assert_eq!(
                    (failure.kind(), abroad.directory.state().writes),
                    (FailureKind::Elsewhere, 1)
                );
                runner.read(&mut old).await.unwrap();
                vec![old]
            }
            _ => return None,
        })
    }

    /// Returns whether a read lagged, or `None` if nothing was played.
    async fn check(seed: u64, scene: &str) -> Option<bool> {
        let apply = Self::new(seed, "ours");
        let records = apply.play(scene, seed).await?;
        sleep(Duration::from_secs(60)).await;
        let entries = apply.directory.entries();
        assert_eq!(
            entries.len(),
            records.len(),
            "every object is in one record"
        );
        for record in records {
            let (entry, state) = (&entries[record.id().unwrap()], record.state().unwrap());
            assert_eq!(entry.size, state.size, "the record has its own object");
            assert!(
                record
                    .progress()
                    .uid()
                    .is_none_or(|uid| uid == entry.uid.to_string())
            );
        }
        Some(apply.directory.state().stale_reads > 0)
    }
}

#[test]
fn records_keep_out_of_each_others_way_for_every_seed() {
    let (mut lagged, mut failed) = (BTreeMap::<&str, u32>::new(), Vec::new());
    for seed in crate::seeds() {
        let scene = SCENES[(seed / 3) as usize % SCENES.len()];
        let play = || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_time().start_paused(true).build().unwrap();
            match seed % 3 {
                0 => runtime.block_on(Apply::<0>::check(seed, scene)),
                1 => runtime.block_on(Apply::<1>::check(seed, scene)),
                _ => runtime.block_on(Apply::<2>::check(seed, scene)),
            }
        };
        match std::panic::catch_unwind(play) {
            Ok(has_lagged) => {
                *lagged.entry(scene).or_default() += u32::from(has_lagged == Some(true))
            }
            Err(_) => failed.push((seed, scene)),
        }
    }
    assert!(
        failed.is_empty(),
        "{} seeds fail: {:?}",
        failed.len(),
        &failed[..failed.len().min(8)]
    );
    if crate::seeds() == crate::DEFAULT_SEEDS {
        assert!(SCENES.iter().all(|scene| lagged[scene] >= 5), "{lagged:?}");
    }
}
