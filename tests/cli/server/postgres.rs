//! Empty databases in the PostgreSQL that `.ci/with-postgres` starts. The store's own tests use this too.

/// The address of a new one. `None` where there is no PostgreSQL, unless `.ci/run` insists on it.
pub fn new_database() -> Option<String> {
    let server = std::env::var("TEST_POSTGRES_URL").ok();
    assert!(
        server.is_some() || std::env::var_os("REQUIRE_TEST_TOOLS").is_none(),
        "run this with .ci/with-postgres"
    );
    let (server, name) = (server?, format!("test_{:x}", getrandom::u64().unwrap()));
    let mut client = postgres::Client::connect(&format!("{server}/postgres"), postgres::NoTls).unwrap();
    client.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    Some(format!("{server}/{name}"))
}
