//! Each rule on its own, with default settings.

use std::time::Duration;

use crudline::host::Place;
use crudline::{Condition, FailureKind, Runner};
use tokio::time::{Instant, sleep};

use super::directory::{Directory, Grants, Kind, Names, Record, Roles, spec};

fn runner<const KIND: u8>() -> (Directory, Runner<Kind<KIND>>) {
    let directory = Directory::new(1);
    (directory.clone(), Runner::new(Kind(directory)))
}

/// The record of an object that another process made long ago.
pub async fn made_earlier<const KIND: u8>(runner: Runner<Kind<KIND>>, path: &str) -> Record {
    let record = runner.create(&spec(path, 1)).await.unwrap();
    sleep(Duration::from_secs(60)).await;
    record
}

fn another_process<const KIND: u8>(runner: &Runner<Kind<KIND>>) -> Runner<Kind<KIND>> {
    Runner::new(Kind(runner.resource().0.clone()))
}

#[tokio::test(start_paused = true)]
async fn a_delete_leaves_an_id_that_this_process_has_since_created_for_another_record() {
    let (directory, grants): (_, Runner<Grants>) = runner();
    let mut old = made_earlier(another_process(&grants), "usage").await;
    let mut new = grants.create(&spec("usage", 1)).await.unwrap();
    grants.delete(&mut old).await.unwrap();
    assert_eq!(
        (old.condition(), directory.entries().len()),
        (Some(&Condition::Gone), 1)
    );
    grants.delete(&mut new).await.unwrap();
    assert!(directory.entries().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_record_that_is_made_for_the_new_object_does_delete_it() {
    for adopts in [true, false] {
        let (directory, grants): (_, Runner<Grants>) = runner();
        drop(grants.create(&spec("usage", 1)).await.unwrap());
        let mut record = match adopts {
            true => grants.adopt("usage".into()).await.unwrap(),
            false => Record::new("usage".into()),
        };
        grants.delete(&mut record).await.unwrap();
        assert!(directory.entries().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_gets_to_a_name_first_waits_for_its_delete() {
    let (directory, names): (_, Runner<Names>) = runner();
    let (mut old, wanted) = (
        made_earlier(another_process(&names), "web").await,
        spec("web", 2),
    );
    let began = Instant::now();
    let (created, deleted) = tokio::join!(names.create(&wanted), names.delete(&mut old));
    drop((created.unwrap(), deleted.unwrap()));
    assert_eq!(directory.entries()["web"].size, 2);
    assert!(began.elapsed() < Duration::from_secs(10));
}

#[tokio::test(start_paused = true)]
async fn two_objects_that_swap_names_fail_at_once() {
    let (directory, roles): (_, Runner<Roles>) = runner();
    let mut a = made_earlier(roles.clone(), "a").await;
    let mut b = made_earlier(roles.clone(), "b").await;
    let (to_a, to_b, before) = (spec("a", 1), spec("b", 1), directory.entries());
    let (first, second) = tokio::join!(roles.update(&mut a, &to_b), roles.update(&mut b, &to_a));
    assert_eq!(
        [first, second].map(|it| it.unwrap_err().kind()),
        [FailureKind::Conflict; 2]
    );
    assert_eq!(directory.entries(), before);
}

#[tokio::test(start_paused = true)]
async fn an_object_whose_parent_was_renamed_is_followed_by_its_redirect_or_its_spec() {
    for redirects in [true, false] {
        let (directory, roles): (_, Runner<Roles>) = runner();
        let mut record = made_earlier(roles.clone(), "old/web").await;
        directory.state().redirects = redirects;
        directory.rename_parent("old", "new");
        let path = if redirects { "old/web" } else { "new/web" };
        let condition = roles.read_with(&mut record, &spec(path, 1)).await.unwrap();
        assert_eq!(
            (condition, record.id().unwrap().as_str()),
            (Condition::Ready, "new/web")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stranger_at_the_chosen_id_is_not_followed() {
    let (_, roles): (_, Runner<Roles>) = runner();
    let mut record = made_earlier(roles.clone(), "old/web").await;
    another_process(&roles)
        .delete(&mut record.clone())
        .await
        .unwrap();
    drop(made_earlier(another_process(&roles), "new/web").await);
    let condition = roles
        .read_with(&mut record, &spec("new/web", 1))
        .await
        .unwrap();
    assert_eq!(condition, Condition::Gone);
}

fn at(place: &str) -> Place {
    Place::of_settings(format!("settings of {place}")).named(place)
}

#[tokio::test(start_paused = true)]
async fn in_another_place_nothing_is_believed_or_written_and_each_way_on_works() {
    let ((_, home), (abroad, away)): ((_, Runner<Roles>), (_, Runner<Roles>)) =
        (runner(), runner());
    let (home, away) = (home.with_place(at("eu")), away.with_place(at("us")));
    let mut record = made_earlier(home.clone(), "web").await;
    drop(made_earlier(another_process(&away), "web").await);
    let (before, namesakes) = (record.clone(), abroad.entries());
    let failures = [
        away.read(&mut record).await.unwrap_err(),
        away.update(&mut record, &spec("web", 2)).await.unwrap_err(),
        away.delete(&mut record).await.unwrap_err(),
    ];
    assert_eq!(
        failures.map(|failure| failure.kind()),
        [FailureKind::Elsewhere; 3]
    );
    assert_eq!((&record, abroad.entries()), (&before, namesakes));

    assert_eq!(home.read(&mut record).await.unwrap(), Condition::Ready);
    away.abandon(&mut record.clone()).await.unwrap();
    let moved = home.with_place(at("new eu").moved_from("eu"));
    assert_eq!(moved.read(&mut record).await.unwrap(), Condition::Ready);
    assert_eq!(record.progress().place(), Some("new eu"));
}

#[tokio::test(start_paused = true)]
async fn where_no_place_is_named_a_read_may_prove_a_change_of_settings_harmless() {
    let (_, roles): (_, Runner<Roles>) = runner();
    let with = |settings| roles.clone().with_place(Place::of_settings(settings));
    let mut record = made_earlier(with("3 retries"), "web").await;
    with("5 retries")
        .update(&mut record, &spec("web", 2))
        .await
        .unwrap();
    assert_eq!(record.progress().place(), Some("5 retries"));

    // Another server has given its namesake the same uid, but not the same arguments.
    let (_, other): (_, Runner<Roles>) = runner();
    drop(made_earlier(other.clone(), "web").await);
    let failure = other
        .with_place(Place::of_settings("other host"))
        .read(&mut record)
        .await;
    assert_eq!(failure.unwrap_err().kind(), FailureKind::Elsewhere);

    let (_, names): (_, Runner<Names>) = runner();
    let mut record = made_earlier(names.clone().with_place(Place::of_settings("a")), "web").await;
    let failure = names
        .with_place(Place::of_settings("b"))
        .read(&mut record)
        .await;
    assert_eq!(failure.unwrap_err().kind(), FailureKind::Elsewhere);
}

#[tokio::test(start_paused = true)]
async fn a_record_from_before_its_place_was_named_or_stored_gets_it_quietly() {
    let (_, names): (_, Runner<Names>) = runner();
    let unnamed = names
        .clone()
        .with_place(Place::of_settings("settings of eu"));
    for (runner, path) in [(names.clone(), "a"), (unnamed, "b")] {
        let mut record = made_earlier(runner, path).await;
        names
            .clone()
            .with_place(at("eu"))
            .read(&mut record)
            .await
            .unwrap();
        assert_eq!(record.progress().place(), Some("eu"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_whose_secret_is_lost_fails_and_keeps_its_record() {
    let (directory, roles): (_, Runner<Roles>) = runner();
    directory.state().loses_next_reply = true;
    let (record, failure) = roles
        .create(&spec("web", 1))
        .await
        .unwrap_err()
        .into_parts();
    assert_eq!(failure.kind(), FailureKind::SecretLost);
    let mut record = record.unwrap();
    let again = roles
        .resume(&mut record, &spec("web", 1))
        .await
        .unwrap_err();
    assert!(
        again.to_string().contains("only that had `secret`"),
        "{again}"
    );

    roles.delete(&mut record).await.unwrap();
    let record = roles.create(&spec("web", 1)).await.unwrap();
    assert_eq!(
        (record.state().unwrap().secret, directory.entries().len()),
        (Some(7), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_rename_onto_a_name_that_another_process_has_just_freed_keeps_its_uid() {
    let mut stale_reads = 0;
    for seed in 0..60 {
        let directory = Directory::new(seed);
        let process = || Runner::new(Kind::<0>(directory.clone())).with_seed(seed);
        let mut first = made_earlier(process(), "a").await;
        let mut second = made_earlier(process(), "b").await;
        process().delete(&mut first).await.unwrap();
        directory.state().lag = Duration::from_secs(20);
        // Reads that lag may also show the name as taken, which is a stop and no loss.
        if process().update(&mut second, &spec("a", 1)).await.is_ok() {
            stale_reads += directory.state().stale_reads;
            let uid = directory.entries()["a"].uid.to_string();
            assert_eq!(second.progress().uid(), Some(&*uid), "seed {seed}");
        }
    }
    assert!(stale_reads > 0);
}

#[tokio::test(start_paused = true)]
async fn a_delete_warns_if_its_object_may_only_have_moved() {
    let (directory, runner) = runner::<0>();
    let mut record = made_earlier(runner.clone(), "old/a").await;
    directory.rename_parent("old", "new");
    let (tell, told) = std::sync::mpsc::channel();
    let runner = runner.with_observer(move |event| {
        if let crudline::EventKind::Warning(text) = event.kind {
            tell.send(text.to_owned()).unwrap();
        }
    });
    runner.delete(&mut record).await.unwrap();
    assert!(told.try_recv().unwrap().contains("If it has moved"));
}
