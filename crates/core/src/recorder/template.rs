//! The `%` codes in a trace's path.

use super::rank::rank;
use std::path::{Path, PathBuf};

/// A path with its codes filled in.
pub struct Expanded {
    /// The result.
    pub path: PathBuf,
    /// Why the path may be other processes' too, though it was meant to tell them apart. A trace
    /// that is there already must then be kept.
    pub warning: Option<String>,
}

/// Fills in `%p`, `%r` and `%%`.
pub fn expand(template: &Path) -> Expanded {
    match template.to_str() {
        Some(text) => expand_with(text, std::process::id(), rank),
        None => Expanded { path: template.into(), warning: None },
    }
}

fn expand_with(template: &str, pid: u32, rank: impl Fn() -> Option<u64>) -> Expanded {
    let (mut path, mut fault) = (String::new(), None);
    let mut letters = template.chars();
    while let Some(letter) = letters.next() {
        if letter != '%' {
            path.push(letter);
            continue;
        }
        match letters.next() {
            Some('%') => path.push('%'),
            Some('p') => path += &pid.to_string(),
            Some('r') => {
                let rank = rank();
                if rank.is_none() {
                    let cure = "Set RANK for each process, or write %p for the pid";
                    fault = Some(format!(
                        "no launcher has given this process a rank, so %r is 0. {cure}"
                    ));
                }
                path += &rank.unwrap_or(0).to_string();
            }
            other => {
                let code: String = ['%'].into_iter().chain(other).collect();
                path += &code;
                let cure = "Write %p for the pid, %r for the rank, or %% for a percent sign";
                fault = Some(format!("{code} is no code, and stays as it is. {cure}"));
            }
        }
    }
    let warning =
        fault.map(|fault| format!("in {template}, {fault}. An earlier trace of that name is kept"));
    Expanded { path: path.into(), warning }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_gives_its_own_text_and_only_a_fault_gives_a_warning() {
        let pieces =
            [("%p", "41"), ("%r", "7"), ("%%", "%"), ("p", "p"), ("é/", "é/"), ("%q", "%q")];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let chosen: Vec<_> =
                (0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()).collect();
            let (template, expected): (String, String) = chosen.iter().copied().unzip();
            let has = |code| chosen.iter().any(|(piece, _)| *piece == code);
            let ranked = expand_with(&template, 41, || Some(7));
            assert_eq!((ranked.path, ranked.warning.is_some()), (expected.into(), has("%q")));
            assert_eq!(
                expand_with(&template, 41, || None).warning.is_some(),
                has("%q") || has("%r")
            );
        }
    }
}
