//! Calls an rmcp handler directly, without rmcp's own loop. This is the one workaround for rmcp.
//!
//! Its loop runs requests concurrently, drops replies when stdin closes, buffers without bound and
//! lets the last of two equal keys win. A lineage can allow none of these. Going without that loop
//! takes two tricks:
//!
//! - A request needs a `Peer`, and rmcp gives one only to a running service. So the service runs
//!   on a transport that never delivers anything.
//! - rmcp would parse a tool's arguments again, less strictly and at most of a call's cost. So the
//!   parsed message travels in the request's `extensions`, and the handler takes it from there.

use std::io;
use std::sync::Arc;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, GetMeta};
use rmcp::model::{ProtocolVersion, RequestId, ServerResult};
use rmcp::service::{RequestContext, RunningService, RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, Service};
use serde_json::json;

use super::Tool;
use super::message::{Message, rejected};
use crate::refusal::{Code, Refusal, quoted};

pub(super) struct Bridge<S: Service<RoleServer>> {
    running: RunningService<RoleServer, S>,
    /// The methods that the handler answers, besides `tools/call`.
    methods: &'static [&'static str],
}

/// The message of the tool call that is being handled.
pub(super) fn message_of(context: &RequestContext<RoleServer>) -> Option<&Message> {
    context.extensions.get::<Arc<Message>>().map(Arc::as_ref)
}

impl<S: Service<RoleServer>> Bridge<S> {
    pub fn new(handler: S, methods: &'static [&'static str]) -> Self {
        Self { running: rmcp::service::serve_directly(handler, Idle, None), methods }
    }

    /// The protocol version that a handshake settled on.
    pub fn agreed_version(&self) -> Option<ProtocolVersion> {
        self.running.peer().peer_info().map(|client| client.protocol_version.clone())
    }

    pub async fn handle(&self, message: Message) -> Result<ServerResult, ErrorData> {
        // The handler never sees the real id, which rmcp could not hold if it were a fraction.
        let mut context = RequestContext::new(RequestId::Number(0), self.running.peer().clone());
        let request = if message.method() == "tools/call" {
            tool_call(message, &mut context)?
        } else {
            let mut request = other_request(&message, self.methods)?;
            context.meta = std::mem::take(request.get_meta_mut());
            request
        };
        self.running.service().handle_request(request, context).await
    }
}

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

fn other_request(message: &Message, methods: &[&str]) -> Result<ClientRequest, ErrorData> {
    let request = match message.params() {
        params if params.is_null() => json!({ "method": message.method() }),
        params => json!({ "method": message.method(), "params": params }),
    };
    match serde_json::from_value(request) {
        Ok(ClientRequest::CustomRequest(_)) if !methods.contains(&message.method()) => {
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
