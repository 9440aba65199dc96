//! Tokens, sessions and one-time links. Each is 256 random bits, so a plain SHA-256 is hash enough.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::users::ACCOUNTS;
use super::{EventScope, Role, check_text, missing};
use crate::error::{Error, Result};
use crate::files::sha256;
use crate::store::decisions::today;
use crate::store::{Store, now, random_text};

const TOKEN: &str = "token";
const SESSION: &str = "session";
const LINK: &str = "link";

/// Lets a scanner for leaked secrets know one.
const TOKEN_PREFIX: &str = "cordon_";

const SESSION_HOURS: i64 = 12;
const LINK_HOURS: i64 = 72;
const MAX_TOKEN_DAYS: u32 = 3650;

/// Who is asking, and all that they may do.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Caller {
    pub name: String,
    /// The label of the token in use.
    pub token: Option<String>,
    /// Over the site itself. Only its admins have one, and their tokens for every project.
    pub site_role: Option<Role>,
    /// By project. No other project exists for this caller.
    pub roles: BTreeMap<String, Role>,
}

impl Caller {
    /// As the log and the reports name them.
    pub fn actor(&self) -> String {
        self.token.as_ref().map_or(self.name.clone(), |label| format!("{} (token {label})", self.name))
    }

    pub fn is_site_admin(&self) -> bool {
        self.site_role == Some(Role::Admin)
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// It can never do more than this user can at the time.
    pub owner: String,
    pub label: String,
    /// Null for every project, which only a site admin's token can have.
    pub project: Option<String>,
    pub role: Role,
    /// How long it lasts; null for until it is revoked.
    pub days: Option<u32>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Token {
    pub id: i64,
    pub owner: String,
    pub label: String,
    pub project: Option<String>,
    pub role: Role,
    pub created: String,
    pub expires: Option<String>,
    /// The day of its last use.
    pub used: Option<String>,
}

/// What a credential is good for.
struct Grant<'a> {
    kind: &'static str,
    owner: Option<&'a str>,
    project: Option<&'a str>,
    role: Role,
    label: &'a str,
    hours: Option<i64>,
}

impl<'a> Grant<'a> {
    fn personal(kind: &'static str, owner: Option<&'a str>, hours: i64) -> Self {
        Self { kind, owner, project: None, role: Role::Admin, label: "", hours: Some(hours) }
    }
}

impl Store {
    /// Returns its id and its secret, which is not kept.
    fn issue(&self, Grant { kind, owner, project, role, label, hours }: Grant) -> Result<(i64, String)> {
        self.database.execute("DELETE FROM credentials WHERE kind != 'token' AND expires < ?1", &[&now()])?;
        let secret = format!("{}{}", if kind == TOKEN { TOKEN_PREFIX } else { "" }, random_text()?);
        let expires =
            hours.map(|hours| format!("{:.0}", Timestamp::now() + SignedDuration::from_hours(hours)));
        let id = self.database.value(
            "INSERT INTO credentials (hash, kind, owner, project, role, label, created, expires)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
            &[&sha256(secret.as_bytes()), &kind, &owner, &project, &role.stored(), &label, &now(), &expires],
        )?;
        Ok((id, secret))
    }

    pub fn token_holder(&self, secret: &str) -> Result<Option<Caller>> {
        self.holder(TOKEN, secret)
    }

    pub fn session_holder(&self, secret: &str) -> Result<Option<Caller>> {
        self.holder(SESSION, secret)
    }

    fn holder(&self, kind: &str, secret: &str) -> Result<Option<Caller>> {
        let (hash, day) = (sha256(secret.as_bytes()), today().to_string());
        let sql = "SELECT owner, project, role, label, used FROM credentials
                   WHERE hash = ?1 AND kind = ?2 AND (expires > ?3 OR expires IS NULL)";
        let found = self.database.one(sql, &[&hash, &kind, &now()], |row| {
            let (owner, project) = (row.get::<String>(0)?, row.get::<Option<String>>(1)?);
            Ok((owner, project, row.json::<Role>(2)?, row.get::<String>(3)?, row.get::<Option<String>>(4)?))
        })?;
        let Some((owner, only, most, label, used)) = found else { return Ok(None) };
        if kind == TOKEN && used.as_ref() != Some(&day) {
            self.database.execute("UPDATE credentials SET used = ?1 WHERE hash = ?2", &[&day, &hash])?;
        }
        let mut caller = self.rights_of(&owner)?;
        caller.token = (kind == TOKEN).then_some(label);
        caller.site_role = caller.site_role.filter(|_| only.is_none()).map(|_| most);
        caller.roles.retain(|project, _| only.as_ref().is_none_or(|only| only == project));
        caller.roles.values_mut().for_each(|role| *role = most.min(*role));
        Ok(Some(caller))
    }

    fn rights_of(&self, name: &str) -> Result<Caller> {
        let is_admin =
            self.database.one("SELECT is_admin FROM users WHERE name = ?1", &[&name], |row| row.flag(0))?;
        let site_role = is_admin.ok_or_else(|| missing("user", name))?.then_some(Role::Admin);
        let roles = match site_role {
            Some(role) => {
                self.database.all("SELECT name FROM projects", &[], |row| Ok((row.get(0)?, role)))?
            }
            None => {
                self.database.all("SELECT project, role FROM members WHERE member = ?1", &[&name], |row| {
                    Ok((row.get(0)?, row.json(1)?))
                })?
            }
        };
        Ok(Caller { name: name.to_owned(), token: None, site_role, roles: roles.into_iter().collect() })
    }

    /// Returns its id and its secret.
    pub fn add_token(&mut self, actor: &str, token: &NewToken) -> Result<(i64, String)> {
        let (label, project, role) = (token.label.trim(), token.project.as_deref(), token.role);
        check_text("a token's label", label, 60)?;
        if token.days.is_some_and(|days| !(1..=MAX_TOKEN_DAYS).contains(&days)) {
            return Err(Error::Usage(format!(
                "a token lasts 1 to {MAX_TOKEN_DAYS} days, or until it is revoked"
            )));
        }
        self.atomically(ACCOUNTS, |store| {
            let rights = store.rights_of(&token.owner)?;
            let own = match project {
                Some(project) => Some(*rights.roles.get(project).ok_or_else(|| missing("project", project))?),
                None => rights.site_role,
            };
            if own < Some(role) {
                return Err(Error::Usage("a token cannot do more than its owner can".to_owned()));
            }
            let detail = format!("{label}, for {} as {}", token.owner, role.name());
            store.log(
                actor,
                project.map_or(EventScope::Site, EventScope::Project),
                "made the token",
                &detail,
            )?;
            let hours = token.days.map(|days| i64::from(days) * 24);
            store.issue(Grant { kind: TOKEN, owner: Some(&token.owner), project, role, label, hours })
        })
    }

    /// Those that the caller may see and revoke: their own, and those of the projects that they are admin of.
    pub fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        let sql = "SELECT id, owner, label, project, role, created, expires, used FROM credentials
                   WHERE kind = 'token' ORDER BY id DESC";
        let mut tokens = self.database.all(sql, &[], |row| {
            Ok(Token {
                id: row.get(0)?,
                owner: row.get(1)?,
                label: row.get(2)?,
                project: row.get(3)?,
                role: row.json(4)?,
                created: row.get(5)?,
                expires: row.get(6)?,
                used: row.get(7)?,
            })
        })?;
        tokens.retain(|token| {
            let role =
                token.project.as_ref().map_or(caller.site_role, |project| caller.roles.get(project).copied());
            role == Some(Role::Admin) || (caller.token.is_none() && token.owner == caller.name)
        });
        Ok(tokens)
    }

    pub fn revoke_token(&mut self, caller: &Caller, id: i64) -> Result<()> {
        self.atomically(ACCOUNTS, |store| {
            let token = store.tokens(caller)?.into_iter().find(|token| token.id == id);
            let Token { project, label, owner, .. } = token.ok_or_else(|| missing("token", id))?;
            store.database.execute("DELETE FROM credentials WHERE id = ?1", &[&id])?;
            let scope = project.as_deref().map_or(EventScope::Site, EventScope::Project);
            store.log(&caller.actor(), scope, "revoked the token", &format!("{label}, of {owner}"))
        })
    }

    /// For a user whose password has been checked. Returns the secret.
    pub fn start_session(&mut self, name: &str) -> Result<String> {
        Ok(self.issue(Grant::personal(SESSION, Some(name), SESSION_HOURS))?.1)
    }

    pub fn end_session(&mut self, secret: &str) -> Result<()> {
        let sql = "DELETE FROM credentials WHERE hash = ?1 AND kind = 'session'";
        self.database.execute(sql, &[&sha256(secret.as_bytes())]).map(drop)
    }

    /// The secret of a link that makes the first admin, for as long as there is no user. It voids any earlier one.
    pub fn set_up_link(&mut self) -> Result<Option<String>> {
        self.atomically(ACCOUNTS, |store| {
            store.database.execute("DELETE FROM credentials WHERE owner IS NULL", &[])?;
            let link = || Ok(store.issue(Grant::personal(LINK, None, LINK_HOURS))?.1);
            store.users()?.is_empty().then(link).transpose()
        })
    }

    /// The secret of a link that sets a user's password. It voids any earlier one.
    pub fn invite(&mut self, actor: &str, name: &str) -> Result<String> {
        self.atomically(ACCOUNTS, |store| {
            store.require_user(name)?;
            store.database.execute("DELETE FROM credentials WHERE owner = ?1 AND kind = 'link'", &[&name])?;
            store.log(actor, EventScope::Site, "made a password link for", name)?;
            Ok(store.issue(Grant::personal(LINK, Some(name), LINK_HOURS))?.1)
        })
    }

    /// `None` for the set-up link.
    pub fn link_owner(&self, secret: &str) -> Result<Option<String>> {
        let sql = "SELECT owner FROM credentials WHERE hash = ?1 AND kind = 'link' AND expires > ?2";
        let owner = self.database.one(sql, &[&sha256(secret.as_bytes()), &now()], |row| row.get(0))?;
        owner.ok_or_else(|| Error::Missing("this link has been used, or has expired".to_owned()))
    }

    /// Uses a link up, and returns a session's secret. `first_admin` counts only for the set-up link.
    pub fn follow_link(&mut self, secret: &str, first_admin: &str, password_hash: &str) -> Result<String> {
        self.atomically(ACCOUNTS, |store| {
            let name = match store.link_owner(secret)? {
                Some(name) => name,
                None => store.insert_user(first_admin, first_admin, true).map(|()| first_admin.to_owned())?,
            };
            store.set_password(&name, password_hash)
        })
    }

    /// Ends the user's sessions and links, and returns a new session's secret.
    pub fn set_password(&mut self, name: &str, hash: &str) -> Result<String> {
        self.atomically(ACCOUNTS, |store| {
            store.database.execute("UPDATE users SET password = ?1 WHERE name = ?2", &[&hash, &name])?;
            let sql = "DELETE FROM credentials WHERE (owner = ?1 OR owner IS NULL) AND kind != 'token'";
            store.database.execute(sql, &[&name])?;
            store.log(name, EventScope::Site, "set a password", "")?;
            store.start_session(name)
        })
    }
}
