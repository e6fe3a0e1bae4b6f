//! What is planned for APIs that omit, fill in and reorder.

use std::collections::BTreeSet;
use std::convert::identity;
use std::net::IpAddr;

use super::core::{Action, Core, value};
use crate::{Schema, Value};

#[derive(Clone, Schema)]
struct Rule {
    port: u16,
}

#[derive(Clone, Schema)]
struct Noted {
    note: Option<String>,
}

#[tokio::test]
async fn blocks_that_the_api_does_not_report_stay_as_written() {
    #[derive(Schema)]
    struct Spec {
        #[terraform(block, replace)]
        unreported: Vec<Rule>,
        #[terraform(block, replace)]
        omitted: Vec<Rule>,
    }
    #[derive(Clone, Schema)]
    struct State {
        #[terraform(keep)]
        omitted: Option<Vec<Rule>>,
    }

    let mut core = Core::new::<Spec, State>(|_| value!({}));
    let config = value!({ "unreported": [{ "port": 1 }], "omitted": [{ "port": 2 }] });
    core.apply(&config).await;
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn what_is_unset_may_read_back_empty() {
    #[derive(Schema)]
    struct Spec {
        #[terraform(replace)]
        note: Option<String>,
        #[terraform(block)]
        extra: Option<Noted>,
    }
    #[derive(Clone, Schema)]
    struct State {
        note: Option<String>,
        extra: Noted,
    }

    let mut core = Core::new::<Spec, State>(|_| value!({ "note": "", "extra": { "note": "" } }));
    core.apply(&value!({})).await;
    assert_eq!(core.plan(&value!({})).await, Action::Nothing);
    assert!(core.warnings.is_empty());
    core.cloud()
        .object
        .set("extra", value!({ "note": "by hand" }));
    assert_eq!(core.plan(&value!({})).await, Action::Update);
}

#[tokio::test]
async fn an_empty_string_may_read_back_unset() {
    let mut core = Core::new::<Noted, Noted>(|_| value!({}));
    core.apply(&value!({ "note": "" })).await;
    assert_eq!(core.plan(&value!({ "note": "" })).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn removing_an_argument_that_the_api_always_reports_clears_it() {
    #[derive(Clone, Schema)]
    struct State {
        note: String,
    }

    let mut core = Core::new::<Noted, State>(
        |spec| value!({ "note": spec.get("note").as_str().unwrap_or("") }),
    );
    core.apply(&value!({ "note": "old" })).await;
    assert_eq!(core.apply(&value!({})).await, Action::Update);
    assert_eq!(core.take_writes(), ["create", "update"]);
    assert_eq!(*core.state.get("note"), "".into());

    // From now on the value is the API's to choose.
    core.cloud().object.set("note", "chosen".into());
    assert_eq!(core.plan(&value!({})).await, Action::Nothing);
}

#[tokio::test]
async fn respelling_a_typed_value_makes_no_call() {
    #[derive(Clone, Schema)]
    struct Host {
        address: IpAddr,
        #[terraform(replace)]
        peers: BTreeSet<IpAddr>,
    }

    let mut core = Core::new::<Host, Host>(identity);
    core.apply(&value!({ "address": "::1", "peers": ["::2"] }))
        .await;
    let respelt = value!({ "address": "0:0::1", "peers": ["0::2", "::2"] });
    core.apply(&respelt).await;
    assert_eq!(core.take_writes(), ["create"]);
    assert_eq!(core.plan(&respelt).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn an_update_stays_planned_until_one_finishes() {
    let mut core = Core::new::<Rule, Rule>(identity);
    core.apply(&value!({ "port": 1 })).await;
    core.cloud().pending = true;
    let hurried = value!({ "port": 2, "timeouts": { "update": "1s" } });
    core.try_apply(&hurried, &hurried).await.unwrap_err();

    core.cloud().pending = false;
    assert_eq!(core.plan(&hurried).await, Action::Update);
    assert_eq!(*core.state.get("port"), 2.into());
    let config = value!({ "port": 2 });
    core.apply(&config).await;
    assert_eq!(core.take_writes(), ["create", "update", "update"]);
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn a_set_member_that_fits_several_leaves_the_others_theirs() {
    #[derive(PartialEq, Eq, PartialOrd, Ord, Schema)]
    struct LinkSpec {
        subnet: String,
        address: Option<String>,
    }
    #[derive(Clone, Schema)]
    struct Link {
        subnet: String,
        address: String,
        handle: String,
    }
    #[derive(Schema)]
    struct Spec {
        links: BTreeSet<LinkSpec>,
    }
    #[derive(Clone, Schema)]
    struct State {
        links: Vec<Link>,
    }

    let object = value!({ "links": [
        { "subnet": "a", "address": "10.0.0.1", "handle": "fixed" },
        { "subnet": "a", "address": "10.0.0.9", "handle": "chosen" },
    ] });
    let shown = object.clone();
    let mut core = Core::new::<Spec, State>(move |_| shown.clone());
    let config = value!({ "links": [{ "subnet": "a" }, { "subnet": "a", "address": "10.0.0.1" }] });
    core.apply(&config).await;
    assert_eq!(core.state.get("links"), object.get("links"));
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn an_unknown_element_may_turn_out_like_another() {
    #[derive(Schema)]
    struct MountSpec {
        path: String,
    }
    #[derive(Clone, Schema)]
    struct Mount {
        path: String,
        #[terraform(stable)]
        device: u8,
    }
    #[derive(Clone, Schema)]
    struct Mounts<T> {
        mounts: Vec<T>,
    }

    let mut core = Core::new::<Mounts<MountSpec>, Mounts<Mount>>(|spec| {
        let mut mounts = spec.get("mounts").elements().to_vec();
        (mounts.iter_mut().zip(0..)).for_each(|(mount, device)| mount.set("device", device.into()));
        Value::Map([("mounts".to_owned(), Value::List(mounts))].into())
    });
    core.apply(&value!({ "mounts": [{ "path": "/a" }] })).await;
    let early = value!({ "mounts": [{ "path": "?" }, { "path": "/a" }] });
    let config = value!({ "mounts": [{ "path": "/a" }, { "path": "/a" }] });
    core.try_apply(&early, &config).await.unwrap();
    assert_eq!(
        *core.state.get("mounts"),
        value!([{ "path": "/a", "device": 0 }, { "path": "/a", "device": 1 }])
    );
}

#[tokio::test(start_paused = true)]
async fn a_state_may_have_an_id_that_is_not_the_objects() {
    #[derive(Clone, Schema)]
    struct State {
        id: u32,
        note: Option<String>,
    }

    let mut core = Core::new::<Noted, State>(|_| value!({ "id": 42, "note": "mine" }));
    let config = value!({ "note": "mine" });
    core.apply(&config).await;
    core.cloud().object.set("note", Value::Null);
    assert_eq!(core.plan(&config).await, Action::Update);
    assert_eq!(*core.state.get("id"), "zone/42".into());
    assert!(core.cloud().had_last_state);
}

#[tokio::test(start_paused = true)]
async fn drift_shows_even_if_the_stored_state_no_longer_fits_its_struct() {
    #[derive(Clone, Schema)]
    struct State {
        added: u32,
        note: Option<String>,
    }

    let mut core = Core::new::<Noted, State>(|_| value!({ "added": 1, "note": "mine" }));
    let config = value!({ "note": "mine" });
    core.apply(&config).await;
    core.state.set("added", Value::Null);
    core.cloud().object.set("note", Value::Null);
    assert_eq!(core.plan(&config).await, Action::Update);
    assert!(!core.cloud().had_last_state);
}
