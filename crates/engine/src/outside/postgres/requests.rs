//! Cuts what a Postgres client writes into requests, and finds their statements.

use bytes::BytesMut;
use interleavings_core::model::Map;
use postgres_protocol::message::backend::Header;

use crate::outside::{
    conversation::{Request, Unintelligible},
    statement::Statement,
};

/// The first message of a connection has no tag. It has one of these codes after its length.
const MAJOR_VERSION: u32 = 3;
const CANCEL_CODE: u32 = 80_877_102;
const ENCRYPTION_CODES: [u32; 2] = [80_877_103, 80_877_104];
const LOGIN: &str = "(a login)";

/// What the first message of a connection asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greeting {
    Startup,
    /// The server answers with one byte, and unless that refuses, all that follows is encrypted.
    Encryption,
    Cancel,
}

impl Greeting {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let [0, 0, _, _, code @ ..] = *bytes.first_chunk::<8>()? else { return None };
        match u32::from_be_bytes(code) {
            CANCEL_CODE => Some(Self::Cancel),
            code if ENCRYPTION_CODES.contains(&code) => Some(Self::Encryption),
            code => (code >> 16 == MAJOR_VERSION && code & 0xFFFF < 16).then_some(Self::Startup),
        }
    }

    /// The message that cancels the statement of the session with this `key`.
    pub fn cancel(key: &[u8]) -> BytesMut {
        let length = 8 + key.len() as u32;
        [&length.to_be_bytes()[..], &CANCEL_CODE.to_be_bytes(), key].concat()[..].into()
    }
}

/// One message that has a tag, in either direction.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub tag: u8,
    pub body: &'a [u8],
}

impl<'a> Frame<'a> {
    const HEADER: usize = 5;

    /// The message that `bytes` begin with, if all of it is there.
    pub fn first_of(bytes: &'a [u8]) -> Result<Option<Self>, Unintelligible> {
        let Some(header) = Header::parse(bytes).map_err(|_| Unintelligible)? else {
            return Ok(None);
        };
        let body = bytes.get(Self::HEADER..=header.len() as usize);
        // An empty body begins past its end.
        let body = body.or((header.len() == 4).then_some(&[]));
        Ok(body.map(|body| Self { tag: header.tag(), body }))
    }

    /// The whole messages that `bytes` begin with.
    pub fn all_of(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let frame = Self::first_of(bytes).ok()??;
            bytes = &bytes[frame.size()..];
            Some(frame)
        })
    }

    pub fn size(self) -> usize {
        Self::HEADER + self.body.len()
    }

    /// The strings that the body begins with.
    pub fn string(self, index: usize) -> &'a [u8] {
        self.body.split(|&byte| byte == 0).nth(index).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Requests {
    has_started: bool,
    /// The prepared statements, by their names.
    prepared: Map<Vec<u8>, Statement>,
    /// The statement that was last run, with which a `COPY` or a portal goes on.
    last: Statement,
}

impl Requests {
    pub fn take(&mut self, written: &mut BytesMut) -> Result<Option<Request>, Unintelligible> {
        if !self.has_started {
            return self.take_greeting(written);
        }
        Frame::first_of(written)?;
        let (mut frames, mut size) = (Frame::all_of(written).peekable(), 0);
        // The server may act on anything before one of these, but need not say so until then.
        while let Some(frame) = frames.next() {
            size += frame.size();
            let ends_rows = frame.tag == b'd' && frames.peek().is_none_or(|next| next.tag != b'd');
            if ends_rows || b"SQFHpcf".contains(&frame.tag) {
                drop(frames);
                let bytes = written.split_to(size);
                return Ok(Some(Request { statement: self.statement_in(&bytes), bytes }));
            }
        }
        Ok(None)
    }

    fn take_greeting(&mut self, written: &mut BytesMut) -> Result<Option<Request>, Unintelligible> {
        let Some(&[a, b, c, d, ..]) = written.first_chunk::<8>() else { return Ok(None) };
        let greeting = Greeting::of(written).ok_or(Unintelligible)?;
        let size = (u32::from_be_bytes([a, b, c, d]) as usize).max(8);
        if written.len() < size {
            return Ok(None);
        }
        self.has_started = greeting == Greeting::Startup;
        let statement = match greeting {
            Greeting::Cancel => Statement::new("(a cancellation)", None),
            _ => Statement::private(LOGIN),
        };
        Ok(Some(Request { bytes: written.split_to(size), statement }))
    }

    /// The values that are bound to a statement are never shown.
    fn statement_in(&mut self, request: &[u8]) -> Statement {
        let sql = |text| Statement::of_sql(&String::from_utf8_lossy(text));
        let (mut run, mut other) = (Vec::new(), Statement::private("(no statement)"));
        for frame in Frame::all_of(request) {
            match frame.tag {
                b'P' => {
                    let statement = sql(frame.string(1));
                    other = Statement::private(&format!("(prepare) {}", statement.text));
                    self.prepared.insert(frame.string(0).to_vec(), statement);
                }
                b'B' => self.last = self.prepared.get(frame.string(1)).cloned().unwrap_or_default(),
                b'Q' => {
                    self.last = sql(frame.string(0));
                    run.push(self.last.text.clone());
                }
                b'E' | b'd' | b'c' | b'f' => run.push(self.last.text.clone()),
                b'C' if frame.body.starts_with(b"S") => {
                    other = Statement::private("(close a prepared statement)");
                    self.prepared.remove(&frame.string(0)[1..]);
                }
                b'F' => run.push("(a function call)".to_owned()),
                b'p' => other = Statement::private(LOGIN),
                _ => {}
            }
        }
        run.dedup();
        if run.is_empty() { other } else { Statement::new(&run.join("; "), None) }
    }
}
