//! The rmcp handler, which holds the session.

use std::sync::{Mutex, PoisonError};

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::model::{GetPromptRequestParams, GetPromptResponse, ListPromptsResult};
use rmcp::model::{Implementation, InitializeRequestParams, InitializeResult, ListToolsResult};
use rmcp::model::{ListResourcesResult, ReadResourceRequestParams, ReadResourceResponse};
use rmcp::model::{PaginatedRequestParams, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::Tool;
use super::bridge::message_of;
use super::guidance::{self, INSTRUCTIONS};
use super::message::refusal_text;
use super::tools::Session;
use crate::json::Value;

pub(super) struct Handler {
    session: Mutex<Session>,
    is_sandboxed: bool,
}

impl Handler {
    /// The methods that it answers, besides `tools/call`.
    pub const METHODS: [&str; 8] = [
        "initialize",
        "ping",
        "prompts/get",
        "prompts/list",
        "resources/list",
        "resources/read",
        "server/discover",
        "tools/list",
    ];

    pub fn new(is_sandboxed: bool) -> Self {
        Self { session: Mutex::default(), is_sandboxed }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_resources()
                .enable_tools()
                .build(),
        )
        .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let result = self.negotiate_initialize(&request)?;
        // rmcp's default would store the version that was asked for.
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            Tool::ALL.iter().map(|tool| tool.definition()).collect(),
        ))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(guidance::resources()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        guidance::resource(&request.uri, &session).map(Into::into)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        guidance::prompt(&request.name).map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(guidance::prompts()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Value::String(request.name).read::<Tool>().ok();
        let (tool, message) = (tool.zip(message_of(&context)))
            .ok_or_else(|| ErrorData::internal_error("a call came without its message", None))?;
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match message
            .arguments()
            .and_then(|arguments| tool.call(arguments, &mut session, self.is_sandboxed))
        {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal_text(&refusal))]),
        };
        Ok(result.into())
    }
}
