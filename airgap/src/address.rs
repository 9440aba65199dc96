//! Which addresses count as inside the site.

use std::net::IpAddr;

/// Loopback, private, link-local and carrier-grade ranges: none is routed on the internet.
pub fn is_on_site(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let shared = matches!(v4.octets(), [100, 64..128, ..]);
            v4.is_loopback() || v4.is_private() || v4.is_link_local() || shared
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unrouted_ranges_are_on_site() {
        let on_site = |text: &str| is_on_site(text.parse().unwrap());
        for inside in [
            "127.0.0.1",
            "10.2.3.4",
            "172.31.0.9",
            "192.168.1.1",
            "100.64.0.1",
            "::1",
            "fd12::1",
            "::ffff:10.0.0.1",
        ] {
            assert!(on_site(inside), "{inside}");
        }
        for outside in [
            "203.0.113.7",
            "172.32.0.1",
            "100.128.0.1",
            "2001:db8::1",
            "::ffff:198.51.100.1",
            "64:ff9b::a00:1",
        ] {
            assert!(!on_site(outside), "{outside}");
        }
    }
}
