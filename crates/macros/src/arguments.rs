//! What is inside `#[marker(..)]`.

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Ident, LitStr, Path, Token};

pub(crate) struct Arguments {
    pub(crate) switch: TokenStream,
    pub(crate) name: Option<LitStr>,
    /// Passed to `range!` as they are.
    pub(crate) fields: TokenStream,
    pub(crate) krate: Path,
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let starts_with_option = input.peek2(Token![=])
            || input.fork().parse::<Ident>().is_ok_and(|word| word == "fields");
        if input.is_empty() || input.peek(LitStr) || starts_with_option {
            return Err(input.error(
                "the first argument must be a switch, as in `#[debugcaps::marker(MARKERS, fields(m, n))]`",
            ));
        }
        let mut switch = TokenStream::new();
        while !input.is_empty() && !input.peek(Token![,]) {
            switch.extend([input.parse::<TokenTree>()?]);
        }
        let (mut name, mut fields, mut krate) = (None, None, None);
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key = Ident::parse_any(input)?;
            let is_repeat = match key.to_string().as_str() {
                "name" => name.replace(after_equals(input)?).is_some(),
                "crate" => krate.replace(after_equals(input)?).is_some(),
                "fields" => {
                    let inside;
                    syn::parenthesized!(inside in input);
                    fields.replace(inside.parse()?).is_some()
                }
                _ => {
                    let message = format!(
                        "unknown argument `{key}`: expected `fields(..)`, `name = \"..\"` or `crate = path`"
                    );
                    return Err(syn::Error::new(key.span(), message));
                }
            };
            if is_repeat {
                return Err(syn::Error::new(key.span(), format!("`{key}` is given twice")));
            }
        }
        let krate = krate.unwrap_or_else(|| syn::parse_quote!(::debugcaps));
        Ok(Self { switch, name, fields: fields.unwrap_or_default(), krate })
    }
}

fn after_equals<T: Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}
