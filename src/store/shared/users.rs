//! Users, and their roles in projects.

use serde::{Deserialize, Serialize};

use super::{EventScope, check_name, missing, require, subject_of};
use crate::error::{Error, Result};
use crate::store::Store;

/// What a transaction on accounts locks.
pub(super) const ACCOUNTS: &str = "accounts";

/// Each may do all that the one before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Viewer,
    Reviewer,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Reviewer => "reviewer",
            Self::Admin => "admin",
        }
    }

    pub(super) fn stored(self) -> String {
        format!("\"{}\"", self.name())
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct User {
    pub name: String,
    /// An admin of the site, and so of every project.
    pub is_admin: bool,
    pub has_password: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Member {
    pub name: String,
    pub role: Role,
}

impl Store {
    pub fn users(&self) -> Result<Vec<User>> {
        self.database.all("SELECT name, is_admin, password FROM users ORDER BY name", &[], |row| {
            let has_password = row.get::<Option<String>>(2)?.is_some();
            Ok(User { name: row.get(0)?, is_admin: row.flag(1)?, has_password })
        })
    }

    pub(super) fn require_user(&self, name: &str) -> Result<()> {
        let found = self.database.one("SELECT name FROM users WHERE name = ?1", &[&name], |_| Ok(()))?;
        found.ok_or_else(|| missing("user", name))
    }

    /// The user has no password yet. Returns the secret of the link that sets one.
    pub fn add_user(&mut self, actor: &str, name: &str, is_admin: bool) -> Result<String> {
        self.atomically(ACCOUNTS, |store| {
            store.insert_user(actor, name, is_admin)?;
            store.invite(actor, name)
        })
    }

    pub(super) fn insert_user(&self, actor: &str, name: &str, is_admin: bool) -> Result<()> {
        check_name(name)?;
        let sql = "INSERT INTO users (name, is_admin) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        if self.database.execute(sql, &[&name, &i64::from(is_admin)])? == 0 {
            return Err(Error::Taken(format!("there is a user {name} already")));
        }
        self.log(
            actor,
            EventScope::Site,
            if is_admin { "added the site admin" } else { "added the user" },
            name,
        )
    }

    pub fn set_admin(&mut self, actor: &str, name: &str, is_admin: bool) -> Result<()> {
        self.atomically(ACCOUNTS, |store| {
            let sql = "UPDATE users SET is_admin = ?1 WHERE name = ?2";
            require(store.database.execute(sql, &[&i64::from(is_admin), &name])?, "user", name)?;
            store.keep_an_admin()?;
            store.log(
                actor,
                EventScope::Site,
                if is_admin { "made a site admin of" } else { "demoted" },
                name,
            )
        })
    }

    /// Their roles, sessions and tokens go too. Their decisions and the log stay.
    pub fn remove_user(&mut self, actor: &str, name: &str) -> Result<()> {
        self.atomically(ACCOUNTS, |store| {
            require(store.database.execute("DELETE FROM users WHERE name = ?1", &[&name])?, "user", name)?;
            store.keep_an_admin()?;
            store.log(actor, EventScope::Site, "removed the user", name)
        })
    }

    fn keep_an_admin(&self) -> Result<()> {
        match self.users()?.iter().any(|user| user.is_admin && user.has_password) {
            true => Ok(()),
            false => Err(Error::Usage("the site must keep an admin who can log in".to_owned())),
        }
    }

    pub fn password_hash(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT password FROM users WHERE name = ?1";
        Ok(self.database.one(sql, &[&name], |row| row.get(0))?.flatten())
    }

    pub fn members(&self, project: &str) -> Result<Vec<Member>> {
        let sql = "SELECT member, role FROM members WHERE project = ?1 ORDER BY member";
        self.database.all(sql, &[&project], |row| Ok(Member { name: row.get(0)?, role: row.json(1)? }))
    }

    /// With no role, the user leaves the project.
    pub fn set_member(&mut self, actor: &str, project: &str, name: &str, role: Option<Role>) -> Result<()> {
        self.atomically(&subject_of(project), |store| {
            let scope = EventScope::Project(project);
            let Some(role) = role else {
                let sql = "DELETE FROM members WHERE member = ?1 AND project = ?2";
                require(store.database.execute(sql, &[&name, &project])?, "member", name)?;
                let sql = "DELETE FROM credentials WHERE owner = ?1 AND project = ?2";
                store.database.execute(sql, &[&name, &project])?;
                return store.log(actor, scope, "removed the member", name);
            };
            store.require_user(name)?;
            let sql = "INSERT INTO members VALUES (?1, ?2, ?3) ON CONFLICT (member, project) DO UPDATE SET role = ?3";
            store.database.execute(sql, &[&name, &project, &role.stored()])?;
            store.log(actor, scope, "gave a role", &format!("{name} is {}", role.name()))
        })
    }
}
