//! What Terraform is told that the provider serves.

use bytes::Bytes;
use prost::Message;
use serde_json::json;

use super::fake::{Fake, diagnostics, named, packed, unpacked};
use crate::forward::fields::Fields;
use crate::forward::methods::Protocol::{self, Five, Six};
use crate::plugin::messages::{Block, Schema, SchemaReply};

fn schema(attributes: impl IntoIterator<Item = Fields>) -> Fields {
    let add = |block: Fields, attribute: Fields| block.with(2, attribute.encode());
    let block = attributes.into_iter().fold(Fields::default(), add);
    Fields::default().with(2, block.encode())
}

fn entry(name: &'static str, value: &Fields) -> Bytes {
    named(name).with(2, value.encode()).encode()
}

/// A reply with this `provider` block, from a provider that can do without the schema call.
fn with_block(attributes: impl IntoIterator<Item = Fields>) -> Fields {
    let capabilities = Fields::default().with_flag(2, true).with_flag(4, true);
    (Fields::default().with(1, schema(attributes).encode())).with(6, capabilities.encode())
}

async fn merged(protocol: Protocol, go: Fields) -> (Fake, Fields) {
    let fake = Fake::always(protocol, go).await;
    let reply = fake
        .front
        .call("GetProviderSchema", Fields::default())
        .await;
    (fake, reply)
}

fn names(schema: &Schema) -> Vec<&str> {
    let Block {
        attributes, blocks, ..
    } = schema.block.as_ref().unwrap();
    let attributes = attributes.iter().map(|attribute| attribute.name.as_str());
    attributes
        .chain(blocks.iter().map(|block| block.name.as_str()))
        .collect()
}

#[tokio::test]
async fn a_ported_type_replaces_gos_and_the_provider_block_is_gos_with_our_timeouts() {
    let old = schema([named("from_go")]);
    let go = with_block([named("region"), named("token")])
        .with(2, entry("acme_user", &old))
        .with(2, entry("acme_disk", &old))
        .with(3, entry("acme_user", &old));
    let (_fake, reply) = merged(Six, go).await;
    assert_eq!(reply.all(2).count(), 2);
    let capabilities = reply.message(6).unwrap();
    assert_eq!(
        [1, 2, 3, 4].map(|it| capabilities.flag(it)),
        [true, true, true, false]
    );

    let reply = SchemaReply::decode(reply.encode()).unwrap();
    assert_eq!(reply.diagnostics, []);
    assert_eq!(
        names(&reply.provider.unwrap()),
        ["region", "token", "timeouts"]
    );
    assert!(names(&reply.resources["acme_user"]).contains(&"name"));
    assert_eq!(names(&reply.resources["acme_disk"]), ["from_go"]);
    assert_eq!(names(&reply.data_sources["acme_user"]), ["from_go"]);
}

#[tokio::test]
async fn a_write_only_attribute_of_protocol_5_stays_so_wherever_it_is() {
    let reply = |write_only: u32| {
        let password = named("password")
            .with_flag(write_only, true)
            .with(write_only + 1, "old");
        let nested = named("login").followed_by(schema([password.clone()]));
        let block = Fields::default()
            .with(2, password.encode())
            .with(3, nested.encode());
        let schema = Fields::default().with(2, block.encode());
        let action = Fields::default().with(1, schema.encode());
        let others = Fields::default()
            .with(5, schema.encode())
            .with(11, entry("acme_it", &action));
        let add = |reply: Fields, field| reply.with(field, entry("acme_it", &schema));
        [2, 3, 8, 9].into_iter().fold(others, add)
    };
    for (protocol, write_only) in [(Five, 10), (Six, 11)] {
        let (_fake, merged) = merged(protocol, reply(write_only)).await;
        for field in [2, 3, 5, 8, 9, 11] {
            assert_eq!(
                merged.all(field).next(),
                reply(11).all(field).next(),
                "{field}"
            );
        }
    }
}

#[tokio::test]
async fn a_config_that_does_not_fit_gos_block_is_the_authors_mistake() {
    for (attribute, words) in [
        (
            named("location"),
            "`region`, which the Go provider's block lacks",
        ),
        (named("region").with_flag(7, true), "`region` is sensitive"),
    ] {
        let (_fake, reply) = merged(Five, with_block([attribute])).await;
        assert!(diagnostics(&reply, 4).contains(words), "{reply:?}");
    }
}

#[tokio::test]
async fn a_timeouts_of_gos_own_is_left_to_it() {
    let (fake, reply) = merged(Five, with_block([named("region"), named("timeouts")])).await;
    let reply = SchemaReply::decode(reply.encode()).unwrap();
    assert_eq!(names(&reply.provider.unwrap()), ["region", "timeouts"]);
    assert!(!reply.capabilities.unwrap().schema_call_optional);

    let block = json!({ "region": "eu", "timeouts": 30 });
    let call = Fields::default().with(1, packed(block.clone()));
    let validated = fake.front.call("ValidateProviderConfig", call).await;
    assert_eq!(diagnostics(&validated, 2), "");
    let heard = Fields::parse(fake.take_calls()[1].1[0].clone()).unwrap();
    assert_eq!(unpacked(&heard, 1), block);
}

#[tokio::test]
async fn the_other_lists_name_each_type_once() {
    let listed = |reply: &Fields, field| {
        Vec::from_iter(
            reply
                .all(field)
                .map(|it| Fields::parse(it).unwrap().text(1)),
        )
    };
    let in_field = |field| {
        let go = Fields::default().with(field, named("acme_user").encode());
        go.with(field, named("acme_disk").encode())
    };

    let fake = Fake::always(Five, in_field(4).with(8, named("acme_reboot").encode())).await;
    let reply = fake.front.call("GetMetadata", Fields::default()).await;
    assert_eq!(listed(&reply, 4), ["acme_disk", "acme_user"]);
    assert_eq!(listed(&reply, 9), ["acme_reboot"]);

    let fake = Fake::always(Five, in_field(1)).await;
    let reply = fake
        .front
        .call("GetResourceIdentitySchemas", Fields::default())
        .await;
    assert_eq!(listed(&reply, 1), ["acme_disk"]);
}
