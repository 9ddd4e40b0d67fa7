//! The `#[marker]` attribute of debugcaps. Use it as `debugcaps::marker`.

mod arguments;
mod condition;
mod function;

use arguments::Arguments;
use function::Function;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, LitStr, ext::IdentExt};

/// Makes each call of a function a range, named after the function.
///
/// Write it with its path, as `#[debugcaps::marker(MARKERS)]`: Rust reserves the bare name.
///
/// The switch comes first. These may follow:
///
/// | Argument | Meaning |
/// |---|---|
/// | `fields(m, n = a.len(), ?shape)` | The range's arguments, in the forms of `range!` |
/// | `name = "text"` | Its name |
/// | `crate = path` | The path of `debugcaps`, if it has been renamed |
///
/// The range ends when the function returns or unwinds. For an `async` function it is an
/// `async_range!`, from the first poll until the future completes or is dropped.
#[proc_macro_attribute]
pub fn marker(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    // The function is kept after an error, so that its callers do not add errors of their own.
    let with_error =
        |error: syn::Error| error.into_compile_error().into_iter().chain(item.clone()).collect();
    expand(arguments.into(), item.clone()).unwrap_or_else(with_error).into()
}

/// For the tuning backend's `check!`. Not public API.
#[doc(hidden)]
#[proc_macro]
pub fn __condition_text(condition: proc_macro::TokenStream) -> proc_macro::TokenStream {
    condition::to_text(condition.into()).into()
}

/// For the tuning backend's `check!`. Not public API.
#[doc(hidden)]
#[proc_macro]
pub fn __observed_condition(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    condition::observed(input.into()).into()
}

fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Arguments { switch, name, fields, krate } = syn::parse2(arguments)?;
    let function = Function::find(item)?;
    let name = name
        .unwrap_or_else(|| LitStr::new(&function.name.unraw().to_string(), function.name.span()));
    let range = if function.is_async() { quote!(async_range) } else { quote!(range) };
    // Hygienic, so that it cannot hide a name of the user's.
    let guard = Ident::new("_marker", Span::mixed_site());
    Ok(function.starting_with(quote!(let #guard = #krate::#range!(#switch, #name, #fields);)))
}
