//! A DynamoDB table as a crudline resource, over aws-sdk-dynamodb.
//!
//! | DynamoDB | The resource |
//! | --- | --- |
//! | takes a table's name from the client, and has no client token | `id`: a lost reply is settled by reading that name |
//! | gives a deleted table's name to whoever asks next | `uid`: a namesake is never changed or deleted |
//! | answers 400 for throttling, absence and a table in use | the `aws` feature tells them apart |

#![cfg(feature = "sdk")]

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
    TableDescription, TableStatus,
};
use aws_types::SdkConfig;
use crudline::{Accepted, Error, SendOnce, Status, resource};

/// An on-demand table. Only `deletion_protection` can be updated.
#[derive(Debug, Clone)]
pub struct TableSpec {
    /// Unique in an account and region.
    pub name: String,
    /// The name of a string attribute.
    pub partition_key: String,
    /// Whether DynamoDB refuses to delete the table.
    pub deletion_protection: bool,
}

/// What DynamoDB reports of a table.
#[derive(Debug, Clone)]
pub struct Table {
    /// The table's name in policies.
    pub arn: String,
    /// Differs between tables that have had the same name.
    pub uid: String,
    /// Whether DynamoDB refuses to delete the table.
    pub deletion_protection: bool,
}

impl From<&TableDescription> for Table {
    fn from(seen: &TableDescription) -> Self {
        // Emulators give no `TableId`.
        let born = seen.creation_date_time.map(|time| time.to_string());
        Self {
            arn: seen.table_arn.clone().unwrap_or_default(),
            uid: seen.table_id.clone().or(born).unwrap_or_default(),
            deletion_protection: seen.deletion_protection_enabled.unwrap_or_default(),
        }
    }
}

/// Manages tables, by their names.
#[derive(Clone)]
pub struct Tables {
    dynamodb: SendOnce<Client>,
}

#[resource(timeouts(create = "10m", update = "10m", delete = "10m"))]
impl Tables {
    /// Manages the tables of `config`'s account and region.
    pub fn new(config: &SdkConfig) -> Self {
        Self {
            dynamodb: SendOnce::aws(config, Client::new),
        }
    }

    fn id(spec: &TableSpec) -> String {
        spec.name.clone()
    }

    fn uid(table: &Table) -> String {
        table.uid.clone()
    }

    async fn create(&self, spec: &TableSpec) -> Result<Accepted<String, Table>, Error> {
        let attribute = AttributeDefinition::builder()
            .attribute_name(&spec.partition_key)
            .attribute_type(ScalarAttributeType::S)
            .build()
            .map_err(Error::fatal)?;
        let key = KeySchemaElement::builder()
            .attribute_name(&spec.partition_key)
            .key_type(KeyType::Hash)
            .build()
            .map_err(Error::fatal)?;
        let create = |db: &Client| {
            db.create_table()
                .table_name(&spec.name)
                .attribute_definitions(attribute)
                .key_schema(key)
                .billing_mode(BillingMode::PayPerRequest)
                .deletion_protection_enabled(spec.deletion_protection)
                .send()
        };
        let created = self.dynamodb.call(create).await?.table_description;
        let created = created.ok_or_else(|| Error::ambiguous("the reply holds no table"))?;
        // With the first state, the uid is known before the first read.
        Ok(Accepted::new(spec.name.clone()).with_state(Table::from(&created)))
    }

    async fn read(&self, name: &str) -> Result<Status<Table>, Error> {
        let describe = |db: &Client| db.describe_table().table_name(name).send();
        let reply = self.dynamodb.call(describe).await?;
        let seen = (reply.table).ok_or_else(|| Error::ambiguous("the reply holds no table"))?;
        let table = Table::from(&seen);
        Ok(match seen.table_status {
            Some(TableStatus::Active) => Status::Ready(table),
            Some(
                status @ (TableStatus::Archived | TableStatus::InaccessibleEncryptionCredentials),
            ) => Status::Failed(table, format!("the table is {status}")),
            _ => Status::Pending(table),
        })
    }

    async fn update(&self, name: &str, spec: &TableSpec) -> Result<(), Error> {
        let update = |db: &Client| {
            db.update_table()
                .table_name(name)
                .deletion_protection_enabled(spec.deletion_protection)
                .send()
        };
        self.dynamodb.call(update).await?;
        Ok(())
    }

    fn settled(spec: &TableSpec, table: &Table) -> bool {
        spec.deletion_protection == table.deletion_protection
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        let delete = |db: &Client| db.delete_table().table_name(name).send();
        self.dynamodb.call(delete).await?;
        Ok(())
    }
}

/// Compiles the README's code.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
