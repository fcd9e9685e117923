// The macros that `cargo interleavings` adds. They must be in the crate's root, so this is
// appended to it.

#[proc_macro_attribute]
#[doc(hidden)]
pub fn interleavings_explore(settings: TokenStream, item: TokenStream) -> TokenStream {
    entry::interleavings::explore(settings.into(), item.into()).into()
}
