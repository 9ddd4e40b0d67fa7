//! Just enough of a function to add a first statement.
//!
//! The signature and body stay raw tokens. So any function that Rust accepts is accepted here, and a
//! half-written one still expands for the editor.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

pub(crate) struct Function {
    pub(crate) name: Ident,
    has_async_keyword: bool,
    signature: Vec<TokenTree>,
    body: Group,
}

impl Function {
    pub(crate) fn find(item: TokenStream) -> syn::Result<Self> {
        let mut signature = flattened(item);
        let refuse = |message| Err(syn::Error::new(Span::call_site(), message));
        let keyword = signature.iter().position(|token| is_word(token, "fn"));
        let Some((qualifiers, [_, TokenTree::Ident(name), ..])) =
            keyword.map(|at| signature.split_at(at))
        else {
            return refuse("`#[marker]` goes on a function; for part of one, use `range!`");
        };
        let has = |word| qualifiers.iter().any(|token| is_word(token, word));
        if has("const") {
            return refuse("`#[marker]` cannot go on a `const fn`, which may run at compile time");
        }
        let (name, has_async_keyword) = (name.clone(), has("async"));
        match signature.pop() {
            Some(TokenTree::Group(body)) if body.delimiter() == Delimiter::Brace => {
                Ok(Self { name, has_async_keyword, signature, body })
            }
            _ => refuse("`#[marker]` needs a function with a body; put it on the implementations"),
        }
    }

    pub(crate) fn is_async(&self) -> bool {
        self.has_async_keyword || self.in_async_trait(&TokenStream::new()).is_some()
    }

    pub(crate) fn starting_with(self, statement: TokenStream) -> TokenStream {
        let body =
            self.in_async_trait(&statement).unwrap_or_else(|| prepended(&self.body, &statement));
        self.signature.into_iter().chain([body.into()]).collect()
    }

    /// A future that the user boxed by hand is left alone: its block may not borrow the arguments.
    fn in_async_trait(&self, statement: &TokenStream) -> Option<Group> {
        let has_its_lifetime = self.signature.iter().any(|token| is_word(token, "async_trait"));
        in_boxed_future(&self.body, statement).filter(|_| has_its_lifetime)
    }
}

/// `#[async_trait]` has by now turned the body into `Box::pin(async move { .. })`. The statement
/// belongs in that block, or it would time only the making of the future.
fn in_boxed_future(body: &Group, statement: &TokenStream) -> Option<Group> {
    let mut outer = flattened(body.stream());
    let Some(TokenTree::Group(arguments)) = outer.pop() else { return None };
    let callee: String = outer.iter().map(ToString::to_string).collect();
    let mut inner = flattened(arguments.stream());
    let Some(TokenTree::Group(block)) = inner.pop() else { return None };
    if !callee.ends_with("Box::pin") || callee.contains(';') || !is_word(inner.first()?, "async") {
        return None;
    }
    inner.push(prepended(&block, statement).into());
    outer.push(refilled(&arguments, inner).into());
    Some(refilled(body, outer))
}

/// Inner attributes, `#![..]`, must stay first.
fn prepended(block: &Group, statement: &TokenStream) -> Group {
    let mut tokens: Vec<_> = block.stream().into_iter().collect();
    let is_attribute = |three: &&[TokenTree]| matches!(three, [hash, bang, _] if is_sign(hash, '#') && is_sign(bang, '!'));
    let start = 3 * tokens.chunks(3).take_while(is_attribute).count();
    tokens.splice(start..start, statement.clone());
    refilled(block, tokens)
}

fn refilled(group: &Group, tokens: Vec<TokenTree>) -> Group {
    let mut refilled = Group::new(group.delimiter(), tokens.into_iter().collect());
    refilled.set_span(group.span());
    refilled
}

/// Opens the invisible group in which `macro_rules!` wraps a whole item or a final block.
fn flattened(tokens: TokenStream) -> Vec<TokenTree> {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    while let Some(TokenTree::Group(group)) = tokens.last() {
        if group.delimiter() != Delimiter::None {
            break;
        }
        let inside = group.stream();
        tokens.pop();
        tokens.extend(inside);
    }
    tokens
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}
