//! What `#[tokio::test]` expands to under `cargo interleavings`.
//!
//! It takes two steps. Tokio's own expansion gains a branch that gives the future to the run, if
//! one is waiting for it, and an attribute that comes after all the others. That one finds the test
//! as libtest will call it, with no arguments and with the code that other attributes have added,
//! and has all of it called again for each run.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Meta, ReturnType, parse_quote};

use super::{ItemFn, RuntimeFlavor};

/// The wrapper sets this to the library's name in the crate that is being compiled.
const LIBRARY_VARIABLE: &str = "INTLV_INTERNAL_LIBRARY";

/// These keep tests apart with a lock in the test's process, so they must stay outside the runs.
const LOCKING_ATTRIBUTES: [&str; 2] = ["serial", "parallel"];

/// The library's module for this expansion. `None` if the crate does not have the library.
fn library() -> Option<TokenStream> {
    let name = Ident::new(&std::env::var(LIBRARY_VARIABLE).ok()?, Span::call_site());
    Some(quote!(::#name::__command))
}

/// Adds our attribute, and gives the code that follows `let body = async { … };`.
pub(super) fn divert(
    test: &mut ItemFn,
    flavor: RuntimeFlavor,
    start_paused: Option<bool>,
) -> TokenStream {
    let Some(library) = library() else { return record_missing_library() };
    #[allow(unreachable_patterns)]
    let flavor = match flavor {
        RuntimeFlavor::CurrentThread => quote!(CurrentThread),
        RuntimeFlavor::Threaded => quote!(MultiThread),
        _ => quote!(Local),
    };
    let start_paused = start_paused.unwrap_or(false);
    let (locks, others): (Vec<_>, _) = test.outer_attrs.drain(..).partition(is_locking);
    test.outer_attrs = others;
    test.outer_attrs.push(parse_quote! {
        #[#library::explore(#library::TokioTest {
            flavor: #library::Flavor::#flavor,
            start_paused: #start_paused,
        })]
    });
    test.outer_attrs.extend(locks);
    quote! {
        if #library::is_hosted() {
            return #library::block_on(body);
        }
    }
}

fn is_locking(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|segment| segment.ident.to_string());
    name.map_or(false, |name| LOCKING_ATTRIBUTES.contains(&name.as_str()))
}

pub(crate) fn explore(settings: TokenStream, item: TokenStream) -> TokenStream {
    let (Some(library), Ok(test)) = (library(), syn::parse2::<ItemFn>(item.clone())) else {
        return item;
    };
    let signature = &test.sig;
    if !signature.inputs.is_empty() || signature.asyncness.is_some() {
        return item;
    }
    let output = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => output.to_token_stream(),
    };
    let should_panic = match test.attrs().find_map(expected_message) {
        Some(message) => quote!(::core::option::Option::Some(#message)),
        None => quote!(::core::option::Option::None),
    };
    let block = test.body();
    // The report gives this call's line as the test's.
    let place = Span::call_site().located_at(signature.ident.span());
    let site = quote_spanned!(place=> ::core::panic::Location::caller());
    let call = quote! {
        #[allow(unused_imports)]
        use #library::{AnyOutput as _, KnownOutput as _};
        #library::test(#library::Test {
            function: || -> #output #block,
            output: (&::core::marker::PhantomData::<#output>).__interleavings_output(),
            tokio: #settings,
            should_panic: #should_panic,
            site: #site,
        })
    };
    test.into_tokens(TokenStream::new(), call, TokenStream::new())
}

/// What the panic's message must contain, if this is `#[should_panic]`.
fn expected_message(attribute: &Attribute) -> Option<TokenStream> {
    attribute.path().is_ident("should_panic").then(|| match &attribute.meta {
        Meta::Path(_) => quote!(""),
        Meta::NameValue(pair) => pair.value.to_token_stream(),
        // `expected = "…"`
        Meta::List(list) if !list.tokens.is_empty() => {
            list.tokens.clone().into_iter().skip(2).take(1).collect()
        }
        Meta::List(_) => quote!(""),
    })
}

/// Lists the test in the summary, with std alone. Libtest names a test's thread after it.
fn record_missing_library() -> TokenStream {
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let target = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let reason = format!(
        "the package lacks the library: cargo add -p {package} --dev interleavings --features tokio"
    );
    let before = format!(r#"{{"package":"{package}","target":"{target}","test":""#);
    let after = format!("\",\"verdict\":{{\"not_explored\":{{\"reason\":\"{reason}\"}}}}}}\n");
    quote! {{
        extern crate std;
        let _ = std::env::var_os("INTLV_INTERNAL_RECORDS").map(|path| {
            let line = [#before, std::thread::current().name().unwrap_or(""), #after].concat();
            let file = std::fs::OpenOptions::new().append(true).open(path);
            file.and_then(|mut file| std::io::Write::write_all(&mut file, line.as_bytes()))
        });
    }}
}
