//! Unified diffs, as `patch` reads them.

use debugcaps_core::backend::printable;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};
use std::ops::Range;

const CONTEXT: u32 = 3;

/// The change from `before` to `after`, which are whole lines. It is empty if they are equal.
pub(crate) fn unified(title: &str, before: &str, after: &str) -> String {
    if before == after {
        return String::new();
    }
    let input = InternedInput::new(before, after);
    // Histogram takes quadratic time when a pass changes lines all through a large IR.
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let hunks: Vec<Hunk> = diff.hunks().collect();

    // The crate's own printer misnumbers a change near the top of the text.
    let mut out = format!("--- before {0}\n+++ after {0}\n", printable(title));
    let push = |out: &mut String, sign: char, side: &[Token], lines: Range<u32>| {
        for &line in &side[lines.start as usize..lines.end as usize] {
            out.push(sign);
            out.push_str(input.interner[line]);
        }
    };
    for group in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let above = first.before.start.min(CONTEXT);
        let below = (input.before.len() as u32 - last.before.end).min(CONTEXT);
        out += &format!(
            "@@ -{} +{} @@\n",
            span(first.before.start - above..last.before.end + below),
            span(first.after.start - above..last.after.end + below)
        );
        let mut shown = first.before.start - above;
        for hunk in group {
            push(&mut out, ' ', &input.before, shown..hunk.before.start);
            push(&mut out, '-', &input.before, hunk.before.clone());
            push(&mut out, '+', &input.after, hunk.after.clone());
            shown = hunk.before.end;
        }
        push(&mut out, ' ', &input.before, shown..shown + below);
    }
    out
}

/// Lines count from 1, and an empty span is named by the line before it.
fn span(lines: Range<u32>) -> String {
    format!("{},{}", lines.start + u32::from(!lines.is_empty()), lines.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diff_applied_to_the_first_text_gives_the_second() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let line = |random: &mut fastrand::Rng| format!("{}\n", random.u8(..9));
            let mut lines: Vec<_> = (0..random.usize(..40)).map(|_| line(&mut random)).collect();
            let before = lines.concat();
            for _ in 0..random.usize(..4) {
                let start = random.usize(..=lines.len());
                let end = lines.len().min(start + random.usize(..3));
                lines.splice(start..end, random.bool().then(|| line(&mut random)));
            }
            let diff = super::unified("x", &before, &lines.concat());
            let patch = diffy::Patch::from_str(&diff).unwrap();
            assert_eq!(diffy::apply(&before, &patch).unwrap(), lines.concat(), "{diff}");
            // Applying forgives wrong line numbers.
            for hunk in patch.hunks().iter().filter(|hunk| !hunk.old_range().is_empty()) {
                let first = hunk.lines().iter().find_map(|line| match line {
                    diffy::Line::Context(text) | diffy::Line::Delete(text) => Some(text.trim_end()),
                    diffy::Line::Insert(_) => None,
                });
                assert_eq!(before.lines().nth(hunk.old_range().start() - 1), first, "{diff}");
            }
        }
    }
}
