//! Takes each line to the rmcp handler, and waits for its reply before the next.

use std::io::{self, Write};
use std::sync::Arc;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, GetMeta};
use rmcp::model::{ProtocolVersion, RequestId, ServerResult};
use rmcp::service::{RequestContext, RunningService, RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, Service};
use serde::de::IgnoredAny;
use serde_json::json;

use super::framing::{Line, MAX_REQUEST_BYTES, Replies};
use super::handler::Handler;
use super::message::{Failure, Id, Message, rejected, too_large, unparsed, write_reply};
use super::{Tool, scan};
use crate::json::{Code, Refusal, parse_bytes, quoted};

type Reply = (Option<Id>, Result<ServerResult, ErrorData>);

pub(super) struct Dispatcher(RunningService<RoleServer, Handler>);

impl Dispatcher {
    pub fn new(is_sandboxed: bool) -> Self {
        Self(rmcp::service::serve_directly(Handler::new(is_sandboxed), Idle, None))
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
        if let Some((id, reply)) = reply {
            write_reply(&mut replies.pending, id.as_ref(), reply);
            replies.pending.push('\n');
        }
        replies.flush_if_full()
    }

    fn admit_batch(&self, batch: &[u8]) -> Result<(), ErrorData> {
        if batch.len() > MAX_REQUEST_BYTES {
            return Err(too_large());
        }
        // Syntax alone: any other fault belongs to one request, and is answered as such.
        if serde_json::from_slice::<IgnoredAny>(batch).is_err() {
            parse_bytes(batch).map_err(|refusal| unparsed(&refusal))?;
        }
        let agreed = self.0.peer().peer_info().map(|client| client.protocol_version.clone());
        let message = if agreed != Some(ProtocolVersion::V_2025_03_26) {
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
                replies.pending.push(if is_open { ',' } else { '[' });
                is_open = true;
                write_reply(&mut replies.pending, id.as_ref(), reply);
                replies.flush_if_full()?;
            }
        }
        if is_open {
            replies.pending.push_str("]\n");
        }
        Ok(())
    }

    /// `None` for a notification: none asks anything of this server, and none is run.
    async fn reply_to(&self, line: Vec<u8>) -> Option<Reply> {
        match Message::read(line).map_err(|failure| *failure) {
            Err(Failure { id, error }) => Some((id, Err(error))),
            Ok(message) if message.bytes > MAX_REQUEST_BYTES && !may_be_large(&message) => {
                Some((message.id, Err(too_large())))
            }
            Ok(mut message) => Some((Some(message.id.take()?), self.handle(message).await)),
        }
    }

    async fn handle(&self, message: Message) -> Result<ServerResult, ErrorData> {
        // The handler never sees the real id, which rmcp could not hold if it were a fraction.
        let mut context = RequestContext::new(RequestId::Number(0), self.0.peer().clone());
        let request = if message.method() == "tools/call" {
            tool_call(message, &mut context)?
        } else {
            let mut request = other_request(&message)?;
            context.meta = std::mem::take(request.get_meta_mut());
            request
        };
        self.0.service().handle_request(request, context).await
    }
}

/// The message goes along in the context, so that its arguments stay as they were parsed.
fn tool_call(
    message: Message,
    context: &mut RequestContext<RoleServer>,
) -> Result<ClientRequest, ErrorData> {
    let tool = (message.params().at("name").read::<Tool>())
        .map_err(|refusal| rejected(ErrorCode::INVALID_PARAMS, &refusal.at("params.name")))?;
    if let Some(meta) = message.params().get("_meta").filter(|meta| !meta.is_null()) {
        context.meta = serde_json::from_value(json!(meta)).map_err(|_| invalid_params(&message))?;
    }
    context.extensions.insert(Arc::new(message));
    let params = CallToolRequestParams::new(tool.as_str());
    Ok(ClientRequest::CallToolRequest(CallToolRequest::new(params)))
}

fn other_request(message: &Message) -> Result<ClientRequest, ErrorData> {
    let request = match message.params() {
        params if params.is_null() => json!({ "method": message.method() }),
        params => json!({ "method": message.method(), "params": params }),
    };
    match serde_json::from_value(request) {
        Ok(ClientRequest::CustomRequest(_)) if !Handler::METHODS.contains(&message.method()) => {
            let message = format!("Method not found: {}", quoted(message.method()));
            Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None))
        }
        // rmcp takes a known method with bad parameters for an unknown one.
        Ok(ClientRequest::CustomRequest(_)) | Err(_) => Err(invalid_params(message)),
        Ok(request) => Ok(request),
    }
}

fn invalid_params(message: &Message) -> ErrorData {
    let expected =
        format!("expected those of {}; one is missing or malformed", quoted(message.method()));
    rejected(ErrorCode::INVALID_PARAMS, &Refusal::new(Code::InvalidValue, expected).at("params"))
}

fn may_be_large(message: &Message) -> bool {
    let tool = message.params().at("name").read().ok().filter(|_| message.method() == "tools/call");
    match tool {
        Some(Tool::VerifyEvidence | Tool::VerifyLineage | Tool::ResetState) => true,
        Some(Tool::Adjudicate) => message.arguments().is_ok_and(|arguments| {
            let runs = arguments.at("runs");
            !runs.items().is_empty() || runs.as_str().is_some_and(|text| text.contains('{'))
        }),
        _ => false,
    }
}

/// rmcp hands out the `Peer` that a request needs only for a running service. This gives that
/// service nothing to do.
struct Idle;

impl Transport<RoleServer> for Idle {
    type Error = io::Error;

    fn send(
        &mut self,
        _: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        std::future::pending().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
