//! What stands in for S3 in a build without the feature `cloud`: a bucket that cannot exist.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::Version;
use super::download::Pieces;

pub enum Bucket {}

pub struct Reply<T>(Bucket, PhantomData<T>);

impl<T> Reply<T> {
    pub fn wait(self) -> io::Result<T> {
        match self.0 {}
    }
}

pub fn check_set_up() -> io::Result<()> {
    Bucket::connect("").map(drop)
}

impl Bucket {
    pub fn connect(_name: &str) -> io::Result<Arc<Self>> {
        Err(io::Error::other("this loadgate was built without S3; install it with --features cloud"))
    }

    pub(super) fn list(&self, _prefix: &str) -> Reply<Vec<(String, Version)>> {
        match *self {}
    }

    pub(super) fn head(&self, _key: &str) -> Reply<Option<Version>> {
        match *self {}
    }

    pub(super) fn get(&self, _key: &str, _version: &Version, _range: Range<u64>) -> Reply<Pieces> {
        match *self {}
    }

    pub fn put(&self, _key: &str, _file: File) -> io::Result<()> {
        match *self {}
    }
}
