use std::thread;

use super::*;
use crate::journal::Planned;
use crate::journal::entry::{RECENT, Stage, UnixMillis};

#[test]
fn everything_must_match() {
    let disk = Disk::new();
    let key = disk.killed(Some("d-1"), |_| {});
    let other_type = Create {
        resource: "acme_key".to_owned(),
        ..create()
    };
    let other_config = Create {
        config: Fingerprint::of(&"large".into()),
        ..create()
    };
    assert_eq!(claim(&mut disk.process(), &other_type), None);
    assert_eq!(claim(&mut disk.process(), &other_config), None);
    assert_eq!(
        claim(&mut disk.process_in("../default", "eu"), &create()),
        None
    );
    assert_eq!(
        claim(&mut disk.process_in("default", "us"), &create()),
        None
    );
    assert_eq!(claim(&mut disk.process(), &create()).unwrap().key, key);
}

#[test]
fn only_an_open_recent_entry_that_leads_somewhere_is_claimed() {
    let disk = Disk::new();
    let now = UnixMillis::now();
    for stage in [Stage::Returned(now), Stage::Unwritten, Stage::SecretLost] {
        disk.killed(Some("d-1"), |entry| entry.stage = stage);
    }
    let old = UnixMillis(now.0 - RECENT.as_millis() as u64 - 1);
    for began in [old, now.plus(RECENT), UnixMillis(u64::MAX)] {
        disk.killed(Some("d-1"), |entry| entry.began = began);
    }
    disk.killed(None, |entry| entry.traceable = false);
    assert_eq!(claim(&mut disk.process(), &create()), None);
}

#[test]
fn a_live_owner_keeps_its_entry_and_a_leaving_one_is_waited_for() {
    let disk = Disk::new();
    let mut owner = disk.process();
    begin(&mut owner, None);
    let mut rival = disk.process();
    assert!(matches!(rival.claim(&create()), Claim::Nothing));
    assert_eq!(rival.survey(&Planned::Other), []);
    owner.announce_exit();
    assert!(matches!(rival.claim(&create()), Claim::Soon));
    drop(owner);
    assert!(matches!(rival.claim(&create()), Claim::Won(_)));
}

#[test]
fn racing_processes_claim_each_entry_once() {
    let disk = Disk::new();
    let mut keys: Vec<_> = (0..20).map(|_| disk.killed(None, |_| {})).collect();
    let mut rivals = [(); 4].map(|()| disk.process());
    let mut claimed: Vec<_> = thread::scope(|scope| {
        let races = rivals.each_mut().map(|book| {
            scope.spawn(move || Vec::from_iter(std::iter::from_fn(|| claim(book, &create()))))
        });
        let entries = races.into_iter().flat_map(|race| race.join().unwrap());
        entries.map(|entry| entry.key).collect()
    });
    keys.sort();
    claimed.sort();
    assert_eq!(claimed, keys);
}

#[test]
fn state_clears_an_entry_by_key_or_by_id_but_not_from_another_endpoint() {
    let disk = Disk::new();
    let by_key = disk.killed(None, |_| {});
    disk.killed(Some("d-2"), |_| {});
    let elsewhere = disk.killed(Some("d-3"), |_| {});
    disk.process().held(&holding("d-1", Some(by_key)));
    disk.process().held(&holding("d-2", None));
    disk.process_in("default", "us")
        .held(&holding("d-3", Some(RequestKey::random())));
    assert_eq!(disk.process().select(|_, _| true), [elsewhere]);
}

#[test]
fn a_key_remembers_only_the_objects_that_it_could_lead_to() {
    let disk = Disk::new();
    disk.killed(None, |_| {});
    let mut plan = disk.process();
    plan.held(&holding("made", Some(RequestKey::random())));
    plan.held(&holding("imported earlier", None));
    plan.imported(RESOURCE, "being imported");
    plan.imported("acme_key", "another type");
    let entry = claim(&mut disk.process(), &create()).unwrap();
    assert_eq!(Vec::from_iter(entry.held), ["imported earlier"]);
    assert_eq!(Vec::from_iter(entry.imported), ["being imported"]);
}

#[test]
fn an_import_reaches_an_entry_whose_owner_is_still_alive() {
    let disk = Disk::new();
    let mut owner = disk.process();
    begin(&mut owner, Some("d-1"));
    disk.process().imported(RESOURCE, "d-1");
    drop(owner);
    assert_eq!(claim(&mut disk.process(), &create()), None);
}

#[test]
fn a_plans_promise_silences_only_the_next_process() {
    let disk = Disk::new();
    let key = disk.killed(Some("d-1"), |_| {});
    assert_eq!(disk.process().survey(&Planned::Create(create())), []);
    let mut apply = disk.process();
    apply.opened.0 += 1;
    assert_eq!(apply.survey(&Planned::Other), []);
    let mut later = disk.process();
    assert_eq!(later.survey(&Planned::Other), [key]);
    assert_eq!(later.survey(&Planned::Other), []);
}

#[test]
fn a_plan_suspects_a_returned_create_only_after_a_kill() {
    let disk = Disk::new();
    let returned = Stage::Returned(UnixMillis::now());
    let mut orderly = disk.process();
    let key = begin(&mut orderly, Some("d-1"));
    orderly.set_stage(key, returned);
    orderly.close();
    let killed = disk.killed(Some("d-2"), |entry| entry.stage = returned);
    let mut plan = disk.process();
    assert_eq!(plan.survey(&Planned::Other), []);
    assert_eq!(plan.survey(&Planned::Create(create())), [killed]);
}

#[test]
fn a_plan_with_an_unknown_endpoint_expects_to_pick_a_create_up() {
    let disk = Disk::new();
    disk.killed(Some("d-1"), |_| {});
    let mut plan = disk.process();
    plan.scope.endpoint = None;
    assert_eq!(plan.survey(&Planned::Create(create())), []);
}
