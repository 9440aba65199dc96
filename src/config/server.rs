//! The settings of a server, and of its clients.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// `[serve]`. The database's address is not here, since the processes that read audited code read these settings.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServeSettings {
    pub listen: SocketAddr,
    /// The address that users know it by, for links.
    pub url: Option<String>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// A proxy in front provides TLS, and sets `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub workers: usize,
    pub max_upload_mb: NonZeroU16,
    /// The most unfinished jobs of one project.
    pub max_waiting: u32,
    pub job_seconds: NonZeroU32,
    pub lease_seconds: NonZeroU16,
    /// How many runs and jobs of each project are kept.
    pub runs: u32,
    pub webhooks: WebhookSettings,
}

impl Default for ServeSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8750).into(),
            url: None,
            tls_cert: None,
            tls_key: None,
            behind_proxy: false,
            workers: 1,
            max_upload_mb: const { NonZeroU16::new(256).unwrap() },
            max_waiting: 1000,
            job_seconds: const { NonZeroU32::new(3600).unwrap() },
            lease_seconds: const { NonZeroU16::new(60).unwrap() },
            runs: 1000,
            webhooks: WebhookSettings::default(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    pub ca_file: Option<PathBuf>,
    pub allow_public: bool,
}

/// `[server]`: how a client reaches the one that `--server` names.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub token: String,
    pub ca_file: Option<PathBuf>,
    pub allow_public: bool,
}
