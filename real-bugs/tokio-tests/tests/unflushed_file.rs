//! A `tokio::fs::File` is dropped with its last write under way, and the next read misses that.

use tokio::{fs, io::AsyncWriteExt};

async fn reads_what_it_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings");
    let mut file = fs::File::create(&path).await.unwrap();
    file.write_all(b"colour = green").await.unwrap();
    if tokio_tests::is_fixed() {
        file.flush().await.unwrap();
    }
    drop(file);
    assert_eq!(fs::read_to_string(&path).await.unwrap(), "colour = green");
}

tokio_tests::tests_of!(reads_what_it_wrote);
