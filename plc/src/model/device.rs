//! Controllers, modules and their settings. `None` always means that the export does not say.

use cordon_findings::Span;

use super::{Area, Name};

/// A value that the export states, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Setting<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

/// A controller, rack, module, coupler, terminal or drive.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device {
    pub name: Name,
    pub span: Span,
    /// An index into the project's devices.
    pub parent: Option<usize>,
    pub vendor: Option<String>,
    /// The catalogue or order number, such as `1756-L83E` or `6ES7 516-3AN02-0AB0`.
    pub catalog: Option<String>,
    /// The product's name, where the export has one beside the number.
    pub product: Option<String>,
    /// Such as `32.11` or `V2.9`.
    pub firmware: Option<Setting<String>>,
    pub slot: Option<u32>,
    pub addresses: Vec<NetworkAddress>,
    pub io: Vec<IoRange>,
    /// Inhibited or disabled.
    pub inhibited: Option<Setting<bool>>,
    /// False when electronic keying is off.
    pub keyed: Option<Setting<bool>>,
    /// Whether losing the connection faults the controller.
    pub faults_controller: Option<Setting<bool>>,
    /// Present on a CPU.
    pub controller: Option<Controller>,
}

impl Device {
    pub fn new(name: impl Into<Name>, span: Span) -> Self {
        Self {
            name: name.into(),
            span,
            parent: None,
            vendor: None,
            catalog: None,
            product: None,
            firmware: None,
            slot: None,
            addresses: Vec::new(),
            io: Vec::new(),
            inhibited: None,
            keyed: None,
            faults_controller: None,
            controller: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Controller {
    /// Whether a password, protection level or security authority guards changes.
    pub protected: Option<Setting<bool>>,
    /// Each network service whose state the export gives.
    pub services: Vec<Service>,
    pub safety_cpu: Option<Setting<bool>>,
    pub safety_locked: Option<Setting<bool>>,
    pub safety_signed: Option<Setting<bool>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Service {
    /// Such as `web server`, `FTP`, `TFTP`, `SNMP`, `PUT/GET` or `OPC UA`.
    pub name: String,
    pub enabled: Setting<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NetworkAddress {
    /// An IP address, a node number or an AMS net id.
    pub address: String,
    /// The subnet or bus. Two addresses conflict only on the same one.
    pub network: Option<String>,
    pub span: Span,
}

/// A module's share of the process image of the controller that owns it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IoRange {
    pub area: Area,
    pub start_bit: u64,
    pub bits: u64,
    pub span: Span,
}
