//! The `async_test` attribute. Use it through the `interleavings` crate.

#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use proc_macro2::{Span, TokenStream as Tokens};
use quote::{quote, quote_spanned};
use syn::{
    AttrStyle, Error, Expr, Ident, ItemFn, Result, Token,
    parse::{Parse, ParseStream, Parser},
    punctuated::Punctuated,
    spanned::Spanned,
};

/// What a setting takes.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// A value, of which this is an example.
    Value(&'static str),
    /// A `bool`, or nothing for `true`.
    Switch,
    /// The same, for a method that has no argument.
    Flag,
}

const SETTINGS: [(&str, Takes); 17] = [
    ("runs", Takes::Value("1000")),
    ("seed", Takes::Value("7")),
    ("max_steps", Takes::Value("5_000_000")),
    ("search", Takes::Value("Search::Exhaustive")),
    ("jobs", Takes::Value("2")),
    ("time_budget", Takes::Value("Duration::from_secs(10)")),
    ("replay", Takes::Value("\"s1-…\".parse().unwrap()")),
    ("regression", Takes::Value("\"s1-…\".parse().unwrap()")),
    ("latency", Takes::Value("Duration::from_millis(50)")),
    ("isolation", Takes::Value("Isolation::Process")),
    ("timeout", Takes::Value("Duration::from_secs(10)")),
    ("allow_task_panics", Takes::Switch),
    ("deny_warnings", Takes::Switch),
    ("diagnose", Takes::Switch),
    ("strict_wakers", Takes::Switch),
    ("ignore_env", Takes::Flag),
    ("tokio", Takes::Flag),
];

struct Argument {
    name: Ident,
    takes: Takes,
    value: Option<Expr>,
}

impl Parse for Argument {
    fn parse(input: ParseStream) -> Result<Self> {
        let name: Ident = input
            .parse()
            .map_err(|error| Error::new(error.span(), "expected a setting, as in `runs = 1000`"))?;
        let Some(&(_, takes)) = SETTINGS.iter().find(|(setting, _)| name == setting) else {
            let known = SETTINGS.map(|(setting, _)| setting).join(", ");
            let message = format!("unknown setting `{name}`: expected one of {known}");
            return Err(Error::new(name.span(), message));
        };
        let has_equals = input.parse::<Option<Token![=]>>()?.is_some();
        let has_value = has_equals && !input.is_empty() && !input.peek(Token![,]);
        let example = match takes {
            _ if has_value => return Ok(Self { name, takes, value: Some(input.parse()?) }),
            Takes::Value(example) => example,
            _ if has_equals => "true",
            _ => return Ok(Self { name, takes, value: None }),
        };
        Err(Error::new(name.span(), format!("expected a value, as in `{name} = {example}`")))
    }
}

impl Argument {
    /// The statement that applies it. Its spans are the user's, so that type errors point there.
    fn apply(&self, harness: &Ident) -> Tokens {
        let Self { name, takes, value } = self;
        let set = match (takes, value) {
            (Takes::Flag, None) => quote!(#harness.#name()),
            (Takes::Flag, Some(value)) => quote!(if #value { #harness.#name() } else { #harness }),
            (_, None) => quote!(#harness.#name(true)),
            (_, Some(value)) => quote!(#harness.#name(#value)),
        };
        quote!(let #harness = #set;)
    }
}

#[expect(missing_docs, reason = "it is documented where `interleavings` exports it")]
#[proc_macro_attribute]
pub fn async_test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(arguments: Tokens, item: Tokens) -> Result<Tokens> {
    let mut body: ItemFn = syn::parse2(item)?;
    check_signature(&body)?;
    let arguments = Punctuated::<Argument, Token![,]>::parse_terminated.parse2(arguments)?;
    // Hygiene does not keep a pattern from naming one of the user's constants.
    let harness = Ident::new("__harness", Span::mixed_site());
    let mut settings = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let is_repeat = arguments.iter().take(index).any(|earlier| earlier.name == argument.name);
        if is_repeat && argument.name != "regression" {
            return Err(Error::new(
                argument.name.span(),
                format!("`{}` is given twice", argument.name),
            ));
        }
        settings.push(argument.apply(&harness));
    }

    // `#[should_panic]`, `#[ignore]` and the rest belong to the function that libtest calls.
    let is_outer = |attribute: &mut syn::Attribute| matches!(attribute.style, AttrStyle::Outer);
    let attributes: Vec<_> = body.attrs.extract_if(.., is_outer).collect();
    let visibility = std::mem::replace(&mut body.vis, syn::Visibility::Inherited);
    let name = &body.sig.ident;
    let run = quote_spanned!(name.span()=> #harness.test(#name););
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        #visibility fn #name() {
            #body
            let #harness = ::interleavings::Harness::new();
            #(#settings)*
            #run
        }
    })
}

fn check_signature(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if let Some(test) = function.attrs.iter().find(|attribute| attribute.path().is_ident("test")) {
        Err(Error::new_spanned(test, "`async_test` makes this a test, so remove `#[test]`"))
    } else if signature.asyncness.is_none() {
        Err(Error::new(signature.fn_token.span(), "`async_test` needs an `async fn`"))
    } else if !signature.inputs.is_empty() {
        Err(Error::new_spanned(&signature.inputs, "a test takes no arguments"))
    } else if !signature.generics.params.is_empty() {
        Err(Error::new_spanned(&signature.generics, "a test cannot be generic"))
    } else {
        Ok(())
    }
}
