//! A table for a spreadsheet.

use super::{Cell, Table};
use anyhow::Result;
use std::io::Write;

/// Times are whole nanoseconds, under a heading that ends in `_ns`.
pub(crate) fn print(table: &Table) -> Result<()> {
    let heading = |(column, title): (usize, &String)| {
        let is_time = table.rows.iter().any(|row| matches!(row[column], Cell::Time(_)));
        as_text(&if is_time { format!("{}_ns", title.replace(' ', "_")) } else { title.clone() })
    };
    let field = |cell: &Cell| match *cell {
        Cell::Text(_) => as_text(&cell.shown()),
        Cell::Count(count) => count.to_string(),
        Cell::Time(nanos) => nanos.to_string(),
        Cell::Number(number) | Cell::Figure(number, _) => number.to_string(),
        Cell::Share(share) => format!("{:.3}", share * 100.0),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(table.columns.iter().enumerate().map(heading))?;
    for row in &table.rows {
        writer.write_record(row.iter().map(field))?;
    }
    Ok(std::io::stdout().write_all(&writer.into_inner()?)?)
}

/// An apostrophe keeps a spreadsheet from running a name as a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}
