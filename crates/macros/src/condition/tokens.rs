//! Just enough of Rust's expression grammar to find operands. `syn` could do it only with its
//! `full` feature, which every build would pay for, even one with everything compiled out.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use std::ops::Range;

const LONG_OPERATORS: [&str; 10] = ["..=", "..", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>"];
/// After one of these, an operator may belong to an inner expression.
const KEYWORDS: [&str; 8] = ["if", "match", "while", "for", "let", "move", "return", "break"];

/// A binary operator or a comma, and where it stands.
pub(super) struct Operator {
    pub(super) text: String,
    pub(super) place: Range<usize>,
}

pub(super) fn list(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

pub(super) fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

/// What is inside `tokens`, if they are one pair of parentheses or one macro argument.
pub(super) fn inside(tokens: &[TokenTree]) -> Option<Vec<TokenTree>> {
    let [TokenTree::Group(group)] = tokens else { return None };
    matches!(group.delimiter(), Delimiter::Parenthesis | Delimiter::None)
        .then(|| list(group.stream()))
}

/// Puts parentheses around each argument of a user's macro that needs them, as `a + b` does in
/// `$side.pow(2)`. The compiler ignores its invisible brackets in what a procedural macro gives back.
pub(super) fn parenthesized(stream: TokenStream) -> TokenStream {
    let tokens = list(stream);
    let has_neighbours = tokens.len() > 1;
    let binds_loosely = |inner: &[TokenTree]| {
        operators(inner).is_none_or(|operators| !operators.is_empty())
            || "!-*&".chars().any(|unary| is_punct(inner.first(), unary))
            || inner.iter().any(is_as)
    };
    let rebuilt = |token| {
        let TokenTree::Group(group) = token else { return token };
        let mut inner = list(group.stream());
        // An argument that was passed on has one pair for each macro.
        while let [TokenTree::Group(only)] = inner.as_slice() {
            if [only.delimiter(), group.delimiter()] != [Delimiter::None; 2] {
                break;
            }
            inner = list(only.stream());
        }
        let stream = parenthesized(inner.iter().cloned().collect());
        if group.delimiter() == Delimiter::None && has_neighbours && binds_loosely(&inner) {
            return Group::new(Delimiter::Parenthesis, stream).into();
        }
        let mut same = Group::new(group.delimiter(), stream);
        same.set_span(group.span());
        same.into()
    };
    tokens.into_iter().map(rebuilt).collect()
}

pub(super) fn is_as(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(word) if word == "as")
}

/// The operators outside any brackets. `None` for a closure, an `if` and the like.
pub(super) fn operators(tokens: &[TokenTree]) -> Option<Vec<Operator>> {
    let (mut found, mut follows_operand, mut next) = (Vec::new(), false, 0);
    while let Some(token) = tokens.get(next) {
        let start = next;
        next += 1;
        follows_operand = match token {
            TokenTree::Ident(word) if KEYWORDS.iter().any(|keyword| word == keyword) => {
                return None;
            }
            TokenTree::Ident(word) => word != "as",
            TokenTree::Punct(punct) => match operator_at(&tokens[start..]).as_str() {
                "|" | "||" if !follows_operand => return None,
                "<" | "<<" if !follows_operand => {
                    next = start + generics_length(&tokens[start..]);
                    true
                }
                "?" => true,
                "." | ":" | "!" => false,
                _ if !follows_operand && punct.as_char() != '.' => false,
                text => {
                    next = start + text.len();
                    found.push(Operator { text: text.into(), place: start..next });
                    false
                }
            },
            _ => true,
        };
    }
    Some(found)
}

fn operator_at(tokens: &[TokenTree]) -> String {
    let mut joined = String::new();
    for token in tokens {
        let TokenTree::Punct(punct) = token else { break };
        joined.push(punct.as_char());
        if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    LONG_OPERATORS.into_iter().find(|long| joined.starts_with(long)).unwrap_or(&joined[..1]).into()
}

/// How many tokens the `<…>` at the start of `tokens` has.
pub(super) fn generics_length(tokens: &[TokenTree]) -> usize {
    let mut depth = 0;
    let closes = |&place: &usize| {
        if is_punct(tokens.get(place), '<') {
            depth += 1;
        } else if is_punct(tokens.get(place), '>') && !is_punct(tokens.get(place - 1), '-') {
            depth -= 1;
        }
        depth == 0
    };
    (0..tokens.len()).find(closes).map_or(tokens.len(), |last| last + 1)
}

/// The operands that stand between `operators`.
pub(super) fn split<'a>(tokens: &'a [TokenTree], operators: &[&Operator]) -> Vec<&'a [TokenTree]> {
    let starts = std::iter::once(0).chain(operators.iter().map(|operator| operator.place.end));
    let ends = operators.iter().map(|operator| operator.place.start).chain([tokens.len()]);
    starts.zip(ends).map(|(start, end)| &tokens[start..end]).collect()
}

/// `tokens` on one line, spaced as rustfmt would.
pub(super) fn text(tokens: &[TokenTree]) -> String {
    let Some(operators) = operators(tokens) else {
        let whole = tokens.iter().cloned().collect::<TokenStream>().to_string();
        return whole.split_whitespace().collect::<Vec<_>>().join(" ");
    };
    let mut out = String::new();
    for (index, operand) in split(tokens, &Vec::from_iter(&operators)).into_iter().enumerate() {
        out += &operand_text(operand);
        match operators.get(index).map(|operator| operator.text.as_str()) {
            Some(separator @ ("," | ";")) => out += &format!("{separator} "),
            Some(range @ (".." | "..=")) => out += range,
            Some(operator) => out += &format!(" {operator} "),
            None => {}
        }
    }
    out.trim_end_matches([',', ' ']).into()
}

fn operand_text(tokens: &[TokenTree]) -> String {
    let mut out = String::new();
    for token in tokens {
        let word = match token {
            TokenTree::Group(group) => {
                let inner = text(&list(group.stream()));
                match group.delimiter() {
                    Delimiter::Parenthesis => format!("({inner})"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace => format!("{{ {inner} }}"),
                    Delimiter::None => inner,
                }
            }
            other => other.to_string(),
        };
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        if word == "as" || (out.ends_with(is_in_word) && word.starts_with(is_in_word)) {
            out.push(' ');
        }
        out += &word;
    }
    out
}
