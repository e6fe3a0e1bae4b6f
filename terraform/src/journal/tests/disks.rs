//! A disk that is slow, hangs or refuses.

use std::fs;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::poll;
use tokio::time::{advance, pause, sleep, timeout};

use super::cloud::{Api, Kill};
use super::process::{Site, log_of};
use crate::journal::worker::PATIENCE;
use crate::journal::{Holding, folder};

/// Holds up all file work until it is dropped.
fn stall(site: &Site) -> fs::File {
    fs::create_dir_all(site.folder()).unwrap();
    folder::lock(&site.folder()).unwrap().unwrap()
}

#[test]
fn no_create_is_sent_before_its_key_is_written() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::InFlight(100), 100);
    let cloud = site.cloud();
    assert_eq!((cloud.sent, cloud.sent_unrecorded), (100, 0));
}

#[test]
fn a_slow_journal_is_not_taken_for_an_empty_one() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::InFlight(10), 10);
    let stalled = stall(&site);
    site.run(Kill::Never, async |process| {
        let mut creating = pin!(process.create_many(10));
        pause();
        for _ in 0..20 {
            assert!(poll!(&mut creating).is_pending());
            advance(Duration::from_secs(1)).await;
        }
        tokio::time::resume();
        drop(stalled);
        for created in creating.await {
            created.says("Picked up");
        }
    });
    assert_eq!(site.cloud().sent, 10);
}

#[test]
fn a_journal_that_hangs_fails_every_create_after_one_wait() {
    let site = Site::new(Api::Searchable);
    let stalled = stall(&site);
    site.run(Kill::Never, async |process| {
        let mut creating = pin!(process.create(1));
        pause();
        assert!(poll!(&mut creating).is_pending());
        advance(PATIENCE * 2).await;
        creating.await.says("doesn't answer");
        process.create(1).await.says("doesn't answer");
        tokio::time::resume();
        drop(stalled);
    });
    assert_eq!(site.cloud().sent, 0);
}

#[test]
fn writes_that_wait_together_are_committed_together() {
    let site = Site::new(Api::Searchable);
    site.killed(Kill::Polling(100), 100);
    let (keys, log) = (
        Vec::from_iter(
            site.cloud()
                .objects
                .values()
                .filter_map(|object| object.key),
        ),
        log_of(&site),
    );
    let length = fs::metadata(&log).unwrap().len();
    let stalled = stall(&site);
    site.run(Kill::Never, async |process| {
        let mut ending = pin!(join_all(keys[1..].iter().map(|&key| {
            let log = log.clone();
            process.journal.worker.run(move |view| {
                view.held(Holding {
                    key: Some(key),
                    ..Holding::default()
                });
                fs::metadata(log).unwrap().len()
            })
        })));
        assert!(
            timeout(Duration::from_millis(10), &mut ending)
                .await
                .is_err()
        );
        drop(stalled);
        // No job saw another's write, so there was one write for all of them.
        assert!(ending.await.into_iter().all(|seen| seen.unwrap() == length));
        assert!(fs::metadata(&log).unwrap().len() > length);
    });
}

#[test]
fn a_key_that_lands_after_its_create_gave_up_is_forgotten() {
    let site = Site::new(Api::Untraceable);
    site.run(Kill::Never, async |process| {
        let mut creating = pin!(process.create(1));
        // The create finds no match, and then meets the second stall with its key. Without the
        // first, a quick answer would let this one poll get past the key's write.
        let stalled = stall(&site);
        assert!(poll!(&mut creating).is_pending());
        drop(stalled);
        process.journal.close(false).await;
        let stalled = stall(&site);
        sleep(Duration::from_millis(10)).await;
        pause();
        // The clock doesn't move by itself while a thread is stalled.
        let ended = loop {
            match poll!(&mut creating) {
                Poll::Ready(ended) => break ended,
                Poll::Pending => advance(Duration::from_secs(1)).await,
            }
        };
        ended.says("Nothing was created");
        tokio::time::resume();
        drop(stalled);
    });
    assert_eq!((site.plan(&[]).as_str(), site.cloud().sent), ("", 0));
}

#[test]
fn where_no_folder_can_be_made_nothing_is_created() {
    let site = Site::new(Api::Searchable);
    let parent = site.folder().parent().unwrap().to_owned();
    fs::remove_dir(&parent).unwrap();
    fs::write(&parent, "").unwrap();
    site.create().says("Repair or delete that");
    assert_eq!(site.cloud().sent, 0);
    fs::remove_file(parent).unwrap();
    site.create().is("d-1");
}
