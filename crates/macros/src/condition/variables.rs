//! The variables, fields and constants that a condition reads. Reading one again has no effect, so
//! each can be shown whether or not the evaluation got as far as it.

use super::tokens::{is_punct, list, operators};
use proc_macro2::{Delimiter, TokenTree};

pub(super) struct Variable {
    pub(super) tokens: Vec<TokenTree>,
    /// A local that the condition takes by value. It can be shown only from a copy made before.
    pub(super) may_move: bool,
    /// As `tile` in `tile.bytes()`, where the result says more than the whole struct would.
    pub(super) only_if_number: bool,
}

/// Adds those of `tokens` to `found`. Closures and blocks have names of their own, and are skipped.
pub(super) fn collect(tokens: &[TokenTree], found: &mut Vec<Variable>) {
    let Some(operators) = operators(tokens) else { return };
    let operators = Vec::from_iter(&operators);
    for operand in super::tokens::split(tokens, &operators) {
        let start = operand.iter().take_while(|token| matches!(token, TokenTree::Punct(_))).count();
        let (prefix, rest) = operand.split_at(start);
        if prefix.iter().all(|token| "!-*&".chars().any(|unary| is_punct(Some(token), unary))) {
            found.extend(leading(rest, is_punct(prefix.last(), '&')));
        }
        for (place, token) in rest.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let inner = list(group.stream());
            match &rest[..place] {
                [.., TokenTree::Ident(name), bang] if is_punct(Some(bang), '!') => {
                    if name == "matches" {
                        found.extend(leading(&inner, true));
                    }
                }
                _ if group.delimiter() == Delimiter::Brace => {}
                _ => collect(&inner, found),
            }
        }
    }
}

/// The variable with which an operand starts.
fn leading(tokens: &[TokenTree], is_borrowed: bool) -> Option<Variable> {
    let is = |place: usize, character| is_punct(tokens.get(place), character);
    let is_word =
        |place| matches!(tokens.get(place), Some(TokenTree::Ident(_) | TokenTree::Literal(_)));
    let mut end = 1;
    while is(end, ':') && is(end + 1, ':') && is_word(end + 2) {
        end += 3;
    }
    let Some(TokenTree::Ident(root)) = tokens.get(end - 1) else { return None };
    let root = root.to_string();
    let is_constant = !root.contains(char::is_lowercase);
    let is_local = end == 1
        && !root.starts_with(char::is_uppercase)
        && !["true", "false", "mut", "unsafe", "const", "loop", "_"].contains(&root.as_str());
    let is_applied = |place: usize| match tokens.get(place) {
        Some(TokenTree::Group(group)) => group.delimiter() != Delimiter::Bracket,
        _ => is(place, ':') || (is(place, '!') && !is(place + 1, '=')),
    };
    if is_applied(end) || !(is_constant || is_local) {
        return None;
    }
    while is(end, '.') && is_word(end + 1) && !is_applied(end + 2) {
        end += 2;
    }
    let is_bare = end == 1 && !is_constant;
    let has_no_arguments =
        matches!(tokens.get(end + 2), Some(TokenTree::Group(group)) if group.stream().is_empty());
    Some(Variable {
        tokens: tokens[..end].to_vec(),
        may_move: is_bare && !is_borrowed,
        only_if_number: is_bare && (root == "self" || (is(end, '.') && has_no_arguments)),
    })
}
