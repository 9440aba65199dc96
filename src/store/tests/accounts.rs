use super::with_projects;
use crate::store::shared::{NewToken, Role};
use crate::store::{Location, Store};

on_both_databases![
    a_link_works_once_and_the_site_keeps_an_admin,
    a_token_can_do_no_more_than_its_owner_can_now,
    no_secret_is_kept_and_none_passes_for_another_kind,
];

/// With the site admin `ada`, and `bob`, who is admin of `line` and viewer of `plant`.
fn site(location: &Location) -> Store {
    let mut store = with_projects(location, &["line", "other", "plant"]);
    let link = store.set_up_link().unwrap().unwrap();
    store.follow_link(&link, "ada", "hash").unwrap();
    store.add_user("ada", "bob", false).unwrap();
    store.set_member("ada", "line", "bob", Some(Role::Admin)).unwrap();
    store.set_member("ada", "plant", "bob", Some(Role::Viewer)).unwrap();
    store
}

fn token(store: &mut Store, owner: &str, project: Option<&str>, role: Role) -> Option<(i64, String)> {
    let (owner, label, project) = (owner.to_owned(), "ci".to_owned(), project.map(str::to_owned));
    store.add_token("ada", &NewToken { owner, label, project, role, days: Some(1) }).ok()
}

fn a_link_works_once_and_the_site_keeps_an_admin(location: &Location) {
    let mut store = with_projects(location, &[]);
    let [void, link] = [(); 2].map(|()| store.set_up_link().unwrap().unwrap());
    assert!(
        store.follow_link(&void, "eve", "hash").is_err()
            && store.follow_link(&link, "no name", "hash").is_err()
    );
    let session = store.follow_link(&link, "ada", "hash").unwrap();
    assert!(store.session_holder(&session).unwrap().unwrap().is_site_admin());
    assert!(store.follow_link(&link, "eve", "hash").is_err() && store.set_up_link().unwrap().is_none());

    let invitation = store.add_user("ada", "bob", true).unwrap();
    assert!(store.remove_user("ada", "ada").is_err() && store.set_admin("ada", "ada", false).is_err());
    store.follow_link(&invitation, "ada", "bob's").unwrap();
    assert_eq!(["ada", "bob"].map(|name| store.password_hash(name).unwrap().unwrap()), ["hash", "bob's"]);
    store.set_password("ada", "another").unwrap();
    assert!(store.session_holder(&session).unwrap().is_none());
    store.remove_user("bob", "ada").unwrap();
}

fn a_token_can_do_no_more_than_its_owner_can_now(location: &Location) {
    let mut store = site(location);
    for (project, role) in
        [(None, Role::Viewer), (Some("other"), Role::Viewer), (Some("plant"), Role::Reviewer)]
    {
        assert!(token(&mut store, "bob", project, role).is_none(), "{project:?}");
    }
    let (_, bob) = token(&mut store, "bob", Some("line"), Role::Reviewer).unwrap();
    let (narrow_id, narrow) = token(&mut store, "ada", Some("other"), Role::Admin).unwrap();
    let (_, wide) = token(&mut store, "ada", None, Role::Viewer).unwrap();
    let rights = |store: &Store, secret: &str| {
        let caller = store.token_holder(secret).unwrap();
        caller.map(|caller| format!("{:?} {:?}", caller.site_role, caller.roles))
    };
    assert_eq!(rights(&store, &bob).unwrap(), r#"None {"line": Reviewer}"#);
    assert_eq!(rights(&store, &narrow).unwrap(), r#"None {"other": Admin}"#);
    assert_eq!(
        rights(&store, &wide).unwrap(),
        r#"Some(Viewer) {"line": Viewer, "other": Viewer, "plant": Viewer}"#
    );
    store.set_member("ada", "line", "bob", Some(Role::Viewer)).unwrap();
    assert_eq!(rights(&store, &bob).unwrap(), r#"None {"line": Viewer}"#);

    let [by_bob, by_narrow] = [&bob, &narrow].map(|secret| store.token_holder(secret).unwrap().unwrap());
    assert!(store.revoke_token(&by_bob, narrow_id).is_err() && store.tokens(&by_narrow).unwrap().len() == 1);
    store.revoke_token(&by_narrow, narrow_id).unwrap();
    store.remove_user("ada", "bob").unwrap();
    store
        .database
        .batch("UPDATE credentials SET expires = '2001-01-01T00:00:00Z' WHERE project IS NULL")
        .unwrap();
    assert_eq!([bob, narrow, wide].map(|secret| rights(&store, &secret)), [None, None, None]);
}

fn no_secret_is_kept_and_none_passes_for_another_kind(location: &Location) {
    let mut store = site(location);
    let (session, link) = (store.start_session("bob").unwrap(), store.invite("ada", "bob").unwrap());
    let secrets = [token(&mut store, "ada", None, Role::Admin).unwrap().1, session, link];
    let passes = secrets.each_ref().map(|secret| {
        let [token, session] =
            [store.token_holder(secret), store.session_holder(secret)].map(|it| it.unwrap().is_some());
        [token, session, store.link_owner(secret).is_ok()]
    });
    assert_eq!(passes, [[true, false, false], [false, true, false], [false, false, true]]);
    let sql = "SELECT hash || label FROM credentials UNION ALL SELECT detail FROM events";
    let kept = store.database.all(sql, &[], |row| row.get::<String>(0)).unwrap().concat();
    assert!(secrets.iter().all(|secret| !kept.contains(&secret[secret.len() - 32..])));
}
