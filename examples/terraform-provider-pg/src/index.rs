//! Indexes: `create` lasts as long as the build, which goes on if its client leaves. A build that
//! fails leaves an invalid index behind.

use crudline::{Class, Cx, Done, Error, Op, Status, resource};
use crudline_terraform::Schema;

use crate::name::{Name, Path};
use crate::server::Server;

/// An index, built without blocking writes to its table. Any change replaces it.
#[derive(Clone, Schema)]
#[terraform(replace_failed)]
pub struct IndexSpec {
    /// The database that holds the table.
    pub database: Name,
    /// The schema that holds the table.
    #[terraform(default = Name::public())]
    pub schema: Name,
    /// The table's name.
    pub table: Name,
    /// The index's name.
    pub name: Name,
    /// The columns to index, in order.
    #[terraform(length = 1..)]
    pub columns: Vec<Name>,
    /// Whether two rows are barred from having the same values in those columns.
    #[terraform(default)]
    pub unique: bool,
}

/// What the catalog shows of an index.
#[derive(Clone, Debug, PartialEq, Schema)]
pub struct Index {
    database: Name,
    schema: Name,
    table: Name,
    name: Name,
    columns: Vec<Name>,
    unique: bool,
    /// The server's number for the table.
    table_oid: u32,
}

/// The handlers of `pg_index`.
pub struct Indexes(pub Server);

// A build stops reporting progress just before it commits, so one read could take it for failed.
#[resource(timeouts(create = "1h"), consistency = "0s", confirm = 2)]
impl Indexes {
    fn id(spec: &IndexSpec) -> Path {
        Path::new(&spec.database, &spec.schema, &spec.name)
    }

    // The index's own OID won't do: a routine `REINDEX CONCURRENTLY` changes it.
    fn uid(index: &Index) -> u32 {
        index.table_oid
    }

    // Two concurrent builds on one table can deadlock.
    fn lock(spec: &IndexSpec) -> String {
        format!("table {}", table(spec))
    }

    async fn create(&self, spec: &IndexSpec) -> Result<Path, Error> {
        let kind = if spec.unique { "UNIQUE INDEX" } else { "INDEX" };
        let columns: Vec<_> = spec.columns.iter().map(Name::quoted).collect();
        let create = format!(
            "CREATE {kind} CONCURRENTLY {} ON {} ({})",
            spec.name.quoted(),
            table(spec).quoted(),
            columns.join(", ")
        );
        let session = self.0.connect_to(&spec.database).await?;
        match session.execute(&create).await {
            Ok(()) => Ok(Self::id(spec)),
            // A build commits in steps, so even a deadlock or a lock timeout may leave an index.
            Err(error) if error.class() == Class::Transient => Err(Error::ambiguous(error)),
            Err(error) => Err(error),
        }
    }

    async fn read(&self, id: &Path, cx: &Cx<Index>) -> Result<Status<Index>, Error> {
        let query = "
            SELECT indrelid, indisunique, indisvalid, parent.relname AS table,
                ARRAY(
                    SELECT attname FROM unnest(indkey[:indnkeyatts - 1]) WITH ORDINALITY AS key (number, place)
                    JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY place
                ) AS columns,
                (
                    SELECT phase FROM pg_stat_progress_create_index
                    WHERE datname = current_database() AND index_relid = indexrelid
                ) AS phase
            FROM pg_index
            JOIN pg_class AS index ON index.oid = indexrelid
            JOIN pg_class AS parent ON parent.oid = indrelid
            JOIN pg_namespace ON pg_namespace.oid = index.relnamespace
            WHERE nspname = $1 AND index.relname = $2";
        let session = self.0.connect_to(&id.database).await?;
        let Some(row) = session.row(query, &[&id.schema, &id.name]).await? else {
            return Ok(Status::Gone);
        };
        let columns: Vec<&str> = row.get("columns");
        let columns: Result<_, _> = columns.into_iter().map(Name::from_catalog).collect();
        let index = Index {
            database: id.database.clone(),
            schema: id.schema.clone(),
            table: Name::from_catalog(row.get("table"))?,
            name: id.name.clone(),
            columns: columns?,
            unique: row.get("indisunique"),
            table_oid: row.get("indrelid"),
        };
        Ok(if row.get("indisvalid") {
            Status::Ready(index)
        } else if let Some(phase) = row.get::<_, Option<&str>>("phase") {
            cx.progress(phase);
            Status::Pending(index)
        } else if cx.op() == Op::Delete {
            // A concurrent drop begins by marking the index invalid.
            Status::Pending(index)
        } else {
            Status::Failed(
                index,
                "the index is invalid, and nothing is building it".into(),
            )
        })
    }

    async fn delete(&self, id: &Path) -> Result<Done, Error> {
        let drop = format!("DROP INDEX CONCURRENTLY {}", id.quoted());
        self.0
            .connect_to(&id.database)
            .await?
            .execute(&drop)
            .await
            .map(Done)
    }
}

fn table(spec: &IndexSpec) -> Path {
    Path::new(&spec.database, &spec.schema, &spec.table)
}
