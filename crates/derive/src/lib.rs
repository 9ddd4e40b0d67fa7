//! The `#[derive(Options)]` macro of debugcaps. Use it as `debugcaps::Options`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Ident, LitStr, Path,
};

const NAME: &str = "name = \"text\"";
const ALONE: &str = "alone = \"text\"";

/// Makes a struct or an enum the type of a switch. The type must also be `Clone` and `Default`.
///
/// A struct is written as `key=value` pairs with spaces between them. Each field is a key, and is
/// itself any type of switch. A value with spaces goes in quotes, a boolean's key alone turns it on,
/// and keys that are left out keep their defaults.
///
/// An enum is written as a variant's name in `snake_case`. Keys and names match in any case, with
/// `-` or `_`. The switch is on when the value is not the default.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[options(name = "text")]` | a field or variant | How it is written |
/// | `#[options(alone = "text")]` | a field | The value that its key stands for with no `=` |
/// | `#[options(crate = path)]` | the type | The path of `debugcaps`, if it has been renamed |
#[proc_macro_derive(Options, attributes(options))]
pub fn derive_options(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input)
        .and_then(|input| expand(&input))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    if !input.generics.params.is_empty() {
        return Err(Error::new(
            input.generics.span(),
            "`Options` cannot be derived for a generic type",
        ));
    }
    let krate: Path = attribute(&input.attrs, "crate", &["crate = path"])?
        .unwrap_or_else(|| syn::parse_quote!(::debugcaps));
    let Grammar { table, parse, syntax, to_text } = match &input.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => {
            keys(name, fields, &krate)?
        }
        Data::Enum(variants) if !variants.variants.is_empty() => choices(variants)?,
        _ => {
            return Err(Error::new(
                name.span(),
                "`Options` needs a struct with named fields, or an enum with variants",
            ));
        }
    };
    Ok(quote! {
        const _: () = {
            use #krate::__private as __support;
            #table

            #[automatically_derived]
            impl #krate::SwitchValue for #name {
                fn parse(text: &__support::str) -> __support::Result<Self, #krate::ParseError> {
                    #parse
                }

                fn syntax() -> __support::String {
                    #syntax
                }

                fn to_text(&self) -> __support::String {
                    #to_text
                }

                fn is_on(&self) -> __support::bool {
                    let default = <Self as __support::Default>::default();
                    #krate::SwitchValue::to_text(self) != #krate::SwitchValue::to_text(&default)
                }
            }
        };
    })
}

/// The parts of an implementation that differ between structs and enums.
struct Grammar {
    table: TokenStream,
    parse: TokenStream,
    syntax: TokenStream,
    to_text: TokenStream,
}

fn keys(owner: &Ident, fields: &FieldsNamed, krate: &Path) -> syn::Result<Grammar> {
    let mut keys = Vec::new();
    for (field, ident) in
        fields.named.iter().filter_map(|field| Some((field, field.ident.as_ref()?)))
    {
        let (name, ty) = (written_name(ident, &field.attrs, &[NAME, ALONE])?, &field.ty);
        let alone = match attribute::<LitStr>(&field.attrs, "alone", &[NAME, ALONE])? {
            Some(text) => quote!(__support::Some(#text)),
            None => quote!(__support::None),
        };
        let value = quote_spanned!(ty.span()=> <#ty as #krate::SwitchValue>);
        keys.push(quote! {
            __support::options::Key {
                name: #name,
                alone: #alone,
                syntax: #value::syntax,
                set: |options, text| #value::parse(text).map(|value| options.#ident = value),
                get: |options| #value::to_text(&options.#ident),
            }
        });
    }
    Ok(Grammar {
        table: quote!(const __KEYS: &[__support::options::Key<#owner>] = &[#(#keys),*];),
        parse: quote!(__support::options::parse(text, __KEYS)),
        syntax: quote!(__support::options::syntax(__KEYS)),
        to_text: quote!(__support::options::to_text(self, __KEYS)),
    })
}

fn choices(data: &DataEnum) -> syn::Result<Grammar> {
    let (mut variants, mut names) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(Error::new(
                variant.fields.span(),
                "a variant of `Options` is only a name, and holds no data",
            ));
        }
        variants.push(&variant.ident);
        names.push(written_name(&variant.ident, &variant.attrs, &[NAME])?);
    }
    Ok(Grammar {
        table: quote!(const __NAMES: &[&__support::str] = &[#(#names),*];),
        parse: quote!(__support::options::choose::<Self>(text, __NAMES).map(|at| [#(Self::#variants),*][at].clone())),
        syntax: quote!(__support::options::one_of(__NAMES)),
        to_text: quote!(__support::String::from(match self { #(Self::#variants => #names),* })),
    })
}

fn written_name(ident: &Ident, attributes: &[Attribute], forms: &[&str]) -> syn::Result<String> {
    if let Some(name) = attribute::<LitStr>(attributes, "name", forms)? {
        return Ok(name.value());
    }
    let mut name = String::new();
    let mut follows_lower_case = false;
    for letter in ident.unraw().to_string().chars() {
        if letter.is_uppercase() && follows_lower_case {
            name.push('_');
        }
        follows_lower_case = letter.is_lowercase() || letter.is_numeric();
        name.extend(letter.to_lowercase());
    }
    Ok(name)
}

/// The value of `#[options(key = value)]`, where only `forms` are allowed.
fn attribute<T: syn::parse::Parse>(
    attributes: &[Attribute],
    key: &str,
    forms: &[&str],
) -> syn::Result<Option<T>> {
    let mut value = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("options")) {
        attribute.parse_nested_meta(|meta| {
            let mut keys = forms.iter().filter_map(|form| form.split(' ').next());
            if meta.path.is_ident(key) {
                value = Some(meta.value()?.parse()?);
            } else if keys.any(|other| meta.path.is_ident(other)) {
                meta.value()?.parse::<LitStr>()?;
            } else {
                let forms = forms.join(")]` or `#[options(");
                return Err(meta.error(format!("expected `#[options({forms})]` here")));
            }
            Ok(())
        })?;
    }
    Ok(value)
}
