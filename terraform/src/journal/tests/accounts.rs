//! Other credentials at the same endpoint: rotated ones, or another account's.

use super::cloud::{Api, Kill};
use super::process::Site;

fn site(api: Api) -> Site {
    Site::new(api).with(|site| site.token = Some("first"))
}

fn with_new_token(site: &Site) -> Site {
    site.with(|site| site.token = Some("second"))
}

fn in_another_account(site: &Site) -> Site {
    with_new_token(site).with(|site| site.account = "theirs")
}

/// Every process here has the same parent, as when the CLI is always PID 1 in its container.
#[test]
fn a_new_token_picks_up_after_a_plan_with_the_old_one() {
    for kill in [Kill::InFlight(1), Kill::Polling(1)] {
        let site = site(Api::Searchable);
        site.killed(kill, 1);
        site.plan(&[]);
        with_new_token(&site).create().is("d-1");
    }
}

#[test]
fn another_account_neither_picks_up_nor_proves_that_the_object_is_gone() {
    for kill in [Kill::InFlight(1), Kill::Polling(1)] {
        let site = site(Api::Searchable);
        site.killed(kill, 1);
        in_another_account(&site).plan(&[]);
        in_another_account(&site).create().is("d-2");
        site.create().is("d-1");
    }
}

#[test]
fn a_key_is_resent_with_other_credentials_only_when_the_user_says_so() {
    let site = site(Api::Idempotent);
    site.killed(Kill::InFlight(1), 1);
    let word = with_new_token(&site).create().stopped("other credentials");
    assert_eq!(site.cloud().sent, 1);
    with_new_token(&site).recovering(&word).create().is("d-1");
}

#[test]
fn with_other_credentials_an_id_and_its_arguments_are_no_proof() {
    let site = site(Api::Idempotent);
    site.killed(Kill::Polling(1), 1);
    let theirs = site.in_own_account();
    theirs.cloud().put("d-1", 1, None, "ours");
    theirs.create().stopped("other credentials");
    let word = with_new_token(&site).create().stopped("other credentials");
    with_new_token(&site).recovering(&word).create().is("d-1");
}

#[test]
fn a_namesake_in_another_accounts_state_ends_no_entry() {
    let site = site(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    let theirs = site.in_own_account();
    theirs.cloud().put("d-1", 1, None, "ours");
    theirs.plan(&[theirs.elsewhere().import("d-1")]);
    let word = site.create().stopped("was given its ID");
    site.recovering(&word).create().is("d-1");
}

#[test]
fn each_alias_takes_its_own_entry_first() {
    let site = site(Api::Idempotent);
    let alias = in_another_account(&site);
    site.killed(Kill::Polling(1), 1);
    alias.killed(Kill::InFlight(1), 1);
    site.create().is("d-1");
    alias.create().is("d-2");
}

#[test]
fn a_namesake_at_another_endpoint_ends_no_entry() {
    let site = site(Api::Searchable);
    site.killed(Kill::Polling(1), 1);
    let namesake = site.elsewhere().import("d-1");
    site.with(|site| site.place = "us").plan(&[namesake]);
    site.create().stopped("was given its ID");
}
