// The macros that `cargo interleavings` adds. They must be in the crate's root, so this is
// appended to it.

#[proc_macro_attribute]
#[doc(hidden)]
pub fn interleavings_explore(settings: TokenStream, item: TokenStream) -> TokenStream {
    entry::interleavings::explore(settings.into(), item.into()).into()
}

/// The line on which an expression starts. Inside a macro, `line!` gives that of the macro's call.
#[proc_macro]
#[doc(hidden)]
pub fn interleavings_line_of(expression: TokenStream) -> TokenStream {
    use proc_macro::{Delimiter, Literal, TokenTree};
    match expression.into_iter().next() {
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None => {
            interleavings_line_of(group.stream())
        }
        first => {
            let line = first.map_or(0, |token| token.span().line());
            TokenTree::from(Literal::u32_suffixed(line as u32)).into()
        }
    }
}
