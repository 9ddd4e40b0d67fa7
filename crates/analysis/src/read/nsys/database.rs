//! An SQLite file that somebody else wrote, opened so that nothing in or beside it changes.

use crate::json::window::MAX_EVENT_BYTES;
use crate::read::output::Ids;
use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use std::borrow::Cow;
use std::path::Path;

pub(super) struct Database {
    connection: Connection,
    /// Views are left out, since one may take any time to read.
    pub(super) tables: Vec<String>,
    /// Those that have been asked for.
    read: Vec<&'static str>,
    /// What kept a table from being read to its end.
    pub(super) problems: Vec<String>,
}

/// The values that a query asked for.
pub(super) struct Row<'a> {
    values: &'a rusqlite::Row<'a>,
    columns: &'a [&'a str],
}

impl Row<'_> {
    pub(super) fn get(&self, column: &str) -> ValueRef<'_> {
        let place = self.columns.iter().position(|asked| *asked == column);
        place.and_then(|place| self.values.get_ref(place).ok()).unwrap_or(ValueRef::Null)
    }

    pub(super) fn integer(&self, column: &str) -> Option<i64> {
        self.get(column).as_i64().ok()
    }

    pub(super) fn text(&self, column: &str) -> Cow<'_, str> {
        String::from_utf8_lossy(self.get(column).as_bytes().unwrap_or_default())
    }

    /// The text of the first of `columns` that has any.
    pub(super) fn first_text(&self, columns: [&str; 2]) -> Cow<'_, str> {
        let mut texts = columns.into_iter().map(|column| self.text(column));
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// The pid and the tid in a `globalTid` or `globalPid`.
    pub(super) fn ids(&self, column: &str) -> Ids {
        let global = self.integer(column).unwrap_or(0) as u64;
        [global >> 24 & 0xff_ffff, global & 0xff_ffff]
    }
}

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let open = || {
            let connection =
                Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)?;
            connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_EVENT_BYTES as i32)?;
            // With the second, SQLite reads what is left of a file that is cut off.
            connection.execute_batch("PRAGMA trusted_schema=OFF; PRAGMA writable_schema=ON")?;
            let tables = connection
                .prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")?
                .query_map([], |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()?;
            rusqlite::Result::Ok(Self {
                connection,
                tables,
                read: Vec::new(),
                problems: Vec::new(),
            })
        };
        open()
            .map_err(|error: rusqlite::Error| anyhow::anyhow!("{error}"))
            .context("its SQLite data is cut off or damaged; export it again")
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|known| known == table)
    }

    /// Gives `visit` the `columns` of each row, if there is such a table. A column that an older
    /// export lacks is null, and one written `$name` is looked up in the table of strings.
    pub(super) fn each(
        &mut self,
        table: &'static str,
        columns: &[&str],
        visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.each_where(table, columns, "true", visit)
    }

    /// As [`Self::each`], for the rows that meet a `condition` in SQL.
    pub(super) fn each_where(
        &mut self,
        table: &'static str,
        columns: &[&str],
        condition: &str,
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.read.push(table);
        if !self.has(table) {
            return Ok(());
        }
        let mut read = || {
            let query = format!("{} WHERE {condition}", self.query(table, columns));
            let mut statement = self.connection.prepare(&query)?;
            let mut rows = statement.query([])?;
            while let Some(values) = rows.next()? {
                if let Err(error) = visit(&Row { values, columns }) {
                    return Ok(Err(error));
                }
            }
            rusqlite::Result::Ok(Ok(()))
        };
        read().unwrap_or_else(|error: rusqlite::Error| {
            self.problems.push(format!("the table {table} cannot be read to its end: {error}"));
            Ok(())
        })
    }

    /// The tables that have times and were never asked for, and how many rows each has.
    pub(super) fn unread_events(&self) -> impl Iterator<Item = (&str, u64)> {
        self.tables.iter().map(String::as_str).filter_map(|table| {
            let has_times =
                ["start", "timestamp"].iter().any(|column| self.has_column(table, column));
            if !has_times || self.read.contains(&table) {
                return None;
            }
            let query = format!(r#"SELECT count(*) FROM "{}""#, table.replace('"', r#""""#));
            let rows: i64 = self.connection.query_row(&query, [], |row| row.get(0)).ok()?;
            Some((table, rows as u64))
        })
    }

    fn has_column(&self, table: &str, column: &str) -> bool {
        self.connection.column_exists(None, table, column).unwrap_or(false)
    }

    fn query(&self, table: &str, columns: &[&str]) -> String {
        let exists = |column: &str| self.has_column(table, column);
        let mut joins = String::new();
        let values = columns.iter().map(|column| match column.strip_prefix('$') {
            Some(key) if exists(key) && self.has("StringIds") => {
                joins += &format!(r#" LEFT JOIN StringIds AS s{key} ON s{key}.id = t."{key}""#);
                format!("s{key}.value")
            }
            None if exists(column) => format!(r#"t."{column}""#),
            _ => "NULL".to_owned(),
        });
        let values = values.collect::<Vec<_>>().join(", ");
        format!("SELECT {values} FROM {table} AS t{joins}")
    }
}
