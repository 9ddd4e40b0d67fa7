//! Takes apart the condition of a tuning `check!`, so that a refusal can show its operands.
//!
//! The rewritten condition evaluates what the plain one would, once each and in the same order.

mod tokens;
mod variables;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use tokens::{Operator, inside, is_punct, list, operators, parenthesized, split, text};

/// A condition becomes its text.
pub(crate) fn to_text(input: TokenStream) -> TokenStream {
    let text = text(&list(parenthesized(input)));
    quote!(#text)
}

/// `[path of the helpers] operands condition` becomes a `bool` that fills `operands` if false.
pub(crate) fn observed(input: TokenStream) -> TokenStream {
    let input = list(input);
    let [TokenTree::Group(helpers), operands, condition @ ..] = input.as_slice() else {
        return quote!(::core::compile_error!("this macro is for `check!` alone"));
    };
    let rewriter = Rewriter { helpers: helpers.stream(), operands };
    let Rewriter { helpers, .. } = &rewriter;
    let condition = list(parenthesized(condition.iter().cloned().collect()));
    let mut terms = Vec::new();
    let test = rewriter.test(&condition, true, &mut terms);
    let (holds, reached, count) = (local("holds"), local("_reached"), terms.len());

    let variables = terms.iter().enumerate().flat_map(|(term, tokens)| {
        variables::of(tokens).into_iter().map(move |variable| (term, variable))
    });
    let (mut copies, mut shown) = (Vec::new(), Vec::new());
    for (index, (term, variable)) in variables.enumerate() {
        let tokens = &variable.tokens;
        let copy = format_ident!("copy_{index}", span = Span::mixed_site());
        let mut reference = quote!(&#(#tokens)*);
        if variable.may_move {
            copies.push(quote!(let #copy = (&#helpers::Probe(#reference)).__copied();));
            reference = quote!(&#copy);
        }
        let value = rewriter.value(&reference, variable.only_if_number);
        let name = text(tokens);
        let add = quote!(#operands.add(#name, #value););
        shown.push(if variable.is_field { quote!(if #reached[#term] { #add }) } else { add });
    }
    quote!({
        #[allow(unused_imports)]
        use #helpers::probes::*;
        #(#copies)*
        let mut #reached = [false; #count];
        let #holds: ::core::primitive::bool = #test;
        if !#holds { #(#shown)* }
        #holds
    })
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

struct Rewriter<'a> {
    helpers: TokenStream,
    operands: &'a TokenTree,
}

impl Rewriter<'_> {
    /// A boolean expression, which is at fault if it is not `wanted`. What stands between its `&&`
    /// and `||` is added to `terms`.
    fn test(
        &self,
        tokens: &[TokenTree],
        wanted: bool,
        terms: &mut Vec<Vec<TokenTree>>,
    ) -> TokenStream {
        let operators = operators(tokens).unwrap_or_default();
        let among = |texts: &[&str]| -> Vec<&Operator> {
            operators.iter().filter(|operator| texts.contains(&operator.text.as_str())).collect()
        };
        let (logical, comparisons) =
            (among(&["&&", "||"]), among(&["==", "!=", "<", "<=", ">", ">="]));
        if !logical.is_empty() {
            return joined(tokens, &logical, |operand| self.test(operand, wanted, terms));
        }
        if let ([_, rest @ TokenTree::Group(_)], true) = (tokens, is_punct(tokens.first(), '!')) {
            let rest = self.test(std::slice::from_ref(rest), !wanted, terms);
            return quote!(!#rest);
        }
        if let Some(inner) = inside(tokens) {
            return self.test(&inner, wanted, terms);
        }
        let test = match comparisons.as_slice() {
            [comparison] => self.comparison(tokens, comparison, wanted),
            _ => quote!((#(#tokens)*)),
        };
        let (reached, term) = (local("_reached"), terms.len());
        terms.push(tokens.to_vec());
        quote!(({ #reached[#term] = true; #test }))
    }

    fn comparison(&self, tokens: &[TokenTree], operator: &Operator, wanted: bool) -> TokenStream {
        let operands = self.operands;
        let (left, right, holds) = (local("left"), local("right"), local("holds"));
        let symbol = &tokens[operator.place.clone()];
        let (before, after) = (&tokens[..operator.place.start], &tokens[operator.place.end..]);
        let side = |tokens: &[TokenTree], value: &Ident| {
            let name = if is_literal(tokens) { String::new() } else { text(tokens) };
            let value = self.value(&quote!(#value), false);
            quote!((#name, #value))
        };
        let sides = [side(before, &left), side(after, &right)];
        let (before, after) = (self.arithmetic(before), self.arithmetic(after));
        quote!((match (&(#before), &(#after)) {
            (#left, #right) => {
                let #holds = *#left #(#symbol)* *#right;
                if #holds != #wanted {
                    #operands.compared(#(#sides),*);
                }
                #holds
            }
        }))
    }

    /// Notes the result of each call, index and bracket in a sum or product, as it is computed.
    fn arithmetic(&self, tokens: &[TokenTree]) -> TokenStream {
        let operators = operators(tokens).unwrap_or_default();
        let is_arithmetic = |operator: &Operator| {
            ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"].contains(&operator.text.as_str())
        };
        if operators.is_empty() || !operators.iter().all(is_arithmetic) {
            return quote!(#(#tokens)*);
        }
        joined(tokens, &Vec::from_iter(&operators), |operand| {
            if !matches!(operand.last(), Some(TokenTree::Group(_))) || is_literal(operand) {
                return quote!(#(#operand)*);
            }
            let (operands, name, result) = (self.operands, text(operand), local("result"));
            let value = self.value(&quote!(&#result), true);
            let computed = self.arithmetic(&inside(operand).unwrap_or_else(|| operand.to_vec()));
            quote!((match (#computed) { #result => { #operands.add(#name, #value); #result } }))
        })
    }

    /// What can be shown of the value behind `reference`. The method is chosen by its type.
    fn value(&self, reference: &TokenStream, only_if_number: bool) -> TokenStream {
        let helpers = &self.helpers;
        let shows_text = !only_if_number;
        quote!((&&&#helpers::Probe(#reference)).__shown(#shows_text))
    }
}

/// `tokens`, with each operand of `operators` rewritten.
fn joined(
    tokens: &[TokenTree],
    operators: &[&Operator],
    mut rewrite: impl FnMut(&[TokenTree]) -> TokenStream,
) -> TokenStream {
    let mut out = TokenStream::new();
    for (index, operand) in split(tokens, operators).into_iter().enumerate() {
        out.extend(rewrite(operand));
        out.extend(
            operators.get(index).into_iter().flat_map(|it| tokens[it.place.clone()].to_vec()),
        );
    }
    quote!((#out))
}

/// Whether the text already shows the value.
fn is_literal(tokens: &[TokenTree]) -> bool {
    match tokens {
        [TokenTree::Literal(_)] | [TokenTree::Punct(_), TokenTree::Literal(_)] => true,
        _ => inside(tokens).is_some_and(|inner| is_literal(&inner)),
    }
}
