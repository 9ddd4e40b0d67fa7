//! Sections as GitHub's Markdown, for a comment on a pull request.

use super::{Block, Cell, Section, Table, plot, printable};
use debugcaps_analysis::units::counted;

/// The first section stands open, and the others are folded.
pub(crate) fn render(sections: &[Section], top: usize) -> String {
    let section = |(place, section): (usize, &Section)| {
        let blocks: Vec<_> = section.blocks.iter().map(|it| block(it, top)).collect();
        let (title, body) = (printable(&section.title), blocks.join("\n"));
        match place {
            0 => format!("### {}\n\n{body}", escaped(&title)),
            _ => format!(
                "<details><summary>{}</summary>\n\n{body}\n</details>\n",
                maud::html!((title)).0
            ),
        }
    };
    Vec::from_iter(sections.iter().enumerate().map(section)).join("\n")
}

fn block(block: &Block, top: usize) -> String {
    let indented = |lines: Vec<String>| lines.iter().map(|line| format!("    {line}\n")).collect();
    match block {
        Block::Text(text) => escaped(text) + "\n",
        Block::Facts(facts) => facts
            .iter()
            .map(|(label, value)| format!("- {}: {}\n", escaped(label), escaped(value)))
            .collect(),
        Block::Table(content) => table(content, top),
        Block::Plot(caption, content) => indented(plot::lines(caption, content)),
        Block::Lines { caption, text } => {
            format!(
                "{}\n\n{}",
                escaped(caption),
                indented(super::lines(text).map(|it| it.1).collect())
            )
        }
        Block::Folded(_)
        | Block::More(_)
        | Block::Hint(_)
        | Block::Moment(_)
        | Block::Overview(_) => String::new(),
    }
}

fn table(table: &Table, top: usize) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let alignment = |column| if table.is_numeric(column) { "--:" } else { "---" }.into();
    let mut text = line(table.columns.iter().map(|it| escaped(it)).collect());
    text += &line((0..table.columns.len()).map(alignment).collect());
    // A comment may have only 65,536 characters.
    let cell = |cell: &Cell| escaped(&console::truncate_str(&cell.shown(), 200, "…"));
    text.extend(table.rows.iter().take(top).map(|row| line(row.iter().map(cell).collect())));
    let hidden = table.rows.len().saturating_sub(top) + table.omitted;
    text.extend((hidden > 0).then(|| format!("\n… {}\n", counted(hidden as u64, "more row"))));
    text
}

/// A word joiner after `@`, `#` or `://` keeps a name from becoming a mention or a link.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '@' | '#' => format!("\\{letter}\u{2060}"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => {
            format!("\\{letter}")
        }
        _ => letter.into(),
    };
    printable(text.trim()).chars().map(escape).collect::<String>().replace("://", ":\u{2060}//")
}
