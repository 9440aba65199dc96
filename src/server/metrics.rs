//! Prometheus metrics. The queue and the findings are read from the store, so they cover every worker.

use std::time::Duration;

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::error::{Error, Result};
use crate::report::Verdict;
use crate::store::Store;
use crate::store::shared::{Caller, Tally};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Histogram,
    pub failed_logins: Counter,
    pub failed_webhooks: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("cordon");
        let (requests, durations) = (Family::default(), Histogram::new(exponential_buckets(0.001, 4.0, 8)));
        let (failed_logins, failed_webhooks) = (Counter::default(), Counter::default());
        registry.register("http_requests", "Requests answered", requests.clone());
        registry.register("http_request_seconds", "Time to answer a request", durations.clone());
        registry.register("failed_logins", "Log-ins that were wrong or throttled", failed_logins.clone());
        registry.register("failed_webhooks", "Tries that a webhook did not take", failed_webhooks.clone());
        Self { registry, requests, durations, failed_logins, failed_webhooks }
    }

    /// `route` is a pattern, so that it names no project and takes few values.
    pub fn answered(&self, route: &str, status: u16, took: Duration) {
        self.requests.get_or_create(&vec![("route", route.to_owned()), ("status", status.to_string())]).inc();
        self.durations.observe(took.as_secs_f64());
    }

    pub fn text(&self, store: &mut Store, caller: &Caller) -> Result<String> {
        let mut stored = Registry::with_prefix("cordon");
        let mut gauge = |name: &str, help: &str| {
            let family = Family::<Labels, Gauge>::default();
            stored.register(name, help, family.clone());
            move |labels: &[(&'static str, &str)], value: i64| {
                let labels = labels.iter().map(|&(key, value)| (key, value.to_owned())).collect();
                family.get_or_create(&labels).set(value);
            }
        };
        let jobs = gauge("jobs", "Jobs that are kept, by state");
        let open = gauge("open_findings", "Findings that are neither fixed nor waived");
        let light = gauge("project_light", "1 for the colour of a project's light");
        ["queued", "running", "finished"].iter().for_each(|state| jobs(&[("state", state)], 0));
        store.job_counts()?.iter().for_each(|(state, count)| jobs(&[("state", state)], *count));
        for name in caller.roles.keys() {
            let project = store.project(name)?;
            let Tally { critical, high, medium, low, .. } = project.findings;
            for (severity, count) in
                [("critical", critical), ("high", high), ("medium", medium), ("low", low)]
            {
                open(&[("project", name), ("severity", severity)], count as i64);
            }
            for colour in [Verdict::Red, Verdict::Yellow, Verdict::Green] {
                light(&[("project", name), ("colour", colour.name())], (colour == project.light).into());
            }
        }
        let mut text = String::new();
        let written = [&self.registry, &stored]
            .into_iter()
            .try_for_each(|registry| encode_registry(&mut text, registry));
        written.and_then(|()| encode_eof(&mut text)).map_err(|cause| Error::Server(cause.to_string()))?;
        Ok(text)
    }
}
