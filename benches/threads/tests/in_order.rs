//! A program that failed with no overlap and no change of order would measure nothing.

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            thread_programs::programs::$name().into_iter().for_each(|actor| actor());
        }
    )*};
}

thread_programs::with_programs!(tests);
