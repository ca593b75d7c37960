//! Takes each line to the rmcp handler, and waits for its reply before the next.

use std::io::{self, Write};

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ProtocolVersion, ServerResult};
use serde::de::IgnoredAny;

use super::bridge::Bridge;
use super::framing::{Line, MAX_REQUEST_BYTES, Replies};
use super::handler::Handler;
use super::id::Id;
use super::message::{Failure, Message, rejected, too_large, unparsed, write_reply};
use super::{Tool, scan};
use crate::json::parse_bytes;
use crate::refusal::{Code, Refusal};

type Reply = (Option<Id>, Result<ServerResult, ErrorData>);

pub(super) struct Dispatcher(Bridge<Handler>);

impl Dispatcher {
    pub fn new(is_sandboxed: bool) -> Self {
        Self(Bridge::new(Handler::new(is_sandboxed), &Handler::METHODS))
    }

    pub async fn answer(&self, line: Line, replies: &mut Replies<impl Write>) -> io::Result<()> {
        let reply = match line {
            Line::Oversized(id) => Some((id, Err(too_large()))),
            Line::Whole(line) if !line.trim_ascii().starts_with(b"[") => self.reply_to(line).await,
            Line::Whole(batch) => match self.admit_batch(&batch) {
                Ok(()) => return self.answer_batch(&batch, replies).await,
                Err(error) => Some((None, Err(error))),
            },
        };
        let Some((id, reply)) = reply else { return Ok(()) };
        replies.send(|out| {
            write_reply(out, id.as_ref(), reply);
            out.push(b'\n');
        })
    }

    fn admit_batch(&self, batch: &[u8]) -> Result<(), ErrorData> {
        if batch.len() > MAX_REQUEST_BYTES {
            return Err(too_large());
        }
        // Only the syntax is checked here. Any other fault belongs to one request in the batch.
        if serde_json::from_slice::<IgnoredAny>(batch).is_err() {
            parse_bytes(batch).map_err(|refusal| unparsed(&refusal))?;
        }

        let message = if self.0.agreed_version() != Some(ProtocolVersion::V_2025_03_26) {
            "expected one request a line: only protocol version 2025-03-26 has batches"
        } else if scan::items(batch).all(|item| item.trim_ascii().is_empty()) {
            "expected a batch of at least one request"
        } else {
            return Ok(());
        };
        Err(rejected(ErrorCode::INVALID_REQUEST, &Refusal::new(Code::InvalidValue, message)))
    }

    async fn answer_batch(
        &self,
        batch: &[u8],
        replies: &mut Replies<impl Write>,
    ) -> io::Result<()> {
        let mut is_open = false;
        for item in scan::items(batch) {
            if let Some((id, reply)) = self.reply_to(item.to_vec()).await {
                replies.send(|out| {
                    out.push(if is_open { b',' } else { b'[' });
                    write_reply(out, id.as_ref(), reply);
                })?;
                is_open = true;
            }
        }
        if is_open { replies.send(|out| out.extend(b"]\n")) } else { Ok(()) }
    }

    /// A notification gets no reply and is not run, as none asks anything of this server.
    async fn reply_to(&self, line: Vec<u8>) -> Option<Reply> {
        match Message::read(line).map_err(|failure| *failure) {
            Err(Failure { id, error }) => Some((id, Err(error))),
            Ok(message) if message.bytes > MAX_REQUEST_BYTES && !may_be_large(&message) => {
                Some((message.id, Err(too_large())))
            }
            Ok(mut message) => Some((Some(message.id.take()?), self.0.handle(message).await)),
        }
    }
}

fn may_be_large(message: &Message) -> bool {
    let tool = message.params().at("name").read().ok().filter(|_| message.method() == "tools/call");
    match tool {
        Some(Tool::VerifyEvidence | Tool::VerifyLineage | Tool::ResetState) => true,
        Some(Tool::Adjudicate) => message.arguments().is_ok_and(|arguments| {
            let runs = arguments.at("runs");
            arguments.has("before")
                || !runs.items().is_empty()
                || runs.as_str().is_some_and(|text| text.contains('{'))
        }),
        _ => false,
    }
}
