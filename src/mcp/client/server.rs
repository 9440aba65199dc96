//! One outside server: how it is reached, and the connection to it.

use std::path::Path;

use cordon_models::Tool;
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ContentBlock, JsonObject, ProtocolVersion,
    ResourceContents,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::Transport;
use tokio::process::Child;
use tokio::time::timeout;

use super::http::Http;
use super::{ServerSettings, program};

/// The most tools of one server that a model is shown.
const MAX_TOOLS: usize = 24;

pub struct Server {
    pub settings: ServerSettings,
    pub route: Result<Route, String>,
    pub connection: Option<Connection>,
}

pub enum Route {
    /// A program that is started when it is needed, and inherits the seal.
    Sealed,
    /// A program that was started before the seal. It cannot be started again.
    Open(Option<Box<Child>>),
    Http(Http),
}

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    program: Option<Child>,
    /// Each as the model is shown it, with the server's own name for it.
    pub offered: Vec<(Tool, String)>,
    pub withheld: usize,
}

impl Server {
    /// Connects, unless it is connected.
    pub async fn connect(&mut self, data: &Path) -> Result<(), String> {
        if self.connection.as_ref().is_some_and(|open| !open.service.is_transport_closed()) {
            return Ok(());
        }
        let (settings, route) = (&self.settings, self.route.as_mut().map_err(|cause| cause.clone())?);
        let connect = async {
            let mut child = match route {
                Route::Http(http) => return Connection::open(async || http.transport(), settings).await,
                Route::Sealed => program::start(settings, data)?,
                Route::Open(child) => {
                    *child.take().ok_or("it has ended, and can only be started with Cordon")?
                }
            };
            let pipes = program::Pipes::of(&mut child).ok_or("it has no pipes")?;
            let hint = if settings.network { "" } else { "; it has no network unless `network = true`" };
            let failed = |cause| format!("{cause}; see {} in the data folder{hint}", program::log(settings));
            Ok(Connection {
                program: Some(child),
                ..Connection::open(async || pipes.lend().await, settings).await.map_err(failed)?
            })
        };
        self.connection = None;
        self.connection = Some(within(settings, connect).await?);
        Ok(())
    }

    /// `name` is the server's own. Of its answer, only the text is used.
    pub async fn call(&self, name: &str, arguments: JsonObject) -> Result<String, String> {
        let connection = self.connection.as_ref().ok_or("it is not connected")?;
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let call = async { connection.service.call_tool(request).await.map_err(|cause| deepest(&cause)) };
        let result = within(&self.settings, call).await?;
        let texts = result.content.iter().filter_map(|block| match block {
            ContentBlock::Text(own) => Some(own.text.clone()),
            ContentBlock::Resource(own) => match &own.resource {
                ResourceContents::TextResourceContents { text, .. } => Some(text.clone()),
                _ => None,
            },
            _ => None,
        });
        let text = Some(Vec::from_iter(texts).join("\n")).filter(|text| !text.is_empty());
        let text = text.or(result.structured_content.map(|value| value.to_string())).unwrap_or_default();
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }
}

impl Connection {
    /// It declares no capability, so a server can ask for no sampling, no input and no folders.
    ///
    /// The handshake is tried before the later protocol's probe, on which servers made with older SDKs crash.
    async fn open<T: Transport<RoleClient> + 'static>(
        transport: impl AsyncFn() -> T,
        settings: &ServerSettings,
    ) -> Result<Self, String> {
        let client = ClientConfig::new(ClientCapabilities::default(), crate::mcp::this_program());
        let earlier = client.clone().with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let probe = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let service =
            match earlier.serve_with_lifecycle(transport().await, ClientLifecycleMode::Initialize).await {
                Err(ClientInitializeError::JsonRpcError(_)) => {
                    client.serve_with_lifecycle(transport().await, probe).await
                }
                first => first,
            };
        let service = service.map_err(not_opened)?;
        let mut listed = service.list_all_tools().await.map_err(|cause| deepest(&cause))?;
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        let usable = listed.iter().filter(|tool| {
            tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
                && settings.tools.as_ref().is_none_or(|names| names.iter().any(|name| *name == tool.name))
        });
        let mut offered: Vec<(Tool, String)> = Vec::new();
        for tool in usable {
            let description = tool.description.as_deref().unwrap_or_default();
            let shown =
                cordon_reviewer::offerable(&settings.name, &tool.name, description, &tool.input_schema);
            let shown = shown.filter(|shown| offered.iter().all(|(known, _)| known.name != shown.name));
            offered.extend(shown.map(|shown| (shown, tool.name.to_string())));
        }
        offered.truncate(MAX_TOOLS);
        Ok(Self { service, program: None, withheld: listed.len() - offered.len(), offered })
    }

    /// Ends the session, or closes the program's input and waits for it.
    pub async fn close(self) {
        let _ = self.service.cancel().await;
        if let Some(mut program) = self.program {
            let _ = program.wait().await;
        }
    }
}

async fn within<T>(
    settings: &ServerSettings,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let limit = settings.timeout();
    timeout(limit, work).await.unwrap_or_else(|_| Err(format!("it did not answer in {} s", limit.as_secs())))
}

fn not_opened(failure: ClientInitializeError) -> String {
    match failure {
        ClientInitializeError::JsonRpcError(refusal) => refusal.message.into_owned(),
        ClientInitializeError::ConnectionClosed(_) => "it ended without answering".to_owned(),
        ClientInitializeError::TransportError { error, .. } => deepest(&error),
        other => deepest(&other),
    }
}

/// The outer messages name the library's own types.
fn deepest(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string().trim_start_matches("Client error: ").to_owned()
}
