//! The history in the page and in the JSON report.

use std::sync::atomic::AtomicU32;

use interleavings::Operations;
use serde_json::Value;

use crate::support::Child;

#[test]
fn the_page_draws_the_calls_as_bars_and_their_text_stays_text() {
    let check = async || {
        let next = async |last: &AtomicU32, _| super::next_in_two_steps(last).await;
        Operations::new(async || AtomicU32::new(0)).op("<next>", ["</span>"], next).check().await;
    };
    let Some(child) = Child::running(|| drop(interleavings::test(100, 0, check))) else { return };
    let folder = tempfile::tempdir().unwrap();
    child.run([("INTLV_OUT", folder.path())]);
    let read = |extension: &str| {
        let mut paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let path = paths.find(|path| path.extension().is_some_and(|own| own == extension));
        std::fs::read_to_string(path.unwrap()).unwrap()
    };
    let (page, json) = (read("html"), serde_json::from_str::<Value>(&read("json")).unwrap());
    assert_eq!(page.matches("<span class=\"call\"").count(), 2, "{page}");
    assert!(!page.contains("<next>") && page.contains("&lt;next&gt;"), "{page}");
    let calls = json["failures"][0]["history"].as_array().unwrap();
    assert_eq!(calls[0]["call"], "<next>(\"</span>\")");
    assert!(calls[1]["began"].as_u64() < calls[0]["ended"].as_u64(), "{calls:?}");
}
