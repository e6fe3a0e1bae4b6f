//! Other credentials at the same endpoint: rotated ones, or another account's.

use super::*;

#[test]
fn an_alias_leaves_an_entry_to_the_one_with_its_credentials() {
    let disk = Disk::new();
    let key = begin(&mut disk.process_with("a", 1), Some("d-1"));
    let mut other = disk.process_with("b", 2);
    let mut own = disk.process_with("a", 2);
    other.held(&holding("d-1", Some(RequestKey::random())));
    assert_eq!(claim(&mut other, &create()), None);
    assert_eq!(claim(&mut own, &create()).unwrap().key, key);
}

#[test]
fn an_alias_that_starts_first_takes_its_own_entry() {
    let disk = Disk::new();
    let keys = ["a", "b"].map(|token| begin(&mut disk.process_with(token, 1), None));
    for (token, key, run) in [("b", keys[1], 2), ("a", keys[0], 3)] {
        let claimed = claim(&mut disk.process_with(token, run), &create());
        assert_eq!(claimed.unwrap().key, key);
    }
}

#[test]
fn credentials_may_be_rotated_after_a_plan_or_a_second_kill() {
    let disk = Disk::new();
    begin(&mut disk.process_with("old", 1), Some("d-1"));
    drop(disk.process_with("old", 2));
    assert!(claim(&mut disk.process_with("new", 3), &create()).is_some());
    assert!(claim(&mut disk.process_with("old", 4), &create()).is_some());
    assert!(claim(&mut disk.process_with("new", 4), &create()).is_some());
}

#[test]
fn other_credentials_do_not_prove_that_an_object_is_gone() {
    let disk = Disk::new();
    let key = begin(&mut disk.process_with("a", 1), Some("d-1"));
    assert!(!disk.process_with("b", 2).absent(key));
    assert_eq!(disk.process().select(|_, _| true), [key]);
    assert!(disk.process_with("a", 3).absent(key));
    assert_eq!(disk.process().select(|_, _| true), []);
}
