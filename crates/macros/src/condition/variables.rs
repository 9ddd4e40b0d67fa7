//! The variables, fields and constants that a condition reads.

use super::tokens::{generics_length, is_as, is_punct, list, operators, split};
use proc_macro2::{Delimiter, TokenTree};

pub(super) struct Variable {
    pub(super) tokens: Vec<TokenTree>,
    /// Reading it may run a `Deref`, which may start a lazy value or panic. So it is shown only if
    /// the evaluation got as far as it.
    pub(super) is_field: bool,
    /// A local that the condition takes by value. It can be shown only from a copy made before.
    pub(super) may_move: bool,
    /// As `tile` in `tile.bytes()`, where the result says more than the whole struct would.
    pub(super) only_if_number: bool,
}

/// Those of `tokens`. Closures and blocks have names of their own, and are skipped.
pub(super) fn of(tokens: &[TokenTree]) -> Vec<Variable> {
    let Some(operators) = operators(tokens) else { return Vec::new() };
    let first_lazy = operators.iter().position(|it| matches!(it.text.as_str(), "&&" | "||"));
    let operands = split(tokens, &Vec::from_iter(&operators)).into_iter().enumerate();
    let variables = operands.flat_map(|(index, operand)| {
        let may_be_skipped = first_lazy.is_some_and(|first| index > first);
        of_operand(operand).into_iter().filter(move |it| !(may_be_skipped && it.is_field))
    });
    variables.collect()
}

fn of_operand(operand: &[TokenTree]) -> Vec<Variable> {
    let is_unary = |token: &&TokenTree| "!-*&".chars().any(|unary| is_punct(Some(token), unary));
    let (prefix, rest) = operand.split_at(operand.iter().take_while(is_unary).count());
    let mut found = Vec::from_iter(leading(rest, is_punct(prefix.last(), '&')));
    let mut place = 0;
    // The names between `<` and `>`, and after `as`, are those of types.
    while let Some(token) = rest.get(place).filter(|token| !is_as(token)) {
        if let TokenTree::Group(group) = token {
            let inner = list(group.stream());
            match &rest[..place] {
                [.., TokenTree::Ident(name), bang] if is_punct(Some(bang), '!') => {
                    if name == "matches" {
                        let mut arguments = inner.split(|token| is_punct(Some(token), ','));
                        found.extend(of(arguments.next().unwrap_or_default()));
                    }
                }
                _ if group.delimiter() == Delimiter::Brace => {}
                _ => found.extend(of(&inner)),
            }
        }
        place += if is_punct(Some(token), '<') { generics_length(&rest[place..]) } else { 1 };
    }
    found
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
    let path_end = end;
    while is(end, '.') && is_word(end + 1) && !is_applied(end + 2) {
        end += 2;
    }
    let is_bare = end == 1 && !is_constant;
    let has_no_arguments =
        matches!(tokens.get(end + 2), Some(TokenTree::Group(group)) if group.stream().is_empty());
    Some(Variable {
        tokens: tokens[..end].to_vec(),
        is_field: end > path_end,
        may_move: is_bare && !is_borrowed,
        only_if_number: is_bare && (root == "self" || (is(end, '.') && has_no_arguments)),
    })
}
