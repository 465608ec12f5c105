//! Objects in S3: their names, their versions, and reading them as streams.
//!
//! Nothing here touches the network unless the environment holds credentials.

#[cfg_attr(not(feature = "cloud"), path = "no_bucket.rs")]
mod bucket;
mod download;
#[cfg(feature = "cloud")]
mod explain;
#[cfg(feature = "cloud")]
mod settings;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use bucket::Reply;
pub use bucket::{Bucket, check_set_up};

/// `s3://bucket/key`, where the key may be only the start of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Url {
    pub bucket: String,
    pub key: String,
}

impl Url {
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let rest = without_keys(path.as_ref().to_str()?.strip_prefix("s3://")?);
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Some(Self { bucket: bucket.into(), key: key.into() })
    }

    pub fn with_key(&self, key: impl Into<String>) -> Self {
        Self { bucket: self.bucket.clone(), key: key.into() }
    }

    /// The objects whose keys start with this one, in order.
    pub fn list(&self) -> io::Result<Vec<Object>> {
        let bucket = Bucket::connect(&self.bucket)?;
        let mut found = bucket.list(&self.key).wait()?;
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        // A console marks a directory with an empty object, whose last slash the listing has lost. So an
        // empty object counts only if its key exists as it is listed.
        found.dedup_by(|later, earlier| later.0 == earlier.0);
        found.retain(|(key, _)| key.starts_with(&self.key));
        let replies: Vec<_> =
            found.iter().map(|(key, version)| (version.size == 0).then(|| bucket.head(key))).collect();
        let mut objects = Vec::new();
        for ((key, version), reply) in found.into_iter().zip(replies) {
            let version = match reply {
                Some(reply) => reply.wait()?,
                None => Some(version),
            };
            objects.extend(version.map(|version| Object::new(&bucket, self.with_key(key), version)));
        }
        Ok(objects)
    }

    /// Starts to look for the object of exactly this name. The closure waits for the answer.
    pub fn look_up(self) -> io::Result<impl FnOnce() -> io::Result<Option<Object>>> {
        let bucket = Bucket::connect(&self.bucket)?;
        let reply = (!self.is_folder()).then(|| bucket.head(&self.key));
        Ok(move || {
            let version = reply.map(Reply::wait).transpose()?.flatten();
            Ok(version.map(|version| Object::new(&bucket, self, version)))
        })
    }

    pub fn is_folder(&self) -> bool {
        self.key.is_empty() || self.key.ends_with('/')
    }
}

/// What follows a URL's scheme, without any keys typed before its host. A secret key can hold a slash.
fn without_keys(rest: &str) -> &str {
    let host = rest.split('/').next().unwrap_or(rest);
    let at = host.rfind('@').or_else(|| rest.find('@').filter(|_| host.contains(':')));
    &rest[at.map_or(0, |at| at + 1)..]
}

/// Returns the scheme of `path`, if it has the form of a URL.
pub fn get_scheme(path: &Path) -> Option<&str> {
    let (scheme, _) = path.to_str()?.split_once("://")?;
    let is_valid = scheme.starts_with(|character: char| character.is_ascii_alphabetic())
        && scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    is_valid.then_some(scheme)
}

/// Returns `url` without the parts that can hold a credential: user information and a query.
///
/// In an S3 key, `?` is an ordinary character. It is kept, so that the URL names no other object, but
/// what follows it is hidden if it has the form of a query.
pub fn redact_url(url: &str) -> String {
    let url = match url.split_once('?') {
        Some((path, _)) if !path.starts_with("s3://") => path.to_owned(),
        Some((path, query)) if query.contains('=') => format!("{path}?..."),
        _ => url.to_owned(),
    };
    match url.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", without_keys(rest)),
        None => url,
    }
}

/// A path as a message or a report shows it.
pub fn shown(path: &Path) -> String {
    let text = path.display().to_string();
    if get_scheme(path).is_some() { redact_url(&text) } else { text }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

/// What an object was when it was listed. Every read insists on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub size: u64,
    pub e_tag: Option<String>,
    /// In seconds since 1970.
    pub modified: i64,
}

/// One version of one object.
pub struct Object {
    bucket: Arc<Bucket>,
    pub url: Url,
    pub version: Version,
    /// All its bytes, if they were asked for before it was opened.
    early: Mutex<Option<Reply<download::Pieces>>>,
}

impl Object {
    pub fn new(bucket: &Arc<Bucket>, url: Url, version: Version) -> Self {
        Self { bucket: bucket.clone(), url, version, early: Mutex::default() }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.url)
    }
}
