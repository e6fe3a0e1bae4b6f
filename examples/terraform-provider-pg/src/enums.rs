//! Enum types: a label can be added anywhere, but never removed or moved.

use std::collections::BTreeSet;

use crudline::{Done, Error, Status, resource};
use crudline_terraform::Schema;
use postgres_protocol::escape::escape_literal;

use crate::name::{MAX_BYTES, Name, Path};
use crate::server::Server;

/// An enum type.
#[derive(Clone, Schema)]
pub struct EnumSpec {
    /// The database that holds the type.
    #[terraform(replace)]
    pub database: Name,
    /// The schema that holds the type.
    #[terraform(replace, default = Name::public())]
    pub schema: Name,
    /// The type's name. Changing it renames the type.
    pub name: Name,
    /// The type's values, in their sort order. Adding one is an update. Removing or moving one needs
    /// a new type, which the server refuses while a column has the old.
    #[terraform(validate = are_labels, replace_if = |old, new| !only_adds(old, new))]
    pub labels: Vec<String>,
}

/// What the catalog shows of an enum type.
#[derive(Clone, Debug, PartialEq, Schema)]
pub struct Enum {
    database: Name,
    schema: Name,
    name: Name,
    labels: Vec<String>,
    /// The server's number for the type.
    #[terraform(stable)]
    oid: u32,
}

/// The handlers of `pg_enum`.
pub struct Enums(pub Server);

#[resource(timeouts(default = "5m"), consistency = "0s", settled = crudline_terraform::settled)]
impl Enums {
    fn id(spec: &EnumSpec) -> Path {
        Path::new(&spec.database, &spec.schema, &spec.name)
    }

    fn uid(seen: &Enum) -> u32 {
        seen.oid
    }

    async fn create(&self, spec: &EnumSpec) -> Result<Done<(Path, Enum)>, Error> {
        let id = Self::id(spec);
        let labels: Vec<_> = spec.labels.iter().map(|it| escape_literal(it)).collect();
        let create = format!(
            "CREATE TYPE {} AS ENUM ({})",
            id.quoted(),
            labels.join(", ")
        );
        let query = format!("SELECT {}::regtype::oid", escape_literal(&id.quoted()));
        let session = self.0.connect_to(&id.database).await?;
        let made = Enum {
            database: spec.database.clone(),
            schema: spec.schema.clone(),
            name: spec.name.clone(),
            labels: spec.labels.clone(),
            oid: session.execute_for_oid(&create, &query).await?,
        };
        Ok(Done((id, made)))
    }

    async fn read(&self, id: &Path) -> Result<Status<Enum>, Error> {
        let query = "
            SELECT pg_type.oid, ARRAY(
                SELECT enumlabel FROM pg_enum WHERE enumtypid = pg_type.oid ORDER BY enumsortorder
            ) AS labels
            FROM pg_type JOIN pg_namespace ON pg_namespace.oid = typnamespace
            WHERE typtype = 'e' AND nspname = $1 AND typname = $2";
        let session = self.0.connect_to(&id.database).await?;
        let row = session.row(query, &[&id.schema, &id.name]).await?;
        Ok(row.map_or(Status::Gone, |row| {
            Status::Ready(Enum {
                database: id.database.clone(),
                schema: id.schema.clone(),
                name: id.name.clone(),
                labels: row.get("labels"),
                oid: row.get("oid"),
            })
        }))
    }

    async fn update(&self, id: &Path, spec: &EnumSpec) -> Result<Path, Error> {
        let Status::Ready(Enum { labels, .. }) = self.read(id).await? else {
            return Err(Error::not_found("the type was dropped"));
        };
        if !only_adds(&labels, &spec.labels) {
            return Err(Error::fatal(format!(
                "the type now has the labels {labels:?}, which can't be removed or moved: plan again"
            )));
        }
        let rename = (id.name != spec.name).then(|| format!("RENAME TO {}", spec.name.quoted()));
        let changes = additions(&labels, &spec.labels).chain(rename);
        let statements: Vec<_> = changes
            .map(|change| format!("ALTER TYPE {} {change}", id.quoted()))
            .collect();
        let session = self.0.connect_to(&id.database).await?;
        session.execute(&statements.join("; ")).await?;
        Ok(Self::id(spec))
    }

    async fn delete(&self, id: &Path) -> Result<Done, Error> {
        let drop = format!("DROP TYPE {}", id.quoted());
        self.0
            .connect_to(&id.database)
            .await?
            .execute(&drop)
            .await
            .map(Done)
    }
}

fn are_labels(labels: &[String]) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    let is_unfit = |label: &&String| label.len() > MAX_BYTES || label.contains('\0');
    if let Some(label) = labels.iter().find(is_unfit) {
        Err(format!(
            "A label has at most {MAX_BYTES} bytes and no NUL, unlike {label:?}."
        ))
    } else if let Some(label) = labels.iter().find(|label| !seen.insert(*label)) {
        Err(format!("It has {label:?} twice."))
    } else {
        Ok(())
    }
}

/// Whether `new` has all of `old`, in the same order.
fn only_adds(old: &[String], new: &[String]) -> bool {
    let mut rest = new.iter();
    old.iter().all(|label| rest.any(|other| other == label))
}

/// A clause for each new label, which puts it after the one that comes before it.
fn additions(old: &[String], new: &[String]) -> impl Iterator<Item = String> {
    let added = new
        .iter()
        .enumerate()
        .filter(|(_, label)| !old.contains(label));
    added.map(|(index, label)| {
        let place = match (new[..index].last(), old.first()) {
            (Some(previous), _) => format!(" AFTER {}", escape_literal(previous)),
            (None, Some(first)) => format!(" BEFORE {}", escape_literal(first)),
            (None, None) => String::new(),
        };
        format!("ADD VALUE {}{place}", escape_literal(label))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(letters: &str) -> Vec<String> {
        letters.chars().map(String::from).collect()
    }

    #[test]
    fn only_removing_or_moving_a_label_needs_a_new_type() {
        for (new, is_update) in [("bd", true), ("abcde", true), ("b", false), ("db", false)] {
            assert_eq!(only_adds(&labels("bd"), &labels(new)), is_update, "{new}");
        }
    }

    #[test]
    fn labels_differ_and_fit_a_name() {
        assert_eq!(are_labels(&labels("aA")), Ok(()));
        assert!(are_labels(&labels("aba")).unwrap_err().contains("twice"));
        assert!(are_labels(&["é".repeat(32)]).is_err());
    }
}
