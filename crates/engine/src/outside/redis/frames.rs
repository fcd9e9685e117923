//! Reads and writes Redis's commands, and finds the ends of its replies.

use bytes::BytesMut;
use redis_protocol::{
    resp2::{self, types::RangeFrame},
    resp3,
};

use crate::outside::{conversation::Unintelligible, statement::Statement};

/// The arguments of these may be a login.
const WITH_LOGINS: [&str; 6] = ["AUTH", "HELLO", "ACL", "CONFIG", "MIGRATE", "SENTINEL"];
const WORDS_SHOWN: usize = 8;
const LONGEST_WORD: usize = 200;

/// The length of the frame that `bytes` begin with, if all of it is there.
pub fn size_of_first(bytes: &[u8]) -> Result<Option<usize>, Unintelligible> {
    // Neither version has all of the other's frames, and a client may change from one to the other.
    let in_version_3 = |_| Ok(resp3::decode::complete::decode_range(bytes)?.map(|(_, size)| size));
    let size = resp2::decode::decode_range(bytes).map(|frame| frame.map(|(_, size)| size));
    size.or_else(in_version_3)
        .map_err(|_: redis_protocol::error::RedisProtocolError| Unintelligible)
}

/// An array of strings, as a command or a published message is.
pub struct Words<'a>(Vec<&'a [u8]>);

impl<'a> Words<'a> {
    /// It has no words if the frame is of another kind.
    pub fn of(frame: &'a [u8]) -> Self {
        let Ok(Some((RangeFrame::Array(parts), _))) = resp2::decode::decode_range(frame) else {
            return Self(Vec::new());
        };
        let word = |part: &RangeFrame| match *part {
            RangeFrame::BulkString((start, end)) => &frame[start..end],
            _ => &[],
        };
        Self(parts.iter().map(word).collect())
    }

    /// The word at `index`, in capitals.
    pub fn keyword(&self, index: usize) -> String {
        let word = self.0.get(index).filter(|word| word.len() <= LONGEST_WORD);
        String::from_utf8_lossy(word.copied().unwrap_or_default()).to_uppercase()
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.0.iter().any(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
    }

    pub fn statement(&self) -> Statement {
        let name = self.keyword(0);
        if WITH_LOGINS.contains(&&*name) || name == "CLIENT" {
            let has_effect = !["AUTH", "HELLO", "CLIENT"].contains(&&*name);
            return Statement { text: format!("{name} …"), has_effect };
        }
        let word = |word: &&'a [u8]| String::from_utf8_lossy(&word[..word.len().min(LONGEST_WORD)]);
        let mut words = Vec::from_iter(self.0.iter().take(WORDS_SHOWN).map(word));
        words.extend((self.0.len() > WORDS_SHOWN).then(|| "…".into()));
        Statement::new(&words.join(" "), words.first().map(|name| name.len()))
    }
}

/// The bytes of one command.
pub fn command(words: &[&str]) -> BytesMut {
    let parts = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len()));
    format!("*{}\r\n{}", words.len(), String::from_iter(parts)).as_str().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_of_either_version_ends_with_its_last_byte() {
        for frame in
            ["+OK\r\n", "$-1\r\n", "*-1\r\n", "*2\r\n$2\r\n\r\n\r\n_\r\n", "%1\r\n:1\r\n#t\r\n"]
        {
            for length in 0..frame.len() {
                assert_eq!(size_of_first(&frame.as_bytes()[..length]).unwrap(), None, "{frame:?}");
            }
            let size = size_of_first(format!("{frame}+").as_bytes()).unwrap();
            assert_eq!(size, Some(frame.len()), "{frame:?}");
        }
    }

    #[test]
    fn no_command_shows_a_login() {
        let text =
            |line: &str| Words::of(&command(&Vec::from_iter(line.split(' ')))).statement().text;
        assert_eq!(text("set stock 7"), "set stock 7");
        assert_eq!(text("auth ann hunter2"), "AUTH …");
        assert_eq!(text("HELLO 3 AUTH ann hunter2"), "HELLO …");
        assert_eq!(text("HSET ann password hunter2"), "HSET …");
    }
}
