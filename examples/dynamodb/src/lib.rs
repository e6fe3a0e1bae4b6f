//! crudline over aws-sdk-dynamodb.

#![cfg(feature = "sdk")]

/// Compiles that page's code.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/clients.md")]
struct ClientsPage;
