//! What `src/search.rs` runs under the command.

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[tokio::test]
        async fn $name() {
            assert!(!tokio_programs::between_awaits::$name().await);
        }
    )*};
}

tokio_programs::with_races!(tests);
