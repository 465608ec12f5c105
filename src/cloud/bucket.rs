//! Requests to one bucket. They run on threads of their own, and the caller waits on a channel, so
//! it may itself be inside another runtime.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak, mpsc};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::download::Pieces;
use super::explain::explain;
use super::{Version, settings};
use crate::sync::lock;

const MOST_REQUESTS: usize = 64;
const MOST_THREADS: usize = 8;
const LEAST_PART_BYTES: u64 = 8 << 20;
/// S3's limit for one upload.
const MOST_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 8;

pub struct Bucket {
    store: AmazonS3,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    turns: Arc<Semaphore>,
}

/// The answer to a request under way. Dropping it cancels the request.
pub struct Reply<T> {
    answer: mpsc::Receiver<io::Result<T>>,
    request: Option<AbortHandle>,
}

impl<T> Reply<T> {
    pub fn wait(self) -> io::Result<T> {
        self.answer.recv().map_err(|_| io::Error::other("the request ended without an answer"))?
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        self.request.iter().for_each(AbortHandle::abort);
    }
}

/// Fails if the environment names no way into S3.
pub fn check_set_up() -> io::Result<()> {
    settings::check_credentials(&settings::variables())
}

impl Bucket {
    /// Shares a connection for as long as it is in use, and the environment stays as it was.
    pub fn connect(name: &str) -> io::Result<Arc<Self>> {
        /// The process, because a forked one has none of the threads.
        type Identity = (u32, String, settings::Variables);
        static OPEN: Mutex<Vec<(Identity, Weak<Bucket>)>> = Mutex::new(Vec::new());

        let identity = (std::process::id(), name.to_owned(), settings::variables());
        let mut open = lock(&OPEN);
        open.retain(|(_, bucket)| bucket.strong_count() > 0);
        if let Some(bucket) =
            open.iter().find_map(|(known, bucket)| (*known == identity).then(|| bucket.upgrade())?)
        {
            return Ok(bucket);
        }
        let store = settings::store(name, &identity.2)?;
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
        let bucket =
            Arc::new(Self { store, runtime: Some(runtime), turns: Semaphore::new(MOST_REQUESTS).into() });
        open.push((identity, Arc::downgrade(&bucket)));
        Ok(bucket)
    }

    /// `permission` is what the request needs, for the message if it is denied.
    fn send<T: Send + 'static>(
        &self,
        permission: &'static str,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Reply<T> {
        let ((sender, answer), turns) = (mpsc::sync_channel(1), self.turns.clone());
        let request = async move {
            let _turn = turns.acquire().await;
            sender.send(request.await.map_err(|error| explain(&error, permission))).ok();
        };
        Reply { answer, request: self.runtime.as_ref().map(|runtime| runtime.spawn(request).abort_handle()) }
    }

    pub(super) fn list(&self, prefix: &str) -> Reply<Vec<(String, Version)>> {
        let (store, prefix) = (self.store.clone(), prefix.to_owned());
        self.send("s3:ListBucket", async move {
            let (mut found, mut page_token) = (Vec::new(), None);
            loop {
                let options = PaginatedListOptions { page_token, ..Default::default() };
                let page = store.list_paginated(Some(&prefix), options).await?;
                found.extend(
                    page.result.objects.iter().map(|meta| (meta.location.to_string(), version(meta))),
                );
                page_token = page.page_token.filter(|token| !token.is_empty());
                if page_token.is_none() {
                    return Ok(found);
                }
            }
        })
    }

    pub(super) fn head(&self, key: &str) -> Reply<Option<Version>> {
        let (store, key) = (self.store.clone(), parse_key(key));
        self.send("s3:GetObject", async move {
            match store.head(&key?).await {
                Err(Error::NotFound { .. }) => Ok(None),
                found => found.map(|meta| Some(version(&meta))),
            }
        })
    }

    pub(super) fn get(&self, key: &str, version: &Version, range: Range<u64>) -> Reply<Pieces> {
        let (store, key, pinned) = (self.store.clone(), parse_key(key), version.clone());
        self.send("s3:GetObject", async move {
            let (key, len) = (key?, range.end - range.start);
            let options = GetOptions {
                if_match: pinned.e_tag.clone(),
                range: Some(range.into()),
                ..Default::default()
            };
            let got = store.get_opts(&key, options).await?;
            // Not every server heeds If-Match.
            let tag = |tag: &Option<String>| tag.as_deref().map(|tag| tag.trim_matches('"').to_owned());
            let is_same = got.meta.size == pinned.size && tag(&got.meta.e_tag) == tag(&pinned.e_tag);
            let pieces: Pieces = if is_same { got.into_stream().try_collect().await? } else { Pieces::new() };
            if pieces.iter().map(|piece| piece.len() as u64).sum::<u64>() == len {
                Ok(pieces)
            } else {
                Err(Error::Precondition { path: key.into(), source: "another version".into() })
            }
        })
    }

    /// The object appears whole, or not at all.
    pub fn put(&self, key: &str, file: File) -> io::Result<()> {
        let (store, key, len) = (self.store.clone(), parse_key(key), file.metadata()?.len());
        let part_bytes = LEAST_PART_BYTES.max(len.div_ceil(MOST_PARTS));
        let next_part = move || {
            let mut part = Vec::with_capacity(part_bytes.min(len) as usize);
            let read = (&file).take(part_bytes).read_to_end(&mut part);
            read.map(|_| PutPayload::from(part))
                .map_err(|error| Error::Generic { store: "S3", source: error.into() })
        };
        let request = async move {
            if len <= part_bytes {
                return store.put(&key?, next_part()?).await.map(drop);
            }
            let mut upload = store.put_multipart(&key?).await?;
            let parts = stream::iter(0..len.div_ceil(part_bytes))
                .map(|_| next_part().map(|part| upload.put_part(part)));
            let sent = match parts.try_buffer_unordered(PARTS_IN_FLIGHT).try_collect().await {
                Ok(()) => upload.complete().await.map(drop),
                failed => failed,
            };
            if sent.is_err() {
                upload.abort().await.ok();
            }
            sent
        };
        self.send("s3:PutObject", request).wait()
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn version(meta: &ObjectMeta) -> Version {
    Version { size: meta.size, e_tag: meta.e_tag.clone(), modified: meta.last_modified.timestamp() }
}

/// `Key::parse` drops a slash at either end, which would name another object.
fn parse_key(key: &str) -> Result<Key, Error> {
    let parsed = Key::parse(key)?;
    if parsed.as_ref() != key {
        let source = "loadgate cannot address a key that starts or ends with a slash".into();
        return Err(Error::NotSupported { source });
    }
    Ok(parsed)
}
